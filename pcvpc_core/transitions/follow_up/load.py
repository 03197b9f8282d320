"""The one way in: tables in any order -> a checked FollowUp."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from pcvpc_core.errors import InputError
from pcvpc_core.findings import Finding
from pcvpc_core.tables import Source, Table, read_table
from pcvpc_core.transitions.estimators.aalen_johansen import NO_TRANSITION, Spells
from pcvpc_core.transitions.follow_up.cells import in_order, labels, named, people, refuse
from pcvpc_core.transitions.follow_up.history import History
from pcvpc_core.transitions.follow_up.layouts import TO_SPELLS
from pcvpc_core.transitions.follow_up.model import FollowUp, TableUse
from pcvpc_core.transitions.follow_up.predictions import (
    THE_EVENT,
    Predictions,
    find_predictions,
    is_long,
    is_uncertainty,
)
from pcvpc_core.transitions.follow_up.roles import (
    ONE_ROW_EACH,
    ROLE_NAMES,
    Reading,
    first_column,
    read_as_history,
)
from pcvpc_core.transitions.settings import FollowUpSettings
from pcvpc_core.wording import counted, listed

MOST_STATES = 20
RECOGNISED = FollowUpSettings()


def load_follow_up(history: Source, *tables: Source, settings: FollowUpSettings = RECOGNISED) -> FollowUp:
    """Reads an event history, and joins predictions and covariates to it by id.

    Sources are paths, file objects or DataFrames, in any order. A second table of predictions is a second
    model, which is compared with the first.
    """
    given = [read_table(source) for source in (history, *tables)]
    main, reading = _find_history(given, settings)
    ordered = [main, *(table for table in given if table is not main)]
    id_columns = [_id_column(table, reading.roles["id"]) for table in ordered]
    row_ids = [_ids(table, column) for table, column in zip(ordered, id_columns, strict=True)]
    taken = [reading.columns, *({column} for column in id_columns[1:])]
    found = find_predictions(
        list(zip(ordered, row_ids, taken, strict=True)), settings.predictions, _states_in(main, reading)
    )
    predictions = _one_or_two([model for models in found for model in models], ordered, settings)
    source = History(main, reading, settings, row_ids[0], predictions[0])
    ids = pd.Index(in_order(row_ids[0].unique()), dtype=object)
    seen, spells = _coded(TO_SPELLS[reading.layout](source), ids, main.name)
    states, predictions = _matched(predictions, seen, spells)
    columns, covariates, uses = _joined(ordered, row_ids, taken, found, ids, source)
    return FollowUp(
        inputs=tuple(table.file for table in given),
        settings=settings,
        tables=uses,
        reading=reading,
        ids=ids,
        states=states,
        spells=spells,
        predictions=predictions,
        columns=columns,
        covariates=covariates,
        findings=(*source.notes, *_unmatched(uses, row_ids)),
        absorbing_doubt=source.absorbing_doubt,
        last_check=None
        if source.last_check is None
        else source.last_check[pd.Index(source.ids).get_indexer(ids)],
    )


def _find_history(tables: list[Table], settings: FollowUpSettings) -> tuple[Table, Reading]:
    needed = [*filter(None, settings.roles.values()), *settings.entry_times.values()]
    fitting = [table for table in tables if all(named(column, table.frame.columns) for column in needed)]
    # A layout that the user chose fits any table with an id, so first see which looks like a history.
    for tried in (replace(settings, layout="auto"), settings):
        readings = [
            (table, reading) for table in fitting or tables[:1] if (reading := read_as_history(table, tried))
        ]
        if readings:
            table, reading = min(
                readings, key=lambda pair: (is_long(pair[0].frame), pair[1].layout in ONE_ROW_EACH)
            )
            _refuse_rivals(readings, reading)
            return table, read_as_history(table, settings) or reading
    raise InputError(
        f"No event history was recognised. {tables[0].name} has the columns {listed(tables[0].frame.columns, 20)}. "
        "A history needs id, start, stop, from and to; or id, time and state. Rename the columns, or give their roles."
    )


def _refuse_rivals(readings: list[tuple[Table, Reading]], chosen: Reading) -> None:
    """A table with one row per person may repeat the outcome beside its covariates; a second history may not."""
    rivals = [
        table.name
        for table, reading in readings
        if (reading == chosen or "from" in reading.roles)
        and reading.layout not in ONE_ROW_EACH
        and not is_long(table.frame)
    ]
    if len(rivals) > 1:
        raise InputError(
            f"{listed(rivals)} are each an event history. Give one, or join them into one table."
        )


def _id_column(table: Table, like: str) -> str:
    column = named(like, table.frame.columns) or first_column(table.frame, ROLE_NAMES["id"])
    if column is None:
        raise InputError(
            f'{table.name} has no id column. Add "{like}": rows are joined by id, never by position.'
        )
    return column


def _ids(table: Table, column: str) -> pd.Series:
    ids = labels(table.frame[column])
    if ids.empty:
        raise InputError(f"{table.name} has no rows.")
    if len(empty := np.flatnonzero(ids == "") + 1):
        raise InputError(
            f'{table.name}: "{column}" is empty in data row {listed(empty)}. Fill it in, or drop the row.'
        )
    return ids


def _states_in(table: Table, reading: Reading) -> list[str]:
    columns = [reading.roles[role] for role in ("from", "to", "state", "status") if role in reading.roles]
    values = (labels(table.frame[column].drop_duplicates()) for column in columns)
    return [*reading.entries, *(state for states in values for state in states if state)]


def _one_or_two(
    found: list[Predictions], tables: list[Table], settings: FollowUpSettings
) -> tuple[Predictions, ...]:
    if not found:
        wanted = (
            listed(settings.predictions.values()) or "a column per state, named like p1, pstate2 or p_dead"
        )
        raise InputError(
            f"There are no predictions in {listed(table.name for table in tables)}. Add a table with an id and "
            f"{wanted}."
        )
    if len(found) > 2:
        raise InputError(
            f"There are predictions in {listed(model.name for model in found)}. Give one set, or two to compare."
        )
    return tuple(found)


def _coded(rows: pd.DataFrame, ids: pd.Index, file: str) -> tuple[list[str], Spells]:
    """The states, and the spells in order and checked to join up."""
    both = labels(pd.concat([rows["from"], rows["to"]]), any_case=True)
    states = in_order(filter(None, both.unique()))
    if len(states) > MOST_STATES:
        raise InputError(
            f"{file} has {len(states):,} states ({listed(states)}); the limit is {MOST_STATES}. Check the roles."
        )
    source, target = pd.Index(states).get_indexer(both).reshape(2, -1)
    start, stop = (rows[name].to_numpy(dtype=float).round(9) for name in ("start", "stop"))
    spells = Spells(
        ids.get_indexer(rows["id"]), start, stop, source, np.where(target == source, NO_TRANSITION, target)
    )
    spells = spells[np.lexsort((target == NO_TRANSITION, stop, start, spells.person))]
    _check_joins(spells, ids.to_numpy()[spells.person], file)
    return states, spells


def _check_joins(spells: Spells, ids: Iterable[str], file: str) -> None:
    follows, gap = ~spells.is_first, spells.start - np.roll(spells.stop, 1)
    for faulty, fault in (
        (spells.stop < spells.start, "a spell stops before it starts for {people}. Correct the times."),
        (
            follows & (gap > 0),
            "there is a gap between the spells of {people}. Each must start where the last stopped.",
        ),
        (follows & (gap < 0), "spells overlap for {people}. Correct the times, or drop repeated rows."),
        (
            follows & (spells.source != np.roll(spells.next_state, 1)),
            "a spell of {people} starts in another state than the last one ended in. Add the missing transition.",
        ),
    ):
        refuse(faulty, ids, f"{file}: {fault}")


def _matched(
    predictions: tuple[Predictions, ...], states: list[str], spells: Spells
) -> tuple[tuple[str, ...], tuple[Predictions, ...]]:
    """Gives predictions the history's spelling of states. A predicted state that nobody entered is added."""
    entered = [states[state] for state in np.unique(spells.target) if state != NO_TRANSITION]
    initial, matched = np.unique(spells.source[spells.is_first]), []
    for model in predictions:
        spelling = {state: named(state, states) or state for state in model.columns}
        if THE_EVENT in spelling and len(entered) == 1:
            spelling = {THE_EVENT: entered[0]}
        unseen = [state for state in spelling.values() if state not in states]
        unpredicted = set(entered) - {*spelling.values(), *(states[state] for state in initial)}
        if len(unseen) == len(spelling) or (unseen and unpredicted):
            columns = dict.fromkeys(
                name for state, name in model.columns.items() if spelling[state] in unseen
            )
            raise InputError(
                f"{model.name}: it is not clear which of the states {listed(states, 12)} is predicted by "
                f"{listed(columns)}. Name each column p_<state>, or give the column of each state."
            )
        states = states + unseen
        matched.append(model.renamed(spelling))
    return tuple(states), tuple(matched)


