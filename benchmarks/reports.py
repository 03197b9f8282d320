"""A report of 20 figures, beside the time that tidyvpc needs for the statistics of four.

Our time includes every statistic, the drawing and the document. Both start with the tables in memory.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.studies import write_study
from benchmarks.timing import Row, peer_seconds, seconds
from pcvpc_core import Analysis, Pin, Report, Study, VpcSettings, load_study, pin, save_report, usual_grid

SUBJECTS, REPLICATES = 500, 1000
FORMATS = {"html": "HTML", "pdf": "PDF", "docx": "Word"}


def twenty_pins(study: Study) -> list[Pin]:
    """The usual grid with two splits under three binnings, and Review's lower row."""
    analyses = [Analysis(study=study, vpc=VpcSettings(bins=bins)) for bins in ("auto", 6, 12)]
    grids = [pinned for analysis in analyses for pinned in usual_grid(analysis, ["DOSE", "WT"])]
    return [*grids, pin(analyses[0], "record_residuals"), pin(analyses[0], "factors")]


def _write(study: Study, path: Path) -> None:
    save_report(Analysis(study=study), path, Report(twenty_pins(study)))


def run(folder: Path, seed: int) -> Iterator[Row]:
    tables = write_study(folder, SUBJECTS, REPLICATES, seed, csv=True)
    study = load_study(*tables)
    two_figures = peer_seconds("tidyvpc", "tidyvpc.R", folder, "both")
    data = f"{len(study.rows):,} records × {REPLICATES:,} replicates"
    for suffix, name in FORMATS.items():
        taken = seconds(partial(_write, study, folder / f"report.{suffix}"), repeats=3)
        peer = two_figures and 2 * two_figures
        yield Row(
            f"{name} report of 20 figures",
            data,
            "Python",
            taken,
            "tidyvpc",
            peer,
            "peer: 4 figures' statistics",
        )
