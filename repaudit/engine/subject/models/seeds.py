"""Finding every seed that an estimator takes, however it is spelt, and setting it from r."""

import inspect
import random
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from repaudit.engine.streams import Stream
from repaudit.engine.subject.models import anatomy
from repaudit.outputs.libraries import is_instance

_NAME = re.compile(r"((^|_)seed|(?-i:Seed)|rand(om)?_?(state|seed|gen(erator)?)|^p?rng)$", re.I)
_WANTS_A_GENERATOR = re.compile(r"(rng|gen(erator)?)$")
_HOLDS_SETTINGS = re.compile(
    r"(params|parameters|args|kwds|kws|options|config|settings|grid|distributions|spaces?)$"
)
_MOST_SEEDS = 10_000  # A random search may draw from range(2**31), but never fits this many.
_FROM_AN_INTEGER: dict[type, Callable[[int], Any]] = {
    np.random.Generator: np.random.default_rng,
    np.random.RandomState: np.random.RandomState,
    np.random.SeedSequence: np.random.SeedSequence,
    random.Random: random.Random,
}

SeedAt = Callable[[str], int]
"""Gives the seed for a place in an estimator, from the path to that place."""


class Site(NamedTuple):
    """A part of an estimator that takes seeds, and the value that each has so far."""

    path: str
    part: Any
    seeds: dict[str, Any]


def sites(estimator: Any) -> list[Site]:
    found = (Site(path, part, _seeds_of(part)) for path, part in anatomy.parts(estimator))
    return [site for site in found if site.seeds]


def sow(places: list[Site], seed_at: SeedAt) -> None:
    """Give each seed a value of its own. Inner parts come first, since an outer may copy them."""
    drawn = [
        redrawn(_as_integers(seeds) if _only_keeps_its_arguments(part) else seeds, seed_at, path)
        for path, part, seeds in places
    ]
    for (_, part, _), values in reversed(list(zip(places, drawn, strict=True))):
        (assign if _only_keeps_its_arguments(part) else _build_again)(part, values)


def from_r(r: Stream) -> SeedAt:
    return lambda path: r.branch(path).integer()


def redrawn(seeds: Mapping[str, Any], seed_at: SeedAt, path: str) -> dict[str, Any]:
    """A new value for each seed, of the type that the old one had."""
    return {name: _like(name, old, seed_at, f"{path}/{name}") for name, old in seeds.items()}


def seeds_of_fit(estimator: Any) -> dict[str, Any]:
    """The seeds that are arguments of `fit`, as in `fit(X, y, seed=0)`."""
    return _seeds_among(anatomy.defaults(estimator.fit))


def is_seed(name: str, value: Any) -> bool:
    if isinstance(value, tuple(_FROM_AN_INTEGER)) or is_instance(value, "torch", "Generator"):
        return True
    is_number = isinstance(value, int | np.integer | None) and not isinstance(value, bool)
    return is_number and _NAME.search(name) is not None


def assign(part: Any, values: Mapping[str, Any]) -> None:
    # scikit-learn's own `set_params` only sets attributes, and slowly.
    if values and hasattr(part, "set_params") and anatomy.library(part) != "sklearn":
        part.set_params(**values)
    else:
        for name, value in values.items():
            setattr(part, name, value)


def _seeds_of(part: Any) -> dict[str, Any]:
    if anatomy.is_frozen(part):
        return {}
    if not hasattr(part, "get_params"):
        return {"random_state": None} if getattr(part, "shuffle", True) else {}
    listed = part.get_params(deep=False)
    if _only_keeps_its_arguments(part):
        return _seeds_among(listed)
    if anatomy.comes_from(part, "catboost"):  # It has two names for one seed, and refuses both.
        return _seeds_among(listed) or {"random_seed": None}
    return _seeds_among(anatomy.constructor_defaults(part) | listed)


def _as_integers(seeds: Mapping[str, Any]) -> dict[str, Any]:
    """The seeds with an integer in place of each generator, which scikit-learn always accepts."""
    return {name: 0 if is_seed(name, old) else old for name, old in seeds.items()}


def _seeds_among(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if _has_a_seed(name, value)}


def _has_a_seed(name: str, value: Any, above: tuple[int, ...] = ()) -> bool:
    return is_seed(name, value) or bool(_seeds_within(name, value, above))


def _seeds_within(name: str, value: Any, above: tuple[int, ...]) -> dict[Any, tuple[str, Any]]:
    """The contents of a setting that are or hold a seed, each with the name that it goes by.

    The values in a search's list go by the name of the list. The keys of a dict are names only if
    it holds settings: in `class_weight`, "seed" is a class.
    """
    if id(value) in above:
        return {}
    has_names = not isinstance(value, Mapping) or _HOLDS_SETTINGS.search(name)
    found = {}
    for key, child in anatomy.contents(_listed(name, value)).items():
        called = (key.rpartition("__")[2] if isinstance(key, str) else name) if has_names else ""
        if _has_a_seed(called, child, (*above, id(value))):
            found[key] = called, child
    return found


def _listed(name: str, value: Any) -> Any:
    """The value, but as a list if it is a range or an array of seeds, as a search may have."""
    is_series = isinstance(value, range) or (isinstance(value, np.ndarray) and value.ndim == 1)
    return list(value[:_MOST_SEEDS]) if is_series and _NAME.search(name) else value


def _like(name: str, old: Any, seed_at: SeedAt, path: str, above: tuple[int, ...] = ()) -> Any:
    if not is_seed(name, old):
        changes = {
            key: _like(called, child, seed_at, f"{path}/{key}", (*above, id(old)))
            for key, (called, child) in _seeds_within(name, old, above).items()
        }
        return anatomy.with_contents(_listed(name, old), changes)
    seed = seed_at(path)
    if is_instance(old, "torch", "Generator"):
        return type(old)(old.device).manual_seed(seed)
    if old is None and _WANTS_A_GENERATOR.search(name):
        return np.random.default_rng(seed)
    makers = (make for cls, make in _FROM_AN_INTEGER.items() if isinstance(old, cls))
    return next(makers, int)(seed)


def _only_keeps_its_arguments(part: Any) -> bool:
    return anatomy.library(part) == "sklearn" or not hasattr(part, "get_params")


def _build_again(part: Any, seeds: Mapping[str, Any]) -> None:
    """Run `__init__` again with new seeds, since `set_params` misses a generator made there."""
    copier = inspect.getmodule(getattr(type(part), "__sklearn_clone__", None))
    if copier is not None and copier.__name__ != "sklearn.base":
        assign(part, seeds)  # It holds more than its arguments.
    else:
        part.__init__(**part.get_params(deep=False) | seeds)
