"""Who could have been censored at each censoring time."""

import numpy as np

from pcvpc_core.arrays import Flags, Floats


class RiskSets:
    """Transitions come first at a tied time: whoever ends at u uncensored is not at risk at u.

    `time` is min(follow-up, horizon), and `lost` marks a censoring before the horizon.
    """

    def __init__(self, time: Floats, lost: Flags) -> None:
        self.lost = lost
        self.times = np.unique(time[lost])
        self.passed = np.searchsorted(self.times, time)
        """How many censoring times lie before each person's own time."""
        self.reached = self.passed + lost
        """How many risk sets each person is in."""
        slot = self.passed + self.reached
        self._latest_first = np.argsort(-slot, kind="stable")
        self._in_or_after = len(slot) - np.cumsum(np.bincount(slot, minlength=2 * len(self.times) + 1))[:-1]

    def totals(self, values: Floats) -> tuple[Floats, Floats]:
        """Sums of (..., people) over each risk set, and over those of it who stay: both (..., times)."""
        running = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
        np.cumsum(values.take(self._latest_first, axis=-1), axis=-1, out=running[..., 1:])
        return running.take(self._in_or_after[::2], axis=-1), running.take(self._in_or_after[1::2], axis=-1)

    def while_at_risk(self, steps: Floats) -> Floats:
        """Each person's sum of (..., times) over the risk sets that they are in."""
        return accumulated(steps).take(self.reached, axis=-1)

    def when_lost(self, steps: Floats) -> Floats:
        """The value of (..., times) at each person's own censoring, and 0 for the uncensored."""
        padded = np.concatenate([steps, np.zeros((*steps.shape[:-1], 1))], axis=-1)
        return padded.take(np.where(self.lost, self.passed, -1), axis=-1)

    def martingale(self, integrand: Floats, hazard: Floats, risk: Floats | float = 1.0) -> Floats:
        """Each person's integral of (..., times) against censorings seen minus censorings expected."""
        return self.when_lost(integrand) - risk * self.while_at_risk(integrand * hazard)


def accumulated(steps: Floats) -> Floats:
    """The sums of the first 0, 1, ... steps along the last axis."""
    sums = np.zeros((*steps.shape[:-1], steps.shape[-1] + 1))
    np.cumsum(steps, axis=-1, out=sums[..., 1:])
    return sums
