"""A resolved spec's priors in words."""

from collections.abc import Iterator
from typing import Any

from coexpo.families import FAMILIES
from coexpo.numerics.distributions import Gamma
from coexpo.presentation.formatting import no_effect, series, short
from coexpo.schemas.summary import Summary
from coexpo.spec import Spec
from coexpo.spec.prior import AlphaBeta, MeanVariance, Prior, SecondStageTerm, ShapeScale

MOST_RANGES = 4


def prior_sentences(summary: Summary) -> Iterator[str]:
    prior = summary.spec.prior
    effects = f"log {summary.measure}s" if summary.ratio else "effects"
    effects += " per standard deviation, or between two values," * (prior.per == "sd")
    normal = f"a normal distribution with {_value('mean', prior.mean)} and {_value('variance', prior.variance)}"
    if not summary.prior_model.clusters:
        yield f"Under the prior {prior.model}, the exposures' {effects} came from {normal}."
    else:
        yield (
            f"Under the prior {prior.model}, the exposures' {effects} came from a Dirichlet process, which lets "
            f"several share one value, with {_value('concentration', prior.concentration, 'gamma')}."
        )
        spike = prior.null_probability
        mixed = f"a mixture of exactly zero, with {_value('probability', spike)}, and " if spike is not None else ""
        yield f"Its base measure was {mixed}{normal}."
    yield from _exceptions(prior)
    yield _ranges(summary)


def wide_priors(spec: Spec) -> str:
    """The priors of everything but the exposures."""
    parts = []
    if spec.covariates and (slopes := spec.covariate_prior):
        per = "standard deviation or category" if slopes.per == "sd" else "unit"
        parts.append(f"{_distribution(slopes)} for each covariate's coefficient per {per}")
    if intercept := spec.intercept_prior:
        parts.append(
            f"{_distribution(intercept)} for the intercept" + " at the columns' means" * (intercept.at == "means")
        )
    if own := FAMILIES[spec.family or ""].parameter:
        given, law = getattr(spec, own.key), "gamma" if isinstance(own.default(1), Gamma) else "inverse-gamma"
        known = None if isinstance(given, ShapeScale) else f"the known value {short(getattr(given, 'variance', given))}"
        parts.append(f"{known or _distribution(given, law)} for the {own.title}")
    return f"The other prior{'s were' if len(parts) > 1 else ' was'} {series(parts)}." if parts else ""


def _distribution(value: MeanVariance | ShapeScale | AlphaBeta, positive: str = "inverse-gamma") -> str:
    if isinstance(value, MeanVariance):
        return f"normal (mean {short(value.mean)}, variance {short(value.variance)})"
    if isinstance(value, AlphaBeta):
        return f"beta ({short(value.alpha)}, {short(value.beta)})"
    return f"{positive} (shape {short(value.shape)}, scale {short(value.scale)})"


def _value(name: str, value: Any, positive: str = "inverse-gamma") -> str:
    if isinstance(value, MeanVariance | ShapeScale | AlphaBeta):
        return f"a {name} that was itself {_distribution(value, positive)}"
    return f"{name} {short(value or 0)}"


def _exceptions(prior: Prior) -> Iterator[str]:
    if flags := prior.flags:
        yield f"Exposures that are 0 or 1 had {_belief(flags)}."
    if prior.variance_by in ("class", "exposure"):
        yield f"Each {prior.variance_by} had a variance of its own."
    if multiplier := prior.variance_multiplier:
        yield f"The scales of the variances' priors shared {_value('multiplier', multiplier, 'gamma')}."
    for beliefs, what in (prior.by_class, "the class "), (prior.by_exposure, ""):
        if beliefs and len(beliefs) > MOST_RANGES:
            yield f"Other values, which are in the spec, applied to {series(beliefs, 6)}."
        elif beliefs:
            yield from (f"The prior of {what}{name} had {_belief(belief)}." for name, belief in beliefs.items())
    terms = list(map(_second_stage, prior.terms))
    if terms:
        yield f"In a second stage, the mean depended linearly on {series(terms, 8)}."


def _second_stage(term: SecondStageTerm) -> str:
    name = f"membership of {term.member_of}" if term.member_of else term.name
    random = term.variance and _distribution(MeanVariance(mean=term.mean, variance=term.variance))
    return f"{name}, with a coefficient that was {random or short(term.mean)}"


def _belief(belief: Any) -> str:
    given = {name: getattr(belief, name, None) for name in ("mean", "variance")}
    return " and ".join(_value(name, value) for name, value in given.items() if value is not None)


def _ranges(summary: Summary) -> str:
    ranges = summary.prior_ranges
    ends = [each.ratio or each.effect for each in ranges]
    spans = [
        f"between {short(each.lower, 2 + (each.lower > 1))} and {short(each.upper, 2 + (each.upper > 1))}"
        for each in ends
    ]
    if len(ranges) > MOST_RANGES:
        lowest, highest = min(each.lower for each in ends), max(each.upper for each in ends)
        spans = [f"in ranges that all lie between {short(lowest)} and {short(highest)}"]
    elif len(ranges) > 1:
        spans = [f"{span} for {series(each.exposures, 3)}" for span, each in zip(spans, ranges, strict=True)]
    nonzero = " that are not exactly " + no_effect(summary.ratio) if summary.prior_model.zeros else ""
    return f"This prior puts 95% of the {summary.measure}s{nonzero} {series(spans)}."
