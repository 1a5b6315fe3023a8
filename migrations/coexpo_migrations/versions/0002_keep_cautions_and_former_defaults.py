"""Store the cautions of preparing and of the pilot. Write former defaults into old specs, to keep their models."""

import json
from itertools import accumulate, pairwise
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

jobs = sa.table("jobs", sa.column("id"), sa.column("spec", sa.JSON))
chains = sa.table("chains", sa.column("job_id"))
summaries = sa.table("summaries", sa.column("job_id"), sa.column("body"))


def with_former_defaults(spec: dict[str, Any]) -> dict[str, Any]:
    """A resolved spec of that release, with the keys whose defaults have changed since."""
    cut = any("quantiles" in each or "detection" in each for each in spec["exposures"] + spec["covariates"])
    return spec | {"near_ties": "keep"} if cut or "filter" in spec or "time" in spec["outcome"] else spec


def layout(summary: dict[str, Any]) -> dict[str, tuple[int, int]]:
    blocks = "exposures", "covariates", "intercept", "hyperparameters"
    sizes = (bool(summary[name]) if name == "intercept" else len(summary[name]) for name in blocks)
    return dict(zip(blocks, pairwise(accumulate(sizes, initial=0)), strict=True))


def upgrade() -> None:
    op.add_column("jobs", sa.Column("preparation", sa.JSON(none_as_null=True), nullable=True))
    op.add_column("chains", sa.Column("conflict", sa.JSON(none_as_null=True), nullable=True))
    db = op.get_bind()
    for id in db.scalars(sa.select(chains.c.job_id).distinct()).all():
        spec = db.execute(sa.select(jobs.c.spec).filter_by(id=id)).scalar_one()
        if (changed := with_former_defaults(spec)) != spec:
            db.execute(jobs.update().filter_by(id=id).values(spec=changed))
    for id in db.scalars(sa.select(summaries.c.job_id)).all():
        summary = json.loads(db.execute(sa.select(summaries.c.body).filter_by(job_id=id)).scalar_one())
        summary |= {"spec": with_former_defaults(summary["spec"]), "layout": layout(summary)}
        db.execute(summaries.update().filter_by(job_id=id).values(body=json.dumps(summary, separators=(",", ":"))))
