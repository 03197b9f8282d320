"""From a gesture to the repainted plots, in Chromium."""

import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.studies import write_study
from benchmarks.timing import Row, peer_seconds
from tests.browser.driver import Dashboard, chromium_path, launched, serving

# Resolves two frames after the last of the plots has been drawn again.
_WATCH = """(selector) => {
    const draws = () => [...document.querySelectorAll(selector)].map((plot) => plot.dataset.draws);
    const before = draws(), start = performance.now();
    window.gesture = null;
    for (const kind of ["pointerup", "keydown"])
        addEventListener(kind, () => (window.gesture = performance.now()), true);
    window.repaint = new Promise((done, fail) => {
        const check = () => {
            const now = draws();
            if (now.length && now.every((count, index) => count && count !== before[index]))
                requestAnimationFrame(() => requestAnimationFrame(() => done(performance.now() - window.gesture)));
            else if (performance.now() > start + 60000) fail(new Error("nothing was repainted"));
            else setTimeout(check, 5);
        };
        check();
    });
}"""


def run(folder: Path, seed: int) -> Iterator[Row]:
    if not chromium_path():
        return
    with launched() as browser:
        with serving() as address, Dashboard(browser, address) as dashboard:
            yield from _review(dashboard, "example, 1,080 records x 500", None, ".st-key-plot-vpc .plot")
            yield from _transitions(dashboard)
        files = write_study(folder / "usual", 500, 1000, seed, csv=True)
        peer = peer_seconds("tidyvpc", "tidyvpc.R", folder / "usual", "both")
        with serving() as address, Dashboard(browser, address) as dashboard:
            start = time.perf_counter()
            dashboard.page.locator("input[type=file]").first.set_input_files(files)
            dashboard.page.locator(".st-key-plot-factors .plot[data-draws]").wait_for()
            yield Row(
                "Upload (470 MB) to four plots",
                "5,000 records x 1,000",
                "browser",
                time.perf_counter() - start,
            )
            dashboard.settle()
            yield from _review(dashboard, "5,000 records x 1,000", peer, ".plot")
            yield from _diagnostics(dashboard, "5,000 records x 1,000")
        with (
            serving(*write_study(folder / "many", 10_000, 200, seed)) as address,
            Dashboard(browser, address) as dashboard,
        ):
            yield from _review(dashboard, "100,000 records x 200", None, ".plot")


def _repaint(dashboard: Dashboard, gesture: Callable[[int], object], plots: str, repeats: int = 5) -> float:
    times = []
    for turn in range(repeats):
        dashboard.page.evaluate(_WATCH, plots)
        gesture(turn)
        times.append(dashboard.page.evaluate("window.repaint") / 1000)
        dashboard.settle()
    return statistics.median(times)


def _review(dashboard: Dashboard, data: str, peer: float | None, plots: str) -> Iterator[Row]:
    page, vpc = dashboard.page, ".st-key-plot-vpc .plot"

    def drag(turn: int) -> None:
        dashboard.hold_edge(7, 45 if turn % 2 else -45)
        page.mouse.up()

    def percentiles(turn: int) -> None:
        page.get_by_label("Percentiles", exact=True).fill("5, 50, 95" if turn % 2 else "10, 50, 90")
        page.keyboard.press("Enter")

    yield Row(
        "Release a bin edge",
        data,
        "browser",
        _repaint(dashboard, drag, plots),
        "tidyvpc" if peer else "",
        peer,
    )
    yield Row("Type percentiles", data, "browser", _repaint(dashboard, percentiles, vpc))
    yield Row(
        "Switch the log axis",
        data,
        "browser",
        _repaint(dashboard, lambda _: page.get_by_text("Log axis").click(), vpc),
    )


def _diagnostics(dashboard: Dashboard, data: str) -> Iterator[Row]:
    dashboard.open("Diagnostics")
    for tab, name in (("npde", "npde"), ("Numerical predictive check", "coverage")):
        click = dashboard.page.get_by_role("tab", name=tab).click
        took = _repaint(dashboard, lambda _, click=click: click(), f".st-key-plot-{name} .plot", 1)
        yield Row(f"Open the tab {tab}", data, "browser", took)


def _transitions(dashboard: Dashboard) -> Iterator[Row]:
    dashboard.open("Weights")

    def cap(turn: int) -> None:
        dashboard.page.get_by_role("spinbutton", name="Cap").first.fill(f"1.{turn + 1}")
        dashboard.page.keyboard.press("Enter")

    yield Row(
        "Change the cap on weights",
        "example, 240 people",
        "browser",
        _repaint(dashboard, cap, ".st-key-plot-weights .plot"),
    )
