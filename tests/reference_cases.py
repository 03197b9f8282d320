"""Turns the case lists in PCVPC_REFERENCE_DIR into test parameters."""

import json
import os
from pathlib import Path

import pytest


def cases(listing, keep=lambda case: True, *, key="cases", name="name"):
    folder = os.environ.get("PCVPC_REFERENCE_DIR")
    if not folder:
        return [pytest.param(None, marks=pytest.mark.skip(reason="PCVPC_REFERENCE_DIR is not set"))]
    listed = json.loads((Path(folder) / listing).read_text(encoding="utf-8"))[key]
    return [pytest.param(case, id=case[name]) for case in listed if keep(case)]
