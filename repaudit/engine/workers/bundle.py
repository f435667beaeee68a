"""Taking an audit's files to a machine with another file system, and unpacking them there."""

import ast
import os
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from repaudit.engine.process.file_changes import CLOCK_SLACK
from repaudit.engine.process.installed import is_installed
from repaudit.engine.source import Source
from repaudit.errors import RepauditError

MAX_BYTES = 2**30  # A choice: the bundle is held in memory here and on each worker.


def bundled(source: Source, loaded: Iterable[str]) -> Source:
    """The source with its local modules and data. `loaded` are the files that loading it read.

    What a run imports or opens later is found by reading the code: its import statements, and
    any string that names a file.
    """
    folders = [str(source.folder)] if source.path else []
    roots = [entry for entry in source.search_path if not is_installed(os.path.join(entry, ""))]
    files: dict[str, bytes] = {}
    waiting, size = list(loaded), 0
    while waiting:
        path = os.path.abspath(waiting.pop())
        if path in files or not os.path.isfile(path) or is_installed(path):
            continue
        size += os.path.getsize(path)
        if size > MAX_BYTES:
            raise RepauditError(
                f"With {os.path.basename(path)}, the audit's files pass {MAX_BYTES >> 30} GB, too "
                "much to send to workers. Pass a table with --data, or use a smaller file."
            )
        files[path] = source.text if path == source.path else Path(path).read_bytes()
        if path.endswith(".py"):
            waiting += _named_in(files[path], Path(path).parent, [*folders, *roots])
    return replace(source, search_path=tuple(roots), bundle=(os.getcwd(), files), began=None)


def unbundled(source: Source, scratch: Path) -> Source:
    """Write out the source's bundle, if it has one, and move to the working folder in it."""
    if source.bundle is None:
        return source
    folder, files = source.bundle

    def here(path: str) -> Path:
        return scratch.resolve().joinpath("files", *Path(path).parts[1:])

    for path, content in files.items():
        here(path).parent.mkdir(parents=True, exist_ok=True)
        here(path).write_bytes(content)
        here(path).chmod(0o700)  # It may be the program of a command.
    here(folder).mkdir(parents=True, exist_ok=True)
    os.chdir(here(folder))
    time.sleep(CLOCK_SLACK)  # So that these files are older than the audit.
    roots = tuple(str(here(entry)) for entry in source.search_path)
    moved = source.path and str(here(source.path))
    return replace(source, path=moved, search_path=roots, bundle=None)


def _named_in(code: bytes, folder: Path, roots: list[str]) -> Iterator[str]:
    try:
        nodes = list(ast.walk(ast.parse(code)))
    except (SyntaxError, ValueError):
        return
    for node in nodes:
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield from _module_files(alias.name, roots)
        elif isinstance(node, ast.ImportFrom):
            starts = [str(folder.joinpath(*[".."] * (node.level - 1)))] if node.level else roots
            for alias in node.names:
                yield from _module_files(f"{node.module or ''}.{alias.name}".strip("."), starts)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            if 0 < len(node.value) < 200 and not os.path.isabs(node.value):
                yield from (node.value, os.path.join(folder, node.value))


def _module_files(name: str, roots: list[str]) -> Iterator[str]:
    parts = name.split(".")
    for root in roots:
        for depth in range(1, len(parts) + 1):
            stem = os.path.join(root, *parts[:depth])
            yield from (f"{stem}.py", os.path.join(stem, "__init__.py"))
