"""A discrete-time model of who leaves the study, and the weights that undo it.

After each record before the planned end, a person leaves with probability
expit(a[visit] + b z + c'covariates), where z is that record's value standardised against its own simulations.
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import pandas as pd

from pcvpc_core.arrays import Flags, Floats, Ints
from pcvpc_core.errors import InputError
from pcvpc_core.transitions.estimators.logistic import expit
from pcvpc_core.vpc import columns
from pcvpc_core.vpc.censoring import Censoring
from pcvpc_core.vpc.edges import automatic
from pcvpc_core.vpc.quantiles import normal_scores
from pcvpc_core.vpc.settings import VpcSettings
from pcvpc_core.vpc.strata import Strata
from pcvpc_core.vpc.study import Study
from pcvpc_core.vpc.views import by_blocks
from pcvpc_core.wording import listed

LATEST_VALUE = "latest value (per SD)"
_MOST_LEVELS = 20


@dataclass(frozen=True, eq=False)
class Dropout:
    weights: Floats
    """Per record, 1 / P(still in the study)."""
    terms: pd.DataFrame
    """term, log_odds, se and p; empty if there was nothing to fit."""
    left_after: Flags
    """The records after which someone dropped out."""
    is_last: Flags
    first_record: Ints
    """Per record, the earliest one of the same subject and endpoint."""


def fit_dropout(censoring: Censoring, strata: Strata, settings: VpcSettings) -> Dropout:
    study = censoring.study
    time = columns.numbers(study, study.roles["time"], "time")
    series = _codes(study, [study.roles[role] for role in ("id", "endpoint") if role in study.roles])
    visit, goes_on = _visits(study, time, _schedules(study, strata), settings)
    order = np.lexsort((time, series))
    is_last, at_risk = np.empty((2, len(order)), dtype=bool)
    is_last[order] = np.r_[np.diff(series[order]) != 0, True]
    at_risk[order] = (is_last[order] | np.r_[np.diff(time[order]) != 0, True]) & goes_on[order]
    left_after = is_last & goes_on
    # A visit after which nobody or everybody leaves says nothing about the coefficients.
    leavers, people = (np.bincount(visit, flags) for flags in (left_after, at_risk))
    fitted = at_risk & ((leavers > 0) & (leavers < people))[visit]
    hazard, terms = np.zeros(len(order)), pd.DataFrame(columns=["term", "log_odds", "se", "p"])
    if fitted.any():
        design = _design(censoring, settings)[fitted]
        hazard[fitted], terms = _fit(design, left_after[fitted], visit[fitted], study.name)
    step = pd.Series(-np.log1p(-np.where(is_last, 0, hazard))[order])
    weights = np.empty(len(order))
    weights[order] = np.exp(step.groupby(series[order]).cumsum() - step)
    first = order[np.unique(series[order], return_index=True)[1]]
    return Dropout(weights, terms, left_after, is_last, first[series])


def standardised(censoring: Censoring) -> Floats:
    """The normal score of each observation's mid-rank among its own simulations; censored values all tie."""
    study, flags = censoring.study, censoring.observed
    low = high = study.values[0]
    if "blq" in flags:
        low = np.where(flags["blq"], -np.inf, low)
        high = np.where(flags["blq"], np.nextafter(study.lloq, -np.inf), high)
    if "alq" in flags:
        low = np.where(flags["alq"], np.nextafter(study.uloq, np.inf), low)
        high = np.where(flags["alq"], np.inf, high)

    def twice_the_rank(replicates: slice) -> Floats:
        block = study.values[1:][replicates]
        beneath = (block < low).view(np.uint8) + (block <= high).view(np.uint8)
        return beneath.sum(axis=0, dtype=np.int32, keepdims=True)

    ranks = by_blocks(twice_the_rank, study.replicates, len(low)).sum(axis=0)
    scale = 2 * (study.replicates + 1)
    return normal_scores(np.arange(1, scale) / scale)[ranks]


def _codes(study: Study, by: list[str]) -> Ints:
    if not by:
        return np.zeros(len(study.records), dtype=np.intp)
    return study.records.groupby(by, dropna=False, observed=True).ngroup().to_numpy()


