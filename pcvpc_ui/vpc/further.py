"""Loading another table of simulations for the records already loaded."""

from typing import Literal

import streamlit as st

from pcvpc_core.vpc.checks.comparison import with_simulations
from pcvpc_ui import state
from pcvpc_ui.widgets import plain, progress_bar, reporting_errors


def further_simulations(slot: Literal["second", "twins"], title: str, hint: str) -> bool:
    """Offers an upload, or names the file that is loaded. True if there is one."""
    analysis = state.analysis()
    if loaded := getattr(analysis, slot):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption(f"{title}: {plain(loaded.inputs[-1].name)}", width="content")
            st.button(
                "Remove", type="tertiary", key=f"remove {slot}", on_click=lambda: state.update(**{slot: None})
            )
        return True
    if analysis.study and (upload := st.file_uploader(title, key=f"upload {slot}", help=hint)):
        with reporting_errors(), progress_bar("Reading the simulations") as progress:
            state.update(**{slot: with_simulations(analysis.study, upload, progress)})
            st.rerun()
    return False
