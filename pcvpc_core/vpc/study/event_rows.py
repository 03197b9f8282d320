"""The rows of a table of event times, each with its replicate and subject."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pcvpc_core.arrays import Flags, Floats, Ints
from pcvpc_core.errors import InputError
from pcvpc_core.tables import Table
from pcvpc_core.tables.cells import numbers_of
from pcvpc_core.vpc.study.accounting import Kind, SortedRows, sort_rows
from pcvpc_core.vpc.study.choice import StudyTables
from pcvpc_core.vpc.study.keys import as_key
from pcvpc_core.vpc.study.row_filter import Condition, passing
from pcvpc_core.wording import listed


@dataclass(frozen=True, eq=False)
class EventRows:
    table: Table
    roles: Mapping[str, str]
    replicate: Ints
    subject: Ints
    """Numbered in the order of the observed table; -1 for one that it lacks."""
    time: Floats
    values: Floats
    rows_read: int = 0
    cut: bool = False

    def followed(self, subjects: int) -> Flags:
        """(replicates, subjects). A row at time 0 is no follow-up in a table that never censors anyone."""
        censors = ((self.values == 0) & (self.time > 0)).any()
        rows = (self.subject >= 0) & (censors | (self.values == 1))
        followed = np.zeros((self.replicate.max(initial=0) + 1, subjects), dtype=bool)
        followed[self.replicate[rows], self.subject[rows]] = True
        return followed

    def check(self) -> None:
        name, rows, roles = self.table.name, self.table.frame.index, self.roles
        if (at_fault := ~(self.time >= 0) | np.isinf(self.time) | ~np.isin(self.values, (0, 1))).any():
            raise InputError(
                f"{name}: event times need a time from 0 in {roles['time']} and a 0 or 1 in {roles['dv']}, "
                f"which rows {listed(rows[at_fault][:1000])} lack. Correct them, or filter them out."
            )
        if self.replicate.any():
            return
        zeros = (self.values == 0) & (self.subject >= 0)
        if (twice := pd.MultiIndex.from_arrays([self.subject[zeros], self.time[zeros]]).duplicated()).any():
            raise InputError(
                f"{name} starts or ends the follow-up of one {roles['id']} twice (row "
                f"{listed(rows[zeros][twice])}), so several subjects or replicates seem to share it. Give each "
                "subject an id of its own, with every digit, and a simulation a column REP."
            )


def observed_events(observed: SortedRows, rows: Flags) -> EventRows:
    table, roles = replace(observed.table, frame=observed.table.frame[rows]), observed.roles
    subject = _subjects(observed.records().frame[roles["id"]], table.frame[roles["id"]])
    time, values = (numbers_of(table.frame[roles[role]])[0] for role in ("time", "dv"))
    return EventRows(table, roles, np.zeros_like(subject), subject, time, values)


def simulated_events(tables: StudyTables, conditions: Sequence[Condition], ids: pd.Series) -> EventRows:
    """Rows of a simulation grid often carry MDV = 1 or EVID = 2, and still hold the events."""
    sheet, roles = tables.simulated, tables.simulated_roles
    blocks = list(sheet.within_limit(sheet.blocks(may_be_cut=True)))
    table = sheet.table(blocks)
    frame = table.frame
    kinds = sort_rows(table, roles, conditions).kinds
    time, values = (numbers_of(frame[roles[role]])[0] for role in ("time", "dv"))
    wanted = ~np.isin(kinds, (Kind.DOSE, Kind.COMMENTED)) & frame[roles["dv"]].notna().to_numpy()
    wanted &= passing(frame, conditions)
    offsets = np.cumsum([0, *(len(block.rows) for block in blocks)])
    titles = [offset + row for offset, block in zip(offsets, blocks, strict=False) for row in block.titles]
    replicate = _replicates(frame, roles, titles)[wanted]
    subject = _subjects(ids, frame[roles["id"]])[wanted]
    table = replace(table, frame=frame[wanted])
    return EventRows(
        table, roles, replicate, subject, time[wanted], values[wanted], len(frame), blocks[-1].cut
    )


def _subjects(ours: pd.Series, theirs: pd.Series) -> Ints:
    """The simulation may have the ids with five digits only."""
    known, ids = as_key(ours.drop_duplicates(), theirs)
    rounded = np.array([float(f"{value:.4e}") for value in known])
    exact = np.isin(known, ids).all() or len(np.unique(rounded)) < len(known)
    return pd.Index(known if exact else rounded).get_indexer(pd.Index(ids))


def _replicates(frame: pd.DataFrame, roles: Mapping[str, str], titles: Sequence[int]) -> Ints:
    """From their column, or else from the first subject coming round again, or standing under a title."""
    if "replicate" in roles and frame[roles["replicate"]].nunique() > 1:
        labels = pd.factorize(frame[roles["replicate"]], sort=True, use_na_sentinel=False)[0]
        if len(titles) < 2:  # runs that were joined may each count from 1
            return labels
    is_first = (frame[roles["id"]] == frame[roles["id"]].iloc[0]).to_numpy()
    starts = is_first & ~np.r_[False, is_first[:-1]]
    if len(titles) > 1:
        starts = is_first & np.isin(np.arange(len(frame)), titles)
    return np.cumsum(starts | (np.arange(len(frame)) == 0)) - 1
