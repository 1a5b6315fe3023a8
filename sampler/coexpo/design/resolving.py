"""Filling in a spec's defaults, so that it says all that was done and gives the same model again."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np

from coexpo.design import defaults
from coexpo.design.findings import Findings
from coexpo.design.matrix import DesignMatrix
from coexpo.design.precheck import Prechecked
from coexpo.design.priors import Effect, resolve_prior
from coexpo.design.selection import Variable
from coexpo.design.shrunk_terms import ShrunkGroup, shrunk_prior
from coexpo.design.survey import check_terms
from coexpo.families.base import Rows
from coexpo.families.dispersion import estimate_dispersion
from coexpo.families.survey import adjust
from coexpo.model import LevelPrior, Model
from coexpo.numerics.arrays import renumbered
from coexpo.numerics.blas import one_thread
from coexpo.numerics.distributions import HalfT
from coexpo.schemas.design import Term
from coexpo.spec.prior import ShapeScale
from coexpo.spec.spec import Sampling, Spec


def with_variables(spec: Spec, decided: Prechecked, variables: list[Variable]) -> Spec:
    """The spec with the family, the event and every column spelled out."""
    exposures = [variable for variable in variables if variable.role == "exposures"]
    runs = groupby(exposures, key=lambda variable: variable.coding.replace(columns=[]))
    filled: dict[str, Any] = {"transform": "none"}
    if decided.event:
        filled["event"] = decided.event if len(decided.event) > 1 else decided.event[0]
    allowed = decided.family.allows if decided.family else ()
    outcome = {k: value for k, value in filled.items() if k in allowed and (k == "event" or not spec.outcome.given(k))}
    return spec.replace(
        family=decided.family and decided.family.name,
        outcome=spec.outcome.replace(**outcome),
        exposures=[coding.replace(columns=[variable.name for variable in run]) for coding, run in runs],
        covariates=[v.coding.replace(column=v.name) for v in variables if v.role == "covariates"],
    )


def with_limits(spec: Spec, room: int) -> Sampling:
    """When to stop, for chains that have room for this many draws. Copies that are imputed here share the target."""
    if (sampling := spec.sampling).draws:
        return sampling
    shared = max(defaults.TARGET_ESS // (spec.imputed_copies or 1), defaults.FEWEST_ESS_IN_A_COPY)
    target = sampling.target_ess or shared
    return sampling.replace(
        target_ess=target, max_draws=sampling.max_draws or min(defaults.DRAWS_PER_TARGET * target, room)
    )


def with_priors(
    spec: Spec, matrix: DesignMatrix, exposures: Sequence[Term], groups: Sequence[ShrunkGroup], spread: float | None
) -> tuple[Spec, Model]:
    """The spec with every prior filled in, and the model that it states. `spread` is a measured outcome's SD."""
    typical, shrunk = shrunk_prior(spec.shrunk_prior, groups, spread)
    family, copies = matrix.family, _copies(spec, matrix, range(len(exposures)), len(shrunk.group) if shrunk else 0)
    effects = [
        Effect(term.name, term.column, term.classes, term.kind == "flag", bool(pair), float(unit))
        for term, pair, unit in zip(exposures, matrix.two_valued, matrix.units, strict=False)
    ]
    prior, effect_prior = resolve_prior(spec.prior, effects, spread)
    slopes = spec.covariate_prior or defaults.covariates(spread)
    units = matrix.units[len(exposures) + copies[0].shrunk :]
    units = units if slopes.per == "sd" else np.ones_like(units)
    intercept = family.level and (spec.intercept_prior or defaults.intercept(family.level(matrix.study), spread))
    at = matrix.means if intercept and intercept.at == "means" else np.zeros_like(matrix.means)
    spec = spec.replace(prior=prior, shrunk_prior=typical, covariate_prior=slopes, intercept_prior=intercept)
    if "dispersion" in family.allows:
        spec = spec.replace(outcome=spec.outcome.replace(dispersion=copies[0].dispersion))
    parameter = None
    if own := family.parameter:
        default = own.default(spread or 1)
        given = getattr(spec, own.key) or ShapeScale(**default._asdict())
        parameter = type(default)(**dict(given)) if isinstance(given, ShapeScale) else getattr(given, "variance", given)
        spec = spec.replace(**{own.key: given})
    level = LevelPrior(intercept.mean, intercept.variance, at) if intercept else None
    return spec, Model(copies, effect_prior, slopes.mean / units, slopes.variance / units**2, level, parameter, shrunk)


def with_sampling_design(
    spec: Spec, model: Model, groupings: list[str], spread: float | None, findings: Findings
) -> tuple[Spec, Model]:
    """With the prior of any random intercepts, or the adjustment for any survey."""
    prior = (spec.group_prior or defaults.groups(spread)) if groupings else None
    if prior:
        model = replace(model, groupings=tuple(groupings), group_prior=HalfT(prior.degrees_of_freedom, prior.scale))
    if spec.survey:
        check_terms(model.copies[0], findings)
        model = replace(model, adjustments=tuple(adjust(rows, model.parameter) for rows in model.copies))
    return spec.replace(group_prior=prior), model


def _copies(spec: Spec, matrix: DesignMatrix, exposures: range, shrunk: int) -> tuple[Rows, ...]:
    copies, dispersion = [], 1.0
    for x, places in zip(matrix.x, matrix.copies, strict=True):
        rows = matrix.study.take(places)
        copies.append(replace(rows, x=x, shrunk=shrunk, group=None if rows.group is None else renumbered(rows.group)))
    if "dispersion" in matrix.family.allows:
        dispersion = (
            spec.outcome.dispersion
            or float(bool(spec.survey))
            or _default_dispersion(copies, exposures, matrix.findings)
        )
    return tuple(replace(rows, dispersion=dispersion) for rows in copies)


@one_thread
def _default_dispersion(copies: list[Rows], exposures: range, findings: Findings) -> float:
    """That of maximum likelihood, whatever the fit's prior. With few rows, that is shrunk as effects are."""
    if copies[0].y.max() <= 1:  # each person's status has no variance but that of its mean
        return 1.0
    variance = defaults.WIDE if len(copies[0].y) >= 2 * copies[0].x.shape[1] else defaults.PER_SD_VARIANCE
    dispersion = float(f"{np.mean([estimate_dispersion(rows, exposures, variance) for rows in copies]):.3g}")
    if dispersion > 1:
        detail = (
            f"The counts vary more than Poisson counts, so the fit is quasi-Poisson, with a dispersion of "
            f"{dispersion:g} and intervals about {dispersion**0.5:.2f} times as wide. The negative binomial family may "
            "be more precise."
        )
        findings.warn("quasi_poisson", "/outcome/dispersion", detail)
    return dispersion
