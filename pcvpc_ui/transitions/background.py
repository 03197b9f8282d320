"""The bootstrap runs beside the page, which shows analytic intervals until it is done."""

import threading
import time
import weakref
from concurrent.futures import CancelledError, Future
from dataclasses import dataclass, field, replace

import streamlit as st

from pcvpc_core.errors import InputError
from pcvpc_core.transitions import ResidualResult, preview_residuals, with_bootstrap
from pcvpc_ui import state

# The page gets the processor first, and a quick run of changes starts no work at all.
HEAD_START_SECONDS = 0.3
POLL_SECONDS = 0.5
# A bar that came and went with every change would only make the page jump.
QUIET_SECONDS = 2


@dataclass
class _Work:
    outcome: Future[ResidualResult] = field(default_factory=Future)
    unwanted: threading.Event = field(default_factory=threading.Event)
    share: float = 0.0
    since: float = field(default_factory=time.monotonic)

    def run(self, preview: ResidualResult) -> None:
        try:
            self.unwanted.wait(HEAD_START_SECONDS)
            self._report(0.0)
            self.outcome.set_result(with_bootstrap(preview, self._report))
        except Exception as error:
            self.outcome.set_exception(error)

    def _report(self, share: float) -> None:
        if self.unwanted.is_set():
            raise CancelledError
        self.share = share


class Job:
    """The results of one set of data and settings. Its bootstrap stops once nothing refers to the job."""

    def __init__(self, preview: ResidualResult) -> None:
        self.shown, self.work = preview, _Work()
        if preview.is_preview:
            weakref.finalize(self, self.work.unwanted.set)
            threading.Thread(target=self.work.run, args=[preview], daemon=True, name="bootstrap").start()

    def latest(self) -> ResidualResult:
        if self.work.outcome.done():
            self.shown = self.work.outcome.result()
        return self.shown


def _job() -> Job:
    analysis = state.analysis()
    follow_up, settings = analysis.follow_up, replace(analysis.residuals, other_horizon=None)
    if follow_up is None:
        raise InputError("Load event histories and their predictions on the Data page.")

    def started() -> Job:
        with st.spinner("Fitting the censoring model"):
            return Job(preview_residuals(follow_up, settings))

    return analysis.remembered("bootstrap", (follow_up, settings), started)


def current_result() -> ResidualResult:
    """The best result so far for the present data and settings. It never waits for the bootstrap."""
    return _job().latest()


def bootstrap_status(shown: ResidualResult) -> None:
    """While `shown` is a preview, shows a slow bootstrap's progress, and redraws the page when it is done."""
    if shown.is_preview:
        st.fragment(_poll, run_every=POLL_SECONDS)()


def _poll() -> None:
    work = _job().work
    if work.outcome.done():
        st.rerun()
    if time.monotonic() - work.since > QUIET_SECONDS:
        st.progress(work.share, ":small[Preview: the intervals are analytic until the bootstrap is done.]")
