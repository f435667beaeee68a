"""Listing the files and packages that the user's code has used so far."""

import contextlib
import functools
import importlib
import platform
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from repaudit.engine.process import processor
from repaudit.engine.process.file_changes import Stamp, stamp
from repaudit.engine.process.file_watch import FileUse, watch
from repaudit.engine.process.installed import is_installed
from repaudit.engine.process.private_copy import real
from repaudit.engine.source import LoadedSource
from repaudit.record.file_hashes import hash_content, hash_file
from repaudit.record.parts import NOT_HASHED, is_hidden
from repaudit.version import __version__


class _State(NamedTuple):
    """All that an inventory depends on. While it stays the same, the last one is reused."""

    source: LoadedSource
    modules: int
    stamps: dict[str, Stamp | None]
    use: FileUse


_last: tuple[_State, "Inventory"] | None = None


@dataclass(frozen=True)
class Inventory:
    """What one process has used so far, for the provenance of a record."""

    files: dict[str, str]
    """Hashes, by the name that a record may hold."""
    paths: dict[str, str]
    """Where each of those files is."""
    packages: dict[str, str]
    use: FileUse
    late_imports: list[str]
    """Libraries that runs imported, and that loading the code did not."""
    python: str
    platform: str
    repaudit: str


def take_inventory(source: LoadedSource) -> Inventory:
    """What this process has used. A module is hashed once, and a data file whenever it changes."""
    global _last
    volatile = _data_files() | set(watch.modules_of_forks.values())
    stamps = {path: stamp(path) for path in volatile}
    state = _State(source, len(sys.modules), stamps, watch.use)
    known = {}
    if _last is not None and _last[0].source is source:
        before, inventory = _last
        if before[1:] == state[1:]:
            return inventory
        for name, digest in inventory.files.items():
            path = inventory.paths[name]
            if before.stamps.get(path) == state.stamps.get(path):
                known[name] = digest
    _last = state, _inventory(source, known, state.use)
    return _last[1]


def _data_files() -> set[str]:
    """The originals of the files that were read. A run may have changed their copies."""
    return set(map(real, watch.inputs))


def note_modules_of_fork(before: set[str]) -> None:
    """Note the user's modules that this fork imported, which its parent would never see."""
    loaded = _loaded()
    new = {name: loaded[name] for name in loaded.keys() - before}
    watch.modules_of_forks |= {name: path for name, path in new.items() if not is_installed(path)}


def _inventory(source: LoadedSource, known: dict[str, str], use: FileUse) -> Inventory:
    paths, packages = {}, {}
    # In the caller's own process, loaded modules say nothing about what this audit uses.
    in_place = source.pickled is None
    modules = {"numpy": str(sys.modules["numpy"].__file__)} if in_place else _loaded()
    for name, path in (modules | watch.modules_of_forks).items():
        if not is_installed(path):
            paths[_record_name(path, source.folder, name)] = path
        elif "." not in name and (version := _version(name, path)):
            packages[name] = version
    for path in sorted(_data_files()):
        paths.setdefault(name := _record_name(path, source.folder), path)
        if is_hidden(name):
            known = {**known, name: NOT_HASHED}
    if source.path is not None:
        known = {**known, source.where: hash_content(source.text)}
        paths[source.where] = source.path
    hashes = {name: known.get(name) or hash_file(path) for name, path in paths.items()}
    late = [name for name in modules if name not in source.modules_at_load]
    return Inventory(
        files={name: digest for name, digest in hashes.items() if digest},
        paths={name: real(path) for name, path in paths.items()},
        packages=packages,
        use=use,
        late_imports=[name for name in late if is_installed(modules[name])],
        python=f"{platform.python_implementation()} {platform.python_version()}",
        platform=processor.described(),
        repaudit=__version__,
    )


def _loaded() -> dict[str, str]:
    files = {
        # Not getattr, which wakes lazy modules.
        name: getattr(module, "__dict__", {}).get("__file__")
        for name, module in list(sys.modules.items())
    }
    return {name: path for name, path in files.items() if isinstance(path, str)}


def _record_name(path: str, folder: Path | None, module: str = "") -> str:
    path, folder = real(path), folder and Path(real(folder))
    if folder is not None and Path(path).is_relative_to(folder):
        return Path(path).relative_to(folder).as_posix()
    depth = module.count(".") + 1 + (Path(path).name == "__init__.py")
    parts = Path(path).parts
    if not module:  # The name of `~/.aws/credentials` must show that it is hidden.
        own = (folder or Path(real(Path.cwd()))).parts
        hidden = [k for k, part in enumerate(parts) if is_hidden(part) and part not in own]
        depth = len(parts) - hidden[-1] if hidden else depth
    return "/".join(parts[-depth:])


def _version(name: str, path: str) -> str | None:
    if name.startswith("_") or name in sys.stdlib_module_names or name == "repaudit":
        return None
    root = Path(path).parents[1 if Path(path).stem == "__init__" else 0]
    version = _distributions(root).get(name.lower()) or vars(sys.modules[name]).get("__version__")
    return version if isinstance(version, str) else None


@functools.cache
def _distributions(root: Path) -> dict[str, str]:
    # importlib.metadata would take longer to import than a small audit takes to run.
    stems = (entry.stem.partition("-") for entry in root.glob("*.dist-info"))
    return {name.lower(): version for name, _, version in stems}


def import_libraries(names: Iterable[str]) -> None:
    """Import once, before forking, what each run would otherwise import for itself."""
    for name in names:
        if name not in sys.modules:
            with contextlib.suppress(Exception):
                importlib.import_module(name)
