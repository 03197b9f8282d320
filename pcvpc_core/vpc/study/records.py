"""The observed records, with the columns that the other tables add to them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from pcvpc_core.arrays import Floats, Ints
from pcvpc_core.errors import InputError
from pcvpc_core.findings import Finding
from pcvpc_core.tables import Table, find_column
from pcvpc_core.tables.cells import cells_of, numbers_of, typed
from pcvpc_core.tables.names import UNIT_COLUMNS
from pcvpc_core.vpc.study.accounting import Kind, SortedRows, sort_rows
from pcvpc_core.vpc.study.choice import StudyTables
from pcvpc_core.vpc.study.design import with_subject_values
from pcvpc_core.vpc.study.keys import as_key
from pcvpc_core.vpc.study.limits import censoring_marks
from pcvpc_core.vpc.study.pairing import NOT_SIMULATED, Pairing, pair_rows, shared_columns
from pcvpc_core.vpc.study.replicates import IncompleteReplicate
from pcvpc_core.vpc.study.row_filter import Condition
from pcvpc_core.wording import counted, listed

BORROWED_ROLES = ("pred", "lloq", "uloq", "endpoint", "nominal", "tad")
"""What the observed records may take from another table. A simulation's BLQ flag is its own."""


def observed_rows(tables: StudyTables, conditions: Sequence[Condition]) -> tuple[SortedRows, list[Finding]]:
    roles = tables.observed_roles
    table = replace(tables.observed, frame=with_subject_values(tables.observed.frame, roles))
    observed = sort_rows(table, roles, conditions)
    _check_keys(observed)
    findings: list[Finding] = []
    for table, their_roles in tables.further:
        own = [
            condition for condition in conditions if not find_column(observed.table.frame, [condition.column])
        ]
        observed, pairing = with_columns_of(
            observed, sort_rows(table, their_roles, own), flags=("blq", "alq")
        )
        findings += pairing.findings
    return observed, findings


def _check_keys(observed: SortedRows) -> None:
    records = observed.records()
    if records.frame.empty:
        reasons = listed(f"{len(rows):,} are {reason}" for reason, rows in observed.left_out().items())
        raise InputError(
            f"{records.name} has no observations left: {reasons}. Check the roles and the row filter."
        )
    subject, time = observed.roles["id"], observed.roles["time"]
    for column, empty in (
        (subject, records.frame[subject].isna()),
        (time, ~np.isfinite(records.numbers(time))),
    ):
        if empty.any():
            raise InputError(
                f"{records.name}: column {column} is empty in row {listed(records.frame.index[empty])}. "
                f"Fill it in, or leave those rows out with the row filter {column} != NA."
            )


def with_columns_of(
    ours: SortedRows, theirs: SortedRows, flags: Sequence[str] = ()
) -> tuple[SortedRows, Pairing]:
    """Adds the other table's columns and roles, and leaves out the rows that only it shows to be no records."""
    pairing = pair_rows(ours, theirs)
    frame, found = ours.table.frame, pairing.partners >= 0
    roles = {
        role: theirs.roles[role]
        for role in (*BORROWED_ROLES, *flags)
        if role in theirs.roles.keys() - ours.roles.keys()
    }
    known = {
        column
        for role, column in theirs.roles.items()
        if role not in roles and role not in ("mdv", "evid", "amt")
    }
    new = [name for name in theirs.table.frame if name not in known and not find_column(frame, [name])]
    added = theirs.table.frame[new].iloc[pairing.partners[found]].set_axis(frame.index[found])
    table = replace(ours.table, frame=frame.join(added))
    roles = {role: column for role, name in roles.items() if (column := find_column(table.frame, [name]))}
    kinds = theirs.kinds[pairing.partners]
    below, above = censoring_marks(frame, ours.roles)
    unflagged = not ours.roles.keys() & {"mdv", "evid"}
    theirs_tell = (kinds == Kind.FILTERED) | ((kinds >= Kind.MDV) & ~(below | above) & unflagged)
    joined = SortedRows(
        table, {**roles, **ours.roles}, np.where(ours.is_record & theirs_tell, kinds, ours.kinds)
    )
    _check_keys(joined)
    return joined, pairing


def record_table(observed: SortedRows, varying: Collection[str]) -> tuple[Table, dict[str, str]]:
    """The records, without the borrowed columns that change between replicates, and their roles."""
    records = observed.records()
    frame = records.frame.drop(columns=[name for name in varying if name != observed.roles.get("pred")])
    for name in frame.select_dtypes([object, float]):  # words and gaps may have gone with the other rows
        frame[name] = typed(cells_of(frame[name])).to_numpy()
    roles = {role: name for role, name in observed.roles.items() if name in frame and role != "replicate"}
    if "endpoint" in roles and frame[roles["endpoint"]].nunique(dropna=False) < 2:
        del roles["endpoint"]
    return replace(records, frame=frame), roles


