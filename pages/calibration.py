import streamlit as st

from pcvpc_ui import state, transitions
from pcvpc_ui.navigation import page
from pcvpc_ui.transitions import panels
from pcvpc_ui.widgets import reporting_errors

if state.analysis().follow_up is None:
    st.info("Calibration needs event histories and their predictions.")
    st.page_link(page("Data"), label="Load them, or an example", icon=":material/arrow_forward:")
    st.stop()

with st.sidebar:
    transitions.controls()

with reporting_errors():
    result = transitions.current_result()
    if result.trust.level != "note":
        panels.verdict(result.trust)
    panels.figure(result, "calibration")
    panels.scores(result)
    st.markdown("**On average**")
    transitions.review_tables(result)
    transitions.bootstrap_status(result)
