"""Which column plays which role, judged by its name."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from pcvpc_core.tables.names import PRODUCERS, ROLE_NAMES


def split_unit(label: str) -> tuple[str, str]:
    """ "Time (h)" is ("Time", "h"). ETA(1) has no unit."""
    label = " ".join(label.split())
    match = re.fullmatch(r"([^\[(]*\w) ?(?:\(([^()]+)\)|\[([^\[\]]+)\])", label)
    if not match or re.fullmatch(r"[\d, ]+", unit := match[2] or match[3]):
        return label, ""
    return match[1], unit


@lru_cache(4096)
def plain(name: str) -> str:
    """A name without its case, blanks and punctuation."""
    return re.sub(r"[\W_]+", "", name).casefold()


_KNOWN = {plain(name) for names in ROLE_NAMES.values() for name in names if len(name) > 1}


def is_known_name(label: str) -> bool:
    return plain(split_unit(label)[0]) in _KNOWN


def find_column(columns: Iterable[str], spellings: Iterable[str]) -> str | None:
    """The column that has the earliest of the spellings, whatever its case and punctuation."""
    names = list(columns)
    by_plain_name = {key: name for name in reversed(names) if (key := plain(name))}
    for spelling in spellings:
        if found := spelling if spelling in names else by_plain_name.get(plain(spelling)):
            return found
    return None


def recognise_roles(columns: Sequence[str]) -> dict[str, str]:
    """Role -> column, for the roles that the names give away."""
    roles = {role: column for role, names in ROLE_NAMES.items() if (column := find_column(columns, names))}
    if "time" not in roles and (clock := roles.get("tad", roles.get("nominal"))):
        roles["time"] = clock
    if value := _value_column(columns, roles):
        roles = {role: column for role, column in roles.items() if column != value} | {"dv": value}
    return {role: roles[role] for role in ROLE_NAMES if role in roles}


def _value_column(columns: Sequence[str], roles: dict[str, str]) -> str | None:
    """The observed or simulated value, where its name alone does not settle it."""
    if "dv" in roles:
        return find_column(columns, [f"sim_{roles['dv']}", *["sim"] * bool(find_column(columns, ["sim.id"]))])
    others = [name for name in columns if name not in roles.values()]
    # "sim" is the value in nlmixr2, and the replicate in tables that have a DV.
    if simulated := find_column(columns, ["sim", *(name for name in others if name.startswith("sim_"))]):
        return simulated
    if "time" in roles and recognise_producer(columns) == "Monolix":
        return next((name for name in columns[columns.index(roles["time"]) :] if name in others), None)
    return others[0] if len(others) == 1 and roles.keys() >= {"id", "time"} else None


def recognise_producer(columns: Sequence[str], *, titled: bool = False) -> str | None:
    if titled:
        return "NONMEM"
    for producer, signatures in PRODUCERS.items():
        if any(all(find_column(columns, [name]) for name in names) for names in signatures):
            return producer
    return None
