"""The refitting bootstrap and pseudo-observations beside calibmsm, and growth with the number of people."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.timing import PCVPC, Row, peak_mebibytes, peer_seconds, process_seconds, seconds
from pcvpc_core.examples.outcomes import draw_histories, occupation_table, transition_rates
from pcvpc_core.examples.subjects import draw_subjects
from pcvpc_core.transitions import ResidualSettings, load_follow_up, preview_residuals, run_residuals

RESAMPLES = 1000
EBMT_COVARIATES = ("year", "agecl", "proph", "match")


def run(folder: Path, seed: int) -> Iterator[Row]:
    if reference := os.environ.get("PCVPC_REFERENCE_DIR"):
        yield from _ebmt(Path(reference) / "reference/transitions/data", folder, seed)
    for people in (10_000, 100_000):
        yield from _simulated(folder, people, seed)


def _ebmt(data: Path, folder: Path, seed: int) -> Iterator[Row]:
    files = [data / f"{name}.csv.gz" for name in ("msebmtcal", "ebmtcal", "tps0")]
    follow_up, covariates = load_follow_up(*files), ",".join(EBMT_COVARIATES)
    settings = ResidualSettings(
        horizon=1826, censoring="cox", covariates=EBMT_COVARIATES, resamples=RESAMPLES, seed=seed
    )
    resample, person = (
        peer_seconds("calibmsm", "calibmsm.R", work, *files, 1826, covariates)
        for work in ("resample", "pseudo")
    )
    study, work = "EBMT, 2,279 people, 6 states", f"Bootstrap, {RESAMPLES:,} Cox refits"
    peer = ("calibmsm", resample and resample * RESAMPLES, "peer scaled up from 30 resamples")
    yield Row(work, study, "Python", seconds(lambda: run_residuals(follow_up, settings).residuals), *peer)
    command = _command(
        files, folder, "--horizon", "1826", "--covariates", covariates, "--resamples", str(RESAMPLES)
    )
    yield Row(
        f"{work}, all tables", study, "command line", process_seconds([*command, "--no-figures"]), *peer
    )
    yield Row(f"{work}, tables and figures", study, "command line", process_seconds(command), *peer)
    pseudo = seconds(lambda: preview_residuals(follow_up, settings).pseudo_observations)
    peer = ("calibmsm", person and person * len(follow_up.ids), "peer scaled up from 6 people")
    yield Row("All pseudo-observations", study, "Python", pseudo, *peer)


def _simulated(folder: Path, people: int, seed: int) -> Iterator[Row]:
    subjects = draw_subjects(people, seed)
    history = draw_histories(subjects, "stable", np.random.default_rng([seed, 1]))
    # Stretching each person's clock a little leaves no ties, which is the slowest case.
    history[["start", "stop"]] *= 1 + history[["ID"]].to_numpy() / (1000 * people)
    tables = {
        "history": history,
        "predictions": occupation_table(subjects, transition_rates(subjects)),
        "people": subjects,
    }
    files = [folder / f"{name}_{people}.csv" for name in tables]
    for file, table in zip(files, tables.values(), strict=True):
        table.to_csv(file, index=False)
    study, follow_up = f"{people:,} people, 3 states", load_follow_up(*files)
    settings = ResidualSettings(censoring="cox", covariates=("AGE", "DOSE", "SEX"))
    yield Row("Read and join follow-up", study, "Python", seconds(lambda: load_follow_up(*files), 3))
    yield Row(
        "Cox weights and residuals",
        study,
        "Python",
        seconds(lambda: preview_residuals(follow_up, settings).residuals),
    )
    command = _command(files, folder, "--covariates", "AGE,DOSE,SEX", "--resamples", "0", "--no-figures")
    memory = f"peak {peak_mebibytes(command):,.0f} MiB"
    yield Row(
        "All residual tables, no bootstrap", study, "command line", process_seconds(command), note=memory
    )


def _command(files: list[Path], folder: Path, *flags: str) -> list[str]:
    return [
        *PCVPC,
        "residuals",
        *map(str, files),
        "--censoring",
        "cox",
        "--out",
        str(folder / "residuals"),
        *flags,
    ]


if __name__ == "__main__":
    for row in run(Path(sys.argv[1]), seed=1):
        print(row, flush=True)
