"""Figures, documents, the saved analysis and its replay. Our times include every statistic that they need."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.browser import Visit, do, until
from benchmarks.cases import Case
from benchmarks.studies import SIZES, write_csv_study
from benchmarks.timing import Peer
from pcvpc_core import (
    Analysis,
    Report,
    Study,
    VpcSettings,
    draw,
    load_study,
    pin,
    replay,
    save_analysis,
    save_report,
    save_settings,
    usual_grid,
)
from pcvpc_core.figures.files import to_files

DOCUMENTS = {"html": "Interactive HTML", "pdf": "PDF", "docx": "Word"}


def cases(folder: Path, size: str, seed: int) -> Iterator[Case]:
    files = write_csv_study(folder, *SIZES[size], seed)
    study, settings, saved = load_study(*files), folder / "settings.toml", folder / "analysis.zip"

    def fresh() -> Analysis:
        return Analysis(study=study)

    yield Case(
        "Both VPCs as PNG and PDF",
        lambda: to_files(draw(fresh(), "vpc"), ["png", "pdf"]),
        ["vpc", *files, "--out", folder / "out"],
        peer=None if size == "large" else Peer("tidyvpc", [folder, "figures"]),
        note="The command also draws the two lower panels.",
    )
    report = _twenty_figures(study)
    save_settings(fresh(), settings, report)
    for suffix, title in DOCUMENTS.items():
        out = folder / f"report.{suffix}"
        yield Case(
            f"20 figures as {title}",
            lambda out=out: save_report(fresh(), out, report),
            ["report", *files, "--settings", settings, "--out", out],
            Visit([*files, settings], [do("open", "Report"), do("click", title), do("click", "Build")]),
        )
    save_analysis(fresh(), saved, documents=True)
    yield Case(
        "Whole analysis, with three documents",
        lambda: save_analysis(fresh(), saved, documents=True),
        ["report", *files, "--out", saved],
        Visit(files, [do("open", "Report"), do("click", "Whole analysis"), do("click", "Build")]),
    )
    reopen = until(do("upload", saved), "text=Recomputing gave the same tables")
    yield Case(
        "Replay, reading included",
        partial(replay, saved),
        ["replay", saved],
        Visit(files, [do("open", "Report"), reopen]),
    )


def _twenty_figures(study: Study) -> Report:
    """The usual grid with two splits under three binnings, and Review's lower row."""
    analyses = [Analysis(study=study, vpc=VpcSettings(bins=bins)) for bins in ("auto", 6, 12)]
    grids = [pinned for analysis in analyses for pinned in usual_grid(analysis, ["DOSE", "WT"])]
    return Report([*grids, pin(analyses[0], "record_residuals"), pin(analyses[0], "factors")])
