"""What a new browser tab opens on: the files named on the command line, or else the example."""

import json
import os
from contextlib import suppress

import streamlit as st

from pcvpc_core.errors import InputError
from pcvpc_core.tables import open_sheets, recognise_roles
from pcvpc_core.transitions import load_follow_up
from pcvpc_core.vpc.study import load_study
from pcvpc_core.work import Progress
from pcvpc_ui import state
from pcvpc_ui.commands.dashboard import FILES_VARIABLE
from pcvpc_ui.paths import ROOT
from pcvpc_ui.widgets import progress_bar, reporting_errors


def start() -> None:
    st.set_page_config(page_title="pcvpc", page_icon=ROOT / "assets" / "icon.svg", layout="wide")
    st.html(ROOT / "assets" / "style.css")
    if "started" in st.session_state:
        return
    if files := json.loads(os.environ.get(FILES_VARIABLE, "[]")):
        with reporting_errors(), progress_bar("Reading the files") as progress:
            _open(files, progress)
    else:
        state.open_example("right_model")
    st.session_state["started"] = True


def _open(files: list[str], progress: Progress) -> None:
    """Files without a dependent variable are follow-up data, if they can be read as such."""
    measured = [file for file in files if any("dv" in recognise_roles(s.columns) for s in open_sheets(file))]
    if not measured:
        return state.set_follow_up(load_follow_up(*files))
    if others := [file for file in files if file not in measured]:
        with suppress(InputError):
            state.set_follow_up(load_follow_up(*others))
            files = measured
    return state.set_study(load_study(*files, progress=progress))
