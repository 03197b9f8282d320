"""Times every feature through each interface, and prints the tables in docs/benchmarks.md."""

import argparse
import compileall
import secrets
import tempfile
from pathlib import Path

from benchmarks import reading, reports, transitions, vpc
from benchmarks.cases import HEADER, measured

PARTS = {
    "vpc": ("Predictive checks", vpc.cases),
    "transitions": ("Transition residuals", transitions.cases),
    "reading": ("Reading files", reading.cases),
    "reports": ("Figures and reports", reports.cases),
}
SIZES = ("small", "usual", "large")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES)
    parser.add_argument("--work", default="", help="only the rows whose work has these words in its name")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10_000), help="by default a fresh one")
    arguments = parser.parse_args()
    for package in ("pcvpc_core", "pcvpc_ui"):  # as installing does
        compileall.compile_dir(Path(__file__).parent.parent / package, quiet=1)
    print(f"Seed {arguments.seed}.")
    for title, cases in map(PARTS.get, arguments.parts):
        print(f"\n## {title}")
        for size in arguments.sizes:
            print(f"\n### {size.capitalize()}\n\n{HEADER}")
            with tempfile.TemporaryDirectory() as folder:
                for case in cases(Path(folder), size, arguments.seed):
                    if arguments.work in case.work:
                        print(measured(case), flush=True)


main()
