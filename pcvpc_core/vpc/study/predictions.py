"""The population prediction of each record, from whichever table has the true one."""

from dataclasses import dataclass

import numpy as np

from pcvpc_core.arrays import Flags, Floats, Ints
from pcvpc_core.findings import Finding
from pcvpc_core.vpc.study.signs import SAMPLED_REPLICATES
from pcvpc_core.wording import counted, listed

AGREEMENT = 1e-3
"""Two runs of one model differ by less, through rounding and the tolerance of their solvers."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Predictions:
    column: str
    observed: Floats | None
    simulated: Floats | None
    """Those of the first replicate."""
    varying: Flags
    """The records whose prediction changes between replicates."""


def settle_predictions(
    given: Predictions, censored: Flags, values: Floats, rows: Ints
) -> tuple[Floats | None, list[Finding]]:
    column = given.column
    ours, theirs = (
        None if pred is None or np.isnan(pred).all() else pred for pred in (given.observed, given.simulated)
    )
    findings = []
    if given.varying.any():
        used = "the first replicate's" if ours is None else "the observed table's"
        text = (
            f"{column} differs between replicates for {counted(int(given.varying.sum()), 'record')} "
            f"(row {listed(rows[given.varying])}), so one correction factor per record does not hold; {used} "
            "was used. Check that it is the population prediction, and that no parameters were resampled."
        )
        findings.append(Finding("alert", text, "data"))
        theirs = theirs if ours is None else None
    if ours is not None and theirs is not None:
        return _reconciled(column, ours, theirs, censored, rows)
    if ours is not None and (doubtful := _probabilities(ours, censored, values)).any():
        text = (
            f"{column} looks like a probability on the {counted(int(doubtful.sum()), 'censored row')}, as after "
            f"an M3 fit, so it was not used there. Add {column} to the simulated table."
        )
        return np.where(doubtful, np.nan, ours), [*findings, Finding("alert", text, "data")]
    if ours is None and theirs is None:
        return None, [Finding("caution", f"{column} has no values, so it cannot correct anything.", "data")]
    return theirs if ours is None else ours, findings


def _reconciled(
    column: str, ours: Floats, theirs: Floats, censored: Flags, rows: Ints
) -> tuple[Floats, list[Finding]]:
    scale = np.nanmedian(np.abs(theirs))
    differs = ~np.isclose(ours, theirs, rtol=AGREEMENT, atol=scale * 1e-9) & ~np.isnan(theirs)
    count = int((differs & ~np.isnan(ours)).sum())
    pred = np.where(differs, theirs, ours)
    if not count:
        return pred, []
    if not (differs & ~np.isnan(ours) & ~censored).any():
        text = (
            f"{column} differs between the tables on the {counted(count, 'BLQ row')}, where an M3 fit writes "
            f"a probability; the simulated {column} was used."
        )
        return pred, [Finding("note", text, "data")]
    text = (
        f"{column} differs between the tables for {counted(count, 'record')} (row {listed(rows[differs])}); "
        f"the simulated {column} was used. Check that both come from the same model and estimates."
    )
    return pred, [Finding("caution", text, "data")]


def _probabilities(pred: Floats, censored: Flags, values: Floats) -> Flags:
    """The censored records, if their predictions lie in [0, 1] and, unlike the others, far from their simulations."""
    suspects = censored & (pred >= 0) & (pred <= 1)
    others = ~censored & np.isfinite(pred)
    if not others.any() or 2 * suspects.sum() <= censored.sum():
        return np.zeros(len(pred), bool)
    low, middle, high = np.quantile(values[1:][:SAMPLED_REPLICATES], [0.1, 0.5, 0.9], axis=0)
    distance = np.abs(pred - middle) / np.maximum(high - low, np.finfo(float).eps)
    return suspects & (np.median(distance[suspects]) > max(0.5, 3 * np.median(distance[others])))
