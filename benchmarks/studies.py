"""A simulated study of any size, as NONMEM tables and as CSV.

Each subject has one dose row (MDV = 1) and ten samples. The observed table is one more draw from the model.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from pcvpc_core.arrays import Floats

COLUMNS = ["ID", "TIME", "DOSE", "WT", "MDV", "DV", "PRED"]
NOMINAL_HOURS = np.array([0, 0.5, 1, 2, 3, 4, 6, 8, 12, 18, 24])


def write_study(
    folder: Path, subjects: int, replicates: int, seed: int, csv: bool = False
) -> tuple[Path, Path]:
    """Writes and returns obs.tab and sim.tab; with `csv`, obs.csv and sim.csv lie beside them."""
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(seed)
    design = _design(subjects, rng)
    _write(folder / "obs.tab", design, 1, rng, csv)
    _write(folder / "sim.tab", design, replicates, rng, csv)
    return folder / "obs.tab", folder / "sim.tab"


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


def _write(path: Path, design: pd.DataFrame, replicates: int, rng: np.random.Generator, csv: bool) -> None:
    header = "TABLE NO.  1\n " + "".join(f"{name:<12}" for name in COLUMNS).rstrip() + "\n"
    block = np.zeros(len(design), dtype=[(name, "S12") for name in COLUMNS] + [("end", "S1")])
    block["end"] = b"\n"
    for name in design:
        block[name] = _fields(design[name].to_numpy(float))
    table = design.assign(PRED=block["PRED"].astype(float)).reindex(columns=COLUMNS)
    with path.open("wb") as out:
        for replicate in range(1, replicates + 1):
            block["DV"] = _fields(_draw(design, rng))
            out.write(header.encode() + block.tobytes())
            if csv:
                table["DV"], first = block["DV"].astype(float), replicate == 1
                rows = table.assign(REP=replicate) if replicates > 1 else table
                rows.to_csv(path.with_suffix(".csv"), mode="w" if first else "a", header=first, index=False)
