"""A PDF with vector figures, set by Typst. Text reaches the template as JSON, never as markup."""

from importlib.resources import files
from pathlib import Path

import matplotlib
import msgspec
import typst

from pcvpc_core.figures.files import to_pages
from pcvpc_core.report.documents.content import TALLEST_FIGURE, Document
from pcvpc_core.work import Progress


def write(document: Document, progress: Progress) -> bytes:
    plates = []
    pictures: dict[str, str] = {}
    for plate in document.each_plate(progress):
        pages = to_pages(plate.figure, ["pdf"], tallest=TALLEST_FIGURE)
        # Typst takes only text from outside. Its other way in would be files on disk.
        own = {f"{plate.number}.{n}": _json(list(page.files["pdf"])) for n, page in enumerate(pages)}
        texts = {name: getattr(plate, name) for name in ("number", "title", "caption", "comment", "table")}
        plates.append(texts | {"pictures": list(own)})
        pictures |= own
    content = {name: getattr(document, name) for name in ("title", "byline", "introduction", "appendix")}
    return typst.compile(
        (files("pcvpc_core.report") / "templates" / "report.typ").read_bytes(),
        format="pdf",
        font_paths=typst.Fonts(font_paths=[Path(matplotlib.get_data_path(), "fonts", "ttf")]),
        sys_inputs=pictures | {"report": _json(content | {"plates": plates})},
    )


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
