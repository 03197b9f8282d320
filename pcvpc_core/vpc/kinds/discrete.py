"""Categorical and count VPCs: the share of a bin's records in each class."""

from dataclasses import dataclass

import numpy as np

from pcvpc_core.arrays import Floats, Ints
from pcvpc_core.errors import InputError
from pcvpc_core.vpc.kinds.kind import BINS, DROPOUT, Kind, Outcome
from pcvpc_core.vpc.setup import Setup
from pcvpc_core.vpc.views import binned_view, group_means
from pcvpc_core.wording import label, listed
from pcvpc_core.work import Progress

MOST_CLASSES = 24
MOMENTS = ("mean", "variance")


@dataclass(frozen=True, eq=False)
class Shares:
    values: Floats
    lowest: Floats
    """Class k runs from lowest[k] up to the next class."""
    names: list[str]
    weights: Floats | None

    def __call__(self, rows: slice, records: Ints, bounds: Ints) -> Floats:
        block = self.values[rows].take(records, axis=1)
        weights = None if self.weights is None else self.weights[records]
        limits = zip(self.lowest, [*self.lowest[1:], np.inf], strict=True)
        statistics = [group_means((block >= low) & (block < high), bounds, weights) for low, high in limits]
        if MOMENTS[0] in self.names:
            mean, n = group_means(block, bounds, weights), np.diff(bounds)
            squares = np.maximum(group_means(block**2, bounds, weights) - mean**2, 0)
            statistics += [mean, squares * n / np.where(n > 1, n - 1, np.nan)]
        return np.dstack(statistics)


def run_categorical(setup: Setup, progress: Progress) -> Outcome:
    """Categories seen only in the simulations count too."""
    categories = _categories(_values(setup))
    if len(categories) > MOST_CLASSES:
        raise InputError(
            f"{setup.study.roles['dv']} takes more than {MOST_CLASSES} values in {setup.study.name} and its "
            "simulations, so it is not categorical. Choose the count or the continuous VPC."
        )
    return _outcome(
        setup, categories, list(map(label, categories)), "The share of each category in each bin."
    )


def run_count(setup: Setup, progress: Progress) -> Outcome:
    values = _values(setup)
    if (at_fault := ((values < 0) | (values != np.rint(values))).any(axis=0)).any():
        raise InputError(
            f"Counts are whole numbers from 0, but data rows {listed(setup.study.rows[at_fault])} of "
            f"{setup.study.name} have other observed or simulated values. Choose the continuous VPC."
        )
    # From the simulations: classes cut to fit the observations would make those look typical.
    typed = setup.settings.count_classes or np.r_[1, np.quantile(values[1:21], [0.4, 0.7, 0.9]) + 1]
    lowest = np.unique(np.floor(np.r_[0, typed]))
    if lowest[0] < 0 or not np.isfinite(lowest).all() or len(lowest) > MOST_CLASSES:
        raise InputError(
            f"Give up to {MOST_CLASSES} count classes by their lowest counts, such as 0, 1, 3, 6."
        )
    ranges = zip(lowest, lowest[1:] - 1, strict=False)
    names = [label(low) if low == high else f"{label(low)} to {label(high)}" for low, high in ranges]
    method = "The share of each class of counts in each bin, and the counts' mean and variance."
    return _outcome(setup, lowest, [*names, f"{label(lowest[-1])} or more", *MOMENTS], method)


def _values(setup: Setup) -> Floats:
    if not setup.censoring.quantified.all():
        rows = listed(setup.study.rows[~setup.censoring.quantified])
        raise InputError(f"Data rows {rows} of {setup.study.name} are censored, so their class is unknown.")
    return setup.study.values


def _categories(values: Floats) -> Floats:
    seen = np.unique(values[:2])
    return seen if len(seen) > MOST_CLASSES else np.union1d(seen, values[~np.isin(values, seen)])


def _outcome(setup: Setup, lowest: Floats, names: list[str], method: str) -> Outcome:
    values = setup.study.values
    measure = Shares(values, lowest, names, setup.weights)
    return Outcome({"raw": binned_view(measure, setup.bins, len(values), setup.settings)}, method)


_NATURE = "it compares shares of classes, which can be neither rescaled nor censored"
CATEGORICAL = Kind("categorical VPC", run_categorical, BINS | DROPOUT, _NATURE, "share")
COUNT = Kind("count VPC", run_count, BINS | DROPOUT | {"count_classes"}, _NATURE, "statistic")
