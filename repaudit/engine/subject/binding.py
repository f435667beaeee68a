"""Deciding what each parameter of a user's function is given. Nothing is guessed."""

import dis
import functools
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from inspect import Parameter
from typing import Any

import numpy as np

from repaudit.engine.job import Job
from repaudit.engine.streams import INSTANCE, Stream, Streams
from repaudit.engine.subject.defaults import may_be_shown, without_partial
from repaudit.engine.subject.learner import Stage
from repaudit.errors import RepauditError
from repaudit.families import Box, Simplex
from repaudit.record.literals import Vector

RANDOM_NAMES = ("rng", "seed", "random_state")

_FORMS = {
    "algorithm": "def algorithm(data, rng):",
    "sample": "def sample(n, rng):",
    "environment": "def environment(n, rng):",
    "instance": "def instance(rng):",
    "first_stage": "def first_stage(data):",
    "output": "def output(result):",
    "loss": "def loss(result):",
}
_WITHOUT_DATA = ("instance", "bound")
"""The roles that get every parameter by its name."""
_WITHOUT_RANDOMNESS = ("output", "first_stage", "bound")
_POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
_STARRED = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


@dataclass(frozen=True)
class Signature:
    """A user's function in one of the roles of an audit file."""

    role: str
    function: Callable[..., Any]
    first: str
    rest: Mapping[str, Parameter]

    @property
    def name(self) -> str:
        return name_of_callable(self.function)

    @property
    def defaults(self) -> dict[str, Any]:
        return {
            name: parameter.default
            for name, parameter in self.rest.items()
            if parameter.default is not Parameter.empty and name not in RANDOM_NAMES
        }

    @property
    def pinned(self) -> Mapping[str, Any]:
        """Keywords fixed by `functools.partial`, which only `--set` overrides."""
        return self.function.keywords if isinstance(self.function, functools.partial) else {}

    @property
    def random_names(self) -> list[str]:
        return [name for name in self.rest if name in RANDOM_NAMES and name not in self.pinned]

    def reads(self, name: str) -> bool:
        """Whether the body looks at a parameter. True when that cannot be told."""
        code = getattr(self.function, "__code__", None)
        if code is None or name in code.co_cellvars or name not in code.co_varnames:
            return True
        for step in dis.get_instructions(code):
            names = step.argval if isinstance(step.argval, tuple) else (step.argval,)
            if "FAST" in step.opname and name in names:
                return "LOAD" in step.opname
        return "locals" in code.co_names


@dataclass(frozen=True)
class Instances:
    """Stands for `instance` among a function's arguments. Each call gets that of its pair."""

    draw: Stage
    streams: Streams

    def of_pair(self, pair: int) -> Any:
        """Drawn again for each use, so that no run sees what another has changed or used up."""
        return self.draw(None, self.streams(INSTANCE, pair))


def takes_instances(sample: Any, instance: Any) -> bool:
    """Whether these are `sample(n, rng, instance)` and `instance(rng)`, and not other things."""
    try:
        taken = signature_of("sample", sample).rest["instance"]
        first = next(iter(inspect.signature(instance).parameters), None)
    except (RepauditError, KeyError, TypeError, ValueError):
        return False
    return taken.default is Parameter.empty and first in RANDOM_NAMES


def name_of_callable(function: Any) -> str:
    function = without_partial(function)
    return str(getattr(function, "__name__", type(function).__name__))


def signature_of(role: str, function: Any) -> Signature:
    if not callable(function):
        raise RepauditError(
            f"`{role}` must be a function, but it is {type(function).__name__}. {_fix(role)}"
        )
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        return Signature(role, function, "", {})  # A builtin such as `max` takes just the data.
    first = ""
    if role not in _WITHOUT_DATA:
        if not parameters or parameters[0].kind not in (*_POSITIONAL, Parameter.VAR_POSITIONAL):
            raise RepauditError(f"`{role}` has no first parameter to be called with. {_fix(role)}")
        if (first := parameters.pop(0).name) in RANDOM_NAMES:
            raise RepauditError(f"`{role}` has `{first}` first. {_fix(role)}")
    return Signature(
        role, function, first, {p.name: p for p in parameters if p.kind not in _STARRED}
    )


