"""The command lines that a report shows: to run an audit again, and to verify its record."""

import ast
from collections.abc import Iterable, Mapping
from typing import Any

from repaudit.record.files import name_of
from repaudit.record.kinds import ChurnRecord
from repaudit.record.parts import FUNCTIONS, usual_budget
from repaudit.record.publishing import INCOMPLETE
from repaudit.record.result import Result
from repaudit.record.settings import settings_to_repeat
from repaudit.report import shell
from repaudit.report.phrases import number

_GRID_FILE = "grid.json"
"""What to call the grid's file, whose name a record does not hold."""


def audit_file(result: Result) -> str | None:
    """The audit file as it was typed, or as the record names it. None for Python callables."""
    audited = result.audited
    if audited is None or audited.file is None:
        return None
    path = result._unsaved.path or audited.file
    return f"{path}:{audited.entry}" if audited.entry else path


def check_command(
    result: Result,
    *,
    pair: int | None = None,
    timeout: float | None = None,
    grid_file: str = _GRID_FILE,
) -> str:
    """A `repaudit check` command, or a Python call, for the same audit or for one of its pairs."""
    is_typed = _is_typed(result)
    options = _options(result, grid_file if is_typed else _GRID_FILE)
    options["timeout"] = timeout and _Name(number(timeout))
    if is_typed:
        return _command_line("check", [audit_file(result)], options | {"debug_pair": pair})
    return _call("check" if pair is None else "debug", _subject(result), options | {"pair": pair})


def _subject(result: Result) -> list[str]:
    """The first arguments of a Python call: the audit file, and the functions that it was given."""
    assert result.audited is not None
    if (file := audit_file(result)) is not None:
        placed, named = [repr(file)], result.audited.from_python
    else:
        placed, named = ["None" if _command(result) else "algorithm"], result.audited.used
        placed += ["sample"] * (not result.table and "environment" not in named)
    return [*placed, *(f"{name}={name}" for name in FUNCTIONS if name in named)]


def compare_command(result: Result) -> str:
    """A `repaudit compare` command, or a Python call, for the same comparison."""
    assert result.retraining is not None and result.comparison is not None
    gate, of_a_model = result.gate, _options(result.audits[0], _GRID_FILE)
    options = {
        "vary": ",".join(result.retraining.vary),
        "replace": result.retraining.replace,
        "limit": gate and gate.limit,
        "max_loss": gate and gate.max_loss,
        **{k: of_a_model[k] for k in of_a_model if k not in ("accuracy", "command", "replace")},
    }
    if not (paths := result.comparison.paths):
        return _call("compare", ["models"] if result.table else ["models", "sample"], options)
    typed = [audit_file(audit) for audit in result.audits if audit._unsaved.path]
    return _command_line("compare", typed or paths, options)


def churn_command(record: ChurnRecord) -> str:
    """A `repaudit churn` command for the same files, under the names that the record has."""
    section, gate = record.predictions, record.gate
    options = {
        "baseline": section.baseline and section.baseline.name,
        "truth": section.truth and section.truth.name,
        **section.options,
        "compare": None if record.compare == "predictions" else record.compare,
        "tolerance": record.tolerance or None,
        "confidence": None if record.confidence == 0.95 else record.confidence,
        "limit": gate and gate.limit,
        "max_loss": gate and gate.max_loss,
    }
    return _command_line("churn", [each.name for each in section.models], options)


def _command_line(command: str, files: Iterable[str | None], options: Mapping[str, Any]) -> str:
    flags = (word for k, value in options.items() if value is not None for word in _flag(k, value))
    return shell.join(["repaudit", command, *filter(None, files), *flags])


def _call(function: str, arguments: Iterable[str], options: Mapping[str, Any]) -> str:
    keywords = (f"{name}={value!r}" for name, value in options.items() if value is not None)
    return f"repaudit.{function}({', '.join([*arguments, *keywords])})"


def _command(result: Result) -> str | None:
    return result._unsaved.command or (result.audited.command if result.audited else None)


def _is_typed(result: Result) -> bool:
    """Whether the audit can be asked for on the command line."""
    if (audited := result.audited) is None or audited.from_python:
        return False
    return audited.file is not None or bool(result.table and audited.used == ["command"])


def verify_line(result: Result, *flags: str) -> str:
    return shell.join(["repaudit", "verify", name_of(result), *flags])


