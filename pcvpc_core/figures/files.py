"""Draws a figure with matplotlib, as PNG, SVG or PDF. The same figure always gives the same bytes."""

import io
import threading
import warnings
from typing import Any, Literal

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Sheet
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from pcvpc_core.figures.spec import (
    PALETTE,
    Axis,
    Band,
    Bars,
    BinRail,
    Figure,
    Format,
    Labels,
    Line,
    Mark,
    Panel,
    Points,
    Rule,
    Strokes,
    Styled,
)

_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": PALETTE["grey"],
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "grid.color": "#ebebeb",
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "pcvpc",
}
_UNDATED = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}
_DASHES: dict[str, Any] = {"solid": "-", "dash": (0, (4, 2)), "dot": (0, (1, 1.6))}
_SYMBOLS = {"circle": "o", "ring": "o", "diamond": "D", "square": "s", "triangle": "v", "cross": "X"}
_SIDES = {
    "centre": ("center", "center", (0, 0)),
    "above": ("center", "bottom", (0, 4)),
    "right": ("left", "center", (5, 0)),
}
_POINTS_PER_PIXEL = 0.75
# The style is global to the process, and each browser session has its own thread.
_drawing = threading.Lock()


def to_file(figure: Figure, format: Format, *, dpi: int = 300) -> bytes:
    content = io.BytesIO()
    with _drawing, matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        _sheet(figure).savefig(content, format=format, dpi=dpi, metadata=_UNDATED[format])
    return content.getvalue()


def _sheet(figure: Figure) -> Sheet:
    heights = [row.height for row in figure.rows]
    width = 6.0 if figure.columns == 1 else 10.0
    sheet = Sheet(figsize=(width, sum(heights) / 100 + 0.55 * len(heights) + 0.5), layout="constrained")
    cells = sheet.add_gridspec(len(heights), figure.columns, height_ratios=heights)
    links: dict[tuple[str, str], Axes] = {}
    legend: dict[str, Any] = {}
    for row, column, panel in figure.placed():
        shared = {"sharex": links.get(("x", panel.x.link)), "sharey": links.get(("y", panel.y.link))}
        axes = sheet.add_subplot(cells[row, column], **shared)
        links |= {(name, axis.link): axes for name, axis in (("x", panel.x), ("y", panel.y)) if axis.link}
        for order, mark in enumerate(panel.marks):
            drawn = _draw(axes, mark, 2 + order / 1000)
            if isinstance(mark, Styled) and mark.name and drawn:
                legend.setdefault(mark.name, drawn)
        _frame(axes, panel, 90 * width / figure.columns)
    if legend:
        per_line = max(1, int(width * 13.5 // (max(map(len, legend)) + 6)))
        sheet.legend(legend.values(), legend, loc="outside lower center", ncols=per_line, frameon=False)
    return sheet


def _draw(axes: Axes, mark: Mark, zorder: float) -> Any:
    """Returns the artist that stands for the mark in the legend."""
    if isinstance(mark, BinRail):
        return None
    style: dict[str, Any] = {"color": PALETTE[mark.color], "zorder": zorder}
    if isinstance(mark, Styled):
        style["alpha"] = mark.opacity
    match mark:
        case Band():
            pieces = [axes.fill(x, y, lw=9 if len(x) == 2 else 0, **style)[0] for x, y in mark.pieces()]
            return pieces[0] if pieces else None
        case Line():
            style |= {"ls": _DASHES[mark.dash], "drawstyle": "steps-post" if mark.steps else "default"}
            return axes.plot(mark.x, mark.y, lw=mark.width * _POINTS_PER_PIXEL, **style)[0]
        case Strokes():
            return _draw(axes, mark.as_line(), zorder)
        case Points():
            style |= {"mfc": "none", "mew": 1.2} if mark.symbol == "ring" else {"mew": 0}
            size = mark.size * _POINTS_PER_PIXEL
            return axes.plot(mark.x, mark.y, ls="", marker=_SYMBOLS[mark.symbol], ms=size, **style)[0]
        case Bars():
            left, right, top, base = np.broadcast_arrays(mark.left, mark.right, mark.top, mark.bottom)
            return axes.bar(left, top - base, right - left, base, align="edge", lw=0, **style)
        case Labels():
            across, up, offset = _SIDES[mark.side]
            style |= {"ha": across, "va": up, "size": 8, "textcoords": "offset points"}
            for x, y, text in zip(np.ravel(mark.x), np.ravel(mark.y), mark.texts, strict=True):
                axes.annotate(text, (x, y), offset, **style)
        case Rule():
            _rule(axes, mark, style)
    return None


def _rule(axes: Axes, rule: Rule, style: dict[str, Any]) -> None:
    text = style | {"size": 7.5, "textcoords": "offset points"}
    if rule.x is not None:
        axes.axvline(rule.x, ls=_DASHES[rule.dash], lw=0.9, **style)
        axes.annotate(rule.label, (rule.x, 1), (2, -2), xycoords=("data", "axes fraction"), va="top", **text)
    elif rule.y is not None:
        axes.axhline(rule.y, ls=_DASHES[rule.dash], lw=0.9, **style)
        axes.annotate(
            rule.label, (1, rule.y), (-2, 2), xycoords=("axes fraction", "data"), ha="right", **text
        )


def _frame(axes: Axes, panel: Panel, pixels: float) -> None:
    _axis(axes, "x", panel.x)
    _axis(axes, "y", panel.y)
    rails = [mark for mark in panel.marks if isinstance(mark, BinRail)]
    # A given height spares matplotlib from measuring every tick to place the title.
    axes.set_title(panel.title, pad=14 if rails else 5, y=1)
    along_top: dict[str, Any] = {"transform": axes.get_xaxis_transform(), "color": PALETTE["grey"]}
    for rail in rails:
        axes.plot(rail.edges, np.ones(len(rail.edges)), ls="", marker=3, ms=5, scaley=False, **along_top)
        for x, count in rail.legible(np.ptp(axes.get_xlim()), pixels):
            axes.text(x, 1.008, count, size=6.5, ha="center", va="bottom", **along_top)


def _axis(axes: Axes, name: Literal["x", "y"], axis: Axis) -> None:
    axes.set(**{f"{name}label": axis.title})
    drawn = getattr(axes, f"{name}axis")
    if axis.log:
        axes.set(**{f"{name}scale": "log"})
    if axis.limits:
        axes.set(**{f"{name}lim": axis.limits})
    if axis.log:
        decades = np.ptp(np.log10(drawn.get_view_interval()))
        drawn.set_major_locator(LogLocator(subs=(1,) if decades > 2.5 else (1, 2, 5)))
        drawn.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        drawn.set_minor_formatter(NullFormatter())
    if axis.ticks is not None:
        drawn.set_ticks(list(axis.ticks), list(axis.ticks.values()))
    if not axis.labelled:
        drawn.set_tick_params(label1On=False)
