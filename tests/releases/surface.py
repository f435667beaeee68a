"""The public surface as plain data, and the ways in which a later one may break it."""

import dis
import importlib
import inspect
import re
import typing
from collections.abc import Mapping
from importlib.metadata import entry_points

from tests.releases.support import run

PACKAGES = (
    *("algorithms", "algorithms.bounds", "certificate", "grids", "outputs", "paper", "problems"),
    *("record", "stats", "tables", "testing"),
)
_BY_POSITION = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")
_VARIADIC = ("VAR_POSITIONAL", "VAR_KEYWORD")


def surface():
    names = {}
    for package in ("repaudit", *(f"repaudit.{name}" for name in PACKAGES)):
        module = importlib.import_module(package)
        names |= {f"{package}.{name}": describe(getattr(module, name)) for name in module.__all__}
    return {"names": names, "commands": _commands(), "plugin": _plugin()}


def shown_in(manual, whole):
    """The part of a surface that this text of the manual shows, which is all that we promise."""
    words = set(re.findall(r"\w+", manual))
    names = {}
    for path, found in whole["names"].items():
        name = path.rpartition(".")[2]
        if name not in words:
            continue
        names[path] = found = dict(found)
        if "members" in found:
            found["members"] = {k: v for k, v in found["members"].items() if k in words}
            if not re.search(rf"\b{name}\(", manual):  # Nobody is told to make one.
                found.pop("arguments", None)
    return whole | {"names": names}


def describe(value):
    if typing.get_origin(value) is typing.Literal:
        return {"values": dict.fromkeys(typing.get_args(value), True)}
    if isinstance(value, Mapping):
        return {"keys": dict.fromkeys(value, True)}
    if inspect.isclass(value):
        found = {"members": _members(value)}
        if issubclass(value, Exception):
            found["bases"] = {b.__name__: True for b in value.__mro__ if b.__module__ == "builtins"}
            if not inspect.isfunction(value.__init__):
                return found
        return found | _call(value)
    return _call(value) if callable(value) and typing.get_origin(value) is None else {}


def _members(cls):
    members = {}
    for base in reversed(cls.__mro__):
        if base.__module__.partition(".")[0] != "repaudit":
            continue
        members |= {name: {} for name in inspect.get_annotations(base)}
        for name, value in vars(base).items():
            if name == "__init__" and inspect.isfunction(value):
                steps = dis.get_instructions(value)
                members |= {step.argval: {} for step in steps if step.opname == "STORE_ATTR"}
            elif not re.fullmatch(r"_.*|set_\w+_request", name):  # scikit-learn adds the latter.
                member = getattr(cls, name, None)
                members[name] = _call(member) if inspect.isfunction(member) else {}
    return {name: members[name] for name in sorted(members) if not name.startswith("_")}


def _call(function):
    arguments = {}
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        kind = each.kind.name
        if kind in _VARIADIC:
            arguments["*" if kind == "VAR_POSITIONAL" else "**"] = {}
            arguments = {name: {"keyword": True} for name in _unpacked(function, each)} | arguments
        elif not each.name.startswith("_"):
            found = {} if kind == "POSITIONAL_ONLY" else {"keyword": True}
            if kind in _BY_POSITION:
                found["position"] = position
            if each.default is each.empty:
                found["required"] = True
            else:
                found["default"] = re.sub(r" at 0x\w+", "", repr(each.default))
            arguments[each.name] = found
    return {"arguments": arguments}


def _unpacked(function, parameter):
    """The keywords behind `**options: Unpack[...]`."""
    annotation = parameter.annotation
    if isinstance(annotation, str):
        try:
            annotation = typing.get_type_hints(function)[parameter.name]
        except NameError:  # Imported for the type checker alone.
            return []
    if typing.get_origin(annotation) is not typing.Unpack:
        return []
    (options,) = typing.get_args(annotation)
    return sorted(options.__required_keys__ | options.__optional_keys__)


def _commands():
    """Read from --help, as a user would."""
    listed = run("--help").out.partition("Commands:")[2]
    names = re.findall(r"(?m)^  (\w+)", listed)
    return {"repaudit": _flags(run("--help").out)} | {
        name: _flags(run(name, "--help").out) for name in names
    }


def _flags(text):
    flags = {}
    for entry in re.split(r"\n  (?=-)", text)[1:]:
        head = re.split(r"  |\n", entry)[0]
        names, value = re.fullmatch(r"((?:-[\w-]+(?:, )?)+) ?(.*)", head).groups()
        found = {"takes a value": bool(value)}
        if value.startswith("["):
            found["choices"] = dict.fromkeys(value.strip("[]").split("|"), True)
        if "[required]" in entry:
            found["required"] = True
        flags |= dict.fromkeys(names.split(", "), found)
    operands = re.search(r"\[OPTIONS\](.*)", text)[1].split()
    for position, word in enumerate(operands):
        found = {"many": True} if word.endswith("...") else {}
        flags[f"operand {position}"] = found | ({} if word.startswith("[") else {"required": True})
    return {"arguments": flags}


class _Parser:
    """Stands in for pytest's parser, and notes what the plugin adds to it."""

    def __init__(self):
        self.options = {}

    def getgroup(self, *_, **__):
        return self

    def addoption(self, *names, default=None, action="store", **_):
        self.options |= {name: {"default": repr(default), "action": action} for name in names}

    def addini(self, name, help, type=None, default=None, **_):
        self.options[name] = {"default": repr(default), "type": type}


def _plugin():
    (plugin,) = entry_points(group="pytest11", name="repaudit")
    parser = _Parser()
    plugin.load().pytest_addoption(parser)
    return parser.options


def breaks(old, new, path=""):
    """Each thing that worked with the old surface and would not with the new."""
    if not isinstance(old, dict):
        if old != new:
            yield f"{path} was {old}, and is {new}"
        return
    for key in old:
        if key in new:
            yield from breaks(old[key], new[key], f"{path}/{key}")
        elif key != "required":
            yield f"{path}/{key} is gone"
    if "arguments" in old:
        for name, argument in new.get("arguments", {}).items():
            if argument.get("required") and not old["arguments"].get(name, {}).get("required"):
                yield f"{path}/arguments/{name} is now required"
