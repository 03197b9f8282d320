"""The pages, and the links from a finding to the view that shows its evidence."""

from collections.abc import Mapping
from typing import NamedTuple

import streamlit as st

from pcvpc_ui import state
from pcvpc_ui.paths import ROOT

PAGES = ("Review", "Data", "Weights", "Calibration", "Diagnostics", "Report")


class Place(NamedTuple):
    label: str
    page: str
    tab: str | None = None


VIEWS: Mapping[str, Place] = {
    "vpc": Place("VPC", "Review"),
    "factors": Place("Factors", "Review"),
    "data": Place("Data", "Data"),
    "weights": Place("Weights", "Weights"),
    "calibration": Place("Calibration", "Calibration"),
    "dropout": Place("Dropout", "Weights"),
    "sensitivity": Place("Other bins", "Diagnostics", "Bin sensitivity"),
    "scan": Place("Covariates", "Diagnostics", "Covariate scan"),
}


def page(title: str) -> st.Page:
    return st.Page(ROOT / "pages" / f"{title.lower()}.py", title=title, default=title == PAGES[0])


def link(view: str, *, key: str, label: str = "") -> None:
    place = VIEWS[view]
    if st.button(
        label or place.label, key=key, type="tertiary", icon=":material/arrow_forward:", icon_position="right"
    ):
        if view == "factors":
            state.workspace().lower_row = "Records"
        if place.page == "Weights":
            state.workspace().weights_view = "Dropout" if view == "dropout" else "Censoring"
        if place.tab:
            st.session_state[f"{place.page} tab"] = place.tab
        st.switch_page(page(place.page))
