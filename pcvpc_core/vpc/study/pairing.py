"""Finding each observed record's row in another table, such as one replicate of the simulation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pcvpc_core.arrays import Flags, Ints
from pcvpc_core.errors import InputError
from pcvpc_core.findings import Finding
from pcvpc_core.tables import find_column
from pcvpc_core.tables.names import ROLE_NAMES, ROW_NUMBERS
from pcvpc_core.vpc.study.accounting import Kind, SortedRows
from pcvpc_core.vpc.study.design import is_outcome
from pcvpc_core.vpc.study.keys import Key, as_key, close, groups
from pcvpc_core.wording import counted, label, listed

POOLS = (
    (Kind.MDV, Kind.MDV),
    (Kind.DOSE, Kind.DOSE),
    (Kind.FILTERED, Kind.FILTERED),
    (Kind.RECORD, Kind.RECORD),
    (Kind.NO_VALUE, Kind.FILTERED),
    (Kind.OTHER_EVENT, Kind.MDV),
    (Kind.RECORD, Kind.MDV),
    (Kind.COMMENTED, Kind.COMMENTED),
)
"""Either table may lack or fail to flag some kinds of row. Among the rows that share a key, those up
to these kinds are paired in file order, by the first entry that leaves equally many on both sides."""


@dataclass(frozen=True, eq=False)
class Pairing:
    partners: Ints
    """For each row of the observed table, its place in the other table, or -1."""
    findings: tuple[Finding, ...]


def pair_rows(ours: SortedRows, theirs: SortedRows) -> Pairing:
    best = None
    for basis in _bases(ours, theirs):
        partners = _refined(basis, ours, theirs)
        if best is None or _lacking(partners, ours).sum() < _lacking(best, ours).sum():
            best, used = partners, basis
        if not _lacking(best, ours).any():
            return Pairing(best, _doubts(best, used, ours, theirs))
    assert best is not None
    raise _mismatch(_lacking(best, ours), used, ours, theirs)


def shared_columns(ours: SortedRows, theirs: SortedRows) -> dict[str, str]:
    """Observed column -> the other table's column of the same role or name, for the design alone."""
    by_name = {name: find_column(theirs.table.frame, [name]) for name in ours.table.frame}
    by_role = {
        ours.roles[role]: theirs.roles[role] for role in ("endpoint", "pred") if _in_both(role, ours, theirs)
    }
    apart = {rows.roles.get(role) for rows in (ours, theirs) for role in ("dv", "replicate", "blq", "alq")}
    pairs = {**by_role, **{name: twin for name, twin in by_name.items() if twin and name not in by_role}}
    return {name: twin for name, twin in pairs.items() if not {name, twin} & apart and not is_outcome(name)}


def _in_both(role: str, ours: SortedRows, theirs: SortedRows) -> bool:
    return role in ours.roles and role in theirs.roles


def _key(role: str, ours: SortedRows, theirs: SortedRows) -> Key:
    return as_key(ours.table.frame[ours.roles[role]], theirs.table.frame[theirs.roles[role]])


def _row_key(ours: SortedRows, theirs: SortedRows) -> Key | None:
    column = theirs.roles.get("row")
    counter = find_column(ROW_NUMBERS, [column or ""])
    if column and counter and not find_column(ours.table.frame, [column]):
        return as_key(
            ours.table.frame.index.to_series() - 1 + ROW_NUMBERS[counter], theirs.table.frame[column]
        )
    return _key("row", ours, theirs) if _in_both("row", ours, theirs) else None


def _bases(ours: SortedRows, theirs: SortedRows) -> Iterator[dict[str, Key]]:
    """The keys to try. A second one is for ids that the two tables spell differently."""
    clocks = [role for role in ("time", "tad", "nominal") if _in_both(role, ours, theirs)]
    if theirs.roles.get("time") in (theirs.roles.get("tad"), theirs.roles.get("nominal")):
        clocks = clocks[1:] or clocks  # the other table has no plain time
    elif ours.roles["time"] in (ours.roles.get("tad"), ours.roles.get("nominal")):
        clocks = clocks[1:] or clocks
    time = {"time": _key(clocks[0], ours, theirs)} if clocks else {}
    row = _row_key(ours, theirs)
    if "id" not in theirs.roles:
        yield {"row": row, **time} if row else time
        return
    numbered = [name for name in ours.table.frame if find_column([name], ROLE_NAMES["id"])]
    for name in dict.fromkeys([ours.roles["id"], *numbered]):
        subject = {"id": as_key(ours.table.frame[name], theirs.table.frame[theirs.roles["id"]])}
        yield subject | (time or ({"row": row} if row else {}))
    if row and time:
        yield {"row": row, **time}


def _lacking(partners: Ints, ours: SortedRows) -> Flags:
    return ours.is_record & (partners < 0)


def _refined(basis: dict[str, Key], ours: SortedRows, theirs: SortedRows) -> Ints:
    """Rows with the same id and time are told apart by every further column that can do so."""
    keys = list(basis.values())
    partners = _matched(keys, ours, theirs)
    frames = ours.table.frame, theirs.table.frame
    further = [
        as_key(frames[0][name], frames[1][twin]) for name, twin in shared_columns(ours, theirs).items()
    ]
    flags = ((ours.kinds > Kind.FILTERED) * 1.0, (theirs.kinds > Kind.FILTERED) * 1.0)
    for key in filter(None, [_row_key(ours, theirs), *further, flags]):
        lacking = _lacking(partners, ours).sum()
        if lacking or _unlike(key, partners, ours).any():
            finer = _matched([*keys, key], ours, theirs)
            if _lacking(finer, ours).sum() < max(lacking, 1):
                keys, partners = [*keys, key], finer
    return partners


