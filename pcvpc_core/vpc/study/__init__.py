"""Matching the observed records of a trial with their simulated values."""

from pcvpc_core.vpc.study.choice import StudyTables, choose_tables
from pcvpc_core.vpc.study.doubts import DoubtfulTables
from pcvpc_core.vpc.study.load import load_study, pair_tables
from pcvpc_core.vpc.study.model import Study
from pcvpc_core.vpc.study.replicates import IncompleteReplicate
from pcvpc_core.vpc.study.settings import StudySettings
from pcvpc_core.vpc.study.shapes import LoneTable

__all__ = [
    "DoubtfulTables",
    "IncompleteReplicate",
    "LoneTable",
    "Study",
    "StudySettings",
    "StudyTables",
    "choose_tables",
    "load_study",
    "pair_tables",
]
