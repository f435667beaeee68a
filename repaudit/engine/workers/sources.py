"""Turning what the caller gave into a Source that another process can load."""

import functools
import io
import os
import sys
import types
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from importlib import machinery
from operator import attrgetter
from pathlib import Path
from typing import Any

import cloudpickle

from repaudit.engine.job import Source, Unsendable
from repaudit.engine.process.installed import is_installed
from repaudit.errors import RepauditError

CachedFunction = type(functools.cache(abs))
_PATHS = (str, type(Path()))


class SourcePickler(cloudpickle.Pickler):  # type: ignore[misc]
    """cloudpickle sends a cached function by name, even from a script. This sends it, emptied."""

    def persistent_id(self, value: Any) -> Any:
        """Mark absolute paths, so that a worker can point them into its copy of the project."""
        if is_absolute_path(value):
            return (b"P" if isinstance(value, Path) else b"S") + str(value).encode(
                errors="surrogatepass"
            )
        return None

    def reducer_override(self, value: Any) -> Any:
        if type(value) is CachedFunction and not _is_importable(value):
            return _cached, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


def is_absolute_path(value: Any) -> bool:
    return type(value) in _PATHS and os.path.isabs(value)


def _is_importable(function: Any) -> bool:
    home = function.__module__
    if home in {"__main__", *cloudpickle.list_registry_pickle_by_value()}:
        return False
    try:
        return attrgetter(function.__qualname__)(sys.modules[home]) is function
    except (AttributeError, KeyError):
        return False


def _cached(function: Any, settings: Mapping[str, Any]) -> Any:
    return functools.lru_cache(**settings)(function)


def _dumps(value: Any) -> bytes:
    file = io.BytesIO()
    SourcePickler(file).dump(value)
    return file.getvalue()


def source_of(algorithm: Any, names: Mapping[str, Any]) -> Source:
    """`algorithm` is a callable, an estimator, or the path of an audit file as FILE[:NAME]."""
    given = {name: value for name, value in names.items() if value is not None}
    search_path = tuple(os.path.abspath(entry) for entry in sys.path)
    if algorithm is None and "command" in given:
        return Source(given=given, search_path=search_path)
    if algorithm is None:
        raise RepauditError("There is nothing to audit. Name an audit file, or give --command.")
    if not isinstance(algorithm, str | os.PathLike):
        if "command" in given:
            raise RepauditError("`command` takes the place of the algorithm. Give only one.")
        return Source(given={"algorithm": algorithm, **given}, search_path=search_path)
    path, entry = split_entry(os.fspath(algorithm))
    try:
        text = Path(path).read_bytes()
    except FileNotFoundError:
        raise RepauditError(
            f"There is no file {path}. Name a Python file that defines `algorithm` and `sample`."
        ) from None
    except OSError as error:
        raise RepauditError(f"Cannot read {path}: {error.strerror}. Name a Python file.") from None
    if text[:2] in (b"\xff\xfe", b"\xfe\xff"):
        raise RepauditError(
            f"{path} is saved as UTF-16, which Python cannot run. Save it as UTF-8."
        )
    if path.endswith((".ipynb", ".json", ".csv")):
        raise RepauditError(
            f"{path} is not a Python file. In a notebook, call repaudit.check(algorithm, sample); "
            "a table goes after --data."
        )
    resolved = str(Path(path).resolve())
    return Source(path=resolved, text=text, entry=entry, given=given, search_path=search_path)


def split_entry(target: str) -> tuple[str, str | None]:
    path, colon, entry = target.rpartition(":")
    if colon and entry.isidentifier() and not os.path.exists(target):
        return path, entry
    return target, None


def pickled_forms(source: Source) -> list[Source]:
    """The source with its callables pickled, before any run can fill a cache. Best form first."""
    assert not isinstance(source.given, bytes)
    homes = awkward_homes(source.given.values())
    forms, reason = [], ""
    for modules in [homes, set()] if homes else [set()]:
        try:
            with pickled_by_value(modules):
                forms.append(replace(source, given=_dumps(dict(source.given))))
        except Exception as error:
            reason = reason or f"{type(error).__name__}: {error}"
    if not forms:
        raise Unsendable(reason)
    return forms


@contextmanager
def pickled_by_value(modules: Iterable[types.ModuleType]) -> Iterator[None]:
    registered = cloudpickle.list_registry_pickle_by_value()
    with ExitStack() as stack:
        for module in (each for each in modules if each.__name__ not in registered):
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        yield


def awkward_homes(values: Iterable[Any]) -> set[types.ModuleType]:
    return {module for value in values if (module := _awkward_home(value))}


def _awkward_home(value: Any) -> types.ModuleType | None:
    """The module that defines a value, if a worker should not or could not import it."""
    while isinstance(value, functools.partial):
        value = value.func
    name = getattr(value, "__module__", None)
    module = sys.modules.get(name) if isinstance(name, str) and name != "__main__" else None
    file = getattr(module, "__file__", None)
    if module is None or (file and is_installed(file)) or name in sys.builtin_module_names:
        return None
    is_test = "@pytest_ar" in vars(module)
    top = sys.modules.get(module.__name__.partition(".")[0], module)
    found = machinery.PathFinder.find_spec(top.__name__)
    elsewhere = found is None or found.origin != getattr(top, "__file__", None)
    return module if is_test or (elsewhere and top is module) else None
