"""From the chosen tables to a study."""

import hashlib
import json
import threading
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np

from pcvpc_core.arrays import Ints
from pcvpc_core.findings import Finding, ranked
from pcvpc_core.tables import InputFile, Sheet, Source, find_column
from pcvpc_core.vpc.study.accounting import SortedRows, sort_rows
from pcvpc_core.vpc.study.choice import StudyTables, choose_tables, require
from pcvpc_core.vpc.study.design import design_columns
from pcvpc_core.vpc.study.limits import Observations, read_observations
from pcvpc_core.vpc.study.model import Study
from pcvpc_core.vpc.study.predictions import Predictions, settle_predictions
from pcvpc_core.vpc.study.records import (
    accounted,
    check_simulated,
    disagreements,
    observed_rows,
    record_table,
    units_of,
    with_columns_of,
)
from pcvpc_core.vpc.study.reorder import in_order
from pcvpc_core.vpc.study.replicates import OutOfOrder, Replicates, ReplicateStream
from pcvpc_core.vpc.study.row_filter import Condition, parse_filter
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
    hashing = threading.Thread(target=lambda: [file.digest for file in tables.inputs], daemon=True)
    hashing.start()
    frames = [tables.observed.frame, *(table.frame for table, _ in tables.further), tables.simulated.columns]
    conditions = parse_filter(
        settings.row_filter, list(dict.fromkeys(name for frame in frames for name in frame))
    )
    observed, findings = observed_rows(tables, conditions)
    paired = _paired(observed, tables.simulated, tables.simulated_roles, conditions, progress)
    if (incomplete := paired.replicates.incomplete) and not settings.whole_replicates:
        raise incomplete
    study = _study(tables, paired)
    findings += [*tables.findings, *study.findings, *upload_signs(study)]
    hashing.join()
    return replace(
        study, findings=tuple(ranked(findings)), settings=settings, digest=_digest(tables.inputs, settings)
    )


@dataclass(frozen=True, eq=False)
class _Paired:
    observed: SortedRows
    """With the columns of the first replicate."""
    first: SortedRows
    partners: Ints
    replicates: Replicates
    borrowed: tuple[str, ...]
    findings: tuple[Finding, ...]


def _paired(
    observed: SortedRows,
    sheet: Sheet,
    roles: Mapping[str, str],
    conditions: Sequence[Condition],
    progress: Progress,
) -> _Paired:
    def streamed(sheet: Sheet, roles: Mapping[str, str], *, in_order: bool) -> _Paired:
        stream = ReplicateStream(sheet, roles, int(observed.is_record.sum()), in_order=in_order)
        own = [
            condition for condition in conditions if not find_column(observed.table.frame, [condition.column])
        ]
        first = sort_rows(stream.first, roles, own)
        joined, pairing = with_columns_of(observed, first)
        partners = pairing.partners[joined.is_record]
        replicates = stream.collect(partners, progress)
        borrowed = tuple(name for name in joined.table.frame if name not in observed.table.frame)
        return _Paired(joined, first, partners, replicates, borrowed, pairing.findings)

    try:
        return streamed(sheet, roles, in_order=False)
    except OutOfOrder as disorder:
        ordered, ordered_roles, incomplete = in_order(sheet, roles, disorder)
    paired = streamed(ordered, ordered_roles, in_order=True)
    return replace(paired, replicates=replace(paired.replicates, incomplete=incomplete))


def _study(tables: StudyTables, paired: _Paired) -> Study:
    values, varying = paired.replicates.values, paired.replicates.varying
    records, roles = record_table(paired.observed, [name for name in paired.borrowed if name in varying])
    seen = read_observations(records, roles)
    values[0] = seen.values
    check_simulated(values, records, roles, paired.first, paired.partners)
    rows = records.frame.index.to_numpy(np.intp)
    pred, pred_findings = _predictions(paired, roles, seen, rows)
    frame = records.frame.reset_index(drop=True)
    if pred is None:
        roles.pop("pred", None)
    else:
        frame[roles["pred"]] = pred
    findings = [
        *accounted(paired.observed, roles, paired.replicates.incomplete),
        *paired.findings,
        *disagreements(paired.observed, paired.first, paired.partners, varying),
        *seen.findings,
        *pred_findings,
    ]
    return Study(
        records=frame,
        values=values,
        roles=roles,
        design_columns=design_columns(frame, roles, varying, seen.values),
        rows=rows,
        pred=pred,
        lloq=seen.lloq,
        uloq=seen.uloq,
        marked_below=seen.below,
        marked_above=seen.above,
        units=units_of(tables, frame, roles),
        left_out=paired.observed.left_out(),
        findings=tuple(findings),
        name=records.name,
        inputs=tables.inputs,
        tables=tables,
        simulated_rows=paired.replicates.rows,
    )


def _predictions(
    paired: _Paired, roles: Mapping[str, str], seen: Observations, rows: Ints
) -> tuple[np.ndarray | None, list[Finding]]:
    if "pred" not in roles:
        return None, []
    first, theirs = paired.first, paired.first.roles.get("pred")
    varying = paired.replicates.varying.get(theirs or "", np.zeros(len(first.kinds), bool))
    given = Predictions(
        column=roles["pred"],
        observed=None
        if roles["pred"] in paired.borrowed
        else paired.observed.records().numbers(roles["pred"]),
        simulated=replace(first.table, frame=first.table.frame.iloc[paired.partners]).numbers(theirs)
        if theirs
        else None,
        varying=varying[paired.partners],
    )
    return settle_predictions(given, seen.below | seen.above, paired.replicates.values, rows)


def _digest(inputs: Sequence[InputFile], settings: StudySettings) -> str:
    parts = [[file.digest for file in inputs], asdict(settings)]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()
