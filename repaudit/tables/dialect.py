"""What the user says about how a table is written. Whatever is None is told from the file."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from repaudit.errors import RepauditError

SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class Dialect:
    encoding: str | None = None
    sep: str | None = None
    decimal: str | None = None
    na: list[str] | None = None
    header: int | str | None = None  # a line, or "none"

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Dialect":
        """From the flags or keywords of the same names."""
        encoding, sep, decimal, na, header = map(options.get, asdict(cls()))
        if sep is not None:
            mark = SEPARATORS.get(str(sep), str(sep))
            if len(mark) != 1 or not mark.isascii() or mark.isalnum() or mark in '"\r\n\0':
                raise RepauditError(f"--sep takes one sign such as ';', tab or space, not {sep!r}.")
        if decimal not in (None, ".", ","):
            raise RepauditError(f"--decimal takes '.' or ',', not {decimal!r}.")
        if header is not None:
            word = str(header).lower()
            if word != "none" and not (word.isdecimal() and 0 < float(word) < 1e9):
                raise RepauditError(f"--header takes a line, from 1, or none, not {header!r}.")
            header = word if word == "none" else int(word)
        marks = na if isinstance(na, list | tuple) else [] if na is None else [na]
        na = [str(mark).strip() for mark in marks] or None
        return cls(encoding and str(encoding), sep and str(sep), decimal, na, header)

    def refuse(self, what: str, *flags: str) -> None:
        """Raise if any of these flags, or by default any at all, was given to no effect."""
        for flag in flags or asdict(self):
            if getattr(self, flag) is not None:
                raise RepauditError(f"--{flag} does not apply to {what}. Leave it out.")


class BorrowedDialect(Dialect):
    """A table's flags, for a second file. That may be of a format which needs none of them."""

    def refuse(self, what: str, *flags: str) -> None:
        pass
