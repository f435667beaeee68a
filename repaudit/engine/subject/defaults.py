"""Which defaults, and which words of a command, a record may show.

Text that is written as a literal in the code is shown. Any other text may come from the
environment or from a file, and so may be a secret. So may a number that is looked up by name.
"""

import ast
import functools
import inspect
import linecache
import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from repaudit.engine.privacy import storable, without_paths
from repaudit.record.settings import texts_in


def may_be_shown(value: Any, name: str, function: Callable[..., Any], audit_file: bytes) -> bool:
    """Whether a default is as written in the function's file or the audit file."""
    stored, sources = storable(value), (audit_file, _text_of_its_file(function))
    trees = [tree for source in sources for tree in _written_for(name, source)]
    is_written = set(texts_in(stored)) <= _literals(trees)
    return is_written and not _may_be_looked_up(_numbers_in(stored), trees)


def shown_command(text: str, audit_file: bytes) -> str:
    """An audit file's `command`, with `<str>` for each argument that is not written in it."""
    trees = _written_for("command", audit_file)
    literals = _literals(trees)

    def shown(word: re.Match[str]) -> str:
        is_written = any(word[0] in literal for literal in literals)
        if not is_written and re.fullmatch(r"-?\d*\.?\d+(e[-+]?\d+)?", word[0]):
            is_written = not _may_be_looked_up([float(word[0])], trees)
        return word[0] if is_written or not word.start() else "<str>"

    return re.sub(r"""[^\s='"]+""", shown, without_paths(text))


def literals_in(source: bytes) -> set[str]:
    return _literals([_parsed(source)])


def without_partial(function: Any) -> Any:
    while isinstance(function, functools.partial):
        function = function.func
    return function


def _text_of_its_file(function: Any) -> str:
    function = inspect.unwrap(without_partial(function))
    code = getattr(function if inspect.isroutine(function) else function.__call__, "__code__", None)
    return "" if code is None else "".join(linecache.getlines(code.co_filename))


@functools.lru_cache(maxsize=8)
def _parsed(source: str | bytes) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):  # Loading the file has shown them.
            return ast.parse(source)
    except (SyntaxError, ValueError):
        return ast.Module([], [])


@functools.lru_cache(maxsize=64)
def _written_for(name: str, source: str | bytes) -> list[ast.AST]:
    """Each default, keyword or variable of this name, and the variables that those use."""
    given: list[ast.AST] = []
    assigned: dict[str, list[ast.AST]] = defaultdict(list)
    for node in ast.walk(_parsed(source)):
        match node:
            case ast.arguments():
                by_place = zip([*node.posonlyargs, *node.args][::-1], node.defaults[::-1])  # noqa: B905
                pairs = [*by_place, *zip(node.kwonlyargs, node.kw_defaults, strict=True)]
                given += [default for each, default in pairs if each.arg == name and default]
            case ast.keyword(arg=keyword) if keyword == name:
                given.append(node.value)
            case (
                ast.Assign(targets=[ast.Name(id=variable)], value=value)
                | ast.AnnAssign(target=ast.Name(id=variable), value=ast.expr() as value)
            ):
                assigned[variable].append(value)
    given += assigned.pop(name, [])
    for tree in given:  # The list grows as it is read.
        for node in ast.walk(tree):
            given += assigned.pop(node.id, []) if isinstance(node, ast.Name) else []
    return given


def _numbers_in(stored: Any) -> list[float]:
    if isinstance(stored, dict | list | tuple):
        items = stored.items() if isinstance(stored, dict) else stored
        return [number for item in items for number in _numbers_in(item)]
    return [stored] if type(stored) in (int, float) else []


def _may_be_looked_up(numbers: list[float], trees: list[ast.AST]) -> bool:
    """Whether numbers may come from a look-up by name, as in `os.environ["PIN"]`."""
    nodes = [node for tree in trees for node in ast.walk(tree)]
    written = {node.value for node in nodes if isinstance(node, ast.Constant)}
    keys = [node.slice for node in nodes if isinstance(node, ast.Subscript)]
    keys += [each for node in nodes if isinstance(node, ast.Call) for each in node.args]
    by_name = any(isinstance(key, ast.Constant) and isinstance(key.value, str) for key in keys)
    return by_name and not set(map(abs, numbers)) <= written


def _literals(trees: Iterable[ast.AST]) -> set[str]:
    """The texts in the code, as a record stores them. `dict(kind=...)` makes a keyword one too."""
    nodes = [node for tree in trees for node in ast.walk(tree)]
    words = [node.value for node in nodes if isinstance(node, ast.Constant)]
    words += [node.arg for node in nodes if isinstance(node, ast.keyword)]
    texts = [word for word in words if isinstance(word, str)]
    return {*map(storable, texts), *map(without_paths, texts)}
