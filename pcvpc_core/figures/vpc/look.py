from dataclasses import dataclass
from typing import Literal

from pcvpc_core.settings import check_types


@dataclass(frozen=True, kw_only=True)
class Look:
    """How a check is drawn. Nothing here changes a number."""

    log_y: bool = False
    same_scale: bool = True
    """The raw and the corrected panel share their y axis."""
    points: bool = True
    envelope: bool = False
    """Overlay the envelope of the whole-figure test."""
    residual: Literal["relative", "npde", "npd"] = "relative"
    x_unit: str = ""
    """By default the unit that the file states."""
    y_unit: str = ""

    def __post_init__(self) -> None:
        check_types(self)
