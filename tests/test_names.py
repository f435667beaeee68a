"""Rules for names that hold across the package, and that ruff cannot check."""

import ast
import re
from collections import defaultdict
from functools import cache
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

PACKAGE = Path(__file__).parents[1] / "repaudit"
# Python documents these, for named tuples, enums, `sys` and `os`.
DOCUMENTED = {"_asdict", "_fields", "_make", "_replace", "_name_", "_value_", "_getframe", "_exit"}


@cache
def nodes():
    return [
        (path.relative_to(PACKAGE).as_posix(), node)
        for path in sorted(PACKAGE.rglob("*.py"))
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
    ]


def test_each_class_name_has_one_meaning():
    files = defaultdict(list)
    for file, node in nodes():
        if isinstance(node, ast.ClassDef) and node.col_offset == 0:
            files[node.name].append(file)
    assert {name: found for name, found in files.items() if len(found) > 1} == {}


def defined_by(node):
    match node:
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.Name(name, ast.Store()):
            return [name]
        case ast.Attribute(ast.Name("self"), name, ast.Store()):
            return [name]
        case ast.Assign([ast.Name("__slots__")], ast.Tuple(slots)):
            return [slot.value for slot in slots]
    return []


def read_by(node):
    match node:
        case ast.Attribute(_, name):
            return name
        case ast.Call(ast.Name("getattr" | "hasattr" | "setattr"), [_, ast.Constant(name), *_]):
            return name
        case ast.Subscript(ast.Call(ast.Name("vars")), ast.Constant(str(name))):
            return name
    return ""


def test_private_attributes_of_other_libraries_are_used_only_in_private_api():
    known = DOCUMENTED | {name for _, node in nodes() for name in defined_by(node)}
    found = [
        f"{file}:{node.lineno} {name}"
        for file, node in nodes()
        if re.match("_[^_]", name := read_by(node)) and name not in known
        if file != "private_api.py"
    ]
    assert found == []
