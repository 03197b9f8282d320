import streamlit as st

from pcvpc_ui import state, transitions
from pcvpc_ui.navigation import page
from pcvpc_ui.transitions import panels
from pcvpc_ui.widgets import plain, reporting_errors

if state.analysis().follow_up is None:
    st.info("Censoring weights need event histories and their predictions.")
    st.page_link(page("Data"), label="Load them, or an example", icon=":material/arrow_forward:")
    st.stop()

with st.sidebar:
    transitions.controls()

with reporting_errors():
    result = transitions.current_result()
    panels.verdict(result.trust)
    panels.weight_metrics(result.weight_summary)
    for column, name in zip(st.columns(2), ("weights", "probabilities"), strict=True):
        with column:
            panels.figure(result, name)

    people, cap, horizons, model = st.tabs(
        ["People", "Cap", "Other horizons", "Censoring model"], key="Weights view", on_change="rerun"
    )
    if people.open:
        with people:
            panels.people(result)
    if cap.open:
        with cap:
            panels.figure(result, "caps")
    if horizons.open:
        with horizons:
            panels.other_horizons(result)
    if model.open:
        with model:
            panels.censoring_model(result)

    st.caption(plain(result.caption))
    transitions.bootstrap_status(result)
