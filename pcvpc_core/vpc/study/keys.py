"""Telling which rows of two tables have the same key, although one table may have rounded it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pcvpc_core.arrays import Flags, Floats, Ints
from pcvpc_core.tables.cells import numbers_of

ROUNDING = 5.1e-5
"""Half a unit in the fifth digit, which is the last that NONMEM writes by default."""
AGREEMENT = 1e-3
"""Two predictions of one model differ by less, through rounding and the tolerance of its solver."""

Key = tuple[Floats, Floats]
"""A column of each of the two tables."""


def as_key(ours: pd.Series, theirs: pd.Series) -> Key:
    """Numbers stay as they are. Words become numbers that are the same in both and close to nothing else."""
    (left, left_words), (right, right_words) = numbers_of(ours), numbers_of(theirs)
    if not (left_words.any() or right_words.any()):
        return left, right
    values, words = np.r_[left, right], np.r_[left_words, right_words]
    codes, _ = pd.factorize(np.r_[ours[left_words].astype(str), theirs[right_words].astype(str)])
    values[words] = -1e30 * np.exp(codes * 4 * ROUNDING)
    return values[: len(ours)], values[len(ours) :]


def close(ours: Floats, theirs: Floats) -> Flags:
    return np.isclose(ours, theirs, rtol=ROUNDING, atol=ROUNDING * (np.abs(ours) < 1), equal_nan=True)


def groups(keys: Sequence[Key], sizes: tuple[int, int], rounded: Sequence[bool]) -> tuple[Ints, Ints]:
    """For each row of the two tables, a number that it shares with the rows that have its key."""
    group = np.zeros(sum(sizes), np.intp)
    for key, is_rounded in zip(keys, rounded, strict=True):
        values = np.nan_to_num(np.concatenate(key), nan=1e300, posinf=1e301, neginf=-1e301)
        order = np.lexsort((values, group))
        earlier, later = values[order[:-1]], values[order[1:]]
        same = close(earlier, later) if is_rounded else earlier == later
        group[order] = np.r_[0, np.cumsum(~same | (np.diff(group[order]) > 0))]
    return group[: sizes[0]], group[sizes[0] :]
