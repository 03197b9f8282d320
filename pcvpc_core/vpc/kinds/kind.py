from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from pcvpc_core.arrays import Floats
from pcvpc_core.vpc.censoring import AppliedRule
from pcvpc_core.vpc.correction import Correction
from pcvpc_core.vpc.setup import Setup
from pcvpc_core.vpc.views import View
from pcvpc_core.work import Progress

BINS = frozenset({"x", "bins", "binning", "closed", "shared_bins", "position", "outside_edges"})
LIMITS = frozenset({"lloq", "uloq"})
CORRECTION = frozenset(
    {"correction", "reference", "lower_bound", "exclude_invalid_pred", "pred_from_simulations", "take_logs"}
)
DROPOUT = frozenset({"dropout_weights", "dropout_covariates", "planned_end"})


@dataclass(frozen=True, eq=False)
class Outcome:
    views: Mapping[str, View]
    method: str
    """What was computed, in sentences for the caption."""
    tested: str = "raw"
    """The view that findings and tests speak of unless another is named."""
    correction: Correction | None = None
    rule: AppliedRule | None = None
    """None if nothing is censored."""
    per_record: Mapping[str, Floats] = field(default_factory=dict)
    """Further columns of records.csv."""


@dataclass(frozen=True)
class Kind:
    title: str
    run: Callable[[Setup, Progress], Outcome]
    uses: frozenset[str]
    """The settings that apply to this kind but not to all."""
    nature: str
    """Why the other settings do not apply."""
    cell: str = "percentile"
    """What one statistic is called."""
