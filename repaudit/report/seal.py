"""The mark by which a report is known as ours: a hash of the rest, in a comment near its end.

So a report that someone has edited, or pasted into a manuscript, is theirs and is not replaced.
"""

import hashlib
import re
import zlib
from pathlib import Path

from repaudit.record.strict_json import MAX_BYTES

_WORDS = b"repaudit may replace this file while it is unedited: "

# For each format: its form of a comment, and the closing text that the comment goes before.
_PLACES = {
    "html": (b"<!-- %s -->\n", b"</html>"),
    "tex": (b"%% %s\n", b"\\repauditend"),
    "bib": (b"%% %s\n", b""),
    "md": (b"\n<!-- %s -->\n", b""),
    "svg": (b"<!-- %s -->\n", b"</svg>"),
    "pdf": (b"%% %s\n", b"startxref"),
    "png": (b"tEXtComment\0%s", b"\0\0\0\0IEND"),
}

# A CSV file has no comments, and version 0.1.0 sealed nothing. These are known by their shape.
_SHAPES = {
    "csv": rb"\A(label,)?kind,verdict,[^\n]*,caveats[,\n]",
    "html": rb"\A<!doctype html>.*>Made by repaudit, [^<]*</footer>\n</main>\n</body>\n</html>\n\Z",
    "tex": rb"\A% Made by repaudit\. .*\n\\repauditend\n\Z",
    "md": rb"\A# ([A-Z -]+: |Replicability audits\n).*# How to reproduce it\n\n```+sh\n"
    rb"[^`]*```+\n\n(- [^\n]*\n)+\Z",
}


def sealed(report: bytes, ending: str) -> bytes:
    if ending not in _PLACES:
        return report
    at = report.rfind(_PLACES[ending][1])
    return report[:at] + _seal(report, ending) + report[at:]


def is_our_report(path: Path, ending: str) -> bool:
    with path.open("rb") as file:
        content = file.read(MAX_BYTES)
    if ending not in ("pdf", "png"):
        content = content.replace(b"\r\n", b"\n")  # A checkout may change line endings.
    if ending in _PLACES and _WORDS in content:
        at = content.rfind(_PLACES[ending][1])
        report = content[: at - len(_seal(b"", ending))] + content[at:]
        return sealed(report, ending) == content
    return ending in _SHAPES and re.match(_SHAPES[ending], content, re.DOTALL) is not None


def _seal(report: bytes, ending: str) -> bytes:
    digest = hashlib.sha256(report).hexdigest()[:16]
    comment = _PLACES[ending][0] % (_WORDS + digest.encode())
    if ending == "png":  # A chunk is framed by its length, less that of its type, and a CRC.
        return (len(comment) - 4).to_bytes(4) + comment + zlib.crc32(comment).to_bytes(4)
    return comment
