"""Laying simulated values out as the tables that users bring."""

import numpy as np
import pandas as pd

from pcvpc_core.arrays import Floats

REPLICATES = 500


def visits(subjects: pd.DataFrame, times: Floats) -> pd.DataFrame:
    """One row per subject and time."""
    design = subjects.merge(pd.DataFrame({"TIME": times}), how="cross")
    return design[["ID", "TIME", *subjects.columns.drop("ID")]]


def stacked(design: pd.DataFrame, values: Floats, pred: Floats | None = None) -> pd.DataFrame:
    """A simulation table from a (replicates, records) matrix."""
    replicates, records = values.shape
    columns = {"REP": np.arange(1, replicates + 1).repeat(records)}
    columns |= {name: np.tile(design[name].to_numpy(), replicates) for name in ("ID", "TIME")}
    table = pd.DataFrame(columns | {"DV": values.ravel()})
    return table if pred is None else table.assign(PRED=np.tile(pred, replicates))
