"""Store the cautions of preparing and of the pilot. Bring old specs, summaries and errors to today's form."""

import json
import re
from itertools import accumulate, pairwise
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

jobs = sa.table("jobs", sa.column("id"), sa.column("spec", sa.JSON), sa.column("error", sa.JSON))
chains = sa.table("chains", sa.column("job_id"))
summaries = sa.table("summaries", sa.column("job_id"), sa.column("body"))

COUNTS = re.compile(
    r"((?<=all but )[\d,]+ rows?|(?<=than its )[\d,]+ rows|[\d,]+(?= have the same value)|(?<=\([nr] = )[^)]+)"
)
"""Every count of people in the cautions of release 0.1.0, which were plain text."""


def with_blanks_missing(entry: dict[str, Any]) -> dict[str, Any]:
    rule = entry.get("detection", {})
    by_limits = isinstance(rule.get("limit"), str) and "flag" not in rule
    return entry | {"detection": rule | {"blank": "missing"}} if by_limits else entry


def with_former_defaults(spec: dict[str, Any]) -> dict[str, Any]:
    """A resolved spec of that release, with the keys whose defaults have changed since."""
    spec = spec | {key: list(map(with_blanks_missing, spec[key])) for key in ("exposures", "covariates")}
    cut = any("quantiles" in each or "detection" in each for each in spec["exposures"] + spec["covariates"])
    return spec | {"near_ties": "keep"} if cut or "filter" in spec or "time" in spec["outcome"] else spec


def layout(summary: dict[str, Any]) -> dict[str, tuple[int, int]]:
    blocks = "exposures", "covariates", "intercept", "hyperparameters"
    sizes = (bool(summary[name]) if name == "intercept" else len(summary[name]) for name in blocks)
    return dict(zip(blocks, pairwise(accumulate(sizes, initial=0)), strict=True))


def message(text: str, pointer: str = "") -> dict[str, Any]:
    return {"pointer": pointer, "detail": text, "code": "earlier_release", "parts": [text]}


def caution(text: str, verdict: str) -> dict[str, Any]:
    """With its counts marked, so that `min_cell` can mask them."""
    pieces = enumerate(COUNTS.split(text))
    parts = [{"text": p, "noun": "row" * ("row" in p)} if i % 2 else p for i, p in pieces]
    code = "not_converged" if text == verdict else "rare_level" if "just one row has" in text else "earlier_release"
    return message(text) | {"code": code, "parts": parts}


def with_step(effect: dict[str, Any]) -> dict[str, Any]:
    """That release had only the words of `per`."""
    per = effect["per"]
    kind = "exposed" if per == "1 vs 0" else "level" if " vs " in per else "increase"
    step = re.sub(r"^((?:SD|IQR)\b.*) \(.*\)$", r"\1", per) if kind == "increase" else per
    return effect | {"step": step, "step_kind": kind}


def upgrade() -> None:
    op.add_column("jobs", sa.Column("preparation", sa.JSON(none_as_null=True), nullable=True))
    op.add_column("chains", sa.Column("conflict", sa.JSON(none_as_null=True), nullable=True))
    db = op.get_bind()
    for id in db.scalars(sa.select(chains.c.job_id).distinct()).all():
        spec = db.execute(sa.select(jobs.c.spec).filter_by(id=id)).scalar_one()
        if (changed := with_former_defaults(spec)) != spec:
            db.execute(jobs.update().filter_by(id=id).values(spec=changed))
    for id, error in db.execute(sa.select(jobs.c.id, jobs.c.error).where(jobs.c.error.is_not(None))).all():
        error |= {"code": "earlier_release", "errors": [message(e["detail"], e["pointer"]) for e in error["errors"]]}
        db.execute(jobs.update().filter_by(id=id).values(error=error))
    for id in db.scalars(sa.select(summaries.c.job_id)).all():
        summary = json.loads(db.execute(sa.select(summaries.c.body).filter_by(job_id=id)).scalar_one())
        summary |= {"spec": with_former_defaults(summary["spec"]), "layout": layout(summary)}
        diagnostics = summary["diagnostics"]
        diagnostics["cautions"] = [caution(text, diagnostics["verdict"]) for text in diagnostics["warnings"]]
        summary |= {name: list(map(with_step, summary[name])) for name in ("exposures", "covariates")}
        db.execute(summaries.update().filter_by(job_id=id).values(body=json.dumps(summary, separators=(",", ":"))))
