"""A three-dose oral trial. In truth, clearance depends on body weight and on creatinine clearance."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from pcvpc_core.arrays import Floats
from pcvpc_core.examples.subjects import draw_subjects
from pcvpc_core.examples.tables import REPLICATES, stacked, visits

DOSE_TIMES = np.array([0.0, 12, 24])
NOMINAL_TIMES = np.array([0.7, 2.5, 5, 8, 11.3, 14, 19, 23.3, 26, 29, 33, 38])
LLOQ = 0.1
SAMPLED = 90
"""The first so many people of the trial gave blood samples."""

Clearance = Callable[[pd.DataFrame], Floats]


def renal_clearance(design: pd.DataFrame) -> Floats:
    return (5.0 * (design["WT"] / 70) ** 0.75 * (design["CRCL"] / 90) ** 0.9).to_numpy()


def weight_only_clearance(design: pd.DataFrame) -> Floats:
    """Blames weight for the spread that the kidneys cause. The spread over all subjects is the same."""
    return (4.75 * (design["WT"] / 70) ** 1.5).to_numpy()


def concentration_trial(model: Clearance = renal_clearance, seed: int = 5) -> dict[str, pd.DataFrame]:
    """The observations always come from the true model, and the simulations from `model`."""
    rng = np.random.default_rng(seed)
    design = _design(rng)
    observed = simulate(design, renal_clearance, 1, rng)[0].round(4)
    below = observed < LLOQ
    samples = design.assign(AMT=0, MDV=0, DV=np.where(below, 0, observed), BLQ=below.astype(int), LLOQ=LLOQ)
    samples["REFPRED"] = predict(_twins(design), model).round(5)
    doses = visits(draw_subjects()[:SAMPLED], DOSE_TIMES).assign(TAD=0.0, MDV=1, DV=0.0, BLQ=0, LLOQ=LLOQ)
    doses = doses.assign(NTIME=doses["TIME"], AMT=doses["DOSE"])
    table = pd.concat([samples, doses]).sort_values(["ID", "TIME", "MDV"], ignore_index=True)
    headers = {"TIME": "TIME (h)", "TAD": "TAD (h)", "DV": "DV (mg/L)"}
    first = ["ID", "TIME", "TAD", "NTIME", "AMT", "MDV", "DV", "BLQ", "LLOQ"]
    simulated = stacked(
        design, simulate(design, model, REPLICATES, rng).round(5), predict(design, model).round(5)
    )
    return {
        "observed.csv": table[[*first, *table.columns.drop(first)]].rename(columns=headers),
        "simulated.csv": simulated,
    }


def reference_design(seed: int = 5) -> pd.DataFrame:
    """Simulations of each record's twin: 100 mg given to someone of 70 kg with a creatinine clearance of 90."""
    rng = np.random.default_rng(seed)
    twins = _twins(_design(rng))
    return stacked(twins, simulate(twins, renal_clearance, REPLICATES, rng.spawn(1)[0]).round(5))


def predict(design: pd.DataFrame, model: Clearance) -> Floats:
    return _concentration(design, model(design), np.ones((3, 1)))


def simulate(design: pd.DataFrame, model: Clearance, replicates: int, rng: np.random.Generator) -> Floats:
    """(replicates, records), with log-normal variability between subjects and in the assay."""
    subject = pd.factorize(design["ID"])[0]
    spread = np.array([0.2, 0.15, 0.35])[:, None, None]
    individual = np.exp(rng.normal(0, spread, (3, replicates, subject.max() + 1)))[:, :, subject]
    return _concentration(design, model(design), individual) * rng.lognormal(
        0, 0.15, (replicates, len(design))
    )


def _design(rng: np.random.Generator) -> pd.DataFrame:
    design = visits(draw_subjects()[:SAMPLED], NOMINAL_TIMES)
    dosed = DOSE_TIMES[DOSE_TIMES.searchsorted(design["TIME"]) - 1]
    after = (
        design["TIME"]
        - dosed
        + rng.uniform(-1, 1, len(design)) * np.minimum(0.3 * (design["TIME"] - dosed), 0.65)
    ).round(2)
    return design.assign(NTIME=design["TIME"], TAD=after, TIME=(dosed + after).round(2))


def _twins(design: pd.DataFrame) -> pd.DataFrame:
    return design.assign(DOSE=100, WT=70.0, CRCL=90.0)


def _concentration(design: pd.DataFrame, clearance: Floats, individual: Floats) -> Floats:
    """One compartment with first-order absorption; `individual` multiplies clearance, volume and ka."""
    volume = 45 * design["WT"].to_numpy() / 70 * individual[1]
    ke, ka = clearance * individual[0] / volume, 1.4 * individual[2]
    since = np.maximum(design["TIME"].to_numpy() - DOSE_TIMES[:, None], 0)
    shape = sum(np.exp(-ke * hours) - np.exp(-ka * hours) for hours in since)
    return design["DOSE"].to_numpy() / volume * ka / (ka - ke) * shape
