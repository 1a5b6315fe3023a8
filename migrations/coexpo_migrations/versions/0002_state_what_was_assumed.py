"""Write what the first release assumed into the specs that it prepared, so that they give the same models."""

import json
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

jobs = sa.table("jobs", sa.column("id"), sa.column("spec", sa.JSON))
chains = sa.table("chains", sa.column("job_id"))
summaries = sa.table("summaries", sa.column("job_id"), sa.column("body"))


def stated(spec: dict[str, Any]) -> dict[str, Any]:
    """A resolved spec of that release, with the keys whose defaults have changed since."""
    cut = any("quantiles" in each or "detection" in each for each in spec["exposures"] + spec["covariates"])
    return spec | {"near_ties": "keep"} if cut or "filter" in spec or "time" in spec["outcome"] else spec


def upgrade() -> None:
    db = op.get_bind()
    for id in db.scalars(sa.select(chains.c.job_id).distinct()).all():
        spec = db.execute(sa.select(jobs.c.spec).filter_by(id=id)).scalar_one()
        if (changed := stated(spec)) != spec:
            db.execute(jobs.update().filter_by(id=id).values(spec=changed))
    for id in db.scalars(sa.select(summaries.c.job_id)).all():
        summary = json.loads(db.execute(sa.select(summaries.c.body).filter_by(job_id=id)).scalar_one())
        if (changed := stated(summary["spec"])) != summary["spec"]:
            body = json.dumps(summary | {"spec": changed}, separators=(",", ":"))
            db.execute(summaries.update().filter_by(job_id=id).values(body=body))
