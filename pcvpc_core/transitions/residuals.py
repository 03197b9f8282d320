"""The tables of residuals. Intervals are the bootstrap's where there is one, else analytic."""

import numpy as np
import pandas as pd

from pcvpc_core.arrays import Floats
from pcvpc_core.transitions.analysis import Analysis, centred
from pcvpc_core.transitions.estimators.aalen_johansen import AalenJohansen
from pcvpc_core.transitions.resampling import Resamples, brier_change, swept_caps
from pcvpc_core.transitions.weighting import Cap, standard_error

Z95 = 1.959963984540054


def analytic_interval(estimate: Floats, influence: Floats) -> tuple[Floats, Floats, Floats]:
    error = standard_error(influence)
    return error, estimate - Z95 * error, estimate + Z95 * error


def _with_interval(
    name: str, estimate: Floats, influence: Floats, resamples: Resamples | None, statistic: str
) -> dict[str, Floats]:
    _, lower, upper = resamples.interval(statistic) if resamples else analytic_interval(estimate, influence)
    return {name: estimate, f"lower_{statistic}": lower, f"upper_{statistic}": upper}


def residual_table(analysis: Analysis, resamples: Resamples | None) -> pd.DataFrame:
    weighting, outcome, predicted = analysis.weighting, analysis.outcome, analysis.predicted
    analytic = analytic_interval(analysis.residual, analysis.influence)
    error, lower, upper = resamples.interval("weighted") if resamples else analytic
    complete = outcome[:, weighting.observed].mean(axis=1)
    columns = {
        "destination": analysis.destinations,
        "n": analysis.cohort.size,
        "n_observed": int(weighting.observed.sum()),
        "n_in_destination": outcome.sum(axis=1).astype(int),
        "mean_predicted": predicted.mean(axis=1),
        "observed_weighted": weighting.mean(outcome),
        "residual_weighted": analysis.residual,
        "lower": lower,
        "upper": upper,
        "se": error,
        "interval": "bootstrap" if resamples else "analytic",
        "se_analytic": analytic[0],
        **_normalised(analysis, resamples),
        "observed_complete_case": complete,
        "residual_complete_case": complete - predicted[:, weighting.observed].mean(axis=1),
        **_aalen_johansen(analysis),
    }
    if weighting.cap:
        uncapped = analysis.with_cap(Cap())
        columns |= {"cap": weighting.limit, "n_capped": int(weighting.capped.sum())}
        columns |= _with_interval(
            "residual_uncapped", uncapped.residual, uncapped.influence, resamples, "uncapped"
        )
    return pd.DataFrame(columns)


def _normalised(analysis: Analysis, resamples: Resamples | None) -> dict[str, Floats]:
    weighting, predicted = analysis.weighting, analysis.predicted
    observed = weighting.mean(analysis.outcome) / weighting.weights.mean()
    influence = weighting.influence(analysis.outcome - observed[:, None]) / weighting.weights.mean()
    return {"observed_normalised": observed} | _with_interval(
        "residual_normalised",
        observed - predicted.mean(axis=1),
        influence - centred(predicted),
        resamples,
        "normalised",
    )


def _estimator(analysis: Analysis) -> tuple[AalenJohansen, list[int]]:
    cohort = analysis.cohort
    states = cohort.follow_up.states
    return AalenJohansen(cohort.spells, len(states), cohort.target.horizon), list(
        map(states.index, analysis.destinations)
    )


def _aalen_johansen(analysis: Analysis) -> dict[str, Floats]:
    if not analysis.cohort.has_paths:
        return {}
    estimator, shown = _estimator(analysis)
    return {
        "observed_aalen_johansen": estimator.estimate[shown],
        "se_aalen_johansen": estimator.standard_error()[shown],
        "residual_aalen_johansen": estimator.estimate[shown] - analysis.predicted.mean(axis=1),
    }


def pseudo_observations(analysis: Analysis) -> Floats:
    """(destinations, people)"""
    estimator, shown = _estimator(analysis)
    return estimator.pseudo_observations().T[shown]


def comparison_table(analysis: Analysis, second: Floats, resamples: Resamples | None) -> pd.DataFrame:
    """Second model minus first, paired: both are judged on the same people with the same weights."""
    weighting, shift, change = analysis.weighting, analysis.predicted - second, brier_change(analysis, second)
    residual, brier = (
        analysis.residual + shift.mean(axis=1),
        weighting.mean((analysis.outcome - analysis.predicted) ** 2),
    )
    return pd.DataFrame(
        {
            "destination": analysis.destinations,
            "residual_first": analysis.residual,
            **_with_interval(
                "residual_second", residual, analysis.influence + centred(shift), resamples, "second"
            ),
            **_with_interval(
                "residual_difference", shift.mean(axis=1), centred(shift), resamples, "residual_difference"
            ),
            "brier_first": brier,
            "brier_second": brier + weighting.mean(change),
            **_with_interval(
                "brier_difference",
                weighting.mean(change),
                weighting.influence(change),
                resamples,
                "brier_difference",
            ),
        }
    )


def cap_sweep_table(analysis: Analysis, resamples: Resamples | None) -> pd.DataFrame:
    drawn, parts = resamples.interval("by_cap") if resamples else None, []
    for position, cap in enumerate(swept_caps(analysis)):
        capped = analysis.with_cap(Cap(cap))
        _, lower, upper = (
            np.array(drawn)[:, position] if drawn else analytic_interval(capped.residual, capped.influence)
        )
        columns = {
            "cap": cap,
            "n_capped": int(capped.weighting.capped.sum()),
            "destination": analysis.destinations,
        }
        parts.append(
            pd.DataFrame(columns | {"residual_weighted": capped.residual, "lower": lower, "upper": upper})
        )
    return pd.concat(parts, ignore_index=True)


def weight_table(analysis: Analysis) -> pd.DataFrame:
    cohort, weighting = analysis.cohort, analysis.weighting
    states = np.array(cohort.follow_up.states, dtype=object)[cohort.state_at(cohort.target.horizon)]
    return pd.DataFrame(
        {
            "id": cohort.ids,
            "weight": weighting.weights,
            "weight_uncapped": weighting.uncapped,
            "observed": weighting.observed.astype(int),
            "state": np.where(weighting.observed, states, ""),
            "follow_up": cohort.end,
            "probability_followed": weighting.model.at_exit,
            "probability_followed_to_horizon": weighting.model.at_horizon,
        }
    )
