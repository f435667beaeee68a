"""The hash by which a record names a file's content."""

import hashlib
import os

_LARGEST_TEXT = 64 * 2**20  # Part of the record's format: see docs/record.md.


def hash_content(content: bytes) -> str:
    """SHA-256. Text is hashed with LF line endings, since a checkout may change them."""
    is_text = len(content) <= _LARGEST_TEXT and b"\0" not in content
    return hashlib.sha256(content.replace(b"\r\n", b"\n") if is_text else content).hexdigest()


def hash_file(path: str | os.PathLike[str]) -> str | None:
    try:
        with open(path, "rb") as file:
            if os.path.getsize(path) <= _LARGEST_TEXT:
                return hash_content(file.read())
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None