def verify_commands(result: Result) -> dict[str, str]:
    """The ways to verify the record of an audit file, by what each does."""
    commands = {"Check the record, running no code": verify_line(result)}
    scripts = list(result.provenance.files) if result.provenance and _is_typed(result) else []
    if (file := audit_file(result) or next(iter(scripts), None)) is not None:
        needs = ["--data", result.table.name] if result.table else []
        if result.table and result.table.holdout:
            needs += ["--holdout", result.table.holdout.name]
        if result.audited and result.audited.command:
            needs += ["--command", result.audited.command]
        if result.audited and result.audited.grid and not holds_its_grid(result):
            needs += ["--grid", _GRID_FILE]
        needs += set_flags(settings_to_repeat(result))
        commands["Replay its runs"] = verify_line(result, "--replay", file, *needs)
        commands["Test it on a new seed"] = verify_line(result, "--fresh", file, *needs)
    return commands


def holds_its_grid(result: Result) -> bool:
    grid = result.calibration.grid if result.calibration else None
    return grid is not None and INCOMPLETE not in grid


def set_flags(settings: dict[str, list[Any]]) -> list[str]:
    pairs = (f"{name}={value!r}" for name, values in settings.items() for value in values)
    return [word for pair in pairs for word in ("--set", pair)]


class _Name(str):
    """Printed bare, as a variable that the reader has."""

    def __repr__(self) -> str:
        return str(self)


def _options(result: Result, grid_file: str) -> dict[str, Any]:
    """The keywords of `repaudit.check` that repeat the audit. None stands for a default."""
    audited, rule, table, unsaved = result.audited, result.rule, result.table, result._unsaved
    literals = audited.literals if audited else {}
    is_usual = rule and result._bounds and rule.budget == usual_budget(result._bounds)
    held = table.holdout if table else None
    is_estimator = bool(audited and "estimator" in audited.used)
    return {
        "command": _command(result),
        "n": result.n,
        "rho": audited.rho if audited else result.rho,
        "list": result.list_size,
        **_accuracy_options(result),
        "parameters": {name: _Name(text) for name, text in literals.items()} or None,
        "data": table and (unsaved.data or (table.name if _is_typed(result) else _Name("data"))),
        **(table._options if table else {}),
        "holdout": held
        and (unsaved.holdout or (held.name if _is_typed(result) else _Name("holdout"))),
        "resample": None if result._order else result.resample,
        "replace": result.replace,
        "compare": result.compare if is_estimator or result.compare != "exact" else None,
        "probes": result.probes,
        "tolerance": result.tolerance or None,
        "churn": result.churn,
        "metric": result.metric,
        "grid": audited and audited.grid and (unsaved.grid or grid_file),
        "confidence": None if result.confidence == 0.95 else result.confidence,
        "pairs": rule.budget if rule and not rule.sequential else None,
        "max_pairs": rule.budget if rule and rule.sequential and not is_usual else None,
        "threads": None if result.threads == 1 else result.threads,
        "seed": result.seed,
        "independent_rows": None if result.independent_rows else False,
        "replay": False if result.guards and result.guards.replay == "skipped" else None,
    }


def _accuracy_options(result: Result) -> dict[str, Any]:
    """Those for the claim of accuracy. A mean or a function has no flag: it is a keyword only."""
    assert result.audited is not None
    if (claim := result.accuracy) is None:
        return {"accuracy": {} if result.audited.accuracy_left_out else None}
    if claim.within is None and claim.function is None:
        return {"eps": claim.eps, "delta": claim.delta}
    if audit_file(result) and "accuracy" not in result.audited.from_python:
        return {"delta": claim.delta}
    bound = _Name(claim.function.partition("(")[0]) if claim.function else claim.mean
    rest = {"within": claim.within} if claim.within else {"delta": claim.delta}
    return {"accuracy": {claim._key: bound, **rest}}


def _flag(name: str, value: Any) -> list[str]:
    if name == "parameters":
        return [word for key in value for word in ("--set", f"{key}={_as_typed(value[key])}")]
    if name == "independent_rows":
        return ["--dependent-rows"]
    if name in ("replay", "accuracy"):
        return [f"--no-{name}"]
    flag = "-n" if name == "n" else f"--{name.replace('_', '-')}"
    if name == "na":
        return [f"{flag}={mark}" for mark in value]
    if name == "features":
        return [flag, ",".join(value)]
    return [flag, number(value) if isinstance(value, float) else str(value)]


def _as_typed(literal: str) -> str:
    """A plain word needs no quotes after --set."""
    try:
        value = ast.literal_eval(literal)
    except (ValueError, SyntaxError):
        return literal
    is_word = isinstance(value, str) and value.isidentifier()
    return value if is_word and value not in ("True", "False", "None") else literal
