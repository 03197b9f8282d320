"""Places a figure's panels, titles and legend on paper as wide as the text of a page. Lengths are in inches.

Matplotlib's own layout engines draw everything several times to measure it, and cannot break a page.
"""

import itertools
import textwrap
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure as Paper
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from pcvpc_core.figures.spec import BinRail, Figure, Panel

WIDTH = 6.5
TEXT_SIZE = 8
TITLE_SIZE = 8.5
_LINE = 0.135
_TICK = 0.075
_RAIL = 0.11
_GAP = 0.1
_RIGHT = 0.14
_LEGEND_HANDLE = 0.52


class Sheet:
    """Draw into `cells`, then `add_text`, then `show` the rows that are to be saved."""

    def __init__(self, figure: Figure) -> None:
        self.figure, self.paper = figure, Paper()
        self.cells = [(*place, self.paper.add_axes((0, 0, 1, 1))) for place in figure.placed()]
        self._lefts = [0.0] * figure.columns
        self._heads, self._feet = [0.0] * len(figure.rows), [0.0] * len(figure.rows)
        self._legend_height = 0.0

    def plot_height(self, row: int) -> float:
        return self.figure.rows[row].height / {1: 85, 2: 112}.get(self.figure.columns, 135)

    def add_text(self, legend: Mapping[str, Any]) -> None:
        """Wraps each title to the room that it has, and makes the margins as large as their text."""
        for row, column, panel, axes in self.cells:
            title = wrapped(panel.y.title, max(self.plot_height(row) + 0.15, 0.7))
            axes.set_ylabel(title)
            ticks = max(map(_width, _tick_texts(axes.yaxis)), default=0)
            self._lefts[column] = max(self._lefts[column], 0.08 + _height(title) + ticks + _TICK)
        for row, column, panel, axes in self.cells:
            self._heads[row] = max(self._heads[row], self._head(panel, axes, column))
            self._feet[row] = max(self._feet[row], self._foot(panel, axes, row))
        if legend:
            self._add_legend(legend)

    def each_page(self, tallest: float) -> Iterator[None]:
        """Shows in turn the fewest pages, filled evenly. A row without tick labels stays with the strip below it."""
        rows = self.figure.rows
        ends = [n for n, row in enumerate(rows[:-1], 1) if any(panel.x.labelled for panel in row.panels)]
        ends = [0, *ends, len(rows)]
        for count in range(1, len(ends)):
            cuts = [ends[-(-page * (len(ends) - 1) // count)] for page in range(count + 1)]
            parts = list(itertools.starmap(range, itertools.pairwise(cuts)))
            if all(self._total(part) <= tallest for part in parts):
                break
        return map(self.show, parts)

    def show(self, rows: range) -> None:
        """Hides the other rows, and cuts the paper to size."""
        height = self._total(rows)
        self.paper.set_size_inches(WIDTH, height)
        for row, column, _, axes in self.cells:
            axes.set_visible(row in rows)
            if row in rows:
                bottom = self._total(range(row + 1, rows.stop)) + self._feet[row]
                left = sum(self._lefts[: column + 1]) + column * (self._plot_width + _RIGHT)
                size = (self._plot_width / WIDTH, self.plot_height(row) / height)
                axes.set_position((left / WIDTH, bottom / height, *size))

    @property
    def _plot_width(self) -> float:
        return (WIDTH - sum(self._lefts)) / self.figure.columns - _RIGHT

    def _total(self, rows: range) -> float:
        return self._legend_height + sum(self._heads[r] + self.plot_height(r) + self._feet[r] for r in rows)

    def _head(self, panel: Panel, axes: Axes, column: int) -> float:
        title = wrapped(panel.title, self._plot_width + _RIGHT / 2, bold=True)
        pad = 0.06 + _RAIL * any(isinstance(mark, BinRail) for mark in panel.marks)
        # Given positions spare matplotlib from measuring every tick to place the titles.
        axes.set_title(title, pad=72 * pad, y=1)
        in_line = self._lefts[column] - _height(axes.get_ylabel()) - 0.03
        near_its_ticks = _TICK + max(map(_width, _tick_texts(axes.yaxis)), default=0) + 0.25
        axes.yaxis.set_label_coords(-min(in_line, near_its_ticks) / self._plot_width, 0.5)
        return pad + _height(title)

    def _foot(self, panel: Panel, axes: Axes, row: int) -> float:
        if not (panel.x.labelled or panel.x.title):
            return 0.04
        ticks = _TICK + panel.x.labelled * max(map(_height, _tick_texts(axes.xaxis)), default=0)
        title = wrapped(panel.x.title, self._plot_width)
        axes.set_xlabel(title)
        axes.xaxis.set_label_coords(0.5, -ticks / self.plot_height(row))
        return ticks + _height(title) + _GAP

    def _add_legend(self, legend: Mapping[str, Any]) -> None:
        names = [wrapped(name, WIDTH / 2 - _LEGEND_HANDLE) for name in legend]
        fitting = max(1, int(WIDTH // (max(map(_width, names)) + _LEGEND_HANDLE)))
        lines = -(-len(names) // fitting)
        look = {"frameon": False, "borderaxespad": 0, "labelspacing": 0.35, "columnspacing": 1.4}
        self.paper.legend(legend.values(), names, loc="lower center", ncols=-(-len(names) // lines), **look)
        self._legend_height = 0.08 + sum(sorted(map(_height, names))[-lines:]) + 0.02 * lines


def wrapped(text: str, room: float, *, bold: bool = False) -> str:
    """Broken into lines that fit, at most three."""
    for letters in range(len(text), 3, -1):
        lines = "\n".join(textwrap.wrap(text, letters, max_lines=3, placeholder="…", break_on_hyphens=False))
        if _width(lines, bold) <= room:
            return lines
    return " ".join(text.split())


@lru_cache(256)
def _width(text: str, bold: bool = False) -> float:
    font = FontProperties(size=TITLE_SIZE, weight="bold") if bold else FontProperties(size=TEXT_SIZE)
    sizes = (text_to_path.get_text_width_height_descent(line, font, False) for line in text.splitlines())
    return max((width for width, _, _ in sizes), default=0) / 72


def _height(text: str) -> float:
    return _LINE * len(text.splitlines())


def _tick_texts(axis: Any) -> list[str]:
    low, high = sorted(axis.get_view_interval())
    places = axis.get_majorticklocs()
    texts = axis.get_major_formatter().format_ticks(places)
    return [text for place, text in zip(places, texts, strict=True) if low <= place <= high]
