"""The mark by which a report is known as ours: a hash of the rest, in a comment near its end.

So a report that someone has edited, or pasted into a manuscript, is theirs and is not replaced.
"""

import hashlib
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
    "csv": (b"%s", b"\n"),  # It has no comments, so the seal fills its last cell.
    "svg": (b"<!-- %s -->\n", b"</svg>"),
    "pdf": (b"%% %s\n", b"startxref"),
    "png": (b"tEXtComment\0%s", b"\0\0\0\0IEND"),
}


def sealed(report: bytes, ending: str) -> bytes:
    at = report.rfind(_PLACES[ending][1])
    return report[:at] + _seal(report, ending) + report[at:]


def is_our_report(path: Path, ending: str) -> bool:
    with path.open("rb") as file:
        content = file.read(MAX_BYTES)
    if ending not in ("pdf", "png"):
        content = content.replace(b"\r\n", b"\n")  # A checkout may change line endings.
    at = content.rfind(_PLACES[ending][1])
    report = content[: at - len(_seal(b"", ending))] + content[at:]
    return sealed(report, ending) == content


def _seal(report: bytes, ending: str) -> bytes:
    digest = hashlib.sha256(report).hexdigest()[:16]
    comment = _PLACES[ending][0] % (_WORDS + digest.encode())
    if ending == "png":  # A chunk is framed by its length, less that of its type, and a CRC.
        return (len(comment) - 4).to_bytes(4) + comment + zlib.crc32(comment).to_bytes(4)
    return comment
