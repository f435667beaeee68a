"""Which defaults, and which words of a command, a record may show.

Text that is written as a literal in the code is shown. Any other text may come from the
environment or from a file, and so may be a secret.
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
    """Whether all the text in a default is a literal of the function's file or the audit file."""
    texts = set(texts_in(storable(value)))
    if texts:
        for source in (audit_file, _text_of_its_file(function)):
            texts -= _written_for(name, source)
    return not texts


def shown_command(text: str, audit_file: bytes) -> str:
    """An audit file's `command`, with `<str>` for each argument that is not written in it."""
    literals = _written_for("command", audit_file)

    def shown(word: re.Match[str]) -> str:
        is_written = any(word[0] in literal for literal in literals)
        is_number = re.fullmatch(r"-?[\d.]+(e[-+]?\d+)?", word[0])
        return word[0] if is_written or is_number or not word.start() else "<str>"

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
def _written_for(name: str, source: str | bytes) -> set[str]:
    """The literals in each default, keyword or variable of this name, and in those that it uses."""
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
    given += assigned[name]
    used = [node.id for each in given for node in ast.walk(each) if isinstance(node, ast.Name)]
    return _literals([*given, *(value for variable in used for value in assigned[variable])])


def _literals(trees: Iterable[ast.AST]) -> set[str]:
    """As a record would store them. A keyword counts, since `dict(kind=...)` makes text of it."""
    nodes = [node for tree in trees for node in ast.walk(tree)]
    words = [node.value for node in nodes if isinstance(node, ast.Constant)]
    words += [node.arg for node in nodes if isinstance(node, ast.keyword)]
    texts = [word for word in words if isinstance(word, str)]
    return {*map(storable, texts), *map(without_paths, texts)}
