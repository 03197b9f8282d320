"""Loading a time-to-event study, whose simulations repeat the subjects but not their rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from pcvpc_core.arrays import Flags, Ints
from pcvpc_core.errors import InputError
from pcvpc_core.findings import Finding
from pcvpc_core.tables import Table, find_column
from pcvpc_core.tables.cells import numbers_of
from pcvpc_core.vpc.study.accounting import Kind, SortedRows, sort_rows
from pcvpc_core.vpc.study.choice import StudyTables
from pcvpc_core.vpc.study.design import design_columns
from pcvpc_core.vpc.study.event_times import EventTimes
from pcvpc_core.vpc.study.keys import as_key
from pcvpc_core.vpc.study.model import Study
from pcvpc_core.vpc.study.records import units_of
from pcvpc_core.vpc.study.remarks import rows_left_out
from pcvpc_core.vpc.study.replicates import IncompleteReplicate
from pcvpc_core.vpc.study.row_filter import Condition, passing
from pcvpc_core.wording import listed


def _holds_events(observed: SortedRows, tables: StudyTables) -> bool:
    """Ones and zeros, where the zeros only open or close a subject's follow-up, or the ones only close it."""
    frame, roles = observed.records().frame, observed.roles
    values, time = (numbers_of(frame[roles[role]])[0] for role in ("dv", "time"))
    if not ({"id", "time"} <= set(tables.simulated_roles) and np.isin(values, (0, 1)).all() and values.any()):
        return False
    is_last = time == pd.Series(time).groupby(frame[roles["id"]].to_numpy()).transform("max").to_numpy()
    return bool((is_last | (time == 0))[values == 0].all() or is_last[values == 1].all())


def event_study(
    observed: SortedRows, tables: StudyTables, conditions: Sequence[Condition], whole_replicates: bool
) -> Study | None:
    """None unless the values are events. Yes-or-no answers differ in having the same times in each replicate."""
    if not _holds_events(observed, tables):
        return None
    records, roles = observed.records(), {role: observed.roles[role] for role in ("id", "time", "dv")}
    simulated, theirs = _simulated_rows(tables, conditions), tables.simulated_roles
    own_ids, their_ids = as_key(records.frame[roles["id"]], simulated.frame[theirs["id"]])
    subject, subjects = pd.factorize(own_ids)
    replicate, their_subject = (
        _replicates(simulated, theirs, their_ids),
        pd.Index(subjects).get_indexer(their_ids),
    )
    if _repeats_the_design(
        simulated, theirs, replicate[their_subject >= 0], their_subject >= 0, len(observed.kinds)
    ):
        return None
    time, happened = _times_and_events(simulated, theirs)
    names = records.frame[roles["id"]].drop_duplicates().to_numpy()
    kept = _of_whole_replicates(replicate, their_subject, names, simulated.name, whole_replicates)
    own_time, own_happened = _times_and_events(records, roles)
    events = EventTimes.of(
        np.r_[np.zeros(len(subject), dtype=np.intp), replicate[kept] + 1],
        np.r_[subject, their_subject[kept]],
        np.r_[own_time, time[kept]],
        np.r_[own_happened, happened[kept]],
    )
    early = kept & (replicate < 5)
    frame, varying = _with_covariates(records.frame, subject, simulated.frame[early], their_subject[early])
    design = design_columns(frame, roles, varying, own_happened.astype(float))
    n, note = (
        len(frame),
        f"{records.name} was read as event times: 1 is an event, and a subject's last 0 censors.",
    )
    return Study(
        records=frame,
        values=own_happened[None].astype(float),
        events=events,
        roles=roles,
        design_columns=tuple(c for c in design if c == roles["time"] or _is_constant(frame[c], subject)),
        rows=records.frame.index.to_numpy(np.intp),
        pred=None,
        lloq=np.full(n, -np.inf),
        uloq=np.full(n, np.inf),
        marked_below=np.zeros(n, dtype=bool),
        marked_above=np.zeros(n, dtype=bool),
        units=units_of(tables, frame, roles),
        left_out=observed.left_out(),
        findings=(Finding("note", note, "data"), *rows_left_out(observed)),
        name=records.name,
        inputs=tables.inputs,
        tables=tables,
        simulated_rows=len(simulated.frame),
    )


