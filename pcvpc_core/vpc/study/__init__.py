"""Tables in, matched records out: everything that happens before any arithmetic."""

from pcvpc_core.vpc.study.model import Study

__all__ = ["Study"]
