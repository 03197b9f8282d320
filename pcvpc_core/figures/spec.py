"""A figure as data. All text is plain text, which the renderers escape. NaN leaves a gap."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from pcvpc_core.arrays import Floats

Color = Literal["ink", "grey", "warm", "blue", "green", "purple", "alert"]
Dash = Literal["solid", "dash", "dot"]
Format = Literal["png", "svg", "pdf"]
Symbol = Literal["circle", "ring", "diamond", "square", "triangle", "cross"]

PALETTE: dict[Color, str] = {
    "ink": "#111111",
    "grey": "#7d848c",
    "warm": "#e07b28",
    "blue": "#2f7fc4",
    "green": "#009e73",
    "purple": "#8a5cc2",
    "alert": "#d6194b",
}


@dataclass(frozen=True, eq=False, kw_only=True)
class Styled:
    color: Color = "ink"
    opacity: float = 1.0
    name: str = ""
    """The legend entry, shared by all marks of that name. Empty for none."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Inspectable(Styled):
    hover: Mapping[str, ArrayLike] = field(default_factory=dict)
    """Label -> one value per element, shown on hover."""
    picks: str = ""
    """What a click selects ("record", "person"); the dashboard receives this and the element's id."""
    ids: ArrayLike | None = None


@dataclass(frozen=True, eq=False)
class Band(Styled):
    x: ArrayLike
    lower: ArrayLike
    upper: ArrayLike
    _: KW_ONLY
    opacity: float = 0.28
    steps: bool = False

    def pieces(self) -> Iterator[tuple[Floats, Floats]]:
        """The outline of each unbroken stretch. A stretch of one x has two vertices: a stroke."""
        x, lower, upper = (np.asarray(part, dtype=float) for part in (self.x, self.lower, self.upper))
        if self.steps:
            x, lower, upper = x.repeat(2)[1:], lower.repeat(2)[:-1], upper.repeat(2)[:-1]
        defined = np.flatnonzero(np.isfinite(lower) & np.isfinite(upper))
        for run in np.split(defined, np.flatnonzero(np.diff(defined) > 1) + 1):
            if len(run):
                yield np.r_[x[run], x[run][::-1]], np.r_[lower[run], upper[run][::-1]]


@dataclass(frozen=True, eq=False)
class Line(Styled):
    x: ArrayLike
    y: ArrayLike
    _: KW_ONLY
    dash: Dash = "solid"
    width: float = 1.6
    steps: bool = False
    """Hold each y until the next x."""


@dataclass(frozen=True, eq=False)
class Points(Inspectable):
    x: ArrayLike
    y: ArrayLike
    _: KW_ONLY
    symbol: Symbol = "circle"
    size: float = 6


@dataclass(frozen=True, eq=False)
class Bars(Inspectable):
    left: ArrayLike
    right: ArrayLike
    top: ArrayLike
    bottom: ArrayLike = 0.0


@dataclass(frozen=True, eq=False)
class Strokes(Styled):
    """Separate segments from (x0, y0) to (x1, y1), such as confidence intervals. Scalars broadcast."""

    x0: ArrayLike
    y0: ArrayLike
    x1: ArrayLike
    y1: ArrayLike
    _: KW_ONLY
    width: float = 1.6
    dash: Dash = "solid"

    def as_line(self) -> Line:
        x0, y0, x1, y1, gap = np.broadcast_arrays(self.x0, self.y0, self.x1, self.y1, [np.nan])
        x, y = np.c_[x0, x1, gap].ravel(), np.c_[y0, y1, gap].ravel()
        return Line(
            x, y, color=self.color, opacity=self.opacity, name=self.name, width=self.width, dash=self.dash
        )


@dataclass(frozen=True, eq=False)
class Labels:
    x: ArrayLike
    y: ArrayLike
    texts: Sequence[str]
    _: KW_ONLY
    color: Color = "ink"
    side: Literal["centre", "above", "right"] = "centre"


@dataclass(frozen=True, eq=False, kw_only=True)
class Rule:
    """A line across the whole panel, at `x` or at `y`."""

    x: float | None = None
    y: float | None = None
    label: str = ""
    color: Color = "grey"
    dash: Dash = "dot"


@dataclass(frozen=True, eq=False)
class BinRail:
    """Bin ticks and record counts along the top edge."""

    edges: Sequence[float]
    x: Sequence[float]
    counts: Sequence[int]
    stratum: int | None = None
    """Given if the edges can be dragged; the dashboard receives it with each change."""

    def legible(self, span: float, pixels: float) -> Iterator[tuple[float, str]]:
        """The counts that fit side by side when `span` units of x take this many pixels."""
        free_from = -np.inf
        for x, count in zip(self.x, self.counts, strict=True):
            half_width = (3.2 * len(str(count)) + 1) * span / pixels
            if x - half_width >= free_from:
                free_from = x + half_width
                yield x, str(count)


Mark = Band | Line | Points | Bars | Strokes | Labels | Rule | BinRail


@dataclass(frozen=True)
class Axis:
    title: str = ""
    _: KW_ONLY
    log: bool = False
    limits: tuple[float, float] | None = None
    ticks: Mapping[float, str] | None = None
    """Position -> text, for categories."""
    link: str = ""
    """Axes with the same link share their range and their zoom."""
    labelled: bool = True
    """False hides the tick labels, for a panel with a strip right below it."""


@dataclass(frozen=True, eq=False)
class Panel:
    marks: Sequence[Mark]
    x: Axis
    y: Axis
    title: str = ""


@dataclass(frozen=True, eq=False)
class Row:
    panels: Sequence[Panel]
    height: int = 240
    """Of the plotting area, in screen pixels."""


@dataclass(frozen=True, eq=False)
class Figure:
    rows: Sequence[Row]
    title: str
    """Names the figure in reports and file lists; the panels' titles are what is drawn."""
    caption: str = ""
    legend: bool = True
    """False leaves it out on screen, where a neighbouring figure has the same one."""

    @property
    def columns(self) -> int:
        return max(len(row.panels) for row in self.rows)

    def placed(self) -> Iterator[tuple[int, int, Panel]]:
        for row, content in enumerate(self.rows):
            for column, panel in enumerate(content.panels):
                yield row, column, panel


def grid(panels: Sequence[Panel], columns: int, height: int = 240) -> list[Row]:
    return [Row(panels[start : start + columns], height) for start in range(0, len(panels), columns)]
