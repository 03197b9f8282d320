"""Which column plays which role, judged by its name."""

import re
from collections.abc import Iterable, Sequence

from pcvpc_core.tables.names import PRODUCERS, ROLE_NAMES


def split_unit(label: str) -> tuple[str, str]:
    """ "Time (h)" is ("Time", "h"). ETA(1) has no unit."""
    label = " ".join(label.split())
    match = re.fullmatch(r"([^\[(]*\w) ?(?:\(([^()]+)\)|\[([^\[\]]+)\])", label)
    if not match or re.fullmatch(r"[\d, ]+", unit := match[2] or match[3]):
        return label, ""
    return match[1], unit


def plain(name: str) -> str:
    """A name without its case, blanks and punctuation."""
    return re.sub(r"[\W_]+", "", name).casefold()


_KNOWN = {plain(name) for names in ROLE_NAMES.values() for name in names if len(name) > 1}


def is_known_name(label: str) -> bool:
    return plain(split_unit(label)[0]) in _KNOWN


def find_column(columns: Iterable[str], spellings: Iterable[str]) -> str | None:
    """The column that has the earliest of the spellings, whatever its case and punctuation."""
    names = list(columns)
    by_plain_name = {plain(name): name for name in reversed(names) if plain(name)}
    for spelling in spellings:
        if found := spelling if spelling in names else by_plain_name.get(plain(spelling)):
            return found
    return None


def recognise_roles(columns: Sequence[str]) -> dict[str, str]:
    """Role -> column, for the roles that the names give away."""
    found = {role: find_column(columns, names) for role, names in ROLE_NAMES.items()}
    sim = find_column(columns, ["sim"])
    if sim and (find_column(columns, ["sim.id"]) or not found["dv"]):
        found["dv"] = sim  # in nlmixr2 it is the value; elsewhere the replicate
    simulated = [name for name in columns if re.match(r"(?i)sim_(?!id$|n|rep)", name)]
    found["dv"] = next(iter(simulated), found["dv"])
    if found["replicate"] == found["dv"]:
        found["replicate"] = None
    if not found["dv"] and found["time"] and recognise_producer(columns) == "Monolix":
        found["dv"] = next(iter(columns[columns.index(found["time"]) + 1 :]), None)
    found["time"] = found["time"] or found["tad"] or found["nominal"]
    unnamed = [name for name in columns if name not in found.values()]
    if not found["dv"] and found["id"] and found["time"] and len(unnamed) == 1:
        found["dv"] = unnamed[0]
    return {role: column for role, column in found.items() if column}


def recognise_producer(columns: Sequence[str]) -> str | None:
    for producer, signatures in PRODUCERS.items():
        if any(all(find_column(columns, [name]) for name in names) for names in signatures):
            return producer
    return None
