"""Running the top level of a source, and picking out the names that an audit uses."""

import os
import sys
import types
from collections.abc import Mapping
from dataclasses import replace
from importlib import machinery
from pathlib import Path
from typing import Any

from repaudit.engine.process import file_watch
from repaudit.engine.process.entropy import noting_draws
from repaudit.engine.process.failures import users_traceback
from repaudit.engine.process.installed import is_installed
from repaudit.engine.process.private_copy import moved, real
from repaudit.engine.source import LoadedSource, Source
from repaudit.engine.subject.binding import takes_instances
from repaudit.engine.subject.pickling import unpickled
from repaudit.engine.subject.programs.command import is_command
from repaudit.engine.subject.programs.running import Program
from repaudit.errors import FamilyError, RepauditError

NAMES: tuple[str, ...] = (
    *("algorithm", "estimator", "command", "sample", "environment", "instance"),
    *("n", "rho", "output", "loss", "family", "first_stage"),
)
LEFT_OUT = ...
"""Given in place of a function, it hides the file's."""


def load(source: Source) -> LoadedSource:
    source = replace(source, path=source.path and moved(source.path))
    with file_watch.setting_up(), noting_draws() as drawn:
        namespace = {} if source.path is None else _execute(Path(source.path), source.text)
        given = source.given if source.pickled is None else unpickled(source.pickled)
    names = {name: namespace[name] for name in NAMES if namespace.get(name) is not None}
    if source.entry is not None:
        if source.entry not in namespace:
            raise RepauditError(
                f"{source.where} has no `{source.entry}`. "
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
    loaded = {"given": given, "names": names, "namespace": namespace, "drawn_at_load": drawn}
    fields: dict[str, Any] = {**vars(source), **loaded, "modules_at_load": set(sys.modules)}
    return LoadedSource(**fields)


def _choose_command(names: dict[str, Any], given: Mapping[str, Any], source: Source) -> None:
    """A given command replaces the algorithm. A file's own is used only if it has no other."""
    command = names.pop("command", None)
    is_alone = names.keys().isdisjoint({"algorithm", "estimator"})
    if "command" in given or (is_alone and is_command(command)):
        for name in ("algorithm", "estimator"):
            names.pop(name, None)
        folder = None if "command" in given else source.folder
        names["command"] = Program.of(command, folder, source.text)


def _choose_distribution(names: dict[str, Any], given: Mapping[str, Any], has_table: bool) -> None:
    """Use `environment` as the `sample`, if it was given or nothing else provides the data.

    `instance` counts only if that takes it. Otherwise the name is the user's own.
    """
    if "environment" in given and ("sample" in given or has_table):
        raise RepauditError("`environment` takes the place of `sample` or `data`. Give only one.")
    is_alone = "sample" not in names and not has_table and callable(names.get("environment"))
    if "environment" in given or is_alone:
        names["sample"] = names["environment"]
    else:
        names.pop("environment", None)
    if has_table or not takes_instances(names.get("sample"), names.get("instance")):
        if "instance" in given:
            raise RepauditError(
                "`instance` is a function `instance(rng)`, whose value goes to a `sample` or an "
                "`environment` that has the parameter `instance`, with no default."
            )
        names.pop("instance", None)


def functions_in(namespace: Mapping[str, Any]) -> str:
    own = [
        name
        for name, value in namespace.items()
        if isinstance(value, types.FunctionType) and value.__globals__ is namespace
    ]
    return ", ".join(own) or "none"


def _is_estimator(value: object) -> bool:
    return hasattr(value, "fit") and hasattr(value, "get_params")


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
        os.environ["REPAUDIT_AUDIT_FILE"] = str(path)  # Read by renamed/audit_file.py.
        sys.path.insert(1, str(Path(__file__).with_name("renamed")))
    try:
        exec(code, module.__dict__)
    except (KeyboardInterrupt, FamilyError):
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
