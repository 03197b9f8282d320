"""Choosing an example, and saying clearly that it is one."""

import io
import zipfile

import streamlit as st

from pcvpc_core.examples import OUTCOMES, STUDIES, example_files
from pcvpc_ui import state
from pcvpc_ui.widgets import bound, download, plain


def example_choice() -> None:
    bound(
        st.selectbox,
        "Example",
        state.workspace().example,
        state.open_example,
        key="example",
        options=list(STUDIES),
        format_func=lambda name: STUDIES[name].title,
        placeholder="Choose one",
        help="Simulated trials with a known truth. Opening one replaces the loaded data.",
    )


def data_label() -> str:
    """Markdown that says what is loaded."""
    space = state.workspace()
    if space.example:
        example = STUDIES[space.example]
        return f":orange-badge[Example] **{example.title}:** {example.story}"
    if space.example_outcomes:
        return f":orange-badge[Example] **{OUTCOMES[space.example_outcomes].title}**"
    files = [
        file.name for data in (space.analysis.study, space.analysis.follow_up) if data for file in data.inputs
    ]
    return plain(", ".join(files))


def templates() -> None:
    space = state.workspace()
    names = [space.example or "right_model", space.example_outcomes or "stable"]

    def content() -> bytes:
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for file in (file for name in names for file in example_files(name)):
                archive.writestr(file.name, file.read_bytes())
        return packed.getvalue()

    download(
        "pcvpc_examples.zip",
        content,
        "Example files",
        help="The example's tables as CSV, to use as templates.",
    )
