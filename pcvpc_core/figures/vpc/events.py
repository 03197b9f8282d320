"""Kaplan-Meier VPCs with numbers at risk, and the mean-covariate plot."""

from typing import Any

import numpy as np
import pandas as pd

from pcvpc_core.figures.spec import Axis, Band, Figure, Labels, Line, Mark, Panel, Points, Row
from pcvpc_core.figures.vpc.marks import Scene, cells_of, heading
from pcvpc_core.vpc.caption import caption


def event_figure(scene: Scene) -> Figure:
    result = scene.result
    places = [
        (view, stratum, name, statistic)
        for stratum, name in scene.strata()
        for view, content in result.views.items()
        for statistic in content.cells["statistic"].unique()
    ]
    columns = 3 if len(places) // len(result.setup.strata) == 3 else 2
    rows = []
    for start in range(0, len(places), columns):
        curves, counts = zip(
            *(_panels(scene, *place) for place in places[start : start + columns]), strict=True
        )
        rows += [Row(curves, 330 if len(places) <= columns else 220), Row(counts, 22)]
    interval = f"Dashed lines bound the observed curve's {result.settings.level:g}% confidence interval."
    return Figure(rows, "Time-to-event VPC", f"{caption(result)} {interval}")


def _panels(scene: Scene, view: str, stratum: int, name: str, statistic: str) -> tuple[Panel, Panel]:
    result, settings = scene.result, scene.result.settings
    cells = cells_of(result.view(view).table, stratum, statistic)
    x, number, end = cells["x"].to_numpy(), cells["event"].iloc[0], cells["x"].max() or 1
    marks = [*_curve(cells, settings.level), *scene.envelope(view, stratum, [statistic])]
    if view == "raw":
        title, y = f"Event {number}", Axis("Share without the event", limits=(-0.02, 1.02), link="survival")
    else:
        title, y = "Those at risk", Axis(f"Mean {settings.mean_covariate}", link="mean")
    clock = scene.titled(result.setup.x_name, scene.look.x_unit)
    clock += " since the previous event" if number > 1 and settings.clock == "gap" else ""
    limits = (-0.04 * end, 1.04 * end)
    # The default grid has a round step, so these are round times.
    shown = np.arange(
        0, len(x), 20 if 100 <= len(x) < 150 else 50 if 150 <= len(x) <= 251 else -(-len(x) // 7)
    )
    counts = Labels(x[shown], np.zeros(len(shown)), [f"{count:,}" for count in cells["n_obs"].iloc[shown]])
    return (
        Panel(marks, Axis(limits=limits, link="time", labelled=False), y, heading(title, name)),
        Panel([counts], Axis(clock, limits=limits, link="time"), Axis(limits=(-1, 1), ticks={0: "At risk"})),
    )


def _curve(cells: pd.DataFrame, level: float) -> list[Mark]:
    x = cells["x"]
    marks: list[Mark] = [
        Band(
            x, cells["sim_lo"], cells["sim_hi"], color="blue", steps=True, name=f"Simulated ({level:g}% band)"
        ),
        Line(x, cells["sim_md"], color="blue", width=1, steps=True),
        Line(x, cells["observed"], width=1.9, steps=True, name="Observed"),
    ]
    for side in cells.filter(["observed_lo", "observed_hi"]):
        marks.append(
            Line(x, cells[side], dash="dash", width=0.8, steps=True, name=f"Its {level:g}% interval")
        )
    outside = (cells["observed"] < cells["sim_lo"]) | (cells["observed"] > cells["sim_hi"])
    hover = {
        "Time": x,
        "At risk": cells["n_obs"],
        "Observed": cells["observed"],
        "Simulated": cells["sim_md"],
    }
    marks.append(Points(x, cells["observed"], opacity=0, hover=hover))
    if outside.any():
        style: dict[str, Any] = {"color": "alert", "symbol": "diamond", "size": 5, "name": "Outside its band"}
        marks.append(Points(x[outside], cells["observed"][outside], **style))
    return marks
