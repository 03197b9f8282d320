"""Are the transition predictions right across their range, not just on average?"""

import streamlit as st

from pcvpc_ui import transitions
from pcvpc_ui.transitions import panels
from pcvpc_ui.widgets import reporting_errors

if not panels.page_frame("Calibration curves"):
    st.stop()

with reporting_errors():
    result = transitions.current_result()
    if result.trust.level != "note":
        panels.verdict(result.trust)
    panels.figure(result, "calibration")
    panels.doubts(result, "calibration")
    panels.scores(result)
    st.markdown("**On average**")
    transitions.review_tables(result)
    transitions.bootstrap_status(result)
