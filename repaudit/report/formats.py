"""From records to a file, in the format that its ending names."""

import os
from collections.abc import Sequence
from pathlib import Path

from repaudit.certificate.verifying import problems_in
from repaudit.errors import RepauditError
from repaudit.record.atomic import require_writable, write_atomically
from repaudit.record.files import load
from repaudit.report.document import Document, document_of
from repaudit.report.figure import as_image
from repaudit.report.latex import as_latex
from repaudit.report.markdown import as_markdown
from repaudit.report.page import as_html
from repaudit.report.sheet import as_csv

_TEXTS = {"html": as_html, "tex": as_latex, "md": as_markdown, "csv": as_csv}
ENDINGS = (*_TEXTS, "svg", "pdf", "png")


def write_report(records: Sequence[str | os.PathLike[str]], out: str | os.PathLike[str]) -> None:
    ending = Path(out).suffix.lower().removeprefix(".")
    if ending not in ENDINGS:
        listed = ", ".join(f".{each}" for each in ENDINGS)
        raise RepauditError(f"The ending of {out} picks the format. Use one of {listed}.")
    require_writable(out)
    documents = [_verified_document(path) for path in records]
    if os.path.exists(out) and any(os.path.samefile(out, path) for path in records):
        raise RepauditError(f"The report would overwrite the record {out}. Name another file.")
    write_atomically(out, render(documents, ending))


def render(documents: Sequence[Document], ending: str) -> bytes:
    return _TEXTS[ending](documents).encode() if ending in _TEXTS else as_image(documents, ending)


def _verified_document(path: str | os.PathLike[str]) -> Document:
    record = load(path)
    if problems := problems_in(record):
        raise RepauditError(
            f"{path} fails verification, so no report was written. {problems[0]} "
            "`repaudit verify` lists every problem."
        )
    return document_of(record)
