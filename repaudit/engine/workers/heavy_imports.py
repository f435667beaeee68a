"""Which imports a warm parent may make in advance: only those that loading would begin with."""

import ast
import os
import re
import sys
from collections.abc import Iterator
from importlib.machinery import PathFinder

from repaudit.engine.process.installed import is_installed
from repaudit.engine.source import Source

# These are imported outside the private copy, so they must note no path of the working folder. Nor
# may they make a generator that a fork would have to reseed. Their threads are seen, not assumed.
_HEAVY = (
    *("pandas", "polars", "scipy", "sklearn", "statsmodels", "networkx"),
    *("lightgbm", "xgboost", "torch", "jax"),
)
_IN_A_PICKLE = re.compile(rb"(?:%b)(?:\.\w+)*(?=\x94)" % "|".join(_HEAVY).encode())
_SEARCHED_BYTES = 2**20  # A choice: more would be mostly data. A missed name only costs time.


def heavy_imports(source: Source, has_table: bool = False) -> tuple[str, ...]:
    """The import statements for a warm parent. `has_table` is for a table not yet read."""
    has_table = has_table or source.table is not None
    found = [("pandas", "import pandas")] * has_table + list(_at_the_top(source.text))
    if source.pickled is not None and source.path is None:
        names = map(bytes.decode, _IN_A_PICKLE.findall(source.pickled[:_SEARCHED_BYTES]))
        found += [(name, f"import {name}") for name in names if name in sys.modules]
    folders = [os.path.dirname(source.path or ""), *source.search_path]
    libraries = {name.partition(".")[0] for name, _ in found}
    if not all(_is_the_installed_one(library, folders) for library in libraries):
        return ()
    return tuple(dict.fromkeys(statement for _, statement in found))


def _at_the_top(text: bytes) -> Iterator[tuple[str, str]]:
    """The heavy imports that a file begins with, before any code that could change their effect."""
    try:
        statements = ast.parse(text).body
    except (SyntaxError, ValueError):
        return
    for statement in statements:
        if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant):
            continue
        if isinstance(statement, ast.Import):
            imports = [(each.name, f"import {each.name}") for each in statement.names]
        elif isinstance(statement, ast.ImportFrom) and not statement.level:
            imports = [(statement.module or "", ast.unparse(statement))]
        else:
            return
        for name, code in imports:
            if (package := name.partition(".")[0]) in _HEAVY:
                yield name, code
            elif package not in ("numpy", "repaudit", *sys.stdlib_module_names):
                return


def _is_the_installed_one(library: str, folders: list[str]) -> bool:
    spec = PathFinder.find_spec(library, list(filter(None, folders)))
    return spec is not None and is_installed(spec.origin or "")
