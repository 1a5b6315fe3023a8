"""Filling in a spec's defaults, so that it says all that was done and gives the same model again."""

from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np

from coexpo.design import defaults
from coexpo.design.matrix import Matrix
from coexpo.design.precheck import Plan
from coexpo.design.priors import Effect, resolve_prior
from coexpo.design.rows import renumbered
from coexpo.design.selection import Variable
from coexpo.families.base import FAMILIES
from coexpo.model import Floats, InterceptPrior, InverseGamma, Model, Rows
from coexpo.schemas.design import Term
from coexpo.spec.prior import KnownVariance, ShapeScale
from coexpo.spec.spec import Sampling, Spec


def with_variables(spec: Spec, decided: Plan, variables: list[Variable]) -> Spec:
    """The spec with the family, the event and every column spelled out."""
    exposures = [variable for variable in variables if variable.role == "exposures"]
    runs = groupby(exposures, key=lambda variable: variable.coding.replace(columns=[]))
    filled: dict[str, Any] = {"transform": "none"}
    if decided.event:
        filled["event"] = decided.event if len(decided.event) > 1 else decided.event[0]
    allowed = FAMILIES[decided.family or "logistic"].allows
    outcome = {
        key: value
        for key, value in filled.items()
        if key in allowed and (key == "event" or not spec.outcome.given(key))
    }
    return spec.replace(
        family=decided.family,
        outcome=spec.outcome.replace(**outcome),
        exposures=[coding.replace(columns=[variable.name for variable in run]) for coding, run in runs],
        covariates=[v.coding.replace(column=v.name) for v in variables if v.role == "covariates"],
    )


def with_limits(sampling: Sampling, room: int) -> Sampling:
    """When to stop, for chains that have room for this many draws."""
    if sampling.draws:
        return sampling
    target = sampling.target_ess or defaults.TARGET_ESS
    return sampling.replace(
        target_ess=target, max_draws=sampling.max_draws or min(defaults.DRAWS_PER_TARGET * target, room)
    )


def with_priors(spec: Spec, matrix: Matrix, exposures: tuple[Term, ...], spread: float | None) -> tuple[Spec, Model]:
    """The spec with every prior filled in, and the model that it states."""
    assert spec.family
    effects = [_effect(term, [x[:, j] for x in matrix.x]) for j, term in enumerate(exposures)]
    prior, effect_prior = resolve_prior(spec.prior, effects, spread)
    slopes = spec.covariate_prior or defaults.covariates(spread)
    units = matrix.units[len(exposures) :]
    units = units if slopes.per == "sd" else np.ones_like(units)
    level = matrix.family.level
    intercept = (spec.intercept_prior or defaults.intercept(level(matrix.study), spread)) if level else None
    residual: ShapeScale | KnownVariance | None = (spec.residual_prior or defaults.residual(spread)) if spread else None
    copies = []
    for x, rows in zip(matrix.x, matrix.copies, strict=True):
        study = matrix.study.take(rows)
        group = None if study.group is None else renumbered(study.group)
        copies.append(Rows(spec.family, x, study.y, study.person_time, group, study.time, study.entry))
    if spec.family == "poisson":
        from coexpo.design.dispersion import default_dispersion

        dispersion = spec.outcome.dispersion or default_dispersion(copies, matrix.findings)
        spec = spec.replace(outcome=spec.outcome.replace(dispersion=dispersion))
        copies = [replace(rows, dispersion=dispersion) for rows in copies]
    at = matrix.means if intercept and intercept.at == "means" else np.zeros_like(matrix.means)
    known = residual.variance if isinstance(residual, KnownVariance) else None
    model = Model(
        copies=tuple(copies),
        effects=effect_prior,
        covariate_mean=slopes.mean / units,
        covariate_variance=slopes.variance / units**2,
        intercept=InterceptPrior(intercept.mean, intercept.variance, at) if intercept else None,
        residual=InverseGamma(**dict(residual)) if isinstance(residual, ShapeScale) else known,
    )
    return spec.replace(prior=prior, covariate_prior=slopes, intercept_prior=intercept, residual_prior=residual), model


def _effect(term: Term, copies: list[Floats]) -> Effect:
    effect = Effect(term.name, term.column, term.classes, term.kind == "flag")
    if effect.flag or term.per.startswith("SD"):
        return effect
    values = np.concatenate(copies)
    low, high = values.min(), values.max()
    two_valued = bool(((values == low) | (values == high)).all())
    return effect._replace(two_valued=two_valued, sd=float(high - low if two_valued else values.std(ddof=1)))
