"""Telling the user's files from those of Python, its libraries and the system."""

import csv
import functools
import os
import site
import sys
import sysconfig
from pathlib import Path
from types import FrameType

_WINDOWS_DEVICES = "\\\\.\\"


@functools.cache
def _library_roots() -> tuple[str, ...]:
    paths = sysconfig.get_paths()
    roots = [paths["stdlib"], paths["purelib"], paths["platlib"], *site.getsitepackages()]
    roots += [site.getusersitepackages(), str(Path(__file__).parents[2])]
    roots += ["/dev", "/proc", "/sys", "/etc", "/usr/lib", "/usr/share"]
    roots += [os.path.join(sys.base_exec_prefix, name) for name in ("DLLs", "Library", "tcl")]
    if os.name == "nt":
        roots += [os.environ["SYSTEMROOT"]]
    roots += [os.path.realpath(root) for root in roots]
    return (_WINDOWS_DEVICES, *{os.path.normcase(os.path.join(root, "")) for root in roots})


def is_installed(path: str) -> bool:
    """Whether a file belongs to Python, a library or the system, and not to the user."""
    if path.startswith("/dev/shm/"):
        return "/sem." in path or "/joblib_memmapping" in path or "/site-packages/" in path
    path = os.path.normcase(path)
    folders = (f"{os.sep}site-packages{os.sep}", f".dist-info{os.sep}")
    if path.startswith(_library_roots()) or any(folder in path for folder in folders):
        return True
    roots = (os.path.normcase(os.path.join(os.path.abspath(entry), "")) for entry in sys.path)
    path = os.path.normcase(os.path.abspath(path))
    return any(path.startswith(root) and path in _installed_in(root) for root in roots)


@functools.cache
def _installed_in(root: str) -> frozenset[str]:
    """The files that an installer put in a folder, as `pip install --target` does.

    Each distribution lists its own in RECORD, so the user's files may lie among them.
    """
    return frozenset(
        os.path.normcase(os.path.normpath(os.path.join(root, row[0])))
        for record in Path(root).glob("*.dist-info/RECORD")
        for row in csv.reader(record.read_text("utf-8", "replace").splitlines())
        if row
    )


def users_line(frame: FrameType | None) -> list[str]:
    """The innermost line of the user's that led to this frame, if there is one."""
    while frame is not None:
        file = frame.f_code.co_filename
        if not (is_installed(file) or file.startswith(("<frozen", "<class"))):
            return [f"line {frame.f_lineno} of {os.path.basename(file)}"]
        frame = frame.f_back
    return []
