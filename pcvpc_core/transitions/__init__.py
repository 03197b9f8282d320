"""Residuals of transition predictions, weighted for censoring: load, settings, run, tables."""

from pcvpc_core.transitions.follow_up.load import load_follow_up
from pcvpc_core.transitions.follow_up.model import FollowUp
from pcvpc_core.transitions.result import ResidualResult, preview_residuals, run_residuals, with_bootstrap
from pcvpc_core.transitions.settings import FollowUpSettings, ResidualSettings

__all__ = [
    "FollowUp",
    "FollowUpSettings",
    "ResidualResult",
    "ResidualSettings",
    "load_follow_up",
    "preview_residuals",
    "run_residuals",
    "with_bootstrap",
]
