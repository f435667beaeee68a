"""The temporary folder. The copies of the project lie there, so a full one makes runs fail."""

import errno
import os
import tempfile

from repaudit.errors import RepauditError

_LEAST_ROOM = 2**17
_FULL = (os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT))


def lack_of_room() -> str:
    """The system's complaint, if any. It tries a write, since free space says nothing of quotas."""
    try:
        with tempfile.TemporaryFile() as file:
            file.write(bytes(_LEAST_ROOM))
    except OSError as error:
        return str(error.strerror)
    return ""


def require_room(failure: str = "") -> None:
    """Raise if the folder is full, or if the message of a failure says that it was."""
    if reason := lack_of_room() or next((each for each in _FULL if each in failure), ""):
        folder = tempfile.tempdir or os.environ.get("TMPDIR") or "of this system"
        raise RepauditError(
            f"Cannot write in the temporary folder {folder}, where runs work in a copy of the "
            f"project: {reason}. Make room there, or set TMPDIR to another folder."
        )
