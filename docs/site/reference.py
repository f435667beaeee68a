"""Write docs/reference/ from the code: the flags, findings, statements and public modules.

`make docs` runs this. The pages are committed, so that links to them work without the site.
"""

import doctest
import inspect
import re
import textwrap
from importlib import import_module
from pathlib import Path

import click

from repaudit.cli import group
from repaudit.findings import CATALOGUE
from repaudit.paper import STATEMENTS

FOLDER = Path(__file__).parents[1] / "reference"
MODULES = [
    "repaudit",
    "repaudit.algorithms",
    "repaudit.algorithms.bounds",
    "repaudit.certificate",
    "repaudit.families",
    "repaudit.estimators",
    "repaudit.grids",
    "repaudit.outputs",
    "repaudit.paper",
    "repaudit.problems",
    "repaudit.record",
    "repaudit.stats",
    "repaudit.tables",
    "repaudit.testing",
]
NOTICE = "<!-- `make docs` writes this page from the code. Edit the code, not the page. -->"


def public(module):
    return {name: getattr(module, name) for name in module.__all__}


def escaped(text):
    """Outside backticks, the stars and brackets of a formula are not Markdown."""
    return re.sub(r"(`[^`]*`)|([*<\[$\\]|\b_)", lambda found: found[1] or "\\" + found[2], text)


def fenced(language, text):
    return f"```{language}\n{text}\n```"


def table(heads, rows):
    lines = [heads, ["---"] * len(heads), *rows]
    cells = ([escaped(cell).replace("|", "\\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def paragraphs(docstring):
    for paragraph in filter(None, (docstring or "").split("\n\n")):
        if doctest.DocTestParser().get_examples(paragraph):
            yield fenced("pycon", paragraph)
        elif "   " in paragraph:  # It is indented, or laid out in columns.
            yield fenced("text", textwrap.dedent(paragraph))
        else:
            yield escaped(paragraph)


def signature(name, function):
    """Without annotations, since numpy's aliases expand to several lines each."""
    parameters = [
        each.replace(annotation=each.empty)
        for each in inspect.signature(function).parameters.values()
        if each.name != "self" and not each.name.startswith("_")
    ]
    call = re.sub(r"<function .*?>", "...", f"{name}{inspect.Signature(parameters)}")
    return fenced("text", textwrap.fill(call, 88, subsequent_indent="    "))


def class_entry(cls):
    yield from paragraphs(inspect.getdoc(cls))
    ours = [base for base in reversed(cls.__mro__) if base.__module__.startswith("repaudit")]
    members = {k: v for base in ours for k, v in vars(base).items() if not k.startswith("_")}
    fields = [name for base in ours for name in inspect.get_annotations(base)]
    fields += [name for name, member in members.items() if isinstance(member, property)]
    if shown := [f"`{name}`" for name in dict.fromkeys(fields) if not name.startswith("_")]:
        yield textwrap.fill(f"Attributes: {', '.join(shown)}.", 100)
    for name, member in members.items():
        if inspect.isfunction(member):
            yield signature(f"{cls.__name__}.{name}", member)
            yield from paragraphs(inspect.cleandoc(member.__doc__ or ""))


def module_page(module):
    yield f"# {module.__name__}"
    yield from paragraphs(inspect.getdoc(module))
    yield f"The examples follow `import numpy as np` and `from {module.__name__} import *`."
    for name, value in sorted(public(module).items(), key=lambda item: item[0].lower()):
        if inspect.isfunction(value):
            yield f"## {name}"
            yield signature(name, value)
            yield from paragraphs(inspect.getdoc(value))
        elif inspect.isclass(value) and value.__module__.startswith("repaudit"):
            yield f"## {name}"
            yield from class_entry(value)


def flags_page():
    yield "# Commands and flags"
    yield "`repaudit COMMAND --help` prints the same."
    root = click.Context(group, info_name="repaudit")
    for name in group.list_commands(root):
        command = group.get_command(root, name)
        context = click.Context(command, root, info_name=name)
        yield f"## {name}"
        yield fenced(
            "text", " ".join([context.command_path, *command.collect_usage_pieces(context)])
        )
        yield from paragraphs(inspect.cleandoc(command.help))
        for topic, flags in command.topics(context).items():
            yield table([topic, "Meaning"], [(f"`{flag}`", meaning) for flag, meaning in flags])
        yield fenced("text", "\n".join(command.examples))


def findings_page():
    yield "# Findings"
    yield (
        "A finding is something that an audit saw, most often in [a check](../checks.md).\n"
        "A **note** is a hint. With a **warning** the verdict stands, but may not mean what you\n"
        "hope. An **error** allows no certificate, and makes the audit `invalid`. The exception\n"
        "is a failed replay: pairs that refute the claim still do so."
    )
    rows = [
        (f"`{name}`", ", ".join(entry.levels), entry.meaning, entry.remedy)
        for name, entry in sorted(CATALOGUE.items())
    ]
    yield table(["Finding", "Levels", "Meaning", "What to do"], rows)


def statements_page():
    yield "# The statements that repaudit paper checks"
    yield (
        'Here k = 1 + sqrt(2 ln(1/delta)), and "w.p." is "with probability at least". Those after\n'
        "`table1` are [our own](../proofs.md), and run only when named."
    )
    rows = [
        (f"`{s.id}`", s.title, s.assumptions, s.bound, f"`{s.mechanism}`" if s.mechanism else "")
        for s in STATEMENTS.values()
    ]
    yield table(["Id", "Statement", "Assumes", "Bound", "Yours to replace"], rows)


def pages():
    parts = {"flags": flags_page(), "findings": findings_page(), "statements": statements_page()}
    parts |= {name: module_page(import_module(name)) for name in MODULES}
    return {f"{name}.md": "\n\n".join([NOTICE, *page]) + "\n" for name, page in parts.items()}


if __name__ == "__main__":
    for name, text in pages().items():
        (FOLDER / name).write_text(text, encoding="utf-8")
