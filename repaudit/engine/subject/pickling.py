"""Pickling the functions that a caller passes from Python, and rebuilding them in a worker."""

import functools
import io
import os
import pickle
import re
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

from repaudit.engine.process.installed import is_installed
from repaudit.engine.process.private_copy import moved
from repaudit.engine.source import Source
from repaudit.engine.subject.defaults import without_partial

CachedFunction = type(functools.cache(abs))
_PATHS = (str, type(Path()))


class Unsendable(Exception):
    """The user's functions cannot be rebuilt in another process."""


class SourcePickler(cloudpickle.Pickler):  # type: ignore[misc]
    """cloudpickle, except that absolute paths are marked, and cached functions go by value.

    cloudpickle sends a cached function by name, which fails for one of a script. Here it is sent
    with an empty cache.
    """

    def persistent_id(self, value: Any) -> Any:
        if not is_absolute_path(value):
            return None
        mark = b"P" if isinstance(value, Path) else b"S"
        return mark + str(value).encode(errors="surrogatepass")

    def reducer_override(self, value: Any) -> Any:
        if type(value) is CachedFunction and not _is_importable(value):
            return _cached, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


class _SourceUnpickler(pickle.Unpickler):
    def persistent_load(self, path: bytes) -> str | Path:
        """Point a marked path, such as a function's `__file__`, into the worker's private copy."""
        text = moved(path[1:].decode(errors="surrogatepass"))
        return Path(text) if path.startswith(b"P") else text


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


def pickled_forms(source: Source) -> Iterator[Source]:
    """The source as it can be sent, best form first. Raises Unsendable if there is none.

    Modules that a worker cannot import go by value at first, and by name if that fails.
    """
    homes, reasons = awkward_homes(source.given.values()), []
    ways = [homes, set()] if homes else [homes]
    for modules in ways:
        try:
            with pickled_by_value(modules):
                SourcePickler(file := io.BytesIO()).dump(dict(source.given))
        except Exception as error:
            reasons.append(f"{type(error).__name__}: {error}")
        else:
            yield replace(source, given={}, pickled=file.getvalue())
    if len(reasons) == len(ways):
        raise Unsendable(reasons[0])


def unpickled(content: bytes) -> Mapping[str, Any]:
    try:
        given: Mapping[str, Any] = _SourceUnpickler(io.BytesIO(content)).load()
    except Exception as error:
        # A worker's `__main__` is a file of ours, which means nothing to the user.
        reason = re.sub(r"<module '__main__'[^>]*>", "a new process's __main__", str(error))
        raise Unsendable(f"{type(error).__name__}: {reason}") from None
    return given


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
    name = getattr(without_partial(value), "__module__", None)
    module = sys.modules.get(name) if isinstance(name, str) and name != "__main__" else None
    file = getattr(module, "__file__", None)
    if module is None or (file and is_installed(file)) or name in sys.builtin_module_names:
        return None
    is_test = "@pytest_ar" in vars(module)
    top = sys.modules.get(module.__name__.partition(".")[0], module)
    found = machinery.PathFinder.find_spec(top.__name__)
    elsewhere = found is None or found.origin != getattr(top, "__file__", None)
    return module if is_test or (elsewhere and top is module) else None
