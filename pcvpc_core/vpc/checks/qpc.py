"""tidyvpc's quantitative predictive check score: six penalties, each from 0 to 1. Lower is better."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from pcvpc_core.errors import InputError
from pcvpc_core.vpc.result import VpcResult

WEIGHTS: Mapping[str, float] = {
    "median_coverage": 0.35,
    "tail_coverage": 0.2,
    "deviation": 0.15,
    "drift": 0.1,
    "sharpness": 0.1,
    "interval": 0.1,
}
_TINY = 1e-8


def qpc_score(
    result: VpcResult,
    view: str | None = None,
    *,
    weights: Mapping[str, float] = WEIGHTS,
    sharpness_reference: float | None = None,
    interval_reference: float | None = None,
) -> pd.DataFrame:
    """One row per stratum, and `overall` for all bins together. The weights are a convention, not a test."""
    if "percentiles" not in result.kind.uses or 50 not in result.settings.percentiles:
        raise InputError("The QPC score needs a check of percentiles that include the median.")
    table = result.view(view).table
    table = table[table["statistic"].str.startswith("q")]
    strata = result.setup.strata.table
    scopes = [("stratum", rows) for _, rows in table.groupby("stratum") if strata.shape[1]] + [
        ("overall", table)
    ]
    alpha = 1 - result.settings.level / 100
    rows = [
        {"scope": scope} | _penalties(cells, alpha, sharpness_reference, interval_reference)
        for scope, cells in scopes
    ]
    scores = pd.DataFrame(rows)
    scores.insert(1, "score", scores[list(weights)].to_numpy() @ list(weights.values()))
    return strata.astype(object).reindex(scores.index).join(scores, lsuffix="_stratum")


def _penalties(
    cells: pd.DataFrame, alpha: float, sharpness_reference: float | None, interval_reference: float | None
) -> dict[str, float]:
    statistic = cells["statistic"].to_numpy()
    values = cells[["x", "observed", "sim_lo", "sim_md", "sim_hi"]].to_numpy(dtype=float)
    curves = pd.DataFrame(
        {name: _curve(values[statistic == name], alpha) for name in dict.fromkeys(statistic)}
    ).T
    median = curves.loc["q0.5"]
    interval = curves["interval"].mean()
    return {
        "median_coverage": median["outside"],
        "tail_coverage": curves["outside"].iloc[[0, -1]].mean(),
        "deviation": curves["deviation"].mean(),
        "drift": curves["drift"].mean(),
        "sharpness": _squashed(median["relative_width"], 1, sharpness_reference),
        "interval": _squashed(interval, median["scale"], interval_reference),
    }


def _curve(values: np.ndarray, alpha: float) -> dict[str, float]:
    x, observed, lower, centre, upper = values.T
    width = np.maximum(upper - lower, np.finfo(float).eps)
    distance = np.maximum(np.maximum(lower - observed, observed - upper), 0)
    scale = np.abs(centre[~np.isnan(centre)])
    return {
        "outside": _mean(np.sign(distance)),
        "deviation": np.minimum(_mean(2 * np.abs(observed - centre) / width), 2) / 2,
        "drift": abs(_spearman(x, observed - centre)),
        "relative_width": _mean(width / np.maximum(np.abs(centre), _TINY)),
        "interval": _mean(width + 2 / alpha * distance),
        "scale": max(float(np.median(scale)), _TINY) if len(scale) else np.nan,
    }


def _mean(values: np.ndarray) -> float:
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if len(defined) else np.nan


def _spearman(x: np.ndarray, y: np.ndarray) -> float:
    ranks = pd.DataFrame(np.c_[x, y][~np.isnan(y)]).rank().to_numpy().T
    return float(np.corrcoef(ranks)[0, 1]) if ranks.size and np.ptp(ranks, axis=1).all() else 0.0


def _squashed(value: float, scale: float, reference: float | None) -> float:
    return float(
        -np.expm1(-value / scale) if reference is None else np.minimum(value / max(reference, _TINY), 1)
    )
