"""What a process can say about the code that it has loaded, before any run."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from repaudit.engine.job import IN_THE_FILE
from repaudit.engine.process import heartbeat
from repaudit.engine.process.file_watch import watch
from repaudit.engine.process.forking import fork_is_safe
from repaudit.engine.source import LoadedSource
from repaudit.engine.streams import canary
from repaudit.engine.subject.contract import Subject, signatures
from repaudit.engine.subject.inventory import Inventory, import_libraries, take_inventory
from repaudit.engine.values.hashing import glance_hash, stable_hash
from repaudit.record.parts import Accuracy

_CLAIMS = ({"eps"}, {"eps", "delta"}, {"mean", "within"})
_SHAPING = ("algorithm", "estimator", "first_stage", "output", "sample", "instance")
_OPTIONAL = ("estimator", "command", "environment", "instance", "first_stage", "output", "loss")


@dataclass(frozen=True)
class Description:
    """What the audit file declares. Its claims are as written, and not yet checked."""

    n: Any
    rho: Any
    accuracy: dict[str, Any]
    independent_rows: bool
    is_estimator: bool
    predicts: bool
    """Whether it is a program that answers for probe rows."""
    used: list[str]
    parameters: dict[str, list[str]]
    """For each role, the names that its function takes after the first."""
    inventory: Inventory
    canary: dict[str, str]
    writes_files: bool
    code: str | None
    """A hash of the callables as a worker has rebuilt them."""
    loaded: dict[str, str]
    """For each role that shapes an output, a hash of the values that it starts with."""
    drawn_at_load: list[str]
    cpu_seconds: float
    """What this process has used so far, which is what one more would cost."""

    @property
    def gives_a_model(self) -> bool:
        """Whether its output is known to answer for probe rows."""
        return self.predicts or (self.is_estimator and "output" not in self.used)


@dataclass(frozen=True)
class Outline:
    """A subject as the record describes it."""

    calls: dict[str, str]
    repeats: int
    is_round: bool
    takes_n: bool
    reads_seed: bool
    loss_name: str | None
    overridden: tuple[str, ...]
    threads_asked: tuple[str, ...]
    accuracy: Accuracy | None


def describe(source: LoadedSource) -> Description:
    functions = signatures(source)
    names, is_worker = source.names, heartbeat.is_attached()
    return Description(
        n=_plain(names.get("n")),
        rho=_plain(names.get("rho")),
        accuracy=_accuracy_claim(source.namespace.get("accuracy")),
        independent_rows=source.namespace.get("independent_rows") is not False,
        is_estimator="estimator" in names,
        predicts="command" in names and names["command"].predicts,
        used=[name for name in _OPTIONAL if name in names],
        parameters={role: list(signature.rest) for role, signature in functions.items()},
        inventory=take_inventory(source),
        canary=canary(),
        writes_files=bool(watch.written_in_setup),
        code=stable_hash(source.given) if source.given and is_worker else None,
        loaded={role: glance_hash(names[role]) for role in _SHAPING if is_worker and role in names},
        drawn_at_load=source.drawn_at_load,
        cpu_seconds=time.process_time(),
    )


def _accuracy_claim(value: Any) -> dict[str, Any]:
    """The file's `accuracy` if it has the shape of a claim. Otherwise it is the user's own name."""
    if not (isinstance(value, dict) and value.keys() in _CLAIMS):
        return {}
    claim = {name: _plain(each) for name, each in value.items() if each is not None}
    claim |= {name: IN_THE_FILE for name in ("eps", "mean") if callable(value.get(name))}
    if isinstance(ends := value.get("within"), tuple | list | np.ndarray):
        claim["within"] = tuple(map(_plain, ends))
    are_numbers = all(type(each) in (int, float) or each == IN_THE_FILE for each in claim.values())
    return claim if "within" in value or (are_numbers and "eps" in claim) else {}


def _plain(value: Any) -> Any:
    """A value that the caller's process can unpickle without the user's classes."""
    value = value.item() if getattr(value, "shape", None) == () else value
    if value is None or type(value) in (bool, int, float, str):
        return value
    return float(value) if hasattr(value, "as_integer_ratio") else f"<{type(value).__name__}>"


def outline(subject: Subject) -> Outline:
    loss_name = "loss" if subject.loss else subject.held_out.name if subject.held_out else None
    return Outline(
        dict(subject.calls),
        subject.repeats,
        subject.is_round,
        subject.learner.takes_n,
        subject.reads_seed,
        loss_name,
        subject.learner.overridden,
        subject.learner.threads_asked,
        subject.accuracy,
    )


def get_ready(subject: Subject, imports: Sequence[str]) -> bool:
    """Import what runs will need. Returns whether this process can then be forked."""
    import_libraries(imports)
    return fork_is_safe()
