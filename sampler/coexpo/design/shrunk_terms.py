"""Adding curves' bends, products of exposures and a modifier's terms to a design matrix, and stating their prior."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from coexpo.design import defaults
from coexpo.design.matrix import DesignMatrix
from coexpo.design.terms.building import knots_of
from coexpo.design.terms.surface import Curve, Modifier, Surface
from coexpo.design.validation.collinearity import correlations
from coexpo.design.validation.separation import constant_within
from coexpo.numerics.arrays import Floats
from coexpo.numerics.blas import one_thread
from coexpo.numerics.distributions import Gamma
from coexpo.priors.effects import ShrunkPrior
from coexpo.schemas.design import Term
from coexpo.spec.prior import ShrunkVariances


class ShrunkGroup(NamedTuple):
    """Terms that share a variance. `key` is that of `shrunk_prior`, and a term over its `unit` is per SD."""

    key: str
    exposures: tuple[str, ...]
    terms: list[Term]
    units: list[float]


@one_thread
def add_shrunk_terms(
    matrix: DesignMatrix, terms: list[Term], pairs: Sequence[tuple[str, str]]
) -> tuple[Surface, list[ShrunkGroup], list[Term]]:
    """Widen a filled matrix, if the spec asks for more than straight lines. All its terms are returned."""
    k, owned = matrix.width("exposures"), {each.name: each.columns for each in matrix.encoded.values()}
    curves = {}
    for variable in matrix.variables:
        if variable.role == "exposures" and variable.coding.curved:
            column = np.concatenate([x[:, owned[variable.name][0]] for x in matrix.x])
            knots = knots_of(np.sort(column), variable.coding.spline)
            curves[owned[variable.name][0]] = Curve.through(knots, column, matrix.study.weight)
    places = [pair for first, second in pairs for pair in product(owned[first], owned[second])]
    surface = Surface(matrix.means[:k], curves, places, matrix.modifier)
    groups = list(_groups(surface, terms, 1 / np.where(matrix.two_valued, matrix.units / 2, matrix.units)))
    if not groups:
        return surface, groups, terms
    if matrix.modifier:
        terms = [*terms, *_modify_covariates(matrix, matrix.modifier, terms)]
    shrunk = [term for group in groups for term in group.terms]
    by = [matrix.modifier_values[rows] if matrix.modifier else None for rows in matrix.copies]
    matrix.insert(k, len(shrunk), [surface.shrunk(x[:, :k], own) for x, own in zip(matrix.x, by, strict=True)])
    return surface, groups, [*terms[:k], *shrunk, *terms[k:]]


def _term(name: str, kind: str, per: str = "step in each") -> Term:
    return Term.model_validate({"name": name, "column": name, "kind": kind, "per": per})


def _groups(surface: Surface, terms: Sequence[Term], per_sd: Floats) -> Iterator[ShrunkGroup]:
    """In the order of the surface's columns. A two-valued column counts as two SDs wide."""
    for j, curve in surface.curves.items():
        names = (f"{terms[j].name}:bend{number + 1}" for number in range(len(curve.sizes)))
        bends = [_term(name, "bend", "SD of this departure from the line") for name in names]
        yield ShrunkGroup("curves", (terms[j].column,), bends, curve.sizes.tolist())
    for i, j in surface.pairs:
        one, other = terms[i], terms[j]
        both = _term(f"{one.name}:{other.name}", "product")
        yield ShrunkGroup("products", (one.column, other.column), [both], [per_sd[i] * per_sd[j]])
    if modifier := surface.modifier:
        own = _names(modifier)
        own = [f"{modifier.name}{number + 1}" for number in range(len(own))] if len(own) > 1 else own
        for term, unit in zip(terms, per_sd[: len(surface.means)], strict=False):
            differences = [_term(f"{term.name}:{name}", "difference") for name in own]
            yield ShrunkGroup("differences", (), differences, [unit / (1 + modifier.numeric)] * len(own))


def _names(modifier: Modifier) -> list[str]:
    return [each.get("name", modifier.name) for each in modifier.encoding.describe(modifier.name)]


def _modify_covariates(matrix: DesignMatrix, modifier: Modifier, terms: Sequence[Term]) -> list[Term]:
    """Give each level its own slopes, as a stratified analysis would, but for those that the rows cannot tell apart.

    Without them, a confounder whose effect differs between the levels would make the exposures' seem to differ.
    """
    k, own = matrix.width("exposures"), _names(modifier)
    pairs = list(product((j for j in range(k, len(terms)) if terms[j].column != modifier.name), range(len(own))))
    by = [modifier.centred(matrix.modifier_values[rows]) for rows in matrix.copies]

    def columns(copy: int, chosen: list[tuple[int, int]]) -> Iterator[Floats]:
        return ((matrix.x[copy][:, j] - matrix.means[j]) * by[copy][:, level] for j, level in chosen)

    if not pairs:
        return []
    candidates = np.column_stack([matrix.x[0][:, k:], *columns(0, pairs)])
    adds = _independent(correlations(candidates))[-len(pairs) :]
    varies = (not (matrix.sets and constant_within(each, matrix.sets)) for each in candidates.T[-len(pairs) :])
    kept = [pair for pair, *useful in zip(pairs, adds, varies, strict=True) if all(useful)]
    matrix.insert(len(terms), len(kept), [columns(copy, kept) for copy in range(len(by))])
    return [_term(f"{terms[j].name}:{own[at]}", "product") for j, at in kept]


def _independent(correlation: Floats) -> list[bool]:
    """Whether each column is more than a combination of those before it."""
    found = []
    for j in range(len(correlation)):
        found.append(bool(correlation[j, j] > 1e-9))
        if found[-1]:
            correlation[j:, j:] -= np.outer(correlation[j:, j], correlation[j, j:] / correlation[j, j])
    return found


def shrunk_prior(
    stated: ShrunkVariances | None, groups: Sequence[ShrunkGroup], spread: float | None
) -> tuple[ShrunkVariances | None, ShrunkPrior | None]:
    """The typical variances with their defaults filled in, and the prior that they state.

    A group's scale is its kind's multiplier times one for each of its exposures that has enough groups to inform it.
    """
    if not groups:
        return None, None
    kinds = Counter(group.key for group in groups)
    typical = {key: getattr(stated, key, None) or defaults.shrunk(key, count, spread) for key, count in kinds.items()}
    multipliers: dict[tuple[str, str], Gamma] = {("kind", key): Gamma(1.0, mean) for key, mean in typical.items()}
    for name, count in Counter(name for group in groups for name in group.exposures).items():
        if count >= defaults.GROUPS_FOR_A_MULTIPLIER:
            multipliers["exposure", name] = defaults.EXPOSURE_MULTIPLIER
    number = {key: place for place, key in enumerate(multipliers)}
    keys = ([("kind", group.key), *(("exposure", name) for name in group.exposures)] for group in groups)
    return ShrunkVariances(**typical), ShrunkPrior(
        group=np.repeat(np.arange(len(groups)), [len(group.terms) for group in groups]),
        units=np.concatenate([group.units for group in groups]),
        shape=defaults.SHRUNK_SHAPE,
        multipliers=tuple(multipliers.values()),
        factors=tuple(tuple(number[key] for key in own if key in number) for own in keys),
    )
