"""Loading a study from each format, beside data.table::fread.

Our time is that of `load_study`: both tables read, hashed, paired and checked. The peer's is that of
reading the simulated table alone.
"""

import gzip
import math
import shutil
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow.csv
import pyarrow.parquet
import pyreadstat

from benchmarks.browser import LARGEST_UPLOAD, Visit, do, until
from benchmarks.cases import Case
from benchmarks.studies import SIZES, write_csv_study, write_study
from benchmarks.timing import Peer
from pcvpc_core import load_study

MOST_ROWS = {"xlsx": 2**20, "SAS transport": 10**7, "sas7bdat": 10**7}
"""What a workbook holds, and what the SAS writer manages in memory."""


def _replaced(changes: dict[bytes, bytes], source: Path, target: Path) -> None:
    content = source.read_bytes()
    for old, new in changes.items():
        content = content.replace(old, new)
    target.write_bytes(content)


def _gzipped(source: Path, target: Path) -> None:
    with source.open("rb") as plain, gzip.open(target, "wb", compresslevel=1) as packed:
        shutil.copyfileobj(plain, packed)


def _zipped(source: Path, target: Path) -> None:
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.write(source.with_suffix(".tab"), "sim.tab")


def _parquet(source: Path, target: Path) -> None:
    pyarrow.parquet.write_table(pyarrow.csv.read_csv(source), target)


FORMATS: dict[str, tuple[str, Callable[[Path, Path], object] | None, str | None]] = {
    "NONMEM table": ("sim.tab", None, "nonmem"),
    "CSV": ("sim.csv", None, "plain"),
    "Semicolons and decimal commas": ("commas.csv", partial(_replaced, {b",": b";", b".": b","}), "comma"),
    "Blank-separated text": ("blanks.txt", partial(_replaced, {b",": b" "}), "plain"),
    "Gzipped CSV": ("sim.csv.gz", _gzipped, "gz"),
    "Zipped NONMEM table": ("sim.zip", _zipped, None),
    "Parquet": ("sim.parquet", _parquet, None),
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


def cases(folder: Path, size: str, seed: int) -> Iterator[Case]:
    subjects, replicates = SIZES[size]
    observed, simulated = write_study(folder, subjects, replicates, seed)
    write_csv_study(folder, subjects, replicates, seed)
    load_study(observed, simulated)  # untimed, while the system is still writing the files out
    for name, (file, convert, peer_mode) in FORMATS.items():
        if 11 * subjects * replicates > MOST_ROWS.get(name, math.inf):
            continue
        files = observed, folder / file
        if convert:
            convert(folder / "sim.csv", folder / file)
        upload = until(do("upload", *files), ".st-key-plot-factors .plot[data-draws]")
        yield Case(
            name,
            partial(load_study, *files),
            ["vpc", *files, "--out", folder / "out", "--no-figures"],
            Visit([], [upload]) if files[1].stat().st_size <= LARGEST_UPLOAD else None,
            peer_mode and Peer("data.table", [files[1], peer_mode], 1 if size == "large" else 3),
        )
        if convert:
            files[1].unlink()
