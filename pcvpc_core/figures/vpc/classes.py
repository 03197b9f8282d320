"""Categorical and count VPCs: one panel per class."""

from pcvpc_core.figures.spec import Axis, Figure, Panel, grid
from pcvpc_core.figures.vpc.marks import Scene, curve_marks, heading
from pcvpc_core.vpc.caption import caption
from pcvpc_core.vpc.kinds.discrete import MOMENTS


def class_figure(scene: Scene) -> Figure:
    result, view = scene.result, scene.result.view()
    dv, statistics = result.study.roles["dv"], list(view.cells["statistic"].unique())
    columns = len(statistics) if len(statistics) <= 3 else 3 if len(statistics) in (5, 6, 9) else 4
    rows = []
    for stratum, name in scene.strata():
        panels = []
        for statistic in statistics:
            is_moment = statistic in MOMENTS
            marks = curve_marks(view, stratum, statistic, "blue", picks="cell raw")
            marks += [*scene.envelope("raw", stratum, [statistic]), *scene.rail(stratum, draggable=True)]
            y = (
                Axis(f"{statistic.capitalize()} of {dv}", link=statistic)
                if is_moment
                else Axis("Share of records", link="share")
            )
            title = statistic.capitalize() if is_moment else f"{dv} {statistic}"
            panels.append(Panel(marks, scene.x_axis(stratum), y, heading(title, name)))
        rows += grid(panels, columns, 250 if len(panels) <= columns else 200)
    return Figure(rows, result.kind.title[0].upper() + result.kind.title[1:], caption(result))
