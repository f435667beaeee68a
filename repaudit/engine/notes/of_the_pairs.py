"""What the pairs, taken together, say about the algorithm. None of it decides a verdict."""

from collections import Counter
from collections.abc import Iterator

from repaudit.engine.guards.contract import Audit
from repaudit.engine.notes import idle_seeds, own_instances
from repaudit.engine.notes.global_generators import use_of_globals
from repaudit.engine.pairs.pair import PAIRS_WITH_NEAR_MISS
from repaudit.engine.pairs.run import PAIRS_CHECKED_FOR_STEP
from repaudit.engine.scoring.state import AuditState
from repaudit.record.parts import ON_PROBES, Finding, found
from repaudit.record.progress import Sign

_NEAR_MISSES = {
    "last-bits": "only in their last bits",
    "sign": "only in sign",
    "relabelling": "only by a relabelling",
}
_AMBIGUOUS = {
    Sign.COMMAS: "The program writes a comma between digits, as in 0,5. That was not read as one "
    "number, so no tolerance applies to it as one. If it is a decimal comma, write a point, as "
    "`env LC_ALL=C ...` may do. If it separates two numbers, add a header or a space.",
    Sign.STRAY_WORD: "The program's predictions mix decimals with words, so they may have been "
    "compared as labels. If they are numbers, write NA for a missing one, and send messages to "
    "standard error.",
}
_SET_FOR_A_WORLD = {
    Sign.SEED_MIXED: "The algorithm passes a seed to its environment. The audit mixed it with each "
    "world's own luck. In your own runs, give the world a seed that is not r.",
    Sign.RESET_SEEDED: "The environment's first `reset()` is given no seed. The audit seeded it "
    "with each world's own luck. In your own runs, give it a new seed that is not r.",
    Sign.ACTIONS_SEEDED: "The algorithm samples from an `action_space` that it never seeds. The "
    "audit seeded it from r. Your own runs must too: `env.action_space.seed(seed)`.",
    Sign.WORLD_USES_GLOBALS: "The environment draws from a global generator. During its calls the "
    "audit gave that each world's own luck. In your own runs it would draw from r.",
}


def about_the_pairs(audit: Audit) -> Iterator[Finding]:
    state = audit.state
    pairs, progress = state.pairs, state.progress
    if progress.other_versions:
        listed = "; ".join(
            f"{name} {both}" for name, both in sorted(progress.other_versions.items())
        )
        seen = f"Some workers are set up otherwise ({listed}), which can change outputs."
        yield found("different-workers", seen)
    if state.count_with(Sign.NO_OUTPUT) == pairs:
        return
    yield from _constant_output(audit)
    for sign, seen in _AMBIGUOUS.items():
        if state.count_with(sign):
            yield found("ambiguous-output", seen)
    shares_r = audit.job.list_size is None
    if shares_r and not state.count_with(Sign.USES_R):
        yield from idle_seeds.findings(audit)
    of_globals = use_of_globals(audit)
    if of_globals.relies_on_our_seeding:
        seen = "The algorithm or a library draws from a global generator"
        yield found("global-rng", f"{seen}, which the audit seeded alike for both runs.")
    for sign, message in _SET_FOR_A_WORLD.items():
        if state.count_with(sign):
            yield Finding("seeded-world", "note", message)
    if state.count_with(Sign.MUTATES_INPUT):
        seen = "The algorithm changes its data in place. Each run here had data of its own."
        yield found("mutates-input", seen)
    if shares_r and not of_globals.seeds_by_chance:
        yield from _out_of_step(state)
    yield from _near_misses(state)
    yield from own_instances.findings(audit)


def _constant_output(audit: Audit) -> Iterator[Finding]:
    """It is only a note where the output is known to follow the data, or to be accurate."""
    state = audit.state
    is_accurate = (misses := state.board.inaccuracy) is not None and misses.decision == "certified"
    # Asked about the same rows each time, a steady model gives the same answers too.
    table = audit.session.source.table
    has_same_probes = bool(table and table.holdout) and audit.job.compare in ON_PROBES
    if not state.progress.outputs_vary and state.pairs > 1 and not has_same_probes:
        seen = "Every run of the pairs gave the same output"
    elif 2 * (flat := state.count_with(Sign.FLAT)) > state.pairs:
        seen = f"In {flat:,} of {state.pairs:,} pairs a run gave one answer for every row"
    else:
        return
    ask = "" if audit.outline.loss_name else " A `loss` would show how good it is."
    if is_accurate or state.guards.control == "passed":
        yield Finding("constant-output", "note", f"{seen}.{ask}")
    else:
        yield found("constant-output", f"{seen}, and such runs agree trivially.{ask}")


def _out_of_step(state: AuditState) -> Iterator[Finding]:
    out = state.count_with(Sign.OUT_OF_STEP)
    differing_out = state.progress.out_of_step_differing / state.rule.repeats
    if not differing_out:
        return
    pairs = min(state.pairs, PAIRS_CHECKED_FOR_STEP)
    differing = sum(state.disagreement.counts[:pairs]) / state.rule.repeats
    rate_in = (differing - differing_out) / (pairs - out) if pairs > out else None
    if rate_in is None or differing_out / out > rate_in:
        in_step = "" if rate_in is None else f", and in the others {rate_in:.3f}"
        yield found(
            "stream-out-of-step",
            f"In {out:,} of the first {pairs:,} pairs the runs took unequal amounts of randomness. "
            f"In those pairs rho is {differing_out / out:.3f}{in_step}.",
        )


def _near_misses(state: AuditState) -> Iterator[Finding]:
    misses = state.progress.near_misses
    for kind, times in sorted(Counter(kind for kind, _ in misses).items()):
        flags = [flag for each, flag in misses if each == kind]
        flag = (
            max(flags, key=lambda flag: float(flag.split()[1])) if kind == "last-bits" else flags[0]
        )
        yield Finding(
            "near-miss",
            "note",
            f"In {times:,} of the first {min(state.pairs, PAIRS_WITH_NEAR_MISS):,} pairs the "
            f"outputs differ {_NEAR_MISSES[kind]}. `{flag}` would ignore that.",
        )
