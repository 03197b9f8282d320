"""Responses at monthly visits: a biomarker whose high values drive people out, a score, and a count."""

import numpy as np
import pandas as pd

from pcvpc_core.arrays import Flags, Floats
from pcvpc_core.examples.subjects import draw_subjects
from pcvpc_core.examples.tables import REPLICATES, stacked, visits

WEEKS = np.arange(0.0, 25, 4)
_BETWEEN, _WITHIN = 0.26, 0.15


def biomarker_trial(seed: int = 5, log_odds: float = 0.8) -> dict[str, pd.DataFrame]:
    """The model is right, but the simulations know nothing of who left."""
    design, pred, values = biomarker(240, REPLICATES, log_odds, np.random.default_rng(seed))
    return _tables(design, values.round(2), pred.round(3))


def biomarker(
    people: int, replicates: int, log_odds: float, rng: np.random.Generator
) -> tuple[pd.DataFrame, Floats, Floats]:
    """The design that remains, its predictions, and the (1 + replicates, records) values.

    After each visit the odds of leaving rise by `log_odds` for each SD of the latest value; about 39% leave.
    """
    design = visits(draw_subjects(people), WEEKS)
    pred = 100 * (1 - _effect(design) * 0.3)
    deviation = _subject_effects(design, replicates, _BETWEEN, rng)
    deviation += rng.normal(0, _WITHIN, deviation.shape)
    stays = _stays(deviation[0].reshape(people, -1) / np.hypot(_BETWEEN, _WITHIN), log_odds, rng)
    return (
        design[stays].reset_index(drop=True),
        pred[stays],
        (pred * np.exp(deviation)).compress(stays, axis=1),
    )


def score_trial(seed: int = 1) -> dict[str, pd.DataFrame]:
    """A pain score of 0, 1 or 2 from a proportional-odds model, which the simulations share."""
    rng = np.random.default_rng(seed)
    design = visits(draw_subjects(), WEEKS)
    latent = _subject_effects(design, REPLICATES, 1.0, rng) - 2.5 * _effect(design)
    latent += rng.logistic(size=latent.shape)
    return _tables(design, np.digitize(latent, [-1.6, 0.2]))


def count_trial(seed: int = 1) -> dict[str, pd.DataFrame]:
    """Seizures per month. They are overdispersed, but the simulations are Poisson."""
    rng = np.random.default_rng(seed)
    design = visits(draw_subjects(), WEEKS)
    rate = 4 * np.exp(_subject_effects(design, REPLICATES, 0.4, rng) - _effect(design))
    rate[0] *= rng.gamma(3, 1 / 3, len(design))
    return _tables(design, rng.poisson(rate))


def _effect(design: pd.DataFrame) -> Floats:
    return (design["DOSE"] / (design["DOSE"] + 80) * -np.expm1(-design["TIME"] / 8)).to_numpy()


def _subject_effects(design: pd.DataFrame, replicates: int, sd: float, rng: np.random.Generator) -> Floats:
    return rng.normal(0, sd, (1 + replicates, design["ID"].nunique())).repeat(len(WEEKS), axis=1)


def _stays(scores: Floats, log_odds: float, rng: np.random.Generator) -> Flags:
    leaves = rng.logistic(size=scores.shape) < -2.55 + log_odds * scores
    return (leaves.cumsum(axis=1) == leaves).ravel()


def _tables(design: pd.DataFrame, values: np.ndarray, pred: Floats | None = None) -> dict[str, pd.DataFrame]:
    observed = design.assign(DV=values[0]).rename(columns={"TIME": "TIME (weeks)"})
    return {"observed.csv": observed, "simulated.csv": stacked(design, values[1:], pred)}