def _simulated_rows(tables: StudyTables, conditions: Sequence[Condition]) -> Table:
    """Rows of a simulation grid often carry MDV = 1 or EVID = 2, and still hold the events."""
    sheet = tables.simulated
    table = sheet.table(list(sheet.within_limit(sheet.blocks(may_be_cut=True))))
    roles = {role: column for role, column in tables.simulated_roles.items() if role != "mdv"}
    usable = [condition for condition in conditions if find_column(sheet.columns, [condition.column])]
    rows = sort_rows(table, roles, usable)
    wanted = np.isin(rows.kinds, (Kind.RECORD, Kind.OTHER_EVENT)) & table.frame[roles["dv"]].notna()
    return replace(table, frame=table.frame[wanted & passing(table.frame, usable)])


def _repeats_the_design(
    table: Table, roles: Mapping[str, str], replicate: Ints, used: Flags, rows: int
) -> bool:
    """Also true of values other than 0 and 1, whatever the observed ones happen to be."""
    time, values = (numbers_of(table.frame[roles[role]])[0][used] for role in ("time", "dv"))
    first, second = (np.sort(time[replicate == number]) for number in (0, min(1, replicate.max(initial=0))))
    return (np.array_equal(first, second) and len(first) <= rows) or not np.isin(values[:1000], (0, 1)).all()


def _times_and_events(table: Table, roles: Mapping[str, str]) -> tuple[np.ndarray, Flags]:
    time, values = table.numbers(roles["time"]), table.numbers(roles["dv"])
    if (at_fault := ~(time >= 0) | np.isinf(time) | ~np.isin(values, (0, 1))).any():
        raise InputError(
            f"{table.name}: event times need a time from 0 in {roles['time']} and a 0 or 1 in {roles['dv']}, "
            f"which rows {listed(table.frame.index[at_fault][:1000])} lack. Correct them, or filter them out."
        )
    return time, values == 1


def _replicates(table: Table, roles: Mapping[str, str], ids: np.ndarray) -> Ints:
    """From their column, or else from the first subject coming round again."""
    if "replicate" in roles:
        return pd.factorize(table.frame[roles["replicate"]], sort=True, use_na_sentinel=False)[0]
    is_first = ids == ids[:1]
    return np.cumsum(is_first & ~np.r_[False, is_first[:-1]]) - 1


def _of_whole_replicates(
    replicate: Ints, subject: Ints, ids: np.ndarray, name: str, cut_allowed: bool
) -> Flags:
    known = subject >= 0
    present = np.zeros((replicate.max(initial=0) + 1, len(ids)), dtype=bool)
    present[replicate[known], subject[known]] = True
    if not len(lacking := np.flatnonzero(~present.all(axis=1))):
        return known
    first = int(lacking[0])
    if not 0 < first == len(present) - 1:
        raise InputError(
            f"{name}: replicate {first + 1:,} has no rows for subject {listed(ids[~present[first]].tolist())}. "
            "Every replicate needs each subject's events, and a row with 0 where their follow-up ends."
        )
    if not cut_allowed:
        raise IncompleteReplicate(name, first, int((replicate == first).sum()), int((replicate == 0).sum()))
    return known & (replicate < first)


def _with_covariates(
    records: pd.DataFrame, subject: Ints, simulated: pd.DataFrame, their_subject: Ints
) -> tuple[pd.DataFrame, list[str]]:
    """The records with the simulation's further covariates, and the columns that vary within a subject there."""
    varying = [column for column in simulated if not _is_constant(simulated[column], their_subject)]
    new = [column for column in simulated if column not in varying and not find_column(records, [column])]
    borrowed = simulated[new].groupby(their_subject).first().iloc[subject]
    return records.reset_index(drop=True).join(borrowed.reset_index(drop=True)), varying


def _is_constant(cells: pd.Series, subject: Ints) -> bool:
    return bool((cells.groupby(subject).nunique() <= 1).all())
