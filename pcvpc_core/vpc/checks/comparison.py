"""Two models' simulations of the same records, on the same bins."""

from dataclasses import dataclass, replace

import pandas as pd

from pcvpc_core.errors import InputError
from pcvpc_core.tables import Source, open_input
from pcvpc_core.vpc.result import VpcResult, run_vpc
from pcvpc_core.vpc.setup import require_same_records
from pcvpc_core.vpc.study import Study, load_study
from pcvpc_core.wording import listed
from pcvpc_core.work import Progress, silent


@dataclass(frozen=True, eq=False)
class Comparison:
    first: VpcResult
    second: VpcResult

    @property
    def table(self) -> pd.DataFrame:
        tables = dict(zip((1, 2), (self.first.table, self.second.table), strict=True))
        return pd.concat(tables, names=["model", None]).reset_index(level="model").reset_index(drop=True)


def with_simulations(study: Study, simulated: Source, progress: Progress = silent) -> Study:
    """The same observed records with other simulations: a second model's, or those of a reference design."""
    assert study.tables is not None
    settings = replace(study.settings, simulated_roles={})
    observed = open_input(study.tables.observed.frame, study.name)
    other = load_study(observed, simulated, settings=settings, progress=progress)
    require_same_records(study, other)
    return other


def compare_models(result: VpcResult, other: Study, progress: Progress = silent) -> Comparison:
    """`other` is the same observed table loaded with the second simulations. Each model has its own PRED.

    Bins and strata depend only on the records, so the same records give the same bins.
    """
    require_same_records(result.study, other)
    # Covariates and limits that only the first simulations carry still describe the same records.
    borrowed = result.study.records.drop(columns=other.records.columns, errors="ignore")
    design = tuple(dict.fromkeys([*result.study.design_columns, *other.design_columns]))
    other = replace(other, records=other.records.join(borrowed), design_columns=design)
    other = replace(other, lloq=result.study.lloq, uloq=result.study.uloq)
    second = run_vpc(other, result.settings, progress=progress)
    if unshared := sorted(set(result.setup.study.rows) ^ set(second.setup.study.rows)):
        raise InputError(
            f"Data rows {listed(unshared)} of {result.study.name} have a usable prediction under only one "
            "model, so the two would describe different records. Filter those rows out."
        )
    return Comparison(result, second)
