"""Making the checks. This is the one place where a check that breaks, hangs or is never reached
becomes `not-made`, so that none can pass by accident.
"""

from repaudit.engine.guards.contract import Audit, Checked, Step, not_made, out_of_time
from repaudit.engine.guards.table import CHECKS
from repaudit.engine.job import RunFailure
from repaudit.engine.process.failures import broke
from repaudit.engine.workers.dispatch import TimeUp
from repaudit.errors import RepauditError
from repaudit.record.checks import Outcome, weakest
from repaudit.record.parts import Finding

# Generous, since all that they must do is end a wait that would last for ever.
_LEAST_PATIENCE, _PATIENCE_IN_RUNS = 60.0, 20


def patience_for(run_seconds: float) -> float:
    """How long a worker may give no sign of life during a check."""
    return _LEAST_PATIENCE + _PATIENCE_IN_RUNS * run_seconds


class Checklist:
    """The steps that an audit has made so far. Their findings are added to `findings`."""

    def __init__(self, findings: list[Finding]) -> None:
        self._findings = findings
        self._made: dict[str, list[Outcome]] = {name: [] for name in CHECKS}

    def make(self, audit: Audit, *, after_the_pairs: bool, patience: float) -> bool:
        """Make the steps that are due, up to one that finds an error. True if none did."""
        with audit.session.workers.waiting_at_most(patience):
            for name, check in CHECKS.items():
                for step in check.after_the_pairs if after_the_pairs else check.before_the_pairs:
                    outcome, findings = _attempted(name, step, audit)
                    self._made[name].append(outcome)
                    self._findings += findings
                    if outcome == "failed" and any(each.level == "error" for each in findings):
                        return False
        return True

    @property
    def outcomes(self) -> dict[str, Outcome]:
        return {name: self._outcome(name, sum(map(len, check))) for name, check in CHECKS.items()}

    def _outcome(self, name: str, steps: int) -> Outcome:
        applied: list[Outcome] = [each for each in self._made[name] if each != "not-applicable"]
        if len(self._made[name]) < steps:
            applied.append("not-made")
        return weakest(applied or ["not-applicable"])


def _attempted(name: str, step: Step, audit: Audit) -> Checked:
    """A run of the user's code that fails is raised, since it ends the audit as in any pair."""
    try:
        return step(audit)
    except TimeUp:
        audit.state.ran_out_of_time = True
        return Checked("not-made", [out_of_time(name)])
    except RepauditError:
        raise
    except Exception as error:
        failure = error if isinstance(error, RunFailure) else broke(error)
        if failure.name != "guard-failed":
            raise
        return not_made(f"The check `{name}` could not be made.", failure.text, failure.trace)
