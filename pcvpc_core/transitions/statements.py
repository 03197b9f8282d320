"""What every result says about itself."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pcvpc_core.transitions.analysis import Analysis
from pcvpc_core.transitions.follow_up.cells import count_people
from pcvpc_core.wording import counted, label, listed

if TYPE_CHECKING:
    from pcvpc_core.transitions.result import ResidualResult


def caption(result: ResidualResult) -> str:
    estimator = "Weighted residual, sum(w Y) / n − mean(p): above 0, the model predicts too little."
    return f"{estimator} {setting(result.analysis)} {interval(result)}"


def setting(analysis: Analysis) -> str:
    """The transition, the population and the weights."""
    cohort, target = analysis.cohort, analysis.cohort.target
    return (
        f"The outcome is the state occupied at the horizon, not the first transition: {target}, to state "
        f"{listed(analysis.destinations, 20)}; absorbing: {listed(target.absorbing, 20) or 'none'}. Population: the "
        f"{count_people(cohort.size)} of {len(cohort.follow_up.ids):,} in the start state at the landmark and followed "
        f"beyond it, with {analysis.weighting.observed.sum():,} observed at the horizon. "
        f"Censoring model: {censoring_model(analysis)}. {weight_range(analysis)}"
    )


def censoring_model(analysis: Analysis) -> str:
    settings = analysis.settings
    covariates = listed(settings.covariates, 20)
    if settings.censoring == "supplied":
        return f'probabilities supplied in "{settings.probability_column}", held fixed in the intervals'
    if analysis.weighting.observed.all():
        return "none, as nobody is censored before the horizon"
    name = (
        f"Cox on {covariates}"
        if settings.censoring == "cox"
        else "Kaplan-Meier" + f" within {covariates}" * bool(covariates)
    )
    known = settings.censoring_time_column
    return f'{name}, fitted to the censoring times in "{known}"' if known else name


def weight_range(analysis: Analysis) -> str:
    weighting = analysis.weighting
    seen = weighting.uncapped[weighting.observed]
    span = f"Weights range from {seen.min():,.2f} to {seen.max():,.2f}"
    if not weighting.cap:
        return f"{span}, with no cap."
    quantile = f" (their {label(100 * weighting.cap.quantile)}% quantile)" if weighting.cap.quantile else ""
    return f"{span} before the cap at {weighting.limit:.4g}{quantile}, which lowers {weighting.capped.sum():,} of them."


def interval(result: ResidualResult) -> str:
    resamples = result.resamples
    if resamples is None:
        return "95% intervals are analytic" + (", a preview of the bootstrap." if result.is_preview else ".")
    if not resamples.usable:
        return f"95% intervals are analytic, because {resamples.failed:,} of {resamples.count:,} resamples failed."
    refit = (
        "weights held fixed"
        if result.settings.censoring == "supplied"
        else "the censoring model refitted in each"
    )
    return (
        f"95% percentile intervals from {counted(resamples.count, 'bootstrap resample')} of people, {refit} "
        f"(seed {result.settings.seed}; {resamples.failed:,} failed)."
    )
