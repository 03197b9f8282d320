"""Each layout of event history, reduced to spells: id, start, stop, from, to ("" for no transition)."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from pcvpc_core.arrays import Floats
from pcvpc_core.errors import InputError
from pcvpc_core.tables.roles import plain
from pcvpc_core.transitions.follow_up.cells import (
    canonical,
    in_order,
    labels,
    refuse,
)
from pcvpc_core.transitions.follow_up.history import History
from pcvpc_core.transitions.settings import Layout
from pcvpc_core.wording import counted, listed


def _from_to(history: History) -> pd.DataFrame:
    source = labels(history.column("from"), any_case=True)
    history.refuse(source == "", 'the "from" state is empty for {people}. Fill it in.')
    outcome = history.column("to", "state", "status")
    zero_is_state = (
        (source == "0").any() or "0" in history.predicted or (history.has("to") and history.has("status"))
    )
    target = history.states(outcome, zero_is_state=zero_is_state).where(history.moved(outcome), "")
    if history.has("start"):
        start, stop = history.times(history.column("start")), history.times(history.column("stop"))
        return history.spells(start, stop, source, target)
    spells = history.spells(0.0, history.times(history.column("stop", "time")), source, target)
    spells = spells.assign(stays=target == "").sort_values(["stop", "stays"])
    return spells.assign(start=spells.groupby("id")["stop"].shift(fill_value=0.0)).drop(columns="stays")


def _mstate(history: History) -> pd.DataFrame:
    rows, spell = _from_to(history), ["id", "start", "stop", "from"]
    moves = (rows["to"] != "").groupby([rows[name] for name in spell]).transform("sum")
    history.refuse(moves > 1, "status is 1 for two exits from one spell of {people}. Keep one.")
    return rows[(rows["to"] != "") | (moves == 0)].drop_duplicates(spell)


def _with_sources(spells: pd.DataFrame, initial: str) -> pd.DataFrame:
    """Fills in "from" with the state last entered, for spells in order of time."""
    entered = spells["to"].astype("category").cat.set_categories(in_order({*spells["to"], initial} - {""}))
    earlier = entered.groupby(spells["id"]).ffill().groupby(spells["id"]).shift()
    return spells.assign(**{"from": earlier.fillna(initial).astype(object)})


def _entered(history: History) -> pd.Series:
    outcome = history.column("state", "to", "status", "censored")
    moved = history.moved(outcome)
    history.refuse(
        outcome.isna() & moved & (history.reading.layout == "final_state"),
        f'column "{outcome.name}" is empty for {{people}}. Fill in the final state, or "censored".',
    )
    return history.states(outcome, zero_is_state=False).where(moved, "")


def _survival(history: History) -> pd.DataFrame:
    start, stop = history.times(history.column("start")), history.times(history.column("stop"))
    spells = history.spells(start, stop, "", entered := _entered(history))
    spells = spells.assign(stays=entered == "").sort_values(["start", "stop", "stays"]).drop(columns="stays")
    later = spells["id"].duplicated()
    firsts = set(spells["to"][~later])
    if len(firsts) == 1 and not firsts & set(spells["to"][later]) and history.settings.layout == "auto":
        raise InputError(
            f"{history.table.name}: every history begins with the same state, so the column may hold the state "
            "occupied during each spell. Add columns from and to; or, if it is the state entered at the "
            'spell\'s end, choose the layout "survival".'
        )
    spells = _with_sources(spells, history.initial_state(entered))
    if "0" in history.predicted and "0" not in set(entered):
        refuse(
            spells["from"] == spells["to"],
            spells["id"],
            f"{history.table.name}: a state is entered twice running by {{people}}, so 0 may be a return to state 0 "
            'as well as "no transition". Write "censored" for the latter.',
        )
    return spells


def _final_state(history: History) -> pd.DataFrame:
    start = history.times(history.column("start")) if history.has("start") else 0.0
    stop, entered = history.times(history.column("stop", "time")), _entered(history)
    if history.has("state") and history.has("status", "censored"):
        # Someone censored in a later state got there at a time that the table does not give.
        final = history.states(history.column("state"), zero_is_state=False)
        censored_in = set(final[entered == ""]) - {""}
        if len(censored_in) > 1:
            raise InputError(
                f"{history.table.name}: people are censored in states {listed(in_order(censored_in))}, but one "
                "row each does not say when they got there. Add a column of entry times per state."
            )
    history.notes.append("A final state other than the initial one is read as entered at the row's time.")
    return history.spells(start, stop, history.initial_state(entered), entered)


def _msm(history: History) -> pd.DataFrame:
    column, time = history.column("state", "status"), history.times(history.column("time", "stop"))
    history.refuse(
        column.isna(), f'column "{column.name}" is empty for {{people}}. Fill it in, or drop the row.'
    )
    visits = history.spells(time, time, "", history.states(column, zero_is_state=True))
    # At one time, a state that people are rarely seen after is the later one.
    is_final = visits["stop"] == visits.groupby("id")["stop"].transform("max")
    finality = is_final.groupby(visits["to"]).transform("mean").mask(visits["to"] == "", 2)
    visits = visits.assign(finality=finality).sort_values(["stop", "finality", "to"]).drop(columns="finality")
    is_first = ~visits["id"].duplicated()
    refuse(
        is_first & (visits["to"] == ""), visits["id"], f"{history.table.name}: {{people}} start in no state."
    )
    spells = _with_sources(visits, visits["to"].iloc[0])
    spells["from"] = spells["from"].mask(is_first, spells["to"])
    spells["start"] = spells.groupby("id")["stop"].shift().fillna(spells["stop"])
    history.notes.append(
        "Each change of state is read as happening exactly at its row's time, not between visits."
    )
    return spells


def _state_times(history: History) -> pd.DataFrame:
    frame, (initial, states) = history.table.frame, _entry_states(history)
    start = history.times(history.column("start")) if history.has("start") else np.zeros(len(frame))
    events, seen = [], []
    for state, (column, flag) in zip(states, history.reading.entries.values(), strict=True):
        time = history.times(frame[column], complete=False)
        entered = history.flags(frame[flag]) if flag else ~np.isnan(time)
        history.refuse(entered & np.isnan(time), f'"{flag}" is 1 but "{column}" is empty for {{people}}.')
        events.append(history.spells(start, time, "", state)[entered])
        seen.append(time)
    end = _end_of_follow_up(history, np.fmax.reduce(seen))
    spells = pd.concat([*events, history.spells(start, end, "", "")])
    end_of_row = pd.Series(end, index=frame.index)[spells.index].to_numpy()
    if late := int((spells["stop"] > end_of_row).sum()):
        history.notes.append(
            f"{counted(late, 'event')} after the end of follow-up {'is' if late == 1 else 'are'} ignored."
        )
    spells = spells[spells["stop"] <= end_of_row].sort_values("stop", kind="stable").reset_index(drop=True)
    spells["start"] = spells.groupby("id")["stop"].shift().fillna(spells["start"])
    return _with_sources(spells, initial)


def _end_of_follow_up(history: History, last_seen: Floats) -> Floats:
    end = last_seen
    if history.has("stop", "time"):
        end = history.times(history.column("stop", "time"), complete=False)
        end = np.where(np.isnan(end), last_seen, end)
    history.refuse(np.isnan(end), "no column says when the follow-up of {people} ended. Add an end time.")
    return end


def _entry_states(history: History) -> tuple[str, list[str]]:
    """The initial state, and a state per time column. Numbered predictions number the columns in order."""
    entries, predicted = history.reading.entries, in_order(history.predicted)
    if not entries:
        raise InputError(
            f"{history.table.name} has no times of entering a state. Name a column for each state."
        )
    numbered = bool(predicted) and all(map(str.isdecimal, predicted)) and not history.settings.entry_times
    if not numbered:
        spelt = {plain(state): state for state in predicted}
        states = [spelt.get(plain(state), canonical(state)) for state in entries]
        return history.initial_state(pd.Series([*states, ""])), states
    if len(predicted) - history.all_predicted != len(entries):
        raise InputError(
            f"{history.table.name} has times for {listed(entries, 12)}, which cannot be matched in order to the "
            f"predicted states {listed(predicted, 12)}. Name the column of entry times for each state."
        )
    initial, states = predicted[0] if history.all_predicted else "event-free", predicted[-len(entries) :]
    pairs = (f"{state} is {stem}" for state, stem in zip(states, entries, strict=True))
    history.notes.append(
        f"States follow the order of the columns: {initial} is the start, {listed(pairs, 12)}."
    )
    return initial, states


TO_SPELLS: dict[Layout, Callable[[History], pd.DataFrame]] = {
    "spells": _from_to,
    "mstate": _mstate,
    "survival": _survival,
    "msm": _msm,
    "state_times": _state_times,
    "final_state": _final_state,
}