def _schedules(study: Study, strata: Strata) -> Ints:
    """Each stratum has its own visits, unless people move between strata as time goes by."""
    endpoint = [study.roles["endpoint"]] if "endpoint" in study.roles else []
    series = _codes(study, [study.roles["id"], *endpoint])
    schedules = _codes(study, endpoint)
    stay_put = len(np.unique(series * len(strata) + strata.of_record)) == series.max() + 1
    return schedules * len(strata) + strata.of_record if stay_put else schedules


def _visits(study: Study, time: Floats, schedules: Ints, settings: VpcSettings) -> tuple[Ints, Flags]:
    """Each record's visit (an automatic bin of time), and whether another visit was planned after it."""
    planned = np.full(len(time), np.inf)
    if settings.planned_end is not None:
        planned = columns.numbers(study, settings.planned_end, "the planned end of follow-up")
    if (unknown := np.isnan(planned) | np.isnan(time)).any():
        raise InputError(
            f"Data rows {listed(study.rows[unknown])} of {study.name} have no time or no planned end, "
            "so dropout cannot be modelled. Fill them in, or filter them out."
        )
    visit, goes_on, first = np.empty(len(time), dtype=np.intp), np.empty(len(time), dtype=bool), 0
    for schedule in np.unique(schedules):
        members = schedules == schedule
        inner = automatic(time[members])[1:-1]
        own, last = (inner.searchsorted(at[members], side="right") for at in (time, planned))
        visit[members], goes_on[members] = first + own, own < last
        first += len(inner) + 1
    return visit, goes_on


def _design(censoring: Censoring, settings: VpcSettings) -> pd.DataFrame:
    study = censoring.study
    parts = [pd.DataFrame({LATEST_VALUE: standardised(censoring)})]
    for name in settings.dropout_covariates:
        values = study.records[columns.design_column(study, name, "a dropout covariate")]
        if values.isna().any():
            raise InputError(
                f"{name} is missing in data rows {listed(study.rows[values.isna()])} of {study.name}, "
                "so it cannot be a dropout covariate."
            )
        if not pd.api.types.is_numeric_dtype(values) and values.nunique() > _MOST_LEVELS:
            raise InputError(f"{name} has more than {_MOST_LEVELS} categories: too many to model dropout.")
        parts.append(pd.get_dummies(values.to_frame(), prefix_sep=" ", drop_first=True))
    return pd.concat(parts, axis=1).astype(float)


def _fit(design: pd.DataFrame, left: Flags, visit: Ints, name: str) -> tuple[Floats, pd.DataFrame]:
    """Logistic regression with an intercept per visit, which Newton's method eliminates by centring."""
    visit = np.unique(visit, return_inverse=True)[1]
    z = design.to_numpy()
    share = np.bincount(visit, left) / np.bincount(visit)
    logit, slopes = np.log(share / (1 - share))[visit], np.zeros(z.shape[1])
    for _ in range(40):
        hazard = expit(logit)
        variance = np.maximum(hazard * (1 - hazard), 1e-300)
        total = np.bincount(visit, variance)
        centred = z - np.column_stack([np.bincount(visit, variance * c) / total for c in z.T])[visit]
        information = centred.T @ (centred * variance[:, None])
        scale = np.sqrt(np.maximum(np.diag(information), 1e-300))
        if np.linalg.cond(information / scale / scale[:, None]) > 1e10 or (scale < 1e-8).any():
            break
        step = np.linalg.solve(information, centred.T @ (left - hazard))
        change = centred @ step + (np.bincount(visit, left - hazard) / total)[visit]
        largest = np.abs(change).max()
        if largest < 1e-9:
            se = np.sqrt(np.diag(np.linalg.inv(information)))
            p = [2 * NormalDist().cdf(-abs(score)) for score in slopes / se]
            return hazard, pd.DataFrame({"term": design.columns, "log_odds": slopes, "se": se, "p": p})
        damping = min(1, 4 / largest)
        logit, slopes = logit + damping * change, slopes + damping * step
    raise InputError(
        f"The dropout model for {name} does not converge on {listed(design.columns)}: too few people leave, "
        "or a term is constant or tells exactly who leaves. Use fewer covariates, or no dropout weights."
    )