def _joined(
    tables: list[Table],
    row_ids: list[pd.Series],
    taken: list[set[str]],
    found: list[list[Predictions]],
    ids: pd.Index,
    history: History,
) -> tuple[pd.DataFrame, tuple[str, ...], tuple[TableUse, ...]]:
    columns: dict[str, pd.Series] = {}
    covariates: list[str] = []
    uses = []
    for table, own_ids, used, models in zip(tables, row_ids, taken, found, strict=True):
        person, before = ids.get_indexer(own_ids), len(covariates)
        used = used.union(*({*model.columns.values(), *model.target_columns.values()} for model in models))
        reading = read_as_history(table, RECOGNISED)
        outcomes = (reading.columns if reading else set()) | {"trans"}
        free = table.frame.drop(
            columns=[name for name in table.frame if name in used or is_uncertainty(name)]
        )
        for name, column in _per_person(free, person, history, ids).items():
            if name in columns and columns[name].equals(column):
                continue
            unique_name = f"{name} ({table.name})" if name in columns else name
            columns[unique_name] = column
            covariates += [unique_name] * (name not in outcomes)
        kinds = {
            "history": table is history.table,
            "predictions": models,
            "covariates": len(covariates) > before,
        }
        uses.append(
            TableUse(
                table.name,
                table.frame,
                tuple(kind for kind, has in kinds.items() if has),
                person < 0,
                table.skipped,
            )
        )
    return pd.DataFrame(columns, index=pd.RangeIndex(len(ids))), tuple(covariates), tuple(uses)


def _per_person(frame: pd.DataFrame, person: np.ndarray, history: History, ids: pd.Index) -> pd.DataFrame:
    """The columns that never change within a person, with dates as days on the history's clock."""
    groups = frame[person >= 0].groupby(person[person >= 0])
    values = groups.first().loc[:, groups.nunique().max() <= 1].reindex(range(len(ids)))
    for name in values.select_dtypes("datetime"):
        origin = values[name].min()
        if history.origin is not None:
            origin = history.origin.groupby(ids.get_indexer(history.ids)).first()
        values[name] = (values[name] - origin) / np.timedelta64(1, "D")
    return values


def _unmatched(uses: tuple[TableUse, ...], row_ids: list[pd.Series]) -> list[Finding]:
    return [
        Finding(
            "caution",
            f"Left out of {use.name}: {counted(int(use.unmatched.sum()), 'row')} of {people(ids[use.unmatched])}, "
            "with no event history.",
            "data",
        )
        for use, ids in zip(uses, row_ids, strict=True)
        if use.unmatched.any()
    ]
