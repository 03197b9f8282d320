"""Normalised prediction discrepancies (npd) and distribution errors (npde), with simulated bands."""

from dataclasses import dataclass, replace
from functools import partial
from statistics import NormalDist

import numpy as np
import pandas as pd

from pcvpc_core.arrays import Flags, Floats, Ints
from pcvpc_core.errors import InputError
from pcvpc_core.vpc.bins import make_bins
from pcvpc_core.vpc.kinds.kind import BINS, LIMITS, Kind, Outcome
from pcvpc_core.vpc.percentiles import Percentiles
from pcvpc_core.vpc.quantiles import normal_scores
from pcvpc_core.vpc.settings import VpcSettings
from pcvpc_core.vpc.setup import Setup
from pcvpc_core.vpc.views import View
from pcvpc_core.wording import listed
from pcvpc_core.work import Progress, in_parallel, silent

_BATCH_VALUES = 200_000
_FEW_REPLICATES_PER_RECORD = 9
_QQ_PERCENTILES = tuple(100 * NormalDist().cdf(z / 4) for z in range(-10, 11))


@dataclass(frozen=True, eq=False)
class Errors:
    scores: Floats
    """(1 + M, n): the observed npd or npde, then each replicate's own."""
    epred: Floats
    eres: Floats
    ewres: Floats
    npd: Floats


