"""Checking and showing a record of any kind, through the table of commands."""

from repaudit.commands.table import COMMANDS
from repaudit.errors import RepauditError
from repaudit.record.files import checksum_problem
from repaudit.record.result import Result
from repaudit.report.document import Document, tables_of
from repaudit.report.text import Line, plain, printable_lines


def problems_in(record: Result) -> list[str]:
    """Each reason not to believe a record that can be found without running anything."""
    command, problems, edited = COMMANDS[record.kind](), [], checksum_problem(record)
    try:
        for problem in command.verify.problems(record):
            problems.append(problem)
        if not problems:  # Every caller goes on to show a record that has none.
            command.report.document(record)
    except (RepauditError, ArithmeticError) as error:
        problems.append(f"Its figures cannot be recomputed: {error}")
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        if not (problems or edited):  # The fault may be ours, so the record is not accused.
            raise RepauditError(
                f"The record cannot be checked, since its fields do not fit together ({error!r}). "
                "If it is as repaudit wrote it, that is a fault in repaudit."
            ) from error
    return problems if edited is None else [*problems, edited]


def lines_of(record: Result) -> list[Line]:
    return printable_lines(document_of(record).lines)


def document_of(record: Result) -> Document:
    return COMMANDS[record.kind]().report.document(record)


def as_text(record: Result) -> str:
    return "\n".join(map(plain, lines_of(record)))


def as_fragment(record: Result) -> str:
    """HTML for a notebook. Its styles apply to nothing outside it."""
    from repaudit.report.page import fill  # Text has no need of Jinja.

    if problems := problems_in(record):
        return fill("fragment.html", problems=problems)
    document = document_of(record)
    # A single row would only repeat the sentence.
    tables = tables_of([document]) if len(document.rows) > 1 else []
    return fill("fragment.html", problems=[], document=document, tables=tables)
