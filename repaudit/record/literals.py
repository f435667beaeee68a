"""Settings as text, in a record and after `--set`. The text is parsed, and never run."""

import ast
import math
from itertools import groupby
from typing import Any

from repaudit import limits

_SHORTEST_RUN = 4  # From so many equal numbers on, `[x] * 4` is shorter than a list of them.


class Vector(list[float]):
    """A setting that the user's functions get as a numpy array. JSON holds it as a list.

    >>> Vector([0.1, 0.9] + [0.0] * 98)
    np.array([0.1, 0.9] + [0.0] * 98)
    """

    def __repr__(self) -> str:
        runs = [list(run) for _, run in groupby(map(repr, self))]
        terms = []
        for is_long, alike in groupby(runs, key=lambda run: len(run) >= _SHORTEST_RUN):
            if is_long:
                terms += [f"[{run[0]}] * {len(run)}" for run in alike]
            else:
                terms.append(f"[{', '.join(text for run in alike for text in run)}]")
        return f"np.array({' + '.join(terms) or '[]'})"


def value_of(text: str) -> Any:
    """As `ast.literal_eval`, but it also reads a `Vector` in the form in which that prints."""
    return ast.literal_eval(_Vectors().visit(ast.parse(text.lstrip(" \t"), mode="eval")))


def is_literal(text: str) -> bool:
    try:
        value_of(text)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError, OverflowError):
        return False
    return True


class _Vectors(ast.NodeTransformer):
    def visit_Call(self, node: ast.Call) -> ast.expr:
        if ast.unparse(node.func) != "np.array" or len(node.args) != 1 or node.keywords:
            return node
        vector: Any = Vector(_numbers(node.args[0]))
        return ast.Constant(vector)


def _numbers(node: ast.expr) -> list[float]:
    match node:
        case ast.BinOp(left, ast.Add(), right):
            numbers, times = _numbers(left) + _numbers(right), 1
        case ast.BinOp(left, ast.Mult(), ast.Constant(int(times))):
            numbers = _numbers(left)
        case _:
            numbers, times = list(ast.literal_eval(node)), 1
    are_finite = all(type(each) in (int, float) and math.isfinite(each) for each in numbers)
    if not are_finite or len(numbers) * times > limits.COORDINATES:
        raise ValueError("not a short list of finite numbers")
    return numbers * times
