"""How much does the residual depend on the horizon, the censoring model, a cap, or a few people?"""

import streamlit as st

from pcvpc_ui import transitions
from pcvpc_ui.transitions import panels
from pcvpc_ui.widgets import plain, reporting_errors

if not panels.page_frame("Censoring weights"):
    st.stop()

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
