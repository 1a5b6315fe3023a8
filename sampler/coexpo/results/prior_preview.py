"""What a prior says before any data: the range of effects, the number of clusters and the share of zeros."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from coexpo import limits
from coexpo.design.priors import Effect, resolve_prior
from coexpo.families import FAMILIES
from coexpo.numerics.distributions import quantile
from coexpo.priors import marginal
from coexpo.priors.effects import EffectPrior
from coexpo.results.intervals import interval, prior_ranges
from coexpo.schemas.answers import Scale
from coexpo.schemas.summary import LEVEL, Interval, PriorRange
from coexpo.spec.base import Name, Part, Positive, bounded, branch, by_form, refuse
from coexpo.spec.prior import ModelName, PriorOrName
from coexpo.spec.spec import FamilyName
from coexpo.spec.variables import Names
from coexpo.wording import listed

POINTS = 241
SIMULATIONS = 20_000
RANGES_IN_WORDS = 6
PARTITION = ("prob_fresh", "prob_shared", "clusters", "cluster_count", "zeros")


class NamedExposure(Part):
    """An exposure, for a prior that refers to names or classes."""

    name: Name
    classes: Names = Field([], alias="class")
    flag: bool = Field(False, description="True for a 0/1 exposure.")


CountOrNames = Annotated[
    Annotated[int, Field(ge=1, le=limits.EXPOSURES), branch("count")]
    | Annotated[list[NamedExposure], Field(min_length=1, max_length=limits.EXPOSURES), branch("named")],
    by_form(lambda value: "named" if isinstance(value, list) else "count"),
]


class PreviewRequest(Part):
    """A prior, and as much about the study as its defaults depend on."""

    prior: PriorOrName
    exposures: CountOrNames = Field(description="How many there are, or a list of them.", examples=[18])
    flags: int = Field(0, ge=0, description="How many of a count of exposures are 0/1; the rest are per SD.")
    family: FamilyName = next(iter(FAMILIES))
    outcome_sd: Positive = Field(1.0, description="Of a measured outcome, whose spread the default prior follows.")

    @model_validator(mode="before")
    @classmethod
    def _bounded(cls, data: object) -> object:
        return bounded(data)

    @model_validator(mode="after")
    def _flags_are_exposures(self) -> Self:
        if isinstance(self.exposures, list) and self.flags:
            refuse("conflicting_keys", "flags", 'With a list of exposures, mark each with "flag" instead.')
        if isinstance(self.exposures, int) and self.flags > self.exposures:
            refuse("invalid_value", "flags", f"There are only {self.exposures} exposures.")
        return self

    def named(self) -> list[NamedExposure]:
        if isinstance(self.exposures, list):
            return self.exposures
        return [
            NamedExposure(name=f"{'0/1 exposure' if j < self.flags else 'exposure'} {j + 1}", flag=j < self.flags)
            for j in range(self.exposures)
        ]


class Preview(Scale):
    """What a prior says before any data. The range and the density are those of the non-zero effects.

    What is said of clusters, or of zeros, is null under a prior that has none.
    """

    prior: ModelName
    exposures: int
    ranges: list[PriorRange]
    grid: list[float] = Field(description="Effects on the coefficient's scale.")
    density: list[float] = Field(description="Of an exposure picked at random; integrates to 1 - `prob_zero`.")
    prob_zero: float | None = Field(description="The expected share of effects that are zero.")
    prob_fresh: float | None = Field(description="That an effect is non-zero and shared with no other.")
    prob_shared: float | None = Field(description="That an effect is non-zero and shared with another.")
    clusters: Interval | None = Field(description="The number of distinct non-zero effects.")
    cluster_count: list[float] | None = Field(description="Entry i is the probability of i such clusters.")
    zeros: Interval | None = Field(description="The share of effects that are zero.")
    statements: list[str] = Field(description="The same in plain words.")


def preview(request: PreviewRequest | Mapping[str, Any] | None = None, /, **fields: Any) -> Preview:
    """Preview a prior, as in `preview(prior=..., exposures=18)`; the fields are those of `PreviewRequest`."""
    request = PreviewRequest.parse(fields if request is None else request)
    ratio, exposures = FAMILIES[request.family].ratio, request.named()
    effects = [Effect(each.name, each.name, each.classes, each.flag) for each in exposures]
    _, prior = resolve_prior(request.prior, effects, None if ratio else request.outcome_sd)
    ranges = prior_ranges(prior, [each.name for each in exposures], ratio)
    low, high = min(each.effect.lower for each in ranges), max(each.effect.upper for each in ranges)
    grid = np.linspace(low - (high - low) / 4, high + (high - low) / 4, POINTS)
    place = {each.name: j for j, each in enumerate(exposures)}
    density = sum(len(each.exposures) * marginal.density(prior, place[each.exposures[0]], grid) for each in ranges)
    prob_zero, partition = marginal.prob_all_zero(prior, 1), _partition(prior)
    return Preview(
        prior=prior.model.name,
        measure="ratio" if ratio else "difference",
        ratio=ratio,
        exposures=len(exposures),
        ranges=ranges,
        grid=grid.tolist(),
        density=np.divide(density, len(exposures)).tolist(),
        prob_zero=prob_zero,
        statements=_statements(ranges, len(exposures), prob_zero, partition["clusters"], partition["zeros"]),
        **partition,
    )


def _partition(prior: EffectPrior) -> dict[str, Any]:
    """Effect i + 1 opens a non-zero cluster with probability lambda (1 - pi) / (lambda + i), whatever came before.

    The number of zeros is beta-binomial, with parameters lambda pi and lambda (1 - pi).
    """
    if prior.concentration is None:
        return dict.fromkeys(PARTITION)
    k, rng = len(prior.mean), np.random.default_rng(0)
    values, weights = marginal.nodes(prior.concentration)
    fresh, nonzero = weights @ (values / (values + (k - 1))), 1 - (marginal.prob_all_zero(prior, 1) or 0)
    strata = (np.arange(SIMULATIONS) + 0.5) / SIMULATIONS
    concentration = np.maximum(quantile(prior.concentration, strata), 1e-100)
    null_probability = rng.permutation(quantile(prior.null_probability or 0.0, strata))
    clusters = np.zeros(SIMULATIONS, dtype=int)
    for i in range(k):
        clusters += rng.random(SIMULATIONS) * (concentration + i) < concentration * (1 - null_probability)
    zeros = None
    if prior.null_probability is not None:
        shapes = np.maximum(concentration * [null_probability, 1 - null_probability], 1e-200)
        zeros = interval(rng.binomial(k, rng.beta(*shapes)) / k, LEVEL)
    counts = (np.bincount(clusters) / SIMULATIONS).tolist()
    found = (fresh * nonzero, (1 - fresh) * nonzero, interval(clusters, LEVEL), counts, zeros)
    return dict(zip(PARTITION, found, strict=True))


def _statements(
    ranges: list[PriorRange], k: int, prob_zero: float | None, clusters: Interval | None, zeros: Interval | None
) -> list[str]:
    statements = []
    for each in ranges[:RANGES_IN_WORDS]:
        ends, noun = each.ratio or each.effect, "ratios" if each.ratio else "differences"
        whose = f" for {listed(each.exposures, 3)}" if len(ranges) > 1 else ""
        which = ", leaving aside effects of exactly zero," if prob_zero else ""
        statements.append(f"95% of {noun}{whose}{which} lie between {ends.lower:.3g} and {ends.upper:.3g}.")
    if clusters:
        statements.append(
            f"Among {k} exposures, the number of distinct non-zero effect sizes is about {clusters.median:.0f} (95% "
            f"range {clusters.lower:.0f} to {clusters.upper:.0f})."
        )
    if zeros:
        statements.append(
            f"The share of effects that are exactly zero is {prob_zero:.0%} on average (95% range {zeros.lower:.0%} to "
            f"{zeros.upper:.0%})."
        )
    return statements
