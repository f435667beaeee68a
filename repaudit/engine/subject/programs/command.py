"""A command as words with placeholders. It is split once, and a value fills one word."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from repaudit.errors import RepauditError

EXAMPLE = "Rscript fit.R {data} {seed} {out}"
OURS = ("data", "probes", "seed", "out")

_PLACEHOLDER = re.compile(r"\{(\{[A-Za-z_]\w*\})\}|(?<!\$)\{([A-Za-z_]\w*)\}")
_OPERATOR = re.compile(r"\|\|?|&&?|;|<|[12&]?>>?(&[12])?")
_SHELLS = frozenset({"sh", "bash", "dash", "zsh", "ksh", "fish", "cmd", "pwsh", "powershell"})
_GIVES_A_SCRIPT = re.compile(r"-[a-z]*c[a-z]*|/[ck]|-command", re.IGNORECASE)


def is_command(value: Any) -> bool:
    words = value if isinstance(value, list | tuple) else [value]
    return all(isinstance(word, str | os.PathLike) for word in words)


@dataclass(frozen=True)
class ProgramCommand:
    words: tuple[str, ...]
    text: str

    @classmethod
    def of(cls, given: Any) -> "ProgramCommand":
        if not is_command(given):
            raise RepauditError(f'`command` must be text, such as "{EXAMPLE}".')
        if isinstance(given, str):
            words, text = _split(given), given.strip()
        else:
            words = list(map(os.fspath, given if isinstance(given, list | tuple) else [given]))
            text = " ".join(shlex.quote(word) if " " in word else word for word in words)
        if not words or not words[0] or "\0" in text:
            raise RepauditError(f'The command names no program. Write it as "{EXAMPLE}".')
        return cls(tuple(words), text)

    @property
    def placeholders(self) -> list[str]:
        return list(dict.fromkeys(name for word in self.words for name in _names_in(word)))

    def filled(self, values: Mapping[str, str]) -> list[str]:
        """The words to run. Raises if a shell would take a value for code."""
        for script in self._scripts_of_shells():
            for name in _names_in(script):
                if name in values and not re.fullmatch(r"[\w@%+=:,./\\-]*", values[name]):
                    raise RepauditError(
                        f"The value of {{{name}}} would be read by a shell as part of its script. "
                        f"""Pass it as an argument: sh -c '... "$1"' sh {{{name}}}"""
                    )

        def value(match: re.Match[str]) -> str:
            return match[1] or values.get(match[2], match[0])

        return [_PLACEHOLDER.sub(value, word) for word in self.words]

    def _scripts_of_shells(self) -> Iterator[str]:
        shell = None
        for place, word in enumerate(self.words):
            if Path(word).stem.lower() in _SHELLS:
                shell = Path(word).stem.lower()
            elif shell and _GIVES_A_SCRIPT.fullmatch(word):
                rest = [each for each in self.words[place + 1 :] if each != "--"]
                yield from rest if shell in ("cmd", "pwsh", "powershell") else rest[:1]
                shell = None


def _names_in(word: str) -> list[str]:
    return [name for _, name in _PLACEHOLDER.findall(word) if name]


def _split(text: str) -> list[str]:
    lexer = shlex.shlex(text.replace("\\\n", " "), posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    lexer.escape = "" if os.name == "nt" else "\\"
    try:
        words = list(lexer)
    except ValueError as error:
        raise RepauditError(f"The command cannot be split into words: {error}.") from None
    for word in filter(_OPERATOR.fullmatch, words):
        if word in text.split():
            raise RepauditError(
                f"No shell runs the command, so `{word}` has no meaning in it. Standard output is "
                "the result if there is no {out}. For a pipeline, write a script."
            )
    return words
