"""Reading the names of an audit file."""

import io
import os
import pickle
import re
import sys
import types
from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib import machinery
from pathlib import Path
from typing import Any

from repaudit.engine.job import Source, Unsendable
from repaudit.engine.process import file_watch
from repaudit.engine.process.entropy import noting_draws
from repaudit.engine.process.failures import users_traceback
from repaudit.engine.process.installed import is_installed
from repaudit.engine.process.private_copy import moved, real
from repaudit.engine.subject.programs.command import is_command
from repaudit.engine.subject.programs.running import Program
from repaudit.errors import RepauditError

NAMES: tuple[str, ...] = (
    *("algorithm", "estimator", "command", "sample", "environment"),
    *("n", "rho", "output", "loss", "family", "first_stage"),
)
LEFT_OUT = ...
"""Given in place of a function, it hides the file's."""


@dataclass(frozen=True)
class Definition:
    """The user's side of an audit, loaded and not yet run."""

    source: Source
    names: Mapping[str, Any]
    """Those of NAMES that are defined, with at most one kind of subject."""
    namespace: Mapping[str, Any]
    """Everything in the audit file."""
    given: Mapping[str, Any]
    modules_at_load: set[str]
    drawn_at_load: list[str]

    @property
    def folder(self) -> Path | None:
        return None if self.source.path is None else Path(self.source.path).parent

    @property
    def where(self) -> str:
        return "This audit" if self.source.path is None else Path(self.source.path).name


def load(source: Source) -> Definition:
    source = replace(source, path=source.path and moved(source.path))
    with file_watch.setting_up(), noting_draws() as drawn:
        namespace = {} if source.path is None else _execute(Path(source.path), source.text)
        given = _unpickle(source.given) if isinstance(source.given, bytes) else source.given
    names = {name: namespace[name] for name in NAMES if namespace.get(name) is not None}
    if source.entry is not None:
        if source.entry not in namespace:
            raise RepauditError(
                f"{Path(source.path or '').name} has no `{source.entry}`. "
                f"Its functions are: {functions_in(namespace)}."
            )
        names["algorithm"] = namespace[source.entry]
    names = {name: value for name, value in {**names, **given}.items() if value is not LEFT_OUT}
    if _is_estimator(names.get("algorithm")):
        names["estimator"] = names.pop("algorithm")
    elif "algorithm" in names:
        names.pop("estimator", None)
    _choose_command(names, given, source)
    _choose_distribution(names, given, has_table=source.table is not None)
    return Definition(source, names, namespace, given, set(sys.modules), drawn)


def _choose_command(names: dict[str, Any], given: Mapping[str, Any], source: Source) -> None:
    """One that is given replaces the file's algorithm. The file's counts only if it has none."""
    command = names.pop("command", None)
    is_alone = names.keys().isdisjoint({"algorithm", "estimator"})
    if "command" in given or (is_alone and is_command(command)):
        for name in ("algorithm", "estimator"):
            names.pop(name, None)
        folder = None if source.path is None or "command" in given else Path(source.path).parent
        names["command"] = Program.of(command, folder, source.text)


def _choose_distribution(names: dict[str, Any], given: Mapping[str, Any], has_table: bool) -> None:
    """An `environment` that counts is also listed as the `sample`. Any other is the user's own."""
    if "environment" in given and ("sample" in given or has_table):
        raise RepauditError("`environment` takes the place of `sample` or `data`. Give only one.")
    is_alone = "sample" not in names and not has_table and callable(names.get("environment"))
    if "environment" in given or is_alone:
        names["sample"] = names["environment"]
    else:
        names.pop("environment", None)


def functions_in(namespace: Mapping[str, Any]) -> str:
    own = [
        name
        for name, value in namespace.items()
        if isinstance(value, types.FunctionType) and value.__globals__ is namespace
    ]
    return ", ".join(own) or "none"


def _is_estimator(value: object) -> bool:
    return hasattr(value, "fit") and hasattr(value, "get_params")


class _SourceUnpickler(pickle.Unpickler):
    def persistent_load(self, path: bytes) -> str | Path:
        """A path that the caller's functions hold, such as `__file__`, leads into the copy here."""
        text = moved(path[1:].decode(errors="surrogatepass"))
        return Path(text) if path.startswith(b"P") else text


def _unpickle(content: bytes) -> Mapping[str, Any]:
    try:
        given: Mapping[str, Any] = _SourceUnpickler(io.BytesIO(content)).load()
    except Exception as error:
        # A worker's `__main__` is a file of ours, which means nothing to the user.
        reason = re.sub(r"<module '__main__'[^>]*>", "a new process's __main__", str(error))
        raise Unsendable(f"{type(error).__name__}: {reason}") from None
    return given


def _execute(path: Path, text: bytes) -> dict[str, Any]:
    """Run the file as a module that can import its siblings, as `python FILE` could."""
    try:
        code = compile(text, real(path), "exec", dont_inherit=True)
    except (SyntaxError, ValueError) as error:
        raise RepauditError(f"{path.name} is not valid Python:\n{users_traceback(error)}") from None
    taken = path.stem in sys.modules or machinery.PathFinder.find_spec(path.stem, _libraries())
    is_importable = path.stem.isidentifier() and path.suffix == ".py" and not taken
    module = types.ModuleType(path.stem if is_importable else "audit_file")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    sys.argv[:] = [str(path)]
    _import_from(str(path.parent))
    if module.__name__ != path.stem:
        os.environ["REPAUDIT_AUDIT_FILE"] = str(path)
        sys.path.insert(1, str(Path(__file__).with_name("renamed")))
    try:
        exec(code, module.__dict__)
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        raise RepauditError(
            f"{path.name} failed while it was being loaded. If this code is not part of the "
            f'audit, put it under `if __name__ == "__main__":`.\n{users_traceback(error)}'
        ) from None
    return module.__dict__


def _libraries() -> list[str]:
    return [entry for entry in sys.path if is_installed(os.path.join(entry, ""))]


class _FromSource(machinery.SourceFileLoader):
    """Skips cached bytecode, which misses an edit made within the same second."""

    def get_code(self, fullname: str) -> types.CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


def _import_from(folder: str) -> None:
    sys.path.insert(0, folder)
    sys.path_importer_cache[folder] = machinery.FileFinder(
        folder,
        (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
        (_FromSource, machinery.SOURCE_SUFFIXES),
    )
