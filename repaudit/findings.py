"""The catalogue of findings: the levels that each can have, what it means, and what to do."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal

Level = Literal["error", "warning", "note"]


@dataclass(frozen=True)
class Entry:
    levels: tuple[Level, ...]
    meaning: str
    remedy: str
    _: KW_ONLY
    retryable: bool = False
    """`--resume` may go on after it, since its cause may have gone."""
    of_replay: bool = False
    """It explains a failed replay. Pairs that refute a claim still do so in spite of it."""


_ERROR: tuple[Level, ...] = ("error",)
_WARNING: tuple[Level, ...] = ("warning",)
_NOTE: tuple[Level, ...] = ("note",)
_FROM_RNG = "Draw every sample from the `rng` that `sample` is given, and do not reseed."

CATALOGUE = {
    "unshared-randomness": Entry(
        _ERROR + _WARNING,
        "The code gives other outputs on the same sample and seed. With no claim it is a warning, "
        "since the estimate counts the stray randomness too.",
        "Take all randomness from `rng` or `seed`.",
        of_replay=True,
    ),
    "carried-state": Entry(
        _ERROR,
        "A run depends on earlier ones, so the second run of a pair can copy the first. The usual "
        "cause is a cache, a warm start, a generator at the top level or a saved file.",
        "Build everything anew in each call of the algorithm.",
        of_replay=True,
    ),
    "leaked-instance": Entry(
        _ERROR,
        "The instance reaches a run through a global, a closure or an attribute, and not through "
        "the sample alone. An algorithm that knows its distribution needs no data.",
        "Let neither `instance` nor `sample` store anything that the algorithm can read. A world "
        "keeps its instance in itself.",
    ),
    "outside-files": Entry(
        _ERROR,
        "Runs changed a file outside their copy of the project, and a later run may read it.",
        "Have runs write by relative paths, in a small folder of the project or in TMPDIR.",
    ),
    "hash-seed": Entry(
        _ERROR,
        "The output depends on the order of a set of strings, or on `hash()`. So it changes when "
        "Python restarts.",
        "Sort the set before you use it.",
        of_replay=True,
    ),
    "replay-differs": Entry(
        _ERROR,
        "A run gave another output in a fresh process, and no experiment showed why.",
        "Look for a cache, a generator with no seed, or the clock.",
        of_replay=True,
    ),
    "not-replayed": Entry(
        _WARNING + _NOTE,
        "A function could not be pickled, so the audit is at best inconclusive. As a note, it "
        "marks an example of a `@given` test that left the replay to another.",
        "Move it to an audit file, or pass replay=False to accept that.",
    ),
    "ignores-data": Entry(
        _ERROR + _WARNING,
        "The output did not change with the data. It is an error if the output could come "
        "from a file, a server or an object that keeps a result.",
        "Unless a constant is the right answer, make sure that the algorithm uses its data.",
    ),
    "guard-failed": Entry(
        _ERROR + _WARNING,
        "A check could not be made. It is an error if a certificate would rest on that check.",
        "This is a limit or a fault of repaudit, and not of the audited code.",
    ),
    "code-changed": Entry(
        _ERROR,
        "A local module or an input file changed during the audit.",
        "If runs write to it, turn that off. Otherwise audit a copy.",
        retryable=True,
    ),
    "different-workers": Entry(
        _WARNING,
        "Some workers have another Python, package or processor. That can fail the replay.",
        "Give every worker the same Python and packages.",
    ),
    "repeated-sample": Entry(
        _ERROR + _WARNING + _NOTE,
        "Both runs of a pair get the same rows, or `sample` keeps a draw from its first call.",
        _FROM_RNG,
    ),
    "overlapping-samples": Entry(
        _ERROR + _WARNING,
        "Samples share more rows than independent draws would. Taking n of N rows without "
        "replacement makes rho read low, by a factor of about sqrt(1 - n/N). It is a warning from "
        "n/N = 1%, and an error from 8%.",
        "If they come from a table, draw them with replacement, or audit on it with --data. "
        "If the dependence is meant, write `independent_rows = False`.",
    ),
    "dependent-rows": Entry(
        _ERROR,
        "The rows of a sample are not independent. The claim fails once they are dealt again.",
        "Draw every row afresh from `rng`. If the dependence is meant, write "
        "`independent_rows = False`, or give --dependent-rows.",
    ),
    "wrong-sample-size": Entry(
        _ERROR + _WARNING,
        "`sample` does not draw n rows, so the claim may name the wrong size.",
        "Make it draw as many points as its first argument says.",
    ),
    "unchecked-sample": Entry(
        _ERROR,
        "A sample can be neither compared nor pickled, or `instance` has randomness besides its "
        "`rng`.",
        "Return arrays, DataFrames or lists.",
    ),
    "unseeded-sampler": Entry(
        _WARNING,
        "The sampler has randomness or state of its own. The audit goes on with one worker, but "
        "it cannot be resumed, and a referee cannot replay it.",
        "Draw from the `rng` that `sample` is given.",
    ),
    "shared-luck": Entry(
        _ERROR + _WARNING,
        "Both runs of a pair get the same luck from their world. It is an error if the claim "
        "fails with fresh luck, or if the algorithm never calls its environment.",
        "Keep the `rng` that the world is built with, and make all its draws from that.",
    ),
    "seeded-world": Entry(
        _NOTE,
        "The audit seeded or mixed something for an environment, such as its `action_space`.",
        "In your own runs, give the world a seed that is not r.",
    ),
    "duplicate-rows": Entry(
        _ERROR + _WARNING + _NOTE,
        "A table's rows have copies or near copies, or belong to a few subjects.",
        "Remove them, or use --group.",
    ),
    "run-error": Entry(
        _ERROR,
        "A function of yours raised an exception or called `sys.exit`.",
        "Run that pair in a debugger.",
        retryable=True,
    ),
    "crash": Entry(
        _ERROR,
        "A run ended its process, as a segmentation fault or a lack of memory does.",
        "Run that pair in a debugger.",
        retryable=True,
    ),
    "timeout": Entry(
        _ERROR,
        "A run took longer than --timeout.",
        "If it is only slow, raise --timeout.",
        retryable=True,
    ),
    "retried": Entry(
        _WARNING,
        "The audit was resumed after a failed run, and that pair was run again.",
        "Make sure that the failure did not depend on the data.",
    ),
    "no-output": Entry(
        _ERROR + _WARNING,
        "Most runs returned None or NaN, or one entry was always NaN. That compares nothing.",
        "Is a `return` missing?",
    ),
    "loss-out-of-range": Entry(
        _ERROR,
        "A loss was NaN, or lay outside the range of a claim on the mean loss.",
        "Give a range that holds every possible value, or clip the loss in `loss`.",
    ),
    "uncomparable-output": Entry(
        _ERROR,
        "The output holds something that cannot be compared, such as a function, a fitted model "
        "or the name of a saved file.",
        "Return the part to compare from `output`.",
    ),
    "unaligned-labels": Entry(
        _ERROR + _WARNING,
        "--compare clusters got a label for each row, and two samples hold different rows.",
        "Return a model with `predict`, or label fixed points.",
    ),
    "nearest-row": Entry(
        _NOTE,
        "A clusterer has no `predict`, so a probe row got the label of its nearest fitted row.",
        "For another rule, return a model with `predict`.",
    ),
    "constant-output": Entry(
        _WARNING + _NOTE,
        "Every run gave one output, or a model gives one answer for every probe row. It is a note "
        "if the control changed the output, or if accuracy is certified.",
        "A constant can be right: make sure that this one is.",
    ),
    "own-instance": Entry(
        _NOTE,
        "rho is refuted, and the sampler seems to draw a new distribution each time.",
        "If it draws the problem itself, move that to `def instance(rng):` and take `instance` as "
        "a parameter. Both runs then share it.",
    ),
    "ambiguous-output": Entry(
        _WARNING,
        "A program wrote what may be a decimal comma, or a word among numbers. It stays text.",
        "Or write JSON, which leaves no doubt.",
    ),
    "near-miss": Entry(
        _NOTE,
        "Some outputs differ only in their last bits, in sign, or by a relabelling.",
        "Use the flag that it names, if the difference does not matter.",
    ),
    "ignores-randomness": Entry(
        _NOTE,
        "The algorithm never draws from r, or a model gave the same scores under other seeds.",
        "To make runs agree on every distribution, round with a random shift drawn from `rng`.",
    ),
    "global-rng": Entry(
        _NOTE,
        "The algorithm draws from a global generator, which the audit seeded from r.",
        "If the output depends on it, seed it in your own runs too.",
    ),
    "stream-out-of-step": Entry(
        _NOTE,
        "The two runs took different amounts of randomness, so later draws were not shared.",
        "If the number of draws depends on the data, make them first, or give each use a stream "
        "from `rng.spawn`.",
    ),
    "mutates-input": Entry(
        _NOTE,
        "The algorithm changes its data in place. Each run has its own, so the result stands.",
        "Copy the data first if your own runs share it.",
    ),
    "unroundable-output": Entry(
        _ERROR,
        "`calibrate` cannot round what the algorithm returns.",
        "Return real numbers of one fixed shape.",
    ),
    "no-better-than-trivial": Entry(
        _WARNING + _NOTE,
        "The loss after calibration is no better than that of a trivial guess.",
        "Use more rows, fewer parameters or a larger rho.",
    ),
    "unpriced-loss": Entry(
        _WARNING,
        "The loss does not see the rounded numbers, so the price of rounding is unknown.",
        "Make sure that the loss looks at the rounded numbers.",
    ),
    "more-churn": Entry(
        _WARNING,
        "The rounded model changes more predictions on retraining than the unrounded one.",
        "If few changed predictions are what you need, audit the unrounded model with "
        "`check --churn`. If it serves a decision, use `calibrate --decide`.",
    ),
    "nothing-to-round": Entry(
        _NOTE,
        "The pilot's fits already agree, so `calibrate` has nothing to round.",
        "Audit the algorithm as it is, with `repaudit check`.",
    ),
    "detectable-violation": Entry(
        _WARNING + _NOTE,
        "It gives the true rho that `assert_not_refuted` would have caught 90% of the time.",
        "Allow more pairs to catch a smaller violation.",
    ),
    "does-not-apply": Entry(
        _NOTE,
        "A statement needs a function that the file of `paper --using` lacks.",
        "Define the function that the statement checks.",
    ),
}

OF_REPLAY = frozenset(name for name, entry in CATALOGUE.items() if entry.of_replay)
RETRYABLE = frozenset(name for name, entry in CATALOGUE.items() if entry.retryable)


def remedy(name: str) -> str:
    return CATALOGUE[name].remedy
