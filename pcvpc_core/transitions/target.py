"""What is being predicted: from which state and time, and for when."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pcvpc_core.errors import InputError
from pcvpc_core.transitions.follow_up.cells import in_order, named
from pcvpc_core.transitions.follow_up.model import FollowUp
from pcvpc_core.transitions.follow_up.predictions import Predictions
from pcvpc_core.transitions.settings import ResidualSettings
from pcvpc_core.wording import label, listed


@dataclass(frozen=True)
class Target:
    landmark: float
    start_state: str
    horizon: float
    """Counted from the landmark."""
    absorbing: tuple[str, ...]

    @property
    def time(self) -> float:
        """The horizon, counted from time 0."""
        return round(self.landmark + self.horizon, 9)

    def __str__(self) -> str:
        return (
            f"from state {self.start_state} at landmark {label(self.landmark)}, horizon {label(self.horizon)} "
            f"(time {label(self.time)})"
        )


def stated(follow_up: FollowUp, target: str) -> list:
    """The values of "landmark", "start state", "horizon" or "time" that the predictions say they are for."""
    targets = follow_up.predictions[0].targets
    return sorted(targets[target].unique().tolist()) if target in targets else []


def proposed_landmark(follow_up: FollowUp) -> float:
    return _only(follow_up, "landmark", stated(follow_up, "landmark") or [0.0])


def proposed_start_state(follow_up: FollowUp, landmark: float) -> str:
    """The one that the predictions are for; or else, of those occupied at the landmark, the commonest first state."""
    if len(states := stated(follow_up, "start state")) == 1:
        return named(states[0], follow_up.states) or states[0]
    spells, size = follow_up.spells, len(follow_up.states)
    present = np.bincount(
        spells.source[(spells.start <= landmark) & (landmark < spells.stop)], minlength=size
    )
    first = np.bincount(spells.source[spells.is_first], minlength=size)
    return follow_up.states[np.lexsort((present, first, present > 0))[-1]]


def proposed_horizon(follow_up: FollowUp, landmark: float) -> float:
    """The only one that the predictions offer from this landmark."""
    targets = follow_up.predictions[0].targets
    if "landmark" in targets and (rows := np.isclose(targets["landmark"], landmark)).any():
        targets = targets[rows]
    horizons = targets["horizon"] if "horizon" in targets else targets.get("time", np.empty(0)) - landmark
    offered = [horizon for horizon in np.unique(np.round(horizons, 9)).tolist() if horizon > 0]
    if landmark and offered and "horizon" not in targets:
        model = follow_up.predictions[0]
        raise InputError(
            f'{model.name}: column "{model.target_columns["time"]}" may count from time 0 or from the landmark '
            f"{label(landmark)}. If from 0, give the horizon {listed(offered)}. If from the landmark, name "
            'the column "horizon".'
        )
    return _only(follow_up, "horizon", offered)


def resolve_target(follow_up: FollowUp, settings: ResidualSettings) -> Target:
    landmark = proposed_landmark(follow_up) if settings.landmark is None else float(settings.landmark)
    start_state = _state(follow_up, settings.start_state or proposed_start_state(follow_up, landmark))
    if settings.absorbing is None and follow_up.must_name_absorbing:
        raise InputError(
            f"{follow_up.tables[0].name} gives only final states, so it cannot show which of "
            f"{listed(follow_up.proposed_absorbing, 20)} end a history and which are only the state at the "
            "last contact. Name the absorbing states."
        )
    given = follow_up.proposed_absorbing if settings.absorbing is None else settings.absorbing
    absorbing = tuple(in_order(_state(follow_up, state) for state in given))
    if start_state in absorbing:
        raise InputError(
            f"State {start_state} is absorbing, so nobody can start from it. Choose another start state."
        )
    horizon = settings.horizon or proposed_horizon(follow_up, landmark)
    return Target(landmark, start_state, round(float(horizon), 9), absorbing)


def rows_for(model: Predictions, target: Target) -> pd.DataFrame:
    """The predictions that were made for this target, as far as their table says."""
    wanted: dict[str, str | float] = {
        "landmark": target.landmark,
        "start state": target.start_state,
        "horizon": target.horizon,
    }
    if "horizon" not in model.targets:
        wanted["time"] = target.time
    keep = np.ones(len(model.values), dtype=bool)
    for name, value in wanted.items():
        if name in model.targets:
            column = model.targets[name]
            offered = column[keep].unique()
            keep &= (
                column == named(value, offered)
                if isinstance(value, str)
                else np.isclose(column, value, 1e-6, 1e-9)
            )
            if not np.any(keep):
                clock = " A time counts from 0; name the column horizon if it counts from the landmark."
                raise InputError(
                    f'{model.name} holds predictions for {name} {listed(sorted(offered))} (column "'
                    f'{model.target_columns[name]}"), not for {name} {label(value)}. Change the setting, or give '
                    f"the matching predictions.{clock if name == 'time' and target.landmark else ''}"
                )
    return model.values[np.asarray(keep)]


def _only(follow_up: FollowUp, name: str, values: list[float]) -> float:
    file = follow_up.predictions[0].name
    if not values:
        raise InputError(
            f"{file} does not say which horizon its predictions are for. Give the horizon, counted from the landmark."
        )
    if len(values) > 1:
        raise InputError(f"{file} holds predictions for the {name}s {listed(values)}. Choose the {name}.")
    return values[0]


def _state(follow_up: FollowUp, name: str) -> str:
    if (state := named(name, follow_up.states)) is None:
        raise InputError(f"There is no state {name}. The states are {listed(follow_up.states, 20)}.")
    return state
