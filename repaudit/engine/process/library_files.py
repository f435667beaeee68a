"""The caches, settings and fonts that libraries keep outside the folder they are installed in."""

import os
import sys
from pathlib import Path
from types import FrameType

from repaudit.engine.process.installed import is_installed

_FONTS = (".ttf", ".ttc", ".otf", ".afm", ".pfb")
_HOMES = ("~/.cache", "~/.config", "~/.local/share", "~/Library/Caches")
_HOME_VARIABLES = ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "LOCALAPPDATA")


def is_librarys_own(path: str) -> bool:
    """While a file is being opened: whether a library wants it for itself, not for the user."""
    libraries = set()
    opener: FrameType | None = sys._getframe()
    while opener is not None and _package_of(opener) == "repaudit":
        opener = opener.f_back
    while opener is not None and _is_librarys_code(opener):
        name = _package_of(opener)
        if name == "repaudit":
            break
        if opener.f_code.co_name == "<module>" and name != "__main__":
            return True  # It is being imported.
        libraries.add(name)
        opener = opener.f_back
    libraries -= sys.stdlib_module_names
    if not libraries:
        return False
    homes = [*map(os.path.expanduser, _HOMES), *filter(None, map(os.environ.get, _HOME_VARIABLES))]
    libraries |= {name.partition("_")[0] for name in libraries}  # As `huggingface_hub` does.
    folders = [Path(home, name) for name in libraries for home in homes]
    folders += [Path(os.path.expanduser(f"~/.{name}")) for name in libraries]
    return path.lower().endswith(_FONTS) or any(map(Path(path).is_relative_to, folders))


def _package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def _is_librarys_code(frame: FrameType) -> bool:
    file = frame.f_code.co_filename
    return file.startswith("<frozen ") or is_installed(file)
