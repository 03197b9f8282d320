"""Text tables, read a few megabytes at a time on all cores."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from pcvpc_core.errors import InputError
from pcvpc_core.tables.blocks import AlignedRows, Block, Rows, SplitRows
from pcvpc_core.tables.cells import LOOKS_NUMERIC
from pcvpc_core.tables.layout import SAMPLE_LINES, TITLE, Layout, find_layout, split
from pcvpc_core.tables.names import REPORTS
from pcvpc_core.tables.sheet import Sheet
from pcvpc_core.tables.streams import ahead, whole_lines
from pcvpc_core.tables.unpack import Member

CHUNK_BYTES = 2**21
SAMPLE_BYTES = 2**18


def text_sheet(member: Member) -> Sheet:
    sample = next(whole_lines(member, SAMPLE_BYTES), b"").decode()
    if re.search(r"[\x00-\x08\x0e-\x19]", sample[:4096]):
        raise InputError(
            f"{member.name} is a binary file, not a table. Save the table as CSV, xlsx, Parquet or SAS."
        )
    for opening, (what, instead) in REPORTS.items():
        if re.match(opening, sample):
            raise InputError(f"{member.name} is {what}, not a table of records. Use {instead}.")
    layout = find_layout(sample.split("\n", SAMPLE_LINES)[:-1] or [sample])
    if layout is None:
        problem = "holds no table of two or more columns" if sample.strip() else "is empty"
        raise InputError(f"{member.name} {problem}. Check that it is the right file.")
    blocks = partial(_blocks, member, layout)
    return Sheet(member.name, member.file, layout.names, blocks, layout.decimal, layout.units)


def _blocks(member: Member, layout: Layout) -> Iterator[Block]:
    chunks = whole_lines(member, CHUNK_BYTES)
    *above, rest = next(chunks).split(b"\n", layout.preamble)
    if len(above) < layout.preamble:
        above, rest = [*above, rest], b""
    first = _block(rest, layout)
    titles = sum(line.lstrip().startswith(TITLE.encode()) for line in above)
    notes = sum(bool(line.strip()) for line in above) - titles - bool(layout.header) - bool(layout.units)
    skipped = first.skipped + Counter({"TABLE NO. line": titles, "line above the header": notes})
    first = replace(first, titles=[0] * bool(titles) + list(first.titles), skipped=skipped)
    for count, block in enumerate(chain([first], ahead(partial(_block, layout=layout), chunks)), 1):
        yield replace(block, done=min(count * CHUNK_BYTES / (member.size or 1), 1))


def _block(chunk: bytes, layout: Layout) -> Block:
    stretches, skipped = _between_titles(chunk, layout)
    parts = [np.concatenate(pieces) if len(pieces) > 1 else pieces[0] for pieces in stretches]
    data = np.concatenate(parts) if len(parts) > 1 else parts[0]
    if aligned := _aligned(data, layout):
        titles = np.cumsum([len(part) // layout.line_length for part in parts[:-1]], dtype=int)
        return Block(aligned, titles.tolist(), skipped)
    lines = [np.count_nonzero(part == ord("\n")) for part in parts] if len(parts) > 1 else []
    rows = _split(data, layout)
    if rows is not None and (not lines or sum(lines) == len(rows)):
        return Block(rows, np.cumsum(lines[:-1], dtype=int).tolist(), skipped)
    return _line_by_line([part.tobytes().decode() for part in parts], layout, skipped)


def _between_titles(chunk: bytes, layout: Layout) -> tuple[list[list[np.ndarray]], Counter[str]]:
    """The data lines, in stretches that each follow a title, and counts of the other lines."""
    marks = {TITLE: "TABLE NO. line", layout.header.strip(): "repeated header"}
    found = {span: kind for mark, kind in marks.items() if mark for span in _lines_with(chunk, mark.encode())}
    data, start = np.frombuffer(chunk, np.uint8), 0
    stretches: list[list[np.ndarray]] = [[]]
    for (begin, end), kind in sorted(found.items()):
        stretches[-1].append(data[start:begin])
        if kind == marks[TITLE]:
            stretches.append([])
        start = end
    stretches[-1].append(data[start:])
    filled = [[piece for piece in pieces if len(piece)] or pieces[:1] for pieces in stretches]
    return filled, Counter(found.values())


def _lines_with(chunk: bytes, opening: bytes) -> Iterator[tuple[int, int]]:
    """Start and end of each line that opens thus. Looking for one letter first is many times faster."""
    letter = re.search(rb'[^\d\s.,;"Ee+-]|$', opening)
    assert letter
    at = 0
    while (at := chunk.find(letter[0], at + letter.start())) >= 0:
        if (at := chunk.find(opening, at - letter.start())) < 0:
            return
        begin, end = chunk.rfind(b"\n", 0, at) + 1, chunk.find(b"\n", at) + 1 or len(chunk)
        if not chunk[begin:at].strip():
            yield begin, end
        at = end


def _aligned(data: np.ndarray, layout: Layout) -> Rows | None:
    if not layout.fields or len(data) % layout.line_length or data.max(initial=0) > 127:
        return None
    grid = data.reshape(-1, layout.line_length)
    ends = (layout.separator * (len(layout.fields) - 1) + "\n").encode()
    if all((grid[:, field.stop] == end).all() for field, end in zip(layout.fields, ends, strict=True)):
        return AlignedRows(grid, layout.fields)
    return None


def _split(data: np.ndarray, layout: Layout) -> Rows | None:
    """The rows, if every line is one."""
    if not len(data) or (layout.fields and data[-1] != ord("\n")):
        return None
    names = [str(field) for field in range(len(layout.names))]
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(_single_blanks(data) if layout.separator == " " else data),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
            pyarrow.csv.ParseOptions(delimiter=layout.separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    columns = [
        column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns
    ]
    if pc.any(pc.starts_with(columns[0], "#")).as_py():
        return None
    blank = np.ones(len(table), bool)
    for column in columns[1:]:
        blank &= pc.binary_length(column).to_numpy() == 0
        if not blank.any():
            return SplitRows(columns)
    return None


def _single_blanks(data: np.ndarray) -> np.ndarray:
    blank = (data == ord(" ")) | (data == ord("\t"))
    extra = blank & np.r_[data[1:] <= ord(" "), True]
    if extra.any():
        data, blank = data[~extra], blank[~extra]
    leading = blank & np.r_[True, data[:-1] == ord("\n")]
    return data[~leading] if leading.any() else data


def _line_by_line(stretches: list[str], layout: Layout, skipped: Counter[str]) -> Block:
    """The slow way, for a chunk with empty lines, notes or damage in it."""
    width = len(layout.names)
    rows: list[list[str]] = []
    titles: list[int] = []

    def block(broken: str | None = None, cut: bool = False) -> Block:
        columns = [pa.array([cells[field] for cells in rows], pa.string()) for field in range(width)]
        return Block(SplitRows(columns), titles[1:], skipped, broken, cut)

    for stretch in stretches:
        titles.append(len(rows))
        for line in re.findall(r'(?:"[^"]{0,1000}"|[^\n])*\n?', stretch)[:-1]:
            cells = split(line.removesuffix("\n"), layout.separator)
            unfinished = not line.endswith("\n") and (
                len(cells) < width or len(line) < layout.fields[-1].stop - 1
                if layout.fields
                else len(cells) < width
            )
            if not any(cells):
                skipped["empty line"] += 1
            elif _is_note(cells, layout):
                skipped["comment line"] += 1
            elif unfinished or len(cells) < width or any(cells[width:]):
                return block(line.strip(), unfinished)
            else:
                rows.append(cells)
    return block()


def _is_note(cells: list[str], layout: Layout) -> bool:
    """A comment or a footnote. A whole row of numbers with # before it stays a row, to be counted."""
    misfit = not any(cells[1:]) or len(cells) != len(layout.names)
    numbers = sum(bool(LOOKS_NUMERIC.fullmatch(cell)) for cell in cells)
    if cells[0].startswith("#"):
        return misfit or 2 * numbers < len(cells) - 2 or not numbers
    return misfit and not numbers and " " in " ".join(cells).strip()
