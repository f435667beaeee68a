"""The values of `--set` that a record holds. They are parsed as literals, and never evaluated."""

import fnmatch
import glob
import re
from collections.abc import Iterator, Mapping
from typing import Any

from repaudit.engine.privacy import shortened, shown, storable
from repaudit.errors import RepauditError
from repaudit.record.kinds import ScopedRecord
from repaudit.record.literals import is_literal, value_of
from repaudit.record.result import Result
from repaudit.record.settings import LEFT_OUT, settings_to_repeat
from repaudit.report import shell
from repaudit.report.command_lines import set_flags


def setting_problems(audit: ScopedRecord) -> Iterator[str]:
    """A setting is stored as JSON, as a literal, and in each call that got it. All must agree."""
    if audit.parameters.keys() != audit.audited.literals.keys():
        yield "`parameters` and `audited.literals` name different settings."
        return
    for name, text in audit.audited.literals.items():
        if not is_literal(text):
            yield f"The setting `{name}` is not a Python literal."
            continue
        value = value_of(text)
        if _as_json(value) != _as_json(audit.parameters[name]):
            yield f"The setting `{name}` has one value in `parameters` and another as a literal."
        for call in _calls(audit):
            lead = rf"[( ]{re.escape(name)}="
            # `shown` depends on the environment, and the author's may have been another.
            either = (shown(value), shortened(repr(value)), str(value), "<str>")
            forms = "|".join(map(re.escape, either))
            if re.search(lead, call) and not re.search(rf"{lead}({forms})[,)]", call):
                yield f"The scope says {call}, but `{name}` was set to {shown(value)}."


def _calls(audit: ScopedRecord) -> list[str]:
    algorithm = None if "estimator" in audit.audited.used else audit.audited.algorithm
    return [call for call in (algorithm, audit.audited.sample, audit.output) if call]


def _as_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _as_json(item) for key, item in value.items()}
    return [_as_json(item) for item in value] if isinstance(value, list | tuple) else value


def unstored(audit: ScopedRecord) -> list[str]:
    """The settings of which the record holds only the type."""
    return [
        name for name, text in audit.audited.literals.items() if re.search(f"'{LEFT_OUT}'", text)
    ]


def settings_of(audit: ScopedRecord, supplied: Mapping[str, Any]) -> dict[str, Any]:
    """The audit's settings, with those that the record could not store taken from `supplied`."""
    stored = {name: value_of(text) for name, text in audit.audited.literals.items()}
    for name in unstored(audit):
        if name not in supplied:
            raise RepauditError(
                f"The record holds only the type of the setting `{name}`, {stored[name]}. "
                f"Get its value from the author, and give it with --set {name}=VALUE."
            )
    for name, value in supplied.items():
        if name not in unstored(audit) and not (name in stored and _repeats(value, stored[name])):
            raise RepauditError(
                f"--set {name}={shown(value)} is not a setting of the record, so it would change "
                "the claim. Leave it out, or use `repaudit check` for another claim."
            )
    for name, value in stored.items():
        # JSON has no infinity, so the record holds the word. It was text if a call quotes it.
        if value in ("inf", "-inf", "nan") and not any(f"'{value}'" in c for c in _calls(audit)):
            stored[name] = float(value)
    return stored | dict(supplied)


def _repeats(value: Any, stored: Any) -> bool:
    return repr(value) == repr(stored) or bool(storable(value) == stored)


def after_repeating(record: Result, supplied: Mapping[str, Any]) -> dict[str, Any]:
    """What is left of `supplied`. Raises unless it repeats all the text that a rerun would pass on.

    A setting that has several values, as in a sweep, is repeated as a list of them.
    """
    left, missing = dict(supplied), {}
    for name, values in settings_to_repeat(record).items():
        given = supplied.get(name)
        offered = [given, *given] if isinstance(given, list | tuple) else [given]
        if not all(any(_repeats(each, value) for each in offered) for value in values):
            missing[name] = values
        elif set(map(repr, values)) <= set(map(repr, offered)):
            del left[name]  # Otherwise it is the referee's own form of it, such as a full path.
    if missing:
        raise RepauditError(
            "This record would pass text to the file, which may run it as code. Read it, and if "
            f"you trust it, repeat it:\n{shell.join(set_flags(missing))}"
        )
    return left


def is_same_call(one: str | None, other: str | None) -> bool:
    """Whether two scopes such as `sample(p=0.5)` agree in every value that both of them show."""
    if one is None or other is None:
        return one == other

    def covers(vague: str, exact: str) -> bool:
        parts = re.split(f"'?{LEFT_OUT}'?", vague)
        names_it = "(" in parts[0] or "`" in parts[0] or vague == exact
        return names_it and fnmatch.fnmatchcase(exact, "*".join(map(glob.escape, parts)))

    return covers(one, other) or covers(other, one)
