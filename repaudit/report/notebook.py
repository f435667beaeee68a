"""A result as a notebook shows it."""

from repaudit.certificate.verifying import problems_in
from repaudit.record.result import Result
from repaudit.report.document import document_of, tables_of
from repaudit.report.page import fill


def as_fragment(result: Result) -> str:
    """HTML whose styles reach nothing outside it."""
    if problems := problems_in(result):
        return fill("fragment.html", problems=problems)
    document = document_of(result)
    # A single row would only repeat the sentence.
    tables = tables_of([document]) if len(document.rows) > 1 else []
    return fill("fragment.html", problems=[], document=document, tables=tables)
