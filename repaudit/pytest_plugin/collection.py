"""Finding the audits: files that `repaudit_files` names, and tests that call an assertion."""

import glob
import inspect
import os
from collections.abc import Generator, Iterator
from fnmatch import fnmatch
from pathlib import Path
from types import CodeType
from typing import Any

import pytest

from repaudit import testing
from repaudit.errors import RepauditError
from repaudit.testing.running import Asserted, SummaryRow, current_test

_MATCHES = pytest.StashKey[dict[str, set[Path]]]()


@pytest.hookimpl(wrapper=True)
def pytest_collect_file(
    file_path: Path, parent: pytest.Collector
) -> Generator[None, list[pytest.Collector], list[pytest.Collector]]:
    others = yield
    if not _is_audit_file(file_path, parent.config):
        return others
    if not any(map(file_path.match, parent.config.getini("python_files"))):
        # pytest would import any file named on its command line. Only workers load an audit file.
        others = [other for other in others if type(other) is not pytest.Module]
    return [*others, AuditFile.from_parent(parent, path=file_path)]


def pytest_itemcollected(item: pytest.Item) -> None:
    asserts = isinstance(item, pytest.Function) and _uses_assertion(item.obj)
    if asserts or isinstance(item.parent, AuditFile):
        item.add_marker("repaudit")


def _is_audit_file(path: Path, config: pytest.Config) -> bool:
    """The last pattern that matches decides, as in a .gitignore."""
    if path.suffix != ".py" or path.name in ("__init__.py", "conftest.py"):
        return False
    for pattern in reversed(config.getini("repaudit_files")):
        if _matches(path, pattern.removeprefix("!"), config):
            return not pattern.startswith("!")
    return False


def _matches(path: Path, pattern: str, config: pytest.Config) -> bool:
    if "/" not in pattern:
        return fnmatch(path.name, pattern)
    known = config.stash.setdefault(_MATCHES, {})
    if pattern not in known:
        names = glob.glob(pattern, root_dir=config.rootpath, recursive=True)
        known[pattern] = {Path(os.path.normpath(config.rootpath / name)) for name in names}
    return path in known[pattern]


def _uses_assertion(test: Any) -> bool:
    """Whether a test's own body names one of the assertions."""
    test = getattr(getattr(test, "hypothesis", None), "inner_test", test)
    code = getattr(inspect.unwrap(test), "__code__", None)
    return isinstance(code, CodeType) and _names_assertion(code)


def _names_assertion(code: CodeType) -> bool:
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return bool({*testing.__all__} & {*code.co_names}) or any(map(_names_assertion, inner))


class AuditFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        if b"statements" in self.path.read_bytes():  # Only then is it worth starting a worker.
            from repaudit.paper.contents import contents_of

            contents = contents_of(self.path)
            if contents.problem is not None:
                raise self.CollectError(contents.problem)
            yield from (StatementItem.from_parent(self, name=id) for id in contents.ids)
            if not contents.is_audit:
                return
        yield AuditItem.from_parent(self, name="audit")


class AuditItem(pytest.Item):
    """Passes when `repaudit check FILE --seed SEED` would exit 0."""

    def runtest(self) -> None:
        from repaudit.commands.check.run import run_check
        from repaudit.testing import audits, messages

        try:
            options = audits.with_defaults({}, seed=current_test().run_seed)
            result = run_check(os.path.relpath(self.path), None, options)
        except RepauditError as error:
            # It fails in here, so that the recorder finds the error as its context.
            _conclude(Asserted(SummaryRow("invalid", ""), [str(error)]))
        else:
            failure = [] if result else [str(messages.shown(result))]
            _conclude(Asserted(messages.row_of(result), failure, result))

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"audit of {self.path.name}"


class StatementItem(pytest.Item):
    """Passes when `repaudit paper ID --statements FILE --seed SEED` would exit 0."""

    def runtest(self) -> None:
        from repaudit.paper import run
        from repaudit.testing import messages

        seed, file = current_test().run_seed, os.path.relpath(self.path)
        result = run(self.name, statements=file, seed=seed, jobs=1)
        (found,) = result.statements
        evidence = f"{found.cases - found.vacuous:,} cases"
        evidence += "" if found.tightness is None else f", tightness {found.tightness:.2f}"
        row = SummaryRow(result.verdict, found.title or found.id, evidence)
        _conclude(Asserted(row, [] if result else [str(messages.shown(result))], result))

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"statement {self.name} of {self.path.name}"


def _conclude(asserted: Asserted) -> None:
    if failure := current_test().conclude(asserted):
        raise pytest.fail.Exception(failure, pytrace=False) from None
