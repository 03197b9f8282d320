"""The tables and figure files that an analysis consists of."""

from collections.abc import Iterator
from contextlib import suppress

import pandas as pd

from pcvpc_core.errors import InputError
from pcvpc_core.figures.spec import Figure
from pcvpc_core.report.analysis import Analysis
from pcvpc_core.report.csv import csv_bytes
from pcvpc_core.report.figures import FIGURES
from pcvpc_core.vpc.checks.envelope import envelope_test
from pcvpc_core.vpc.checks.qpc import qpc_score


def vpc_tables(analysis: Analysis) -> dict[str, pd.DataFrame]:
    """File stem -> table. A check has no envelope or QPC score if these are undefined for it."""
    result = analysis.vpc_result()
    tables = {"vpc": result.table, "records": result.records}
    with suppress(InputError):
        tables["envelope"] = result.with_strata(
            envelope_test(result).cells.drop(columns="bin", errors="ignore")
        )
    with suppress(InputError):
        tables["qpc"] = qpc_score(result)
    if analysis.vpc.dropout_weights:
        tables["dropout_model"] = result.setup.dropout.terms
    if analysis.second:
        tables["vpc_comparison"] = analysis.comparison().table
    return tables


def vpc_figures(analysis: Analysis) -> Iterator[tuple[str, Figure]]:
    names = ["vpc"]
    names += ["record_residuals", "factors"] if analysis.vpc_result().outcome.correction else []
    names += ["model_comparison"] if analysis.second else []
    return ((name, FIGURES[name](analysis)) for name in names)


def output_files(tables: dict[str, pd.DataFrame], figures: dict[str, Figure]) -> dict[str, bytes]:
    files = {f"{name}.csv": csv_bytes(table) for name, table in tables.items()}
    if figures:
        from pcvpc_core.figures.files import to_file

        files |= {
            f"{name}.{kind}": to_file(figure, kind)
            for name, figure in figures.items()
            for kind in ("png", "pdf")
        }
    return files
