"""Small studies for the tests."""

import numpy as np
import pandas as pd
from hypothesis import strategies as st

from validation.vpc import single_dose, study_of

seeds = st.integers(0, 10_000)


def typed(observed, simulated, pred=None, **columns):
    """A study from lists; `simulated` has one list per replicate. By default one subject each, all at time 1."""
    n = len(observed)
    design = pd.DataFrame({"ID": range(1, n + 1), "TIME": 1.0} | columns)
    pred = None if pred is None else np.array(pred, dtype=float)
    return study_of(design, np.array([observed, *simulated], dtype=float), pred)


def trial(seed=0, **options):
    return single_dose(np.random.default_rng(seed), **options)


def cell(result, statistic, view=None):
    table = result.view(view).table
    return table[table["statistic"] == statistic].iloc[0]
