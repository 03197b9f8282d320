"""One row per person with a time per state, reduced to spells."""

import numpy as np
import pandas as pd

from pcvpc_core.arrays import Flags, Floats
from pcvpc_core.errors import InputError
from pcvpc_core.tables.roles import plain
from pcvpc_core.transitions.follow_up.cells import canonical, in_order, people
from pcvpc_core.transitions.follow_up.history import History, with_sources
from pcvpc_core.transitions.follow_up.roles import CENSORING_SUFFIXES
from pcvpc_core.wording import counted, listed


def from_state_times(history: History) -> pd.DataFrame:
    initial, states = _entry_states(history)
    start = history.times(history.column("start")) if history.has("start") else 0.0
    times, entered = map(
        np.array, zip(*(_entry(history, *pair) for pair in history.reading.entries.values()), strict=True)
    )
    end = _end_of_follow_up(history, np.fmax.reduce(times))
    if late := int((entered & (times > end)).sum()):
        history.note(f"Ignored: {counted(late, 'event')} after the end of follow-up.")
    _note_unwatched(history, times, entered, end)
    events = [
        history.spells(start, time, "", state)[happened & (time <= end)]
        for state, time, happened in zip(states, times, entered, strict=True)
    ]
    spells = pd.concat([*events, history.spells(start, end, "", "")])
    spells = spells.sort_values("stop", kind="stable", ignore_index=True)
    spells["start"] = spells.groupby("id")["stop"].shift().fillna(spells["start"])
    spells = with_sources(spells, initial)
    left = spells["from"][(spells["to"] != "") & (spells["stop"] > spells["start"])]
    if _by_position(history) and (left == states[-1]).any():
        raise _unmatched(history, " The last would be the final state, yet people leave it.")
    return spells


def _entry(history: History, column: str, flag: str | None) -> tuple[Floats, Flags]:
    """The times in one state's column, and who entered the state then."""
    frame = history.table.frame
    time = history.times(frame[column], complete=False)
    if flag is None:
        return time, ~np.isnan(time)
    entered = history.flags(frame[flag])
    if plain(flag).endswith(CENSORING_SUFFIXES):
        history.note(f'In "{flag}", 0 is read as the event and 1 as censored.')
        entered = ~entered
    history.refuse(
        entered & np.isnan(time), f'"{flag}" shows an event but "{column}" is empty for {{people}}.'
    )
    return time, entered


def _note_unwatched(history: History, times: Floats, entered: Flags, end: Floats) -> None:
    """As when the last scan for progression comes before the last contact."""
    first_event = np.where(entered, times, np.inf).min(axis=0)
    unwatched = (~entered & (times > 0) & (times < np.minimum(first_event, end))).any(axis=0)
    if unwatched.any():
        history.note(
            f"For {people(history.ids[unwatched])}, one state is censored before follow-up ends. They are taken not "
            "to have entered it afterwards, which understates its share. To censor them then, add an end time.",
            "caution",
        )


def _end_of_follow_up(history: History, last_seen: Floats) -> Floats:
    end = last_seen
    if history.has("stop", "time"):
        end = history.times(history.column("stop", "time"), complete=False)
        end = np.where(np.isnan(end), last_seen, end)
    history.refuse(np.isnan(end), "no column says when the follow-up of {people} ended. Add an end time.")
    return end


def _by_position(history: History) -> bool:
    """Numbered predictions number the time columns in order."""
    predicted = history.predicted
    return bool(predicted) and all(map(str.isdecimal, predicted)) and not history.settings.entry_times


def _entry_states(history: History) -> tuple[str, list[str]]:
    """The initial state, and a state per time column."""
    entries, predicted = history.reading.entries, in_order(history.predicted)
    if not entries:
        raise InputError(
            f"{history.table.name} has no times of entering a state. Name a column for each state."
        )
    if not _by_position(history):
        spelt = {plain(state): state for state in predicted}
        states = [spelt.get(plain(state), canonical(state)) for state in entries]
        return history.initial_state(pd.Series([*states, ""])), states
    if len(predicted) - history.all_predicted != len(entries):
        raise _unmatched(history)
    initial, states = predicted[0] if history.all_predicted else "event-free", predicted[-len(entries) :]
    pairs = (f"{state} is {stem}" for state, stem in zip(states, entries, strict=True))
    history.note(f"States follow the order of the columns: {initial} is the start, {listed(pairs, 12)}.")
    return initial, states


def _unmatched(history: History, reason: str = "") -> InputError:
    return InputError(
        f"{history.table.name} has times for {listed(history.reading.entries, 12)}, which cannot be matched in order "
        f"to the predicted states {listed(in_order(history.predicted), 12)}.{reason} Name the column of entry times "
        "for each state."
    )
