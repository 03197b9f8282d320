"""What every benchmark shares: the row it reports, and the clocks.

Each benchmark module has `run(folder, seed) -> Iterator[Row]`, where `folder` is for its inputs.
"""

import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

import psutil

PCVPC = [sys.executable, "-m", "pcvpc_ui"]


@dataclass(frozen=True)
class Row:
    work: str
    data: str
    interface: Literal["Python", "command line", "browser"]
    seconds: float
    peer: str = ""
    peer_seconds: float | None = None
    note: str = ""


def seconds(task: Callable[[], object], repeats: int = 5) -> float:
    """The median wall time."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        task()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def peak_mebibytes(command: Sequence[str | Path]) -> float:
    """The largest resident memory of a process, sampled every 5 ms."""
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    peak = 0
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.005)
    return peak / 2**20


def process_seconds(command: Sequence[str | Path], repeats: int = 3) -> float:
    """The median wall time of a whole process, start-up included."""
    return seconds(lambda: subprocess.run(command, check=True, capture_output=True), repeats)


@cache
def has_peer(package: str) -> bool:
    probe = ["Rscript", "-e", f"library({package})"]
    return bool(shutil.which("Rscript")) and subprocess.run(probe, capture_output=True).returncode == 0


def peer_command(script: str, *arguments: object) -> list[str]:
    return ["Rscript", str(Path(__file__).parent / "peers" / script), *map(str, arguments)]


def peer_seconds(package: str, script: str, *arguments: object) -> float | None:
    """The seconds that a script in `peers/` prints last, or None if its R package is not installed."""
    if not has_peer(package):
        return None
    finished = subprocess.run(peer_command(script, *arguments), check=True, capture_output=True, text=True)
    return float(finished.stdout.split()[-1])
