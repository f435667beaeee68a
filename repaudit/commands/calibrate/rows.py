"""The pilot's job, and on a table the rows that are the pilot's alone."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from repaudit.commands.calibrate.fits import PilotStreams
from repaudit.engine.job import Job
from repaudit.engine.streams import ORDER
from repaudit.engine.workers.session import Session
from repaudit.errors import RepauditError
from repaudit.grids.stored import PilotRows

LOSS_PROBES = 2_000
"""A price can be a fraction of a point, which the usual hundred probe rows would not show."""
# Choices. The pilot takes this share of a table, but no more rows than so many pairs would use.
_SHARE_OF_TABLE, _MOST_PAIRS_WORTH = 0.1, 20


class Share(NamedTuple):
    job: Job
    units: list[int] | None = None
    marks: PilotRows | None = None


def pilots_share(session: Session, audit: Job, data: Any) -> Share:
    """The pilot's job and rows. Its pairs reuse rows, which is sound as they certify nothing."""
    job, table = replace(audit, adapt=None, compare="exact", tolerance=0.0), session.source.table
    if table is None or audit.resampling is None:
        return Share(job)
    from repaudit.studies.pilot_rows import mark_rows, whole_frame
    from repaudit.tables import plan_resampling

    bootstrap = audit.resampling.mode == "bootstrap"
    samples = (1 if bootstrap else 2) * job.n
    own_probes = audit.resampling._own_probes
    least = samples + own_probes + bootstrap
    if 2 * least > table.units:
        unit = "rows" if table.groups is None else "groups"
        most = (table.units // 2 - own_probes - bootstrap) // (1 if bootstrap else 2)
        way_out = f"Lower -n to {most:,}, or use" if most >= 1 else "Use"
        raise RepauditError(
            f"{table.name} has {table.units:,} {unit}. At n = {job.n:,} the pilot needs {least:,} "
            f"of its own, and the audit as many again. {way_out} a larger table."
        )
    size = max(least, min(int(_SHARE_OF_TABLE * table.units), _MOST_PAIRS_WORTH * least))
    rng = PilotStreams(job.seed)(ORDER).generator()
    units, others = np.split(rng.permutation(table.units), [size])
    probes = job.probes
    if table.times is not None:  # The earlier half, so that both have runs of consecutive rows.
        units, others = np.array_split(audit.resampling._pool, 2)
    elif own_probes:
        probes = max(probes, min(LOSS_PROBES, (size - samples) // 2))
    resampling = plan_resampling(
        table,
        mode="bootstrap" if bootstrap else "halves",
        n=job.n,
        probes=probes,
        pairs_needed=None,
        pairs_wanted=1,
        order=rng,
        reserved=others,
    )
    rows = units if table.groups is None else np.flatnonzero(np.isin(table.groups, units))
    return Share(
        replace(job, probes=probes, resampling=resampling),
        np.sort(units).tolist(),
        mark_rows(whole_frame(table, data), rows),
    )