def arguments_for(
    signature: Signature, job: Job, fallbacks: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """The value of each parameter after the first, apart from the random ones."""
    claim = {"n": job.n} if job.rho is None else {"n": job.n, "rho": job.rho}
    settings, arguments = job.parameters, {}
    for name, parameter in signature.rest.items():
        if name in signature.random_names and signature.role not in _WITHOUT_RANDOMNESS:
            continue
        if name in settings:
            arguments[name] = settings[name]
        elif isinstance(fallback := (fallbacks or {}).get(name), Instances):
            arguments[name] = fallback
        elif name in claim and name not in signature.pinned:
            arguments[name] = claim[name]
        elif parameter.default is not Parameter.empty:
            arguments[name] = parameter.default
        elif fallbacks and name in fallbacks:
            arguments[name] = fallbacks[name]
        else:
            raise RepauditError(_unbound(signature, name))
    return arguments


def as_called(
    signature: Signature, arguments: Mapping[str, Any], job: Job, audit_file: bytes
) -> str:
    listed = {k: v for k, v in arguments.items() if k != "n" and not isinstance(v, Instances)}
    hidden = [
        name
        for name in listed.keys() - job.parameters.keys()
        if not may_be_shown(listed[name], name, signature.function, audit_file)
    ]
    return job.as_called(signature.name, listed, hidden)


def with_vectors(arguments: Mapping[str, Any], family: Any) -> dict[str, Any]:
    """A list that is given for a Simplex or a Box of the family counts as a vector."""
    spaces = family if isinstance(family, Mapping) else {}
    return {
        name: Vector(value)
        if isinstance(spaces.get(name), Simplex | Box) and isinstance(value, list | tuple)
        else value
        for name, value in arguments.items()
    }


def taking_arrays(function: Callable[..., Any], arguments: Mapping[str, Any]) -> Callable[..., Any]:
    """The function, with a new array for each vector in each call, so that it may change them."""
    if not any(isinstance(value, Vector) for value in arguments.values()):
        return function

    def array(value: Any) -> Any:
        return np.array(value, float) if isinstance(value, Vector) else value

    def call(*placed: Any, **keywords: Any) -> Any:
        return function(*map(array, placed), **{k: array(value) for k, value in keywords.items()})

    return call


def bind(signature: Signature, arguments: Mapping[str, Any]) -> Stage:
    """The function as `call(first, stream)`, with the global generators seeded from the stream."""
    function = taking_arrays(signature.function, arguments)
    random_names = [name for name in signature.random_names if name not in arguments]
    by_place = [n for n, each in signature.rest.items() if each.kind is Parameter.POSITIONAL_ONLY]
    instances, has_first = arguments.get("instance"), signature.role not in _WITHOUT_DATA

    with_arguments = functools.partial(function, **arguments) if arguments else function

    def call_with_rng(first: Any, stream: Stream) -> Any:
        stream.seed_globals()
        return with_arguments(first, rng=stream.generator())

    def call(first: Any, stream: Stream) -> Any:
        keywords = dict(arguments)
        for name in random_names:
            keywords[name] = stream.generator() if name == "rng" else stream.integer()
        if isinstance(instances, Instances):
            keywords["instance"] = instances.of_pair(stream.pair)
        stream.seed_globals()
        placed = [keywords.pop(name) for name in by_place]
        return function(*[first] * has_first, *placed, **keywords)

    is_plain = has_first and not (by_place or isinstance(instances, Instances))
    return call_with_rng if is_plain and random_names == ["rng"] else call


def _fix(role: str) -> str:
    if role in ("algorithm", "sample", "environment", "instance"):
        return f"Write it as `{_FORMS[role]}`."
    return (
        f"In an audit file, the name `{role}` is reserved for `{_FORMS[role][4:-1]}`. "
        f"If yours is something else, rename it, say to `my_{role}`."
    )


def _unbound(signature: Signature, name: str) -> str:
    role = signature.role
    problem = (
        f"`{signature.name}({', '.join(filter(None, [signature.first, *signature.rest]))})` "
        f"needs `{name}`, and nothing says what to pass."
    )
    if name == "rho":
        return f"{problem} State a claim with --rho, or give it a default."
    if name == "instance" and role != "algorithm":
        return f"{problem} Add `def instance(rng):`, and let `sample` take `instance`."
    if role == "bound":
        takes = "n, rho, settings, `instance` and the defaults of `sample`"
        return f"{problem} A bound can take {takes}."
    if name in RANDOM_NAMES:
        return f"{problem} `{role}` may use no randomness; move that part to `algorithm`."
    by_flag = f"give `{name}` a default, or pass --set {name}=VALUE"
    if role == "algorithm":
        return (
            f"{problem} The whole sample arrives as the first argument, and randomness as `rng` "
            f"or `seed`:\ndef algorithm(data, rng):\n    X, y = data\n"
            f"If it is a setting, {by_flag}."
        )
    return f"{problem} {_fix(role)} If it is a setting, {by_flag}."
