"""The people of the example trial, shared by its concentrations and its outcomes."""

import numpy as np
import pandas as pd

DOSES_MG = (25, 100, 400)


def draw_subjects(count: int = 240, seed: int = 1) -> pd.DataFrame:
    """One row per person: ID, DOSE (mg), WT (kg), AGE (years), SEX (F, M) and CRCL (mL/min)."""
    rng = np.random.default_rng(seed)
    male = rng.random(count) < 0.5
    age = rng.normal(58, 12, count).clip(20, 88).round()
    return pd.DataFrame(
        {
            "ID": np.arange(1, count + 1),
            "DOSE": np.resize(DOSES_MG, count),
            "WT": (np.where(male, 80, 66) * rng.lognormal(0, 0.18, count)).round(1),
            "AGE": age,
            "SEX": np.where(male, "M", "F"),
            "CRCL": ((148 - age) * rng.lognormal(0, 0.25, count)).round(),
        }
    )
