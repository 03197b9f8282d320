"""Times the features and prints the table in docs/benchmarks.md: python -m benchmarks [PART ...] [--seed N]"""

import argparse
import compileall
import importlib
import secrets
import tempfile
from pathlib import Path

from benchmarks.timing import Row

PARTS = {
    "vpc": "Predictive checks",
    "transitions": "Transition residuals",
    "reading": "Reading files",
    "reports": "Reports",
    "browser": "In the browser",
}
HEADER = "| Work | Data | Through | Seconds | Peer | Its seconds | Ratio | Note |\n|---|---|---|--:|---|--:|--:|---|"


def line(row: Row) -> str:
    peer = ["", "", ""]
    if row.peer_seconds is not None:
        ratio = row.peer_seconds / row.seconds
        peer = [row.peer, _short(row.peer_seconds), f"{ratio:,.{int(ratio < 20)}f}x"]
    return f"| {' | '.join([row.work, row.data, row.interface, _short(row.seconds), *peer, row.note])} |"


def _short(seconds: float) -> str:
    return f"{float(f'{seconds:.3g}'):,g}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; by default all")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10_000), help="by default a fresh one")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {', '.join(unknown)}")
    for package in ("pcvpc_core", "pcvpc_ui"):  # as installing does
        compileall.compile_dir(Path(__file__).parent.parent / package, quiet=1)
    print(f"Seed {arguments.seed}.")
    for part in arguments.parts or PARTS:
        print(f"\n## {PARTS[part]}\n\n{HEADER}")
        with tempfile.TemporaryDirectory() as folder:
            for row in importlib.import_module(f"benchmarks.{part}").run(Path(folder), arguments.seed):
                print(line(row), flush=True)


main()
