"""From a gesture to the repainted plots, in Chromium."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import methodcaller
from pathlib import Path

from tests.browser.driver import Dashboard, chromium_path, launched, serving

Step = Callable[[Dashboard], object]
LARGEST_UPLOAD = 2000 * 2**20
_PATIENCE_MS = 600_000

# Notes the time of the last gesture, and two frames after the last plot was drawn and the script last ended.
_WATCH = """() => {
    window.seen = {};
    for (const kind of ["pointerup", "keydown", "change"])
        addEventListener(kind, (event) => {
            if (kind === "pointerup" || event.key === "Enter" || event.target.type === "file")
                window.seen = { gesture: performance.now() };
        }, true);
    new MutationObserver((changes) => changes.forEach(({ attributeName }) => {
        const [seen, what] = [window.seen, attributeName === "data-draws" ? "plot" : "script"];
        requestAnimationFrame(() => requestAnimationFrame(() => (seen[what] = performance.now())));
    })).observe(document.body, { subtree: true, attributeFilter: ["data-draws", "data-test-script-state"] });
}"""


@dataclass(frozen=True)
class Visit:
    """A new dashboard on these files. The last step is timed, until the page is complete and its plots are drawn."""

    files: Sequence[Path]
    steps: Sequence[Step]
    repeats: int = 1

    def seconds(self) -> float | None:
        if not chromium_path():
            return None
        with launched() as browser, serving(*self.files) as address:
            dashboard = Dashboard(browser, address)
            dashboard.context.set_default_timeout(_PATIENCE_MS)
            with dashboard:
                for step in self.steps[:-1]:
                    step(dashboard)
                dashboard.page.evaluate(_WATCH)
                return statistics.median(self._timed(dashboard) for _ in range(self.repeats))

    def _timed(self, dashboard: Dashboard) -> float:
        self.steps[-1](dashboard)
        dashboard.page.wait_for_function("seen.script")
        dashboard.settle()
        if problems := dashboard.page.locator("[data-testid=stException]").all_inner_texts():
            raise RuntimeError(problems[0])
        return dashboard.page.evaluate("(Math.max(seen.plot ?? 0, seen.script) - seen.gesture) / 1000")


def do(action: str, *arguments: object) -> Step:
    """One of the driver's actions."""
    return methodcaller(action, *arguments)


def until(step: Step, selector: str) -> Step:
    """For work that goes on after the page has first come to rest."""
    return lambda dashboard: (step(dashboard), dashboard.page.locator(selector).first.wait_for())