def check_simulated(
    values: Floats, records: Table, roles: Mapping[str, str], first: SortedRows, partners: Ints
) -> None:
    """Refuses values that were copied rather than simulated."""
    name, column = first.table.name, first.roles["dv"]
    if all(np.allclose(row, values[0], rtol=1e-4, atol=0) for row in values[1:]) and np.ptp(values[0]):
        raise InputError(
            f"{name}: column {column} repeats the observed values of {records.name}. "
            "Give the simulated table, or the dv role to its column of simulated values."
        )
    if "mdv" in first.roles and len(values) > 2:
        skipped = np.flatnonzero(
            np.nan_to_num(numbers_of(first.table.frame[first.roles["mdv"]])[0])[partners]
        )
        if len(skipped := skipped[np.ptp(values[1:, skipped], axis=0) == 0]):
            raise InputError(
                f"{name} has no simulated value for {counted(len(skipped), 'observation')} of {records.name} "
                f"(row {listed(records.frame.index[skipped])}). {NOT_SIMULATED.format(mdv=first.roles['mdv'])}"
            )


def accounted(
    observed: SortedRows, roles: Mapping[str, str], incomplete: IncompleteReplicate | None
) -> Iterator[Finding]:
    name, frame = observed.table.name, observed.table.frame
    if left_out := [_rows(len(rows), reason) for reason, rows in observed.left_out().items()]:
        verb = "was" if len(frame) - observed.is_record.sum() == 1 else "were"
        yield Finding("note", f"{listed(left_out)} {verb} left out of {name}.", "data")
    if notes := observed.table.skipped.get("comment line"):
        yield Finding("note", f"{name} has {counted(notes, 'comment line')}, not read as data.", "data")
    if (
        not roles.keys() & {"mdv", "evid"}
        and (
            valued := (observed.kinds == Kind.DOSE) & (np.nan_to_num(numbers_of(frame[roles["dv"]])[0]) != 0)
        ).any()
    ):
        text = (
            f"{name} has both a dose and a value of {roles['dv']} in row {listed(frame.index[valued])}. Such rows "
            "count as doses, as in NONMEM; switch the amt role off if they are observations too."
        )
        yield Finding("caution", text, "data")
    if "endpoint" in roles:
        count = frame.loc[observed.is_record, roles["endpoint"]].nunique(dropna=False)
        yield Finding(
            "note", f"{roles['endpoint']} has {count:,} values, taken as separate endpoints.", "data"
        )
    if incomplete:
        yield Finding("caution", f"{incomplete.cause} and was left out.", "data")


def _rows(count: int, reason: str) -> str:
    return counted(count, reason.replace("rows", "row"), reason)


def disagreements(
    ours: SortedRows, theirs: SortedRows, partners: Ints, varying: Collection[str]
) -> Iterator[Finding]:
    """Numeric design columns that the two tables fill differently."""
    records, others = ours.records().frame, theirs.table.frame.iloc[partners]
    excused = {ours.roles.get(role) for role in ("pred", "mdv", "evid", "amt", "id", "time", "row")}
    for name, twin in shared_columns(ours, theirs).items():
        if (
            name in excused
            or twin in varying
            or (records[name].dtype == object) != (others[twin].dtype == object)
        ):
            continue
        mine, other = as_key(records[name], others[twin])
        differs = ~np.isclose(mine, other, rtol=1e-4, atol=1e-4) & ~np.isnan(mine) & ~np.isnan(other)
        if differs.any() and (name != ours.roles.get("endpoint") or name.casefold() == twin.casefold()):
            text = (
                f"{name} differs between {ours.table.name} and {theirs.table.name} for "
                f"{counted(int(differs.sum()), 'record')} (row {listed(records.index[differs])}); the observed "
                "value was used. Check that the simulation repeats the observed design."
            )
            yield Finding("alert", text, "data")


def units_of(tables: StudyTables, records: pd.DataFrame, roles: Mapping[str, str]) -> dict[str, str]:
    units = {**tables.simulated.units, **tables.observed.units}
    for role, names in UNIT_COLUMNS.items():
        if (column := find_column(records, names)) and records[column].nunique() == 1:
            units.setdefault(roles[role], str(records[column].dropna().iloc[0]))
    return {column: unit for column, unit in units.items() if column in records}
