"""Taking outcomes in pair order, and keeping the sums that the record is made from."""

import hashlib
import math
import statistics
from collections import Counter
from typing import Any

import msgspec

from repaudit.engine.job import RunFailure
from repaudit.engine.pairs.pair import Batch
from repaudit.engine.pairs.replay_choice import DIGEST_KEPT, chosen, replay_window, stride
from repaudit.engine.privacy import without_paths
from repaudit.engine.process import processor
from repaudit.engine.process.file_watch import FileUse
from repaudit.engine.scoring.board import Scoreboard
from repaudit.engine.scoring.changes import add as add_changes
from repaudit.engine.scoring.changes import add_counts
from repaudit.engine.scoring.commonest import commonest, count_outputs
from repaudit.engine.scoring.lists import key_of
from repaudit.engine.scoring.spread import loss_interval, spread_of
from repaudit.engine.subject.inventory import Inventory
from repaudit.record.kinds import AuditRecord
from repaudit.record.parts import Finding, Parting, Witness, found
from repaudit.record.progress import Detail, PairOutcome, Progress, Sign
from repaudit.version import __version__


class AuditState:
    """The state of one audit. It starts from a blank record, or from a checkpoint."""

    def __init__(self, record: AuditRecord) -> None:
        self.record, self.rule, self.guards = record, record.rule, record.guards
        self.progress = _copy(record.progress or Progress())
        self.files, self.packages = dict(record.provenance.files), dict(record.provenance.packages)
        self.board = Scoreboard(record, self.progress.outputs)
        self.disagreement = self.board.disagreement
        # A checkpoint that holds pairs and no counts would give wrong shares.
        self._counts_outputs = bool(self.progress.outputs.runs or not record.pairs)
        self._digest = bytes.fromhex(record.evidence.digest)
        # These depend on the machine and the moment, so no record holds them.
        self.file_use = FileUse(self.progress.reads_files, self.progress.leaves_files)
        self.imports: list[str] = []
        self.run_seconds: float | None = None
        self.extra_runs = 0
        """Runs that guards made, beyond the pairs and their replays."""
        self.ran_out_of_time = False
        """Whether `--time` stopped a check that can be resumed."""
        self._differences: dict[int, tuple[str, str]] = {}

    @property
    def pairs(self) -> int:
        return self.board.pairs

    @property
    def is_complete(self) -> bool:
        return self.board.decision is not None or self.pairs >= self.rule.budget

    def set_guards(self, **changes: Any) -> None:
        self.guards = msgspec.structs.replace(self.guards, **changes)

    @property
    def replay_window(self) -> int:
        return replay_window(self.record)

    def digests_to_replay(self) -> dict[int, bytes]:
        """The start of the second output's digest, for each pair that the replay takes."""
        recent = self.progress.recent
        starts = range(0, len(recent), DIGEST_KEPT)
        first = self.pairs - len(starts)
        last = {first + k: recent[at : at + DIGEST_KEPT] for k, at in enumerate(starts)}
        return chosen(last, self.progress.earlier)

    def count_with(self, sign: Sign) -> int:
        return sum(times for signs, times in self.progress.signs.items() if signs & sign)

    def file(self, batch: Batch) -> None:
        """Keep a batch's outcomes until their turn comes."""
        if batch.inventory is not None:
            self.note(batch.inventory)
        self.progress.ahead.update(enumerate(batch.outcomes, batch.start))
        if batch.outcomes:
            self.run_seconds = batch.seconds / (2 * len(batch.outcomes))
        if batch.difference is not None:
            self._differences[batch.difference[0]] = batch.difference[1:]

    def note(self, inventory: Inventory) -> None:
        """Record what a worker used. All must have used the same files."""
        for name, digest in inventory.files.items():
            if self.files.setdefault(name, digest) != digest:
                raise changed_file(name)
        made = self.record.provenance
        self.packages = inventory.packages | self.packages
        ours = {"Python": made.python, "repaudit": __version__, **self.packages}
        theirs = {"Python": inventory.python, "repaudit": inventory.repaudit, **inventory.packages}
        ours["platform"] = made.platform
        theirs["platform"] = processor.as_detailed_as(made.platform, inventory.platform)
        for name, version in theirs.items():
            if version != ours[name]:
                self.progress.other_versions[name] = f"{version} against {ours[name]}"
        self.file_use = use = self.file_use | inventory.use
        self.progress.reads_files, self.progress.leaves_files = use.may_read, use.may_leave
        self.imports = max(self.imports, inventory.late_imports, key=len)

    def take_ready(self) -> None:
        """Take the finished pairs that are next in order, up to the one that decides."""
        ahead, ready = self.progress.ahead, []
        for pair in range(self.pairs, self.pairs if self.is_complete else self.rule.budget):
            if pair not in ahead:
                break
            ready.append(ahead.pop(pair))
        if ready:
            first = self.pairs
            taken = self.board.add(ready)
            self._absorb(first, ready[:taken])
        if self.board.decision is not None:
            ahead.clear()

    def _absorb(self, first: int, outcomes: list[PairOutcome]) -> None:
        progress, digest, sha256 = self.progress, self._digest, hashlib.sha256
        usual = progress.first_output = progress.first_output or outcomes[0].first
        for pair, outcome in enumerate(outcomes, first):
            digest = sha256(digest + outcome.first + outcome.second).digest()
            progress.signs[outcome.signs] = progress.signs.get(outcome.signs, 0) + 1
            if outcome.differing and outcome.signs & Sign.OUT_OF_STEP:
                progress.out_of_step_differing += outcome.differing
            if outcome.loss is not None:
                progress.loss_sum = _added(progress.loss_sum, outcome.loss)
                progress.has_negative_loss |= bool(outcome.loss < 0)
                if progress.first_loss is None and math.isfinite(outcome.loss):
                    progress.first_loss = outcome.loss
                step_from_first = outcome.loss - (progress.first_loss or 0)
                square = step_from_first * step_from_first
                progress.loss_squares = _added(progress.loss_squares, square)
            if outcome.trivial_loss is not None:
                progress.trivial_loss_sum = _added(progress.trivial_loss_sum, outcome.trivial_loss)
            if outcome.drawn is not None:
                progress.drawn_sum += sum(outcome.drawn)
                progress.drawn_most = max(progress.drawn_most, *outcome.drawn)
            if outcome.detail is not None:
                self._absorb_detail(pair, outcome, outcome.detail)
        if self._counts_outputs and self.record.list_size is None:  # A list counts for itself.
            count_outputs(progress.outputs, outcomes)
        self._digest = digest
        progress.unequal_digests += sum(outcome.first != outcome.second for outcome in outcomes)
        progress.outputs_vary = progress.outputs_vary or any(
            outcome.first != usual or outcome.second != usual for outcome in outcomes
        )
        window = self.replay_window
        newest = b"".join(outcome.second[:DIGEST_KEPT] for outcome in outcomes[-window:])
        progress.recent = (progress.recent + newest)[-window * DIGEST_KEPT :]
        step = stride(self.pairs, window)
        progress.earlier = {
            pair: kept for pair, kept in progress.earlier.items() if not pair % step
        }
        for pair in range(max(step, first + -first % step), self.pairs, step):
            progress.earlier[pair] = outcomes[pair - first].second[:DIGEST_KEPT]

    def _absorb_detail(self, pair: int, outcome: PairOutcome, detail: Detail) -> None:
        progress = self.progress
        for output, name in zip((outcome.first, outcome.second), detail.names, strict=False):
            if name is not None and self._counts_outputs:
                progress.outputs.names.setdefault(key_of(output), name)
        values = self._differences.pop(pair, None)
        if progress.witness is None and detail.path is not None:
            progress.witness = Witness(pair, without_paths(detail.path))
            self.record._unsaved.difference = values
        if detail.changes is not None:
            add_changes(progress.changes, detail.changes)
        if detail.round is not None:
            progress.rounds.append(detail.round)
        if detail.near_miss is not None:
            progress.near_misses.append(detail.near_miss)
        if detail.parted_at is not None:
            progress.parted_at.append(detail.parted_at)
        if detail.gap_kind is not None:
            consistent = progress.gap_kind in (None, detail.gap_kind)
            measured = detail.gap is None or math.isfinite(detail.gap)
            progress.gap_kind = detail.gap_kind if consistent and measured else "none"
        if detail.gap is not None and progress.gap_kind != "none":
            progress.gaps.append(detail.gap)
        add_counts(progress.flips, Counter(detail.flipped))

    def result(self, findings: list[Finding], **changes: Any) -> AuditRecord:
        """The record as it stands."""
        record, progress, pairs = self.record, self.progress, self.pairs
        drew = bool(progress.drawn_sum and pairs)
        is_held_out = record.loss_name not in (None, "loss")
        record = record._with(
            findings=[Finding(f.name, f.level, without_paths(f.message)) for f in findings],
            guards=msgspec.structs.replace(self.guards, replayed=len(progress.replayed)),
            evidence=self.board.evidence(self._digest.hex()),
            provenance=msgspec.structs.replace(
                record.provenance,
                files=dict(sorted(self.files.items())),
                packages=dict(sorted(self.packages.items())),
                first_output=progress.pilot and progress.pilot.second[:DIGEST_KEPT].hex(),
            ),
            loss=_mean(progress.loss_sum, pairs) if record.loss_name else None,
            trivial_loss=_mean(progress.trivial_loss_sum, pairs) if is_held_out else None,
            drawn_mean=progress.drawn_sum / (2 * pairs) if drew else None,
            drawn_most=progress.drawn_most if drew else None,
            **changes,
        )
        record = self.board.conclude(record)
        valid = record.verdict != "invalid"
        needs_pairs = not self.board.decision or self.guards.dealt is not None
        is_open = record.verdict == "inconclusive" and self.rule.sequential and needs_pairs
        can_go_on = not record.finished or is_open
        return record._with(
            spread=spread_of(record, progress) if valid else None,
            commonest=commonest(record, progress.outputs) if valid else [],
            parting=_parting(progress.parted_at) if valid else None,
            loss_interval=loss_interval(record, progress) if valid else None,
            rounds=list(progress.rounds) if valid else [],
            witness=progress.witness if valid else None,
            loss=record.loss if valid else None,
            trivial_loss=record.trivial_loss if valid else None,
            progress=_copy(progress) if can_go_on else None,
        )


def changed_file(name: str) -> RunFailure:
    seen = f"{name} changed during the audit, so the pairs do not all test one thing."
    return RunFailure.of(found("code-changed", seen))


def _parting(positions: list[int]) -> Parting | None:
    if not positions:
        return None
    median = statistics.median_low(positions)
    return Parting(pairs=len(positions), earliest=min(positions), median=median)


def _added(total: float | None, value: float) -> float | None:
    return total + value if total is not None and math.isfinite(total + value) else None


def _mean(total: float | None, pairs: int) -> float | None:
    return total / pairs if total is not None and pairs else None


def _copy(progress: Progress) -> Progress:
    return msgspec.msgpack.decode(msgspec.msgpack.encode(progress), type=Progress)
