"""From the chosen tables to a study."""

import hashlib
import json
import threading
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace

import numpy as np

from pcvpc_core.findings import ranked
from pcvpc_core.tables import InputFile, Source
from pcvpc_core.vpc.study.choice import StudyTables, choose_tables, require
from pcvpc_core.vpc.study.design import design_columns
from pcvpc_core.vpc.study.events import event_study
from pcvpc_core.vpc.study.limits import read_observations
from pcvpc_core.vpc.study.model import Study
from pcvpc_core.vpc.study.predictions import settle_predictions
from pcvpc_core.vpc.study.records import Paired, observed_rows, pair_simulation, record_table, units_of
from pcvpc_core.vpc.study.remarks import check_simulated, check_ties, remarks
from pcvpc_core.vpc.study.row_filter import parse_filter
from pcvpc_core.vpc.study.settings import StudySettings
from pcvpc_core.vpc.study.signs import upload_signs
from pcvpc_core.work import Progress, silent


def load_study(
    observed: Source,
    simulated: Source | None = None,
    *more: Source,
    settings: StudySettings = StudySettings(),  # noqa: B008 (it is frozen)
    roles: Mapping[str, str] | None = None,
    progress: Progress = silent,
) -> Study:
    """Reads the observed and simulated tables and pairs their records.

    The sources are paths, binary files or data frames, in any order; one zip, folder, workbook or table may
    hold both. `more` adds columns, such as predictions, to the observed records. `roles` names the columns
    that are not recognised, as in ``roles={"dv": "CONC"}``.
    """
    settings = replace(settings, roles={**settings.roles, **(roles or {})})
    tables = choose_tables(
        [source for source in (observed, simulated, *more) if source is not None], settings
    )
    return pair_tables(tables, settings, progress)


def pair_tables(tables: StudyTables, settings: StudySettings, progress: Progress = silent) -> Study:
    require(tables.observed_roles, ("id", "time", "dv"), tables.observed.name, list(tables.observed.frame))
    require(tables.simulated_roles, ("dv",), tables.simulated.name, tables.simulated.columns)
    hashing = threading.Thread(target=_digest, args=(tables.inputs, settings), daemon=True)
    hashing.start()  # the files remember their digests, which take about as long as the reading
    conditions = parse_filter(settings.row_filter, tables.columns)
    observed, findings = observed_rows(tables, conditions)
    study = event_study(observed, tables, conditions, settings.whole_replicates)
    if study is None:
        paired = pair_simulation(observed, tables, conditions, progress)
        if (incomplete := paired.replicates.incomplete) and not settings.whole_replicates:
            raise incomplete
        study = _study(tables, paired)
        findings += upload_signs(study)
    findings = ranked([*tables.findings, *study.findings, *findings])
    hashing.join()
    return replace(
        study, findings=tuple(findings), settings=settings, digest=_digest(tables.inputs, settings)
    )


def _study(tables: StudyTables, paired: Paired) -> Study:
    records, roles = record_table(paired)
    seen = read_observations(records, roles)
    paired.replicates.values[0] = seen.values
    check_simulated(paired)
    check_ties(paired, roles)
    pred, doubts = settle_predictions(paired, seen.below | seen.above)
    frame = records.frame.reset_index(drop=True)
    if pred is None:
        roles.pop("pred", None)
    else:
        frame[roles["pred"]] = pred
    return Study(
        records=frame,
        values=paired.replicates.values,
        roles=roles,
        design_columns=design_columns(frame, roles, paired.replicates.varying, seen.values),
        rows=records.frame.index.to_numpy(np.intp),
        pred=pred,
        lloq=seen.lloq,
        uloq=seen.uloq,
        marked_below=seen.below,
        marked_above=seen.above,
        units=units_of(tables, frame, roles),
        left_out=paired.observed.left_out(),
        findings=(*remarks(paired, roles), *seen.findings, *doubts),
        name=records.name,
        inputs=tables.inputs,
        tables=tables,
        simulated_rows=paired.replicates.rows,
    )


def _digest(inputs: Sequence[InputFile], settings: StudySettings) -> str:
    parts = [[file.digest for file in inputs], asdict(settings)]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()
