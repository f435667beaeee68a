"""What is worth saying about an audit before any run."""

from collections.abc import Iterator

from repaudit.engine.workers.session import Session
from repaudit.record.kinds import AuditRecord
from repaudit.record.parts import Finding, found


def about_the_setting(session: Session, record: AuditRecord) -> Iterator[Finding]:
    if record.guards.replay == "impossible" and session.unsendable is not None:
        yield found(
            "not-replayed",
            f"The code cannot be sent to another process ({session.unsendable}), so it ran in "
            "this one, with no time limit and no check for state carried between runs.",
        )
    table = session.source.table
    if table is not None and record.resample == "blocks" and table.groups is None:
        if 10 * table.duplicate_rows > table.rows:
            yield found(
                "duplicate-rows",
                f"{table.duplicate_rows:,} of {table.rows:,} rows repeat an earlier one in the "
                "columns used. Discrete data may do so by chance. Copies, or rows of one subject, "
                "are not independent and make rho read low.",
                "note",
            )
