"""Files that the top level loads, and in which a run may have saved its result before the audit."""

import itertools
from pathlib import Path
from types import CodeType

from repaudit.engine.process.file_watch import watch
from repaudit.engine.subject.contract import Subject
from repaudit.engine.values.walk import Walk

_MOST_OBJECTS = 5_000


def loaded_and_named(subject: Subject, *, by_suffix: bool = False) -> list[str]:
    """Those that the algorithm's code names. With `by_suffix`, the end of a name is enough."""
    if not watch.read_in_setup:
        return []
    roots = map(subject.definition.names.get, ("algorithm", "estimator", "first_stage"))
    names = {
        Path(text).name
        for part in itertools.islice(Walk().reachable(roots), _MOST_OBJECTS)
        for text in (part.co_consts if isinstance(part, CodeType) else [part])
        if isinstance(text, str | Path)
    }
    ends = tuple(name for name in names if by_suffix and Path(f"x{name}").suffix)
    return sorted(
        path for path in watch.read_in_setup if Path(path).name in names or path.endswith(ends)
    )
