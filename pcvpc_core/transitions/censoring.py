"""Models of G, the chance of still being followed. Each can be refitted to a batch of resamples."""

from functools import cached_property
from typing import Protocol

import numpy as np
import pandas as pd

from pcvpc_core.arrays import Flags, Floats
from pcvpc_core.errors import InputError
from pcvpc_core.transitions.covariates import Terms
from pcvpc_core.transitions.estimators.cox import fit_cox
from pcvpc_core.transitions.estimators.kaplan_meier import product_limit
from pcvpc_core.transitions.estimators.risk_sets import RiskSets, accumulated
from pcvpc_core.wording import listed


class CensoringModel(Protocol):
    at_exit: Floats
    """G just before min(follow-up, horizon)."""
    at_horizon: Floats
    """G just before the horizon."""

    def refit(self, counts: Floats) -> Floats:
        """`at_exit` for each row of (resamples, people); a row of NaN where the fit fails."""

    def fitting_influence(self, weighted: Floats) -> Floats:
        """What each person adds to the influence on means of (..., people) by taking part in the fit of G."""


class FixedProbabilities:
    """G as supplied, or 1 where nobody is censored."""

    def __init__(self, probability: Floats) -> None:
        self.at_exit = self.at_horizon = probability

    def refit(self, counts: Floats) -> Floats:
        return np.broadcast_to(self.at_exit, counts.shape)

    def fitting_influence(self, weighted: Floats) -> Floats:
        return np.zeros_like(weighted)


class KaplanMeierCensoring:
    def __init__(self, time: Floats, lost: Flags, strata: np.ndarray) -> None:
        groups = pd.Series(strata).groupby(strata).indices.values()
        self._strata = [(rows, RiskSets(time[rows], lost[rows])) for rows in groups]
        (self.at_exit,), (self.at_horizon,) = self._fit(np.ones((1, len(time))))

    def _fit(self, counts: Floats) -> tuple[Floats, Floats]:
        at_exit, at_horizon = np.empty_like(counts), np.empty_like(counts)
        for rows, sets in self._strata:
            at_risk, staying = sets.totals(counts.take(rows, axis=1))
            curve = product_limit(at_risk - staying, at_risk)
            at_exit[:, rows], at_horizon[:, rows] = curve.take(sets.passed, axis=1), curve[:, -1:]
        return at_exit, at_horizon

    def refit(self, counts: Floats) -> Floats:
        at_exit, at_horizon = self._fit(counts)
        at_exit[(at_horizon == 0).any(axis=1)] = np.nan
        return at_exit

    def fitting_influence(self, weighted: Floats) -> Floats:
        influence = np.zeros_like(weighted)
        for rows, sets in self._strata:
            at_risk, staying = sets.totals(np.ones(len(rows)))
            _, later = sets.totals(weighted[..., rows])
            influence[..., rows] = sets.martingale(later / staying, 1 - staying / at_risk)
        return influence


class CoxCensoring:
    def __init__(self, time: Floats, lost: Flags, terms: Terms) -> None:
        self.time, self.lost, self.terms = time, lost, terms
        self._sets, self._design = RiskSets(time, lost), terms.standardised
        _refuse_collinear(terms.names, self._design[:, self._sets.reached > 0])
        self._fit = fit = fit_cox(self._sets, self._design, np.ones((1, len(time))))
        if fit.unsettled.any():
            raise InputError(
                f"The Cox censoring model does not converge: the coefficient of "
                f"{listed(np.array(terms.names)[fit.unsettled[0]])} grows without limit. This happens when nobody in a "
                "group is censored before the horizon, or a covariate tells exactly who is. Merge levels, leave the "
                "covariate out, or use Kaplan-Meier strata."
            )
        cumulative = accumulated(fit.hazard[0])
        self.at_exit = np.exp(-fit.risk[0] * cumulative[self._sets.passed])
        self.at_horizon = np.exp(-fit.risk[0] * cumulative[-1])

    def coefficients(self) -> pd.DataFrame:
        """Log hazard ratios of censoring, per unit of each term."""
        coefficient = self._fit.coefficients[0] / self.terms.scale
        error = np.sqrt(np.linalg.inv(self._fit.information[0]).diagonal()) / self.terms.scale
        return pd.DataFrame({"term": self.terms.names, "coefficient": coefficient, "se": error})

    def refit(self, counts: Floats) -> Floats:
        fit = fit_cox(self._sets, self._design, counts, self._fit)
        at_risk, staying = self._sets.totals(counts)
        failed = fit.unsettled.any(axis=1) | ((at_risk > 0) & (staying == 0)).any(axis=1)
        fit.risk[failed] = np.nan
        return np.exp(-fit.risk * accumulated(fit.hazard).take(self._sets.passed, axis=1))

    def fitting_influence(self, weighted: Floats) -> Floats:
        sets, risk = self._sets, self._fit.risk[0]
        total, hazard, slopes, on_coefficients = self._first_order
        through_baseline = sets.martingale(sets.totals(weighted * risk)[1] / total, hazard, risk)
        return through_baseline + (weighted * risk) @ slopes.T @ on_coefficients

    @cached_property
    def _first_order(self) -> tuple[Floats, Floats, Floats, Floats]:
        """Per time, the total risk and the hazard; per term and person, d(-log G) / risk and the influence on b."""
        sets, design, risk = self._sets, self._design, self._fit.risk[0]
        total, _ = sets.totals(risk)
        hazard = np.subtract(*sets.totals(np.ones_like(risk))) / total
        mean = sets.totals(risk * design)[0] / total
        scores = design * sets.martingale(np.ones_like(hazard), hazard, risk)
        scores -= sets.martingale(mean, hazard, risk)
        slopes = design * accumulated(hazard)[sets.passed] - accumulated(mean * hazard)[:, sets.passed]
        return total, hazard, slopes, np.linalg.inv(self._fit.information[0]) @ scores


def _refuse_collinear(names: list[str], design: Floats) -> None:
    spread, directions = np.linalg.eigh(np.atleast_2d(np.cov(design, ddof=0)))
    if spread[0] < 1e-10:
        raise InputError(
            "The Cox censoring model cannot separate the effect of "
            f"{listed(np.array(names)[abs(directions[:, 0]) > 1e-4])} among the people at risk of censoring: the "
            "terms repeat each other, or do not vary. Leave one out."
        )
