"""Redoing the whole estimate on other samples of the same people: the bootstrap, and leaving one out."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pcvpc_core.arrays import Floats, Ints
from pcvpc_core.transitions.sample import Sample
from pcvpc_core.work import Progress, in_parallel, silent

# Resamples are refitted in batches of about this many numbers, so that a batch stays in the cache.
BATCH_SIZE = 30_000
SWEPT_CAPS = 12


@dataclass(frozen=True, eq=False)
class Resamples:
    """Each statistic has a row per resample, of NaN where the censoring model failed."""

    statistics: dict[str, Floats]

    @property
    def count(self) -> int:
        return len(self.statistics["weighted"])

    @property
    def failed(self) -> int:
        return int(np.isnan(self.statistics["weighted"][:, 0]).sum())

    @property
    def usable(self) -> bool:
        """Percentiles of a minority of the resamples would describe another population."""
        return self.failed <= self.count / 2

    def interval(self, statistic: str) -> tuple[Floats, Floats, Floats]:
        """The standard deviation, and the 2.5 and 97.5% quantiles."""
        values = self.statistics[statistic][~np.isnan(self.statistics["weighted"][:, 0])]
        lower, upper = np.quantile(values, [0.025, 0.975], axis=0)
        return values.std(axis=0, ddof=1), lower, upper


def swept_caps(sample: Sample) -> Floats:
    return np.geomspace(1, max(sample.weighting.uncapped.max(), 1.1), SWEPT_CAPS)


def bootstrap(sample: Sample, progress: Progress = silent) -> Resamples:
    """Resamples people, and redoes the censoring model, any cap and the mean prediction each time."""
    size, seed = sample.cohort.size, sample.settings.seed

    def drawn(number: int) -> Ints:
        return np.bincount(np.random.default_rng([seed, number]).integers(size, size=size), minlength=size)

    return _redo(sample, drawn, np.arange(sample.settings.resamples), progress)


def leave_one_out(sample: Sample, people: Ints) -> Resamples:
    """The exact result without each of these people in turn."""
    everyone = np.arange(sample.cohort.size)
    return _redo(sample, lambda person: everyone != person, people, silent)


def _redo(
    sample: Sample, counts_of: Callable[[int], np.ndarray], numbers: Ints, progress: Progress
) -> Resamples:
    def batch(some: Ints) -> dict[str, Floats]:
        return _statistics(sample, np.array([counts_of(number) for number in some], dtype=float))

    rows = max(1, BATCH_SIZE // sample.cohort.size)
    batches = in_parallel(
        batch, [numbers[first : first + rows] for first in range(0, len(numbers), rows)], progress
    )
    return Resamples({name: np.concatenate([part[name] for part in batches]) for name in batches[0]})


@np.errstate(invalid="ignore", divide="ignore")
def _statistics(sample: Sample, counts: Floats) -> dict[str, Floats]:
    uncapped = sample.weighting.refit(counts)
    uncapped[(counts * uncapped).sum(axis=1) == 0] = np.nan
    share, outcome = counts / counts.sum(axis=1, keepdims=True), sample.outcome
    weights = share * np.minimum(uncapped, sample.weighting.cap.limits(uncapped, counts)[:, None])
    observed, predicted = weights @ outcome.T, share @ sample.predicted.T
    by_cap = [(share * np.minimum(uncapped, cap)) @ outcome.T - predicted for cap in swept_caps(sample)]
    statistics = {
        "weighted": observed - predicted,
        "normalised": observed / weights.sum(axis=1, keepdims=True) - predicted,
        "uncapped": (share * uncapped) @ outcome.T - predicted,
        "by_cap": np.stack(by_cap, axis=1),
    }
    if sample.second is not None:
        statistics["second"] = observed - share @ sample.second.T
        statistics["residual_difference"] = statistics["second"] - statistics["weighted"]
        statistics["brier_difference"] = weights @ brier_change(sample, sample.second).T
    return statistics


def brier_change(sample: Sample, second: Floats) -> Floats:
    """Each person's squared error under the second model, minus that under the first."""
    return (sample.outcome - second) ** 2 - (sample.outcome - sample.predicted) ** 2
