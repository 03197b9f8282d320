"""One piece of work as each interface and a peer do it, and the row of the table that results.

Each part of the benchmark has `cases(folder, size, seed) -> Iterator[Case]`, where `folder` is for its inputs.
"""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from benchmarks.browser import Visit
from benchmarks.timing import Peer, median_of, peak_mebibytes, process_seconds, wall_time

HEADER = "| Work | Python | Command line | Browser | Peer | Ratio | Note |\n|---|--:|--:|--:|---|--:|---|"


@dataclass(frozen=True)
class Case:
    work: str
    python: Callable[[], object] | None = None
    command: Sequence[object] = ()
    """The arguments of `pcvpc`."""
    visit: Visit | None = None
    peer: Peer | None = None
    as_process: bool = False
    """Also give the command's peak memory, and compare it with the peer's whole process."""
    note: str = ""


def measured(case: Case) -> str:
    command = [sys.executable, "-m", "pcvpc_ui", *map(str, case.command)]
    python = case.python and median_of(partial(wall_time, case.python))
    process = process_seconds(command) if case.command else None
    browser = case.visit and case.visit.seconds()
    peer = case.peer if case.peer and case.peer.is_installed else None
    theirs, notes = peer and peer.seconds, [case.note]
    if case.as_process:
        notes.append(f"Command: {peak_mebibytes(command):,.0f} MiB.")
    if case.as_process and peer:
        whole, memory = peer.as_process
        notes.append(f"Peer as a process: {_short(whole)} s ({_ratio(whole, process)}), {memory:,.0f} MiB.")
    cells = [case.work, *map(_short, (python, process, browser))]
    cells += [f"{peer.package} {_short(theirs)}", _ratio(theirs, python)] if peer else ["", ""]
    return f"| {' | '.join([*cells, ' '.join(filter(None, notes))])} |"


def _short(seconds: float | None) -> str:
    return "–" if seconds is None else f"{float(f'{seconds:.3g}'):,g}"


def _ratio(theirs: float, ours: float) -> str:
    return f"{theirs / ours:,.{int(theirs < 20 * ours)}f}x"
