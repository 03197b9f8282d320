"""Every kind of predictive check beside its peers, on several shapes of study."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benchmarks.studies import write_study
from benchmarks.timing import (
    PCVPC,
    Row,
    has_peer,
    peak_mebibytes,
    peer_command,
    peer_seconds,
    process_seconds,
    seconds,
)
from pcvpc_core import (
    Study,
    VpcSettings,
    bin_sensitivity,
    covariate_scan,
    envelope_test,
    load_study,
    qpc_score,
    run_vpc,
)
from pcvpc_core.examples.events import draw_events

EDGES = (0, 0.75, 1.5, 2.5, 3.5, 5, 7, 10, 15, 21, 40)
USUAL = "5,000 records x 1,000"

Reshape = Callable[[pd.DataFrame], pd.DataFrame]
SHAPES: dict[str, tuple[Reshape, str, dict[str, object]]] = {
    "tied times": (lambda table: table.assign(TIME=(2 * table["TIME"]).round() / 2), "both", {}),
    "sparse: 3 samples each": (
        lambda table: table[(table["TIME"] * 1000 + table["ID"]).round() % 10 < 3],
        "both",
        {},
    ),
    "20 strata": (
        lambda table: table.assign(GROUP=(table["ID"] % 20).map("g{}".format)),
        "strata",
        {"stratify": "GROUP"},
    ),
    "35% BLQ": (lambda table: table.assign(LLOQ=0.65), "blq", {}),
    "4 categories": (
        lambda table: table.assign(DV=np.digitize(table["DV"], [0.5, 1.5, 4])),
        "categorical",
        {},
    ),
}


def run(folder: Path, seed: int) -> Iterator[Row]:
    yield from _both_views(folder / "small", 60, 200, seed)
    yield from _binless(folder / "small")
    yield from _both_views(folder / "usual", 500, 1000, seed)
    yield from _other_checks(folder / "usual")
    yield from _shapes(folder / "usual", folder / "shape")
    yield from _events(folder / "events", seed)
    yield from _large(folder / "large", seed)


def _check(study: Study, repeats: int = 9, **settings: object) -> float:
    return seconds(lambda: run_vpc(study, VpcSettings(**settings)).table, repeats)


def _command(folder: Path, *flags: str, ending: str = "tab") -> list[str | Path]:
    return [
        *PCVPC,
        "vpc",
        folder / f"obs.{ending}",
        folder / f"sim.{ending}",
        "--out",
        folder / "out",
        *flags,
    ]


def _both_views(folder: Path, subjects: int, replicates: int, seed: int) -> Iterator[Row]:
    study = load_study(*write_study(folder, subjects, replicates, seed, csv=True))
    data, work = f"{10 * subjects:,} records x {replicates:,}", "Raw and corrected VPC"
    ours = _check(study, 21, bins=EDGES)
    for peer in ("tidyvpc", "vpc"):
        yield Row(work, data, "Python", ours, peer, peer_seconds(peer, f"{peer}.R", folder, "both"))
    yield Row(f"{work}, automatic bins", data, "Python", _check(study))
    peer_process, theirs, their_memory = peer_command("tidyvpc.R", folder, "both", 1), None, ""
    if has_peer("tidyvpc"):
        theirs, their_memory = process_seconds(peer_process), f" against {peak_mebibytes(peer_process):,.0f}"
    for ending, name in (("tab", "NONMEM tables"), ("csv", "CSV")):
        command = _command(folder, "--no-figures", ending=ending)
        memory = f"{peak_mebibytes(command):,.0f} MiB{their_memory}"
        yield Row(
            f"{work} from {name}",
            data,
            "command line",
            process_seconds(command, 5),
            "tidyvpc",
            theirs,
            memory,
        )
    yield Row(f"{work} with figures", data, "command line", process_seconds(_command(folder)))


def _binless(folder: Path) -> Iterator[Row]:
    study, data = load_study(folder / "obs.tab", folder / "sim.tab"), "600 records x 200"
    peer = ("tidyvpc", peer_seconds("tidyvpc", "tidyvpc.R", folder, "binless", 1))
    yield Row(
        "Binless VPC, smoothing search included",
        data,
        "Python",
        _check(study, 3, kind="binless", correction="none"),
        *peer,
    )
    command = _command(folder, "--kind", "binless", "--correction", "none", "--no-figures")
    yield Row("Binless VPC, smoothing search included", data, "command line", process_seconds(command), *peer)


def _other_checks(folder: Path) -> Iterator[Row]:
    study = load_study(folder / "obs.tab", folder / "sim.tab")
    result = run_vpc(study, VpcSettings(bins=EDGES))

    def tidyvpc(work: str, repeats: int = 1) -> tuple[str, float | None]:
        return "tidyvpc", peer_seconds("tidyvpc", "tidyvpc.R", folder, work, repeats)

    variability = _check(study, bins=EDGES, variability_correction=True)
    yield Row("Variability-corrected VPC", USUAL, "Python", variability, *tidyvpc("variability"))
    yield Row(
        "npde with its bands", USUAL, "Python", _check(study, kind="npde", bins=EDGES), *tidyvpc("npde")
    )
    yield Row("QPC score", USUAL, "Python", seconds(lambda: qpc_score(result), 21), *tidyvpc("qpc", 9))
    yield Row("Numerical predictive check", USUAL, "Python", _check(study, kind="npc"))
    yield Row("Whole-figure test", USUAL, "Python", seconds(lambda: envelope_test(result)))
    yield Row("Bin sensitivity, 6 binnings", USUAL, "Python", seconds(lambda: bin_sensitivity(result)))
    yield Row("Covariate scan, 2 covariates", USUAL, "Python", seconds(lambda: covariate_scan(result)))
    yield Row("Binless VPC, raw and corrected", USUAL, "Python", _check(study, 1, kind="binless"))
    for kind in ("npde", "npc"):
        yield Row(
            f"--kind {kind}",
            USUAL,
            "command line",
            process_seconds(_command(folder, "--kind", kind, "--no-figures")),
        )


def _shapes(source: Path, folder: Path) -> Iterator[Row]:
    tables = {name: pd.read_csv(source / name, engine="pyarrow") for name in ("obs.csv", "sim.csv")}
    for name, (reshape, work, settings) in SHAPES.items():
        study = load_study(*_written(folder, {file: reshape(table) for file, table in tables.items()}))
        title = "Categorical VPC" if work == "categorical" else "Raw and corrected VPC"
        data = f"{len(study.rows):,} records x 1,000, {name}"
        peer = peer_seconds("tidyvpc", "tidyvpc.R", folder, work, 1)
        yield Row(title, data, "Python", _check(study, bins=EDGES, **settings), "tidyvpc", peer)


def _events(folder: Path, seed: int) -> Iterator[Row]:
    rng = np.random.default_rng(seed)
    tables = {
        name: draw_events(np.full(300, 0.03), count, rng).drop_duplicates(["REP", "ID"])
        for name, count in (("obs.csv", 1), ("sim.csv", 200))
    }
    tables["obs.csv"] = tables["obs.csv"].drop(columns="REP")
    study, data = load_study(*_written(folder, tables)), "300 subjects x 200"
    peer = ("vpc", peer_seconds("vpc", "vpc.R", folder, "events"))
    yield Row("Time-to-event VPC", data, "Python", _check(study), *peer)
    yield Row(
        "Time-to-event VPC",
        data,
        "command line",
        process_seconds(_command(folder, "--no-figures", ending="csv")),
        *peer,
    )


def _large(folder: Path, seed: int) -> Iterator[Row]:
    files, data = write_study(folder, 5000, 1000, seed), "50,000 records x 1,000 (4.7 GB)"
    command = _command(folder, "--no-figures")
    memory = f"{peak_mebibytes(command):,.0f} MiB; the matrix takes {50_000 * 1001 * 8 / 2**20:.0f}"
    yield Row(
        "Raw and corrected VPC from NONMEM tables",
        data,
        "command line",
        process_seconds(command),
        note=memory,
    )
    yield Row("Raw and corrected VPC", data, "Python", _check(load_study(*files), 5, bins=EDGES))
    files[1].unlink()


def _written(folder: Path, tables: dict[str, pd.DataFrame]) -> list[Path]:
    folder.mkdir(exist_ok=True)
    for name, table in tables.items():
        pyarrow.csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), folder / name)
    return [folder / name for name in tables]