def run(setup: Setup, progress: Progress, *, name: str) -> Outcome:
    settings = setup.settings

    def treated_alike() -> Floats:
        scores = normalised_errors(setup, silent, decorrelate=name == "npde", among=0).scores
        return Percentiles(scores, settings).view(setup.bins).statistics

    errors = normalised_errors(setup, progress, decorrelate=name == "npde")
    measure = Percentiles(errors.scores, settings)
    pred = setup.study.pred
    pred = pred if pred is not None and np.isfinite(pred).all() else errors.epred
    count = int(np.clip(len(pred) // len(setup.strata) // 30, 1, 8))
    by_size = replace(settings, bins=count, binning="equal_count")
    views = {
        name: replace(measure.view(setup.bins), treated_alike=treated_alike),
        "by_prediction": measure.view(make_bins(pred, setup.strata, by_size)),
        "qq": _qq(errors.scores, setup),
    }
    per_record = {"prediction": pred, "epred": errors.epred, "eres": errors.eres, "npd": errors.npd}
    if name == "npde":
        per_record |= {"ewres": errors.ewres, "npde": errors.scores[0]}
    method = (
        f"Percentiles {listed(settings.percentiles, 20)} of the {name}, against each replicate's own {name}."
    )
    if setup.censoring.observed:
        method += (
            " Censored values, observed and simulated alike, are drawn from their record's censored "
            f"simulations (seed {settings.seed})."
        )
    most_records = int(np.unique(setup.ids.astype(str), return_counts=True)[1].max())
    if name == "npde" and _has_few_replicates(most_records, setup.study.replicates):
        method += " So few replicates spread the npde beyond the standard normal: judge them by their bands."
    if _often_tied(setup.study.values.T).any():
        method += f" Frequent ties are broken at random (seed {settings.seed})."
    return Outcome(views, method, name, per_record=per_record)


def normalised_errors(setup: Setup, progress: Progress, *, decorrelate: bool, among: int = 1) -> Errors:
    """Subjects with equally many records are decorrelated together, by their covariance's Cholesky factor.

    Moments and ranks come from the data sets from `among` on: by definition, the replicates. That flatters
    the replicates, so a test passes 0 and makes the observed data one of them.
    """
    study = setup.study
    setup.censoring.require_limits()
    replicates = study.replicates
    observed_scores = normal_scores(np.clip(np.arange(replicates + 1), 0.5, replicates - 0.5) / replicates)
    simulated_scores = normal_scores(np.arange(1, replicates + 2 - among) / (replicates + 2 - among))
    scores, per_record = np.empty(study.values.shape), np.empty((4, len(study.rows)))

    def score(batch: Ints) -> None:
        records = batch.ravel()
        values = _imputed(setup, records)
        _refuse_ties(setup, records, values[:, 1:].min(axis=1) == values[:, 1:].max(axis=1))
        _break_ties(values, np.random.default_rng([setup.settings.seed, records[0], 1]))
        mean = values[:, among:].mean(axis=1)
        npd = observed_scores[(values[:, 1:] < values[:, :1]).sum(axis=1)]
        values -= mean[:, None]
        weighted = _decorrelated(values, batch, setup, among) if decorrelate else values
        own = np.empty(values.shape)
        own[:, 0] = observed_scores[(weighted[:, 1:] < weighted[:, :1]).sum(axis=1)]
        if decorrelate and among and _has_few_replicates(batch.shape[1], replicates):
            own[:, 1:] = observed_scores[_ranks_among_the_others(values, batch, setup)]
        else:
            order = np.argsort(weighted[:, among:], axis=1)
            np.put_along_axis(own[:, among:], order, simulated_scores[None], axis=1)
        scores[:, records] = own.T
        per_record[:, records] = mean, values[:, 0], weighted[:, 0], npd

    in_parallel(score, _batches(setup), progress)
    return Errors(scores, *per_record)


def _has_few_replicates(records: int, replicates: int) -> bool:
    return replicates <= _FEW_REPLICATES_PER_RECORD * records


def _ranks_among_the_others(values: Floats, batch: Ints, setup: Setup) -> Ints:
    """Each replicate takes its turn as the observed data, so that none is decorrelated by its own covariance."""
    ranks = []
    for replicate in range(1, values.shape[1]):
        turn = np.roll(values, -replicate, axis=1)
        weighted = _decorrelated(turn - turn[:, 1:].mean(axis=1, keepdims=True), batch, setup, among=1)
        ranks.append((weighted[:, 1:] < weighted[:, :1]).sum(axis=1))
    return np.column_stack(ranks)


def _batches(setup: Setup) -> list[Ints]:
    """(subjects, records) arrays of record numbers, each subject's in file order."""
    subject = pd.factorize(setup.ids)[0]
    sizes = np.bincount(subject)[subject]
    order = np.lexsort((subject, sizes))
    batches = []
    for size in np.unique(sizes):
        alike = order[sizes[order] == size].reshape(-1, size)
        pieces = min(len(alike), 1 + alike.size * len(setup.study.values) // _BATCH_VALUES)
        batches += np.array_split(alike, pieces)
    return batches


def _imputed(setup: Setup, records: Ints) -> Floats:
    """(records, 1 + M). Each censored value is a fresh draw from its record's censored simulations."""
    block = setup.study.values.take(records, axis=1)
    flags = setup.censoring.flags(block, records, has_observed=True)
    values = np.ascontiguousarray(block.T)
    rng = np.random.default_rng([setup.settings.seed, records[0]])
    for side, flagged in flags.items():
        record, row = np.nonzero(flagged.T)
        pool = values[record[row > 0], row[row > 0]]
        sizes = flagged[1:].sum(axis=0)
        drawn = (sizes.cumsum() - sizes)[record] + (rng.random(len(record)) * sizes[record]).astype(np.intp)
        limit = setup.censoring.limit(side)[records][record]
        values[record, row] = np.where(sizes[record] > 0, np.r_[pool, 0][drawn], limit)
    return values


def _often_tied(values: Floats) -> Flags:
    """Per record: as in rounded or truncated data, and not by chance in the last printed digit."""
    return np.count_nonzero(np.diff(np.sort(values[:, :50], axis=1), axis=1) == 0, axis=1) >= 3


def _break_ties(values: Floats, rng: np.random.Generator) -> None:
    """In place. Otherwise an observation would rank below all that it ties with, and a replicate would not."""
    tied = values[often := _often_tied(values)]
    values[often] = tied + 1e-9 * np.ptp(tied, axis=1, keepdims=True) * rng.random(tied.shape)


def _decorrelated(centred: Floats, batch: Ints, setup: Setup, among: int) -> Floats:
    subjects, size = batch.shape
    if size >= setup.study.replicates:
        raise InputError(
            f"npde needs more replicates than any subject has records, but subject {setup.ids[batch[0, 0]]} "
            f"has {size} and there are {setup.study.replicates} replicates. Simulate more, or use npd."
        )
    vectors = centred.reshape(subjects, size, -1)
    sample = vectors[:, :, among:]
    covariance = sample @ sample.transpose(0, 2, 1) / (sample.shape[2] - 1)
    sd = np.sqrt(np.diagonal(covariance, axis1=1, axis2=2))
    singular = np.linalg.eigvalsh(covariance / sd[:, :, None] / sd[:, None, :])[:, 0] < 1e-12
    if singular.any():
        raise InputError(
            f"The simulated records of subject {listed(setup.ids[batch[singular, 0]])} determine one another, "
            "so they cannot be decorrelated. Simulate with residual error, or use npd."
        )
    return (np.linalg.inv(np.linalg.cholesky(covariance)) @ vectors).reshape(centred.shape)


def _refuse_ties(setup: Setup, records: Ints, constant: Flags) -> None:
    if constant.any():
        raise InputError(
            f"Every replicate has the same value in data rows {listed(setup.study.rows[records[constant]])} "
            f"of {setup.study.name}, so the observation has no rank among them. Filter such rows out."
        )


def _qq(scores: Floats, setup: Setup) -> View:
    """Quantiles of each stratum's scores, placed at those of the standard normal distribution."""
    settings = VpcSettings(
        bins=1, percentiles=_QQ_PERCENTILES, level=setup.settings.level, quantiles=setup.settings.quantiles
    )
    view = Percentiles(scores, settings).view(make_bins(setup.x, setup.strata, settings))
    x = np.tile(normal_scores(np.array(_QQ_PERCENTILES) / 100), len(setup.strata)).round(6)
    cells = view.cells[["stratum", "n_obs"]].assign(x=x, statistic="quantile")
    return View(cells, view.statistics, settings)


_USES = BINS | LIMITS | {"percentiles", "seed"}
_NATURE = "each record is already standardised against its own simulations"
NPDE = Kind("npde check", partial(run, name="npde"), _USES, _NATURE)
NPD = Kind("npd check", partial(run, name="npd"), _USES, _NATURE)
