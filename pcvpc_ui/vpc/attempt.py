"""Running the current check for a page, whatever the settings turn out to allow."""

from dataclasses import dataclass, replace

from pcvpc_core.errors import InputError
from pcvpc_core.report.analysis import Analysis
from pcvpc_core.vpc.correction import CorrectionError
from pcvpc_core.vpc.result import VpcResult
from pcvpc_ui import state
from pcvpc_ui.widgets import progress_bar


@dataclass(frozen=True)
class Attempt:
    analysis: Analysis
    """Without the correction, if that was refused."""
    result: VpcResult | None = None
    refusal: CorrectionError | None = None
    error: InputError | None = None


def attempt() -> Attempt:
    analysis, refusal = state.analysis(), None
    if analysis.study is None:
        return Attempt(analysis)
    try:
        with progress_bar("Computing the check") as progress:
            try:
                result = analysis.vpc_result(progress)
            except CorrectionError as error:
                analysis, refusal = replace(analysis, vpc=replace(analysis.vpc, correction="none")), error
                result = analysis.vpc_result(progress)
    except InputError as error:
        return Attempt(analysis, error=error)
    return Attempt(analysis, result, refusal)
