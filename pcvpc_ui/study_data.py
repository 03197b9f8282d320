"""The VPC half of the Data page: the upload, and the audit of what was read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import streamlit as st

from pcvpc_core.errors import InputError
from pcvpc_core.tables import InputFile, open_input
from pcvpc_core.vpc.study import (
    IncompleteReplicate,
    LoneTable,
    Study,
    StudySettings,
    StudyTables,
    choose_tables,
    pair_tables,
)
from pcvpc_core.vpc.study.audit import files_table, row_groups
from pcvpc_core.wording import counted
from pcvpc_ui import state
from pcvpc_ui.navigation import page
from pcvpc_ui.study_roles import role_editor
from pcvpc_ui.widgets import bound, plain, progress_bar, show_findings

PENDING = "pending study"
SHOWN_ROWS = 20_000


@dataclass
class Pending:
    """Files and settings that have not become a study, because they are new or were refused."""

    inputs: Sequence[InputFile]
    settings: StudySettings
    beside: Study | None
    """The study that stays loaded meanwhile."""
    is_upload: bool
    tables: StudyTables | None = None
    refusal: InputError | None = None


def data_section() -> None:
    st.file_uploader(
        "Observed and simulated tables, in any order, or one zip with both",
        accept_multiple_files=True,
        key="study files",
        on_change=_uploaded,
        help="NONMEM tables, PsN's m1.zip, Monolix, nlmixr2, Phoenix, CSV, xlsx, Parquet or SAS files.",
    )
    pending = _pending()
    if pending and not pending.refusal:
        _load(pending)
    if pending and pending.refusal:
        _show_refusal(pending)
    elif (study := state.analysis().study) and study.tables:
        _show_audit(study, study.tables)


def _pending() -> Pending | None:
    """It lapses when another study is opened in some other way."""
    pending = st.session_state.get(PENDING)
    if pending and pending.beside is not state.analysis().study:
        _discard()
    return st.session_state.get(PENDING)


def _discard() -> None:
    st.session_state.pop(PENDING, None)


def _uploaded() -> None:
    _discard()
    if files := [open_input(file) for file in st.session_state["study files"]]:
        st.session_state[PENDING] = Pending(files, StudySettings(), state.analysis().study, is_upload=True)


def _changer(current: Pending) -> Callable[..., None]:
    """Gives a callback that has the same files loaded with other settings."""

    def change(**changes: Any) -> None:
        st.session_state[PENDING] = replace(current, settings=replace(current.settings, **changes), refusal=None)

    return change


def _load(pending: Pending) -> None:
    try:
        with progress_bar("Reading the tables") as progress:
            pending.tables = choose_tables(pending.inputs, pending.settings)
            study = pair_tables(pending.tables, pending.settings, progress)
    except InputError as refusal:
        # Without its traceback, which holds everything that was read.
        pending.refusal = refusal.with_traceback(None)
        return
    _discard()
    if pending.is_upload:
        state.set_study(study)
        if pending.settings == StudySettings():
            st.switch_page(page("Review"))
    else:
        _reread(study)
    st.rerun()


def _reread(study: Study) -> None:
    """An example that is read with other settings is still the example."""
    space = state.workspace()
    examples, (space.example, space.example_outcomes) = (space.example, space.example_outcomes), (None, None)
    state.set_study(study)
    space.example, space.example_outcomes = examples


def _show_refusal(pending: Pending) -> None:
    refusal, change = pending.refusal, _changer(pending)
    if isinstance(refusal, LoneTable):
        st.info(plain(str(refusal)), icon=":material/upload_file:")
        return
    st.error(plain(str(refusal)), icon=":material/error:")
    with st.container(horizontal=True, vertical_alignment="center"):
        if isinstance(refusal, IncompleteReplicate):
            offer = f"Use the {counted(refusal.whole, 'whole replicate')}"
            st.button(offer, key="whole replicates", type="primary", on_click=partial(change, whole_replicates=True))
        if pending.beside:
            st.button("Back to the loaded data" if pending.is_upload else "Undo", key="discard", on_click=_discard)
            st.caption(f"The other pages still show {plain(pending.beside.name)} as it was.")
    if pending.tables:
        st.dataframe(files_table(pending.tables, None), hide_index=True)
        _row_filter(pending.settings, change)
        role_editor(pending.tables, pending.settings, change)


def _show_audit(study: Study, tables: StudyTables) -> None:
    change = _changer(Pending(study.inputs, study.settings, study, is_upload=False, tables=tables))
    st.dataframe(files_table(tables, study), hide_index=True)
    show_findings((replace(finding, view="") for finding in study.findings), key="study finding")
    roles, rows = st.columns(2, gap="large")
    with roles:
        role_editor(tables, study.settings, change)
    with rows:
        _show_rows(study, change)


def _show_rows(study: Study, change: Callable[..., None]) -> None:
    groups = row_groups(study)
    labels = {reason: f"{len(rows):,} {reason}" for reason, rows in groups.items()}
    st.markdown("##### Rows")
    st.text(f"{counted(sum(map(len, groups.values())), 'row')} read = {' + '.join(labels.values())}")
    _row_filter(study.settings, change)
    shown = st.selectbox("Show", list(groups), format_func=str.capitalize, help="Each row is in exactly one group.")
    rows = groups[shown]
    st.dataframe(rows.head(SHOWN_ROWS).rename_axis("Data row"), height=320, placeholder="")
    if len(rows) > SHOWN_ROWS:
        st.caption(f"The first {SHOWN_ROWS:,} of {len(rows):,}.")


def _row_filter(settings: StudySettings, change: Callable[..., None]) -> None:
    bound(
        st.text_input,
        "Keep only the records where",
        settings.row_filter,
        lambda text: change(row_filter=text),
        key="row filter",
        placeholder="DOSE >= 100 and STUDY in (1, 2)",
        help="Conditions joined by and. A record is kept or left out together with its simulations.",
    )