def _unlike(key: Key, partners: Ints, ours: SortedRows) -> Flags:
    return ours.is_record & (partners >= 0) & ~close(key[0], key[1][partners])


def _matched(keys: Sequence[Key], ours: SortedRows, theirs: SortedRows) -> Ints:
    """Exact keys are tried first; then those that the other table lacks are allowed their rounding."""
    sizes = len(ours.kinds), len(theirs.kinds)
    absent = [not np.isin(mine[ours.is_record], other).all() for mine, other in keys]
    for rounded in dict.fromkeys([tuple(absent), (True,) * len(keys)]):
        partners = _in_order(*groups(keys, sizes, rounded), ours.kinds, theirs.kinds)
        for key in keys:
            partners[_unlike(key, partners, ours)] = -1
        if rounded == tuple(absent):
            exact = partners
        if not _lacking(partners, ours).any():
            return partners
    return exact


def _in_order(our_groups: Ints, their_groups: Ints, our_kinds: Ints, their_kinds: Ints) -> Ints:
    partners = np.full(len(our_groups), -1)
    open_groups = np.ones(max(our_groups.max(), their_groups.max()) + 1, bool)
    for our_last, their_last in POOLS:
        pools = our_kinds <= our_last, their_kinds <= their_last
        sides = list(zip((our_groups, their_groups), pools, strict=True))
        counts = [np.bincount(group[pool], minlength=len(open_groups)) for group, pool in sides]
        settled = open_groups & (counts[0] == counts[1]) & (counts[0] > 0)
        rows = [(np.flatnonzero(pool & settled[group]), group) for group, pool in sides]
        mine, other = (at[np.argsort(group[at], kind="stable")] for at, group in rows)
        partners[mine] = other
        open_groups &= ~settled
    return partners


def _doubts(
    partners: Ints, basis: dict[str, Key], ours: SortedRows, theirs: SortedRows
) -> tuple[Finding, ...]:
    names = ours.table.name, theirs.table.name
    spare = theirs.is_record.copy()
    spare[partners[partners >= 0]] = False
    if "dv" in theirs.roles:
        spare &= (theirs.table.frame[theirs.roles["dv"]] != 0).to_numpy()  # dose rows that nothing flags
    if spare.any() and not basis.keys() & {"id", "time"}:
        raise InputError(
            f"{names[1]} refers to rows that {names[0]} does not have. Give the data set that was simulated, "
            "with its dose rows, or add the id and time columns to the simulation."
        )
    findings = []
    if "row" not in basis and len(basis) < 2:
        lacks = listed(role for role in ("id", "time") if role not in basis)
        text = (
            f"{names[1]} has no {lacks} column, so its rows were paired with those of {names[0]} by position."
        )
        findings.append(Finding("caution", text, "data"))
    if spare.any():
        _check_grid(spare, basis, ours, theirs)
        text = (
            f"{names[1]} has {counted(int(spare.sum()), 'sample')} that {names[0]} lacks, which went unused. "
            "If observations were deleted for being below the limit, put them back: the percentiles are biased without them."
        )
        findings.append(Finding("caution", text, "data"))
    return tuple(findings)


def _check_grid(spare: Flags, basis: dict[str, Key], ours: SortedRows, theirs: SortedRows) -> None:
    if basis.keys() >= {"id", "time"}:
        known = spare & np.isin(basis["id"][1], basis["id"][0][ours.is_record])
        if _in_both("endpoint", ours, theirs):
            mine, other = _key("endpoint", ours, theirs)
            known &= np.isin(other, mine[ours.is_record]) | ~np.isin(mine[ours.is_record], other).all()
        if known.sum() > (ours.kinds <= Kind.FILTERED).sum():
            raise InputError(
                f"{theirs.table.name} has {counted(int(known.sum()), 'sample')} at times when these subjects "
                f"were not observed in {ours.table.name}. {GRID}"
            )


GRID = (
    "A simulation on another time grid gives bands of the wrong width: "
    "simulate the observed data set, with its own subjects and times."
)


def _mismatch(lacking: Flags, basis: dict[str, Key], ours: SortedRows, theirs: SortedRows) -> InputError:
    frame, roles = ours.table.frame[lacking], ours.roles
    first = " and ".join(f"{roles[role]} {label(frame[roles[role]].iloc[0])}" for role in ("id", "time"))
    known = pd.DataFrame({role: key[1] for role, key in basis.items()})
    wanted = pd.DataFrame({role: key[0][lacking] for role, key in basis.items()})
    if "id" in basis and not np.isin(wanted["id"], known["id"]).any():
        cause = "It lacks these subjects. Check that both tables are of one run, or leave them out with the row filter."
    elif "time" not in basis or len(wanted.merge(known.drop_duplicates())) == len(wanted):
        cause = (
            "The tables have different numbers of rows there. If one holds more endpoints or dose rows, "
            "give both the column that tells them apart (DVID, EVID or MDV), or use the row filter."
        )
    elif "mdv" in roles and (frame[roles["mdv"]] != 0).all():
        cause = NOT_SIMULATED.format(mdv=roles["mdv"])
    else:
        cause = f"It has other times, or another unit of time. {GRID}"
    return InputError(
        f"{theirs.table.name} has no matching row for {counted(len(frame), 'observation')} of {ours.table.name} "
        f"(row {listed(frame.index)}; the first has {first}). {cause}"
    )


NOT_SIMULATED = (
    "These are censored observations with {mdv} = 1, and a simulation skips such rows. Simulate them with "
    "{mdv} = 0, or leave them out with the row filter {mdv} == 0, which biases the observed percentiles."
)
