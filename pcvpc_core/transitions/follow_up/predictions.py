"""Finding predicted probabilities in a table, and what the table says they are for."""

import re
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from pcvpc_core.tables import Table
from pcvpc_core.tables.roles import plain
from pcvpc_core.transitions.follow_up.cells import canonical, labels, named, numbers, refuse
from pcvpc_core.transitions.follow_up.roles import first_column

_WORDS = "probability|prediction|predicted|prob|pred|risk|phat|cif|pr|p"
_COLUMN = re.compile(rf"((?:{_WORDS})[_. ]?state|{_WORDS})(?:[_. ]*(\d+)|[_. ]+(.+)|\((.+)\))", re.IGNORECASE)
_UNCERTAINTY = re.compile(r"(se|sd|var|lower|upper|lcl|ucl)(state)?\d+")
_PROBABILITY_NAMES = _WORDS.replace("|", " ") + " pstate predictedrisk predictedprobability"
_DESTINATION_NAMES = "destination to tostate state k"
TARGET_NAMES = {
    "start state": "startstate j from fromstate",
    "landmark": "landmark landmarktime s",
    "horizon": "horizon tau",
    "time": "time t teval",
}
"""A horizon counts from the landmark; a time counts from 0, like the times of the history."""

THE_EVENT = ""
"""Stands for the state of a lone column of risks."""


@dataclass(frozen=True, eq=False)
class Predictions:
    """One model's predictions. Both frames are indexed by id, which repeats if there are several targets."""

    name: str
    columns: dict[str, str]
    """State -> its column in the file."""
    values: pd.DataFrame
    """A column per state."""
    targets: pd.DataFrame
    """Those of TARGET_NAMES that the table has."""
    target_columns: dict[str, str]

    @property
    def sum_to_one(self) -> bool:
        totals = self.values.sum(axis=1)
        return self.values.shape[1] > 1 and bool(abs(totals[totals > 0].median() - 1) < 0.02)

    def renamed(self, states: dict[str, str]) -> Self:
        columns = {states[state]: column for state, column in self.columns.items()}
        return replace(self, columns=columns, values=self.values.rename(columns=states))


def is_long(frame: pd.DataFrame) -> bool:
    """One row per person and destination."""
    return bool(first_column(frame, _PROBABILITY_NAMES) and first_column(frame, _DESTINATION_NAMES))


def is_uncertainty(column: str) -> bool:
    return bool(_UNCERTAINTY.fullmatch(plain(column)))


def find_predictions(
    table: Table, ids: pd.Series, taken: set[str], given: dict[str, str], states: list[str]
) -> list[Predictions]:
    """`taken` are the columns with another role, and `states` any that the history is known to have."""
    frame = table.frame.drop(columns=list(taken)).set_axis(ids.to_numpy())
    families = _given(frame, given) if given else _families(frame, states)
    target_columns = _target_columns(frame, is_history=len(taken) > 1)
    targets = pd.DataFrame(index=frame.index)
    for target, column in target_columns.items():
        refuse(frame[column].isna(), ids, f'{table.name}: column "{column}" is empty for {{people}}.')
        is_state = target == "start state"
        targets[target] = (
            labels(frame[column]).to_numpy() if is_state else numbers(frame[column], ids, table.name)
        )
    if not families and is_long(frame):
        return [_widened(table.name, frame, targets, target_columns)]
    if not families and (risk := first_column(frame, _PROBABILITY_NAMES)):
        families = [{THE_EVENT: risk}]
    return [
        Predictions(
            table.name if len(families) == 1 else f"{table.name} ({next(iter(columns.values()))}, …)",
            columns,
            pd.DataFrame(
                {state: _probabilities(frame[name], table.name) for state, name in columns.items()},
                frame.index,
            ),
            targets,
            target_columns,
        )
        for columns in families
    ]


def _given(frame: pd.DataFrame, given: dict[str, str]) -> list[dict[str, str]]:
    columns = {canonical(state): named(column, frame.columns) or "" for state, column in given.items()}
    return [columns] if all(columns.values()) else []


def _families(frame: pd.DataFrame, states: list[str]) -> list[dict[str, str]]:
    """Columns such as p1, p2 or prob_ill, prob_dead, grouped by prefix; else columns named like the states."""
    spelt = {plain(state): state for state in states}
    families: dict[str, dict[str, str]] = {}
    for column in frame.columns:
        if match := _COLUMN.fullmatch(column.strip()):
            state = canonical(match[2] or match[3] or match[4])
            families.setdefault(plain(match[1]), {})[spelt.get(plain(state), state)] = column
    # A lone p53 or p_value is a covariate.
    found = [columns for columns in families.values() if len(columns) > 1 or set(columns) <= set(states)]
    bare = {
        spelt[name]: column
        for column in frame.columns
        if (name := plain(column).removeprefix("state")) in spelt
    }
    return found or [bare] * (
        len(bare) > 1 and all(frame[column].dtype.kind == "f" for column in bare.values())
    )


def _target_columns(frame: pd.DataFrame, *, is_history: bool) -> dict[str, str]:
    columns = {
        target: column for target, names in TARGET_NAMES.items() if (column := first_column(frame, names))
    }
    most_rows = np.bincount(pd.factorize(frame.index)[0]).max() if columns else 0
    if "time" in columns and (is_history or frame[columns["time"]].nunique() > most_rows):
        del columns["time"]  # It differs from person to person, so it is their follow-up.
    return columns


def _probabilities(column: pd.Series, file: str) -> np.ndarray:
    values = numbers(column, column.index, file)
    refuse(
        (values < -1e-9) | (values > 1 + 1e-9),
        column.index,
        f'{file}: column "{column.name}" is outside [0, 1] for {{people}}. Give probabilities, not percentages '
        "or logits.",
    )
    return values.clip(0, 1)


def _widened(
    file: str, frame: pd.DataFrame, targets: pd.DataFrame, target_columns: dict[str, str]
) -> Predictions:
    probability, destination = (
        str(first_column(frame, names)) for names in (_PROBABILITY_NAMES, _DESTINATION_NAMES)
    )
    rows = targets.rename_axis("id").reset_index()
    keys = list(rows)
    rows["state"] = labels(frame[destination], any_case=True).to_numpy()
    refuse(rows["state"] == "", rows["id"], f'{file}: column "{destination}" is empty for {{people}}.')
    refuse(
        rows.duplicated(), rows["id"], f"{file} has two predictions of one state for {{people}}. Keep one."
    )
    wide = rows.assign(value=_probabilities(frame[probability], file)).pivot(
        index=keys, columns="state", values="value"
    )
    targets = wide.index.to_frame(index=False).set_index("id")
    columns = dict.fromkeys(wide.columns, probability)
    return Predictions(
        file, columns, wide.set_axis(targets.index), targets, target_columns | {"destination": destination}
    )
