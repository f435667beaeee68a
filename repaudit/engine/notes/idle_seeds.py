"""Whether r matters to an algorithm that draws from no generator of ours.

A model may take a seed and never use it, as LightGBM does without subsampling. Only fitting one
sample under several seeds shows that.
"""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from repaudit.engine.guards.contract import Audit
from repaudit.engine.job import RunFailure
from repaudit.engine.pairs.run import run_once
from repaudit.engine.pairs.samples import Samples
from repaudit.engine.streams import FIRST, SECOND
from repaudit.engine.subject.contract import Subject
from repaudit.engine.subject.models.anatomy import features_and_target
from repaudit.record.parts import Finding, found

# Chosen for cost: a fit for every ten pairs adds 5% to an audit, and only a note is at stake.
_FEWEST_FITS, _MOST_FITS, _PAIRS_FOR_A_FIT = 3, 12, 10
_SCORES = ("decision_function", "predict_proba", "score_samples", "predict")
_FROM_THE_DATA = "Unless it has a generator of its own, only the data make it change."


def findings(audit: Audit) -> Iterator[Finding]:
    job = audit.job
    if not audit.outline.reads_seed:
        seen = "The algorithm never drew from the randomness that the two runs share."
        of_a_model = Finding("ignores-randomness", "note", f"{seen} {_FROM_THE_DATA}")
        yield of_a_model if job.probes else found("ignores-randomness", seen)
        return
    is_a_model = audit.session.description.is_estimator or job.probes
    is_plain = audit.outline.repeats == 1 and not audit.first_pair.largest_draw
    if not (is_a_model and is_plain) or audit.serial:
        return
    most = min(_MOST_FITS, max(_FEWEST_FITS, audit.state.pairs // _PAIRS_FOR_A_FIT))
    with suppress(RunFailure):  # The note is then left out, and the audit goes on.
        made, are_alike = audit.session.call(fit_under_other_seeds, job, most)
        audit.state.extra_runs += made
        if are_alike:
            seen = f"{made} fits of one sample, each with another seed, gave the very same scores."
            yield Finding("ignores-randomness", "note", f"{seen} {_FROM_THE_DATA}")


def fit_under_other_seeds(subject: Subject, most: int) -> tuple[int, bool]:
    """How many fits were made, and whether all of them scored another sample's rows alike."""
    rows, _ = features_and_target(Samples(subject, 0, SECOND).data())
    models: list[Any] = []

    def output(model: Any) -> Any:
        models.append(model)
        return model if subject.output is None else subject.output(model)

    watched, seen = replace(subject, output=output, loss=None, held_out=None), set()
    for pair in range(most):
        run = run_once(watched, pair, FIRST, Samples(subject, 0, FIRST))
        scores = _scores(models.pop(), rows)
        seen.add((run.digest, scores))
        if scores is None or len(seen) > 1:
            return pair + 1, False
    return most, True


def _scores(model: Any, rows: Any) -> bytes | None:
    """None if it gives only labels, which different models often share."""
    for name in _SCORES:
        # It may lack the method, or take other columns. The user did not ask for this call.
        with suppress(Exception), warnings.catch_warnings(action="ignore"):
            scores = np.asarray(getattr(model, name)(rows))
            if scores.dtype.kind == "f":
                return scores.tobytes()
    return None
