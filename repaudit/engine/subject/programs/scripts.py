"""The files that a command names, which a record hashes and a cluster is sent."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from repaudit.engine.job import RunFailure
from repaudit.engine.process import private_copy
from repaudit.engine.process.file_watch import is_input, seal, unwatched, watch
from repaudit.engine.process.installed import is_installed
from repaudit.engine.process.private_copy import is_broad, project_of, real
from repaudit.errors import RepauditError

_NAME = re.compile(r"""[^\s'"`=,;()<>|&$]+""")
_QUOTED = re.compile(r"""["']([^"'\n]+)["']""")
_ABSOLUTE = re.compile(r"""(?<![\w./~})])/[^\s'"`,;:()<>|&$]+""")
_REDIRECTION = re.compile(r">\s*\S+")
_LONGEST_SCRIPT = 2**20  # The bytes searched for names. A choice: a longer file is likely data.
_LONGEST_NAME = 250  # Just under the 255 bytes that file systems allow.


def folder_to_run_in(words: Iterable[str], of_audit_file: Path | None) -> Path:
    """The audit file's folder if the command names a file in it, or else the working folder."""
    for name in _names(words):
        if of_audit_file and not os.path.isabs(name) and os.path.isfile(of_audit_file / name):
            return of_audit_file
    return Path.cwd()


@unwatched()
def as_seen_here(word: str, folder: Path) -> str:
    """A word of a command, with its paths moved into the private copy.

    If it names a script, that script's project is copied first.
    """
    if (copy := private_copy.current) is None:
        return word
    _seal()
    copy.take_in_neighbours(word)
    for name in _names([word]):
        if _is_input(path := Path(os.path.abspath(folder / name))) and (text := _script_in(path)):
            for project in _projects_of(Path(real(path.resolve())), Path(real(folder))):
                copy.take_in(project, even_if_crowded=True)
            copy.take_in_neighbours(text)
    _seal()
    if (whole := copy.moved(word)) != word:  # Only a whole word may hold spaces.
        return whole
    return _ABSOLUTE.sub(lambda match: copy.moved(match[0]), word)


def _seal() -> None:
    try:
        seal("another program")
    except RunFailure as refusal:
        raise RepauditError(refusal.message) from None


def _projects_of(script: Path, folder: Path) -> list[Path]:
    """Where a script may write: its own project, and the nearest folder above it and `folder`."""
    if script.parent.name == "bin" and not script.is_relative_to(folder):
        return []
    shared = [each for each in script.parents if folder.is_relative_to(each)][:1]
    is_users = [each for each in (project_of(script.parent), *shared) if not is_broad(each)]
    return [each for each in is_users if not private_copy.is_a_tools(each)]


def texts_of_scripts() -> list[str]:
    return [text for path in sorted(watch.inputs) if (text := _script_in(Path(path)))]


def note_named_files(words: list[str], folder: Path) -> None:
    """Count the files that a command names as inputs, and the scripts that those name in turn."""
    is_interpreter = os.path.isabs(words[0]) and _text_of(Path(words[0])) is None
    waiting = [folder / name for name in _names(words[is_interpreter:])]
    seen = set()
    while waiting:
        path = Path(os.path.abspath(waiting.pop()))
        if path in seen or not _is_input(path):
            continue
        seen.add(path)
        watch.inputs.add(str(path))
        if path.suffix and (text := _script_in(path)):
            waiting += _scripts_named(text, path.suffix, (folder, path.parent))


def _names(words: Iterable[str]) -> Iterator[str]:
    previous = ""
    for word in words:
        if previous == "-m":
            module = word.replace(".", "/")
            yield from (f"{module}.py", f"{module}/__main__.py")
        yield from (word, word.partition("=")[2], *_NAME.findall(_REDIRECTION.sub("", word)))
        previous = word


def _scripts_named(text: str, suffix: str, folders: Iterable[Path]) -> list[Path]:
    names = {*_NAME.findall(text), *_QUOTED.findall(text)}
    if suffix == ".py":
        statements = re.findall(r"^\s*(?:from|import)\s(.*)", text, re.MULTILINE)
        modules = re.findall(r"\w[\w.]*", " ".join(statements))
        names |= {f"{module.replace('.', '/')}.py" for module in modules}
    named = [name for name in names if name.lower().endswith(suffix.lower())]
    return [each / name for name in named if len(name) < _LONGEST_NAME for each in folders]


def _is_input(path: Path) -> bool:
    return is_input(str(path)) and path.suffix != ".log" and not is_installed(str(path))


def _script_in(path: Path) -> str | None:
    return None if path.suffix.lower() in (".csv", ".txt") else _text_of(path)


def _text_of(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            content = file.read(_LONGEST_SCRIPT)
    except OSError:
        return None
    return None if b"\0" in content else content.decode(errors="replace")
