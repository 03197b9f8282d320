"""A run of consecutive rows whose cells have not been interpreted yet."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray


class Rows(ABC):
    width: int

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def __getitem__(self, rows: slice) -> "Rows": ...

    @abstractmethod
    def cells(self, column: int) -> pa.Array: ...

    def unlike(self, other: "Rows", columns: Iterable[int]) -> list[int]:
        """Those of the columns that are not spelt exactly as in the other rows."""
        return [column for column in columns if not self.cells(column).equals(other.cells(column))]


class SplitRows(Rows):
    """One Arrow array for each column."""

    def __init__(self, columns: Sequence[pa.Array]) -> None:
        self.columns, self.width = columns, len(columns)

    def __len__(self) -> int:
        return len(self.columns[0])

    def __getitem__(self, rows: slice) -> "SplitRows":
        return SplitRows([column[rows] for column in self.columns])

    def cells(self, column: int) -> pa.Array:
        return self.columns[column]


class AlignedRows(Rows):
    """Fixed-width lines as a matrix of bytes: only the columns that are asked for are ever parsed."""

    def __init__(self, grid: NDArray[np.uint8], fields: Sequence[slice]) -> None:
        self.grid, self.fields, self.width = grid, fields, len(fields)

    def __len__(self) -> int:
        return len(self.grid)

    def __getitem__(self, rows: slice) -> "AlignedRows":
        return AlignedRows(self.grid[rows], self.fields)

    def cells(self, column: int) -> pa.Array:
        part = self.grid[:, self.fields[column]]
        count, size = part.shape
        data = np.ascontiguousarray(part.view(f"V{size}"))
        offsets = np.arange(0, (count + 1) * size, size, dtype=np.int32)
        padded = pa.Array.from_buffers(pa.string(), count, [None, pa.py_buffer(offsets), pa.py_buffer(data)])
        return pc.ascii_trim_whitespace(padded)

    def unlike(self, other: Rows, columns: Iterable[int]) -> list[int]:
        if not isinstance(other, AlignedRows):
            return super().unlike(other, columns)
        changed = _any_by_column(self.grid != other.grid).tobytes()
        return [column for column in columns if any(changed[self.fields[column]])]


def _any_by_column(flags: NDArray[np.bool_], fold: int = 64) -> NDArray[np.bool_]:
    """`flags.any(axis=0)`, which numpy does several times faster on long rows."""
    whole = len(flags) // fold * fold
    folded = np.bitwise_or.reduce(flags[:whole].view(np.uint8).reshape(-1, fold * flags.shape[1]))
    return folded.reshape(fold, -1).any(axis=0) | flags[whole:].any(axis=0)


def joined(parts: Sequence[Rows]) -> Rows:
    first = parts[0]
    grids = [part.grid for part in parts if isinstance(part, AlignedRows)]
    if isinstance(first, AlignedRows) and len(grids) == len(parts):
        return AlignedRows(np.concatenate(grids), first.fields)
    return SplitRows(
        [pa.concat_arrays([part.cells(column) for part in parts]) for column in range(first.width)]
    )


@dataclass(frozen=True)
class Block:
    rows: Rows
    titles: Sequence[int] = ()
    """The rows, counted within the block, that have a "TABLE NO." line above them."""
    skipped: Counter[str] = field(default_factory=Counter)
    """Kind of line -> how many were not data."""
    broken: str | None = None
    """A line with the wrong number of fields. The block ends before it."""
    cut: bool = False
    """The broken line is where the file ends."""
    done: float = 1
    """Roughly what share of the file has been read."""
