"""Loading a study from each format, beside data.table::fread.

Our time is that of `load_study`: both tables read, hashed, paired and checked. The peer's is that of
reading the simulated table alone.
"""

import gzip
import shutil
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pandas as pd
import pyreadstat

from benchmarks.studies import write_study
from benchmarks.timing import Row, peer_seconds, seconds
from pcvpc_core.vpc.study import load_study

SIZES = ((50, 100), (500, 1000))
"""Subjects and replicates."""
WORKBOOK_ROWS = 2**20


def _replaced(changes: dict[bytes, bytes], source: Path, target: Path) -> None:
    content = source.read_bytes()
    for old, new in changes.items():
        content = content.replace(old, new)
    target.write_bytes(content)


def _gzipped(source: Path, target: Path) -> None:
    with source.open("rb") as plain, gzip.open(target, "wb", compresslevel=4) as packed:
        shutil.copyfileobj(plain, packed)


def _zipped(source: Path, target: Path) -> None:
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=4) as archive:
        archive.write(source.with_suffix(".tab"), "sim.tab")


FORMATS: dict[str, tuple[str, Callable[[Path, Path], object] | None, str | None]] = {
    "NONMEM table": ("sim.tab", None, "nonmem"),
    "CSV": ("sim.csv", None, "plain"),
    "semicolons and decimal commas": ("commas.csv", partial(_replaced, {b",": b";", b".": b","}), "comma"),
    "blank-separated text": ("blanks.txt", partial(_replaced, {b",": b" "}), "plain"),
    "gzipped CSV": ("sim.csv.gz", _gzipped, "gz"),
    "zipped NONMEM table": ("sim.zip", _zipped, None),
    "Parquet": ("sim.parquet", lambda source, target: pd.read_csv(source).to_parquet(target), None),
    "SAS transport": (
        "sim.xpt",
        lambda source, target: pyreadstat.write_xport(pd.read_csv(source), target),
        None,
    ),
    "sas7bdat": (
        "sim.sas7bdat",
        lambda source, target: pyreadstat.write_sas7bdat(pd.read_csv(source), target),
        None,
    ),
    "xlsx": ("sim.xlsx", lambda source, target: pd.read_csv(source).to_excel(target, index=False), None),
}
"""Format -> its file, how to make that from sim.csv, and how fread reads it, if it can."""


def run(folder: Path, seed: int) -> Iterator[Row]:
    for subjects, replicates in SIZES:
        place = folder / f"reading-{subjects}"
        observed, _ = write_study(place, subjects, replicates, seed, csv=True)
        for name, (file, convert, peer_mode) in FORMATS.items():
            if name == "xlsx" and 11 * subjects * replicates > WORKBOOK_ROWS:
                continue
            if convert:
                convert(place / "sim.csv", place / file)
            peer = peer_seconds("data.table", "fread.R", place / file, peer_mode) if peer_mode else None
            yield Row(
                f"Read and pair: {name}",
                f"{10 * subjects:,} records × {replicates:,} replicates",
                "Python",
                seconds(partial(load_study, observed, place / file), repeats=3),
                "data.table::fread" if peer else "",
                peer,
            )
        shutil.rmtree(place)
