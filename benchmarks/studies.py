"""A simulated study of any size and of several shapes, as NONMEM tables and as CSV.

Each subject has one dose row (MDV = 1) and ten samples. The observed table is one more draw from the model.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from pcvpc_core.arrays import Floats

COLUMNS = ["ID", "TIME", "DOSE", "WT", "MDV", "DV", "PRED"]
NOMINAL_HOURS = np.array([0, 0.5, 1, 2, 3, 4, 6, 8, 12, 18, 24])
SIZES = {"small": (60, 200), "usual": (500, 1000), "large": (5000, 1000)}
"""Subjects and replicates."""

Reshape = Callable[[pd.DataFrame], pd.DataFrame]


def write_study(folder: Path, subjects: int, replicates: int, seed: int) -> tuple[Path, Path]:
    """obs.tab and sim.tab."""
    for path, tables in _study(folder, subjects, replicates, seed):
        _write_nonmem(path.with_suffix(".tab"), tables)
    return folder / "obs.tab", folder / "sim.tab"


def write_csv_study(
    folder: Path, subjects: int, replicates: int, seed: int, reshape: Reshape = pd.DataFrame
) -> tuple[Path, Path]:
    """The same study as obs.csv and sim.csv, with five digits too. `reshape` alters each data set alike."""
    for path, tables in _study(folder, subjects, replicates, seed):
        short = (
            table.assign(DV=_five_digits(table["DV"]), PRED=_five_digits(table["PRED"])) for table in tables
        )
        write_csv(path.with_suffix(".csv"), map(reshape, short))
    return folder / "obs.csv", folder / "sim.csv"


def write_csv(path: Path, data_sets: Iterator[pd.DataFrame]) -> None:
    """Those of sim.csv are numbered in the column REP."""
    with ExitStack() as stack:
        for number, table in enumerate(data_sets, start=1):
            rows = pa.Table.from_pandas(
                table.assign(REP=number) if path.stem == "sim" else table, preserve_index=False
            )
            if number == 1:
                writer = stack.enter_context(pyarrow.csv.CSVWriter(path, rows.schema))
            writer.write(rows)


def _study(
    folder: Path, subjects: int, replicates: int, seed: int
) -> Iterator[tuple[Path, Iterator[pd.DataFrame]]]:
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(seed)
    design = _design(subjects, rng)
    for name, count in (("obs", 1), ("sim", replicates)):
        yield folder / name, (design.assign(DV=_draw(design, rng))[COLUMNS] for _ in range(count))


def _concentration(design: pd.DataFrame, eta: Floats) -> Floats:
    """One compartment with first-order absorption; `eta` holds each row's deviations of CL, V and KA."""
    size, time = design["WT"].to_numpy() / 70, design["TIME"].to_numpy()
    volume = 45.0 * size * np.exp(eta[:, 1])
    ke = 4.0 * size**0.75 * np.exp(eta[:, 0]) / volume
    ka = 1.3 * np.exp(eta[:, 2])
    return design["DOSE"].to_numpy() / volume * ka / (ka - ke) * (np.exp(-ke * time) - np.exp(-ka * time))


def _design(subjects: int, rng: np.random.Generator) -> pd.DataFrame:
    rows = len(NOMINAL_HOURS)
    jitter = np.exp(rng.normal(0, 0.06, (subjects, rows)))
    design = pd.DataFrame(
        {
            "ID": np.repeat(np.arange(1, subjects + 1), rows),
            "TIME": np.sort(NOMINAL_HOURS * jitter).ravel().round(3),
            "DOSE": np.repeat(rng.choice([25, 100, 400], subjects), rows),
            "WT": np.repeat((70 * np.exp(rng.normal(0, 0.22, subjects))).round(1), rows),
            "MDV": np.tile(NOMINAL_HOURS == 0, subjects).astype(int),
        }
    )
    return design.assign(PRED=_concentration(design, np.zeros((len(design), 3))))


def _draw(design: pd.DataFrame, rng: np.random.Generator) -> Floats:
    eta = rng.normal(0, [0.3, 0.2, 0.5], (design["ID"].max(), 3))[design["ID"].to_numpy() - 1]
    return _concentration(design, eta) * np.exp(rng.normal(0, 0.15, len(design)))


def _fields(values: Floats) -> np.ndarray:
    return np.frombuffer(b"%12.4E" * len(values) % tuple(values.tolist()), "S12")


def _five_digits(values: pd.Series) -> pd.Series:
    scale = 10 ** (4 - np.floor(np.log10(values.where(values > 0, 1))))
    return (values * scale).round() / scale


def _write_nonmem(path: Path, tables: Iterator[pd.DataFrame]) -> None:
    header = "TABLE NO.  1\n " + "".join(f"{name:<12}" for name in COLUMNS).rstrip() + "\n"
    with path.open("wb") as out:
        for number, table in enumerate(tables):
            if not number:
                block = np.zeros(len(table), dtype=[(name, "S12") for name in COLUMNS] + [("end", "S1")])
                block["end"] = b"\n"
            for name in ["DV"] if number else COLUMNS:
                block[name] = _fields(table[name].to_numpy(float))
            out.write(header.encode() + block.tobytes())
