"""Which pairs of exposures a spec's `interactions` multiplies."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations, islice, product

from coexpo import limits
from coexpo.design.findings import Findings
from coexpo.design.lookup import matches, no_match
from coexpo.design.selection import Variable
from coexpo.errors import remedy
from coexpo.spec.base import pointer
from coexpo.spec.spec import Spec
from coexpo.wording import quoted


def interacting(spec: Spec, variables: Sequence[Variable], findings: Findings) -> list[tuple[str, str]]:
    """Each pair once, in the order of the exposures. Past the limit, only enough of them to be refused."""
    classes = {v.name: set(v.coding.classes) for v in variables if v.role == "exposures"}
    if isinstance(kind := spec.interactions, str):
        if kind != "all" and not any(classes.values()):
            detail = f'No exposure has a class. Give the exposures their "class", or {remedy("interactions", "all")}.'
            findings.fault("no_classes", "/interactions", detail)
            return []
        pairs = (
            (a, b)
            for a, b in combinations(classes, 2)
            if kind == "all" or bool(classes[a] & classes[b]) == (kind == "within")
        )
        found = list(islice(pairs, limits.PRODUCTS + 1))
        if not found:
            detail = f"No two exposures make such a pair. {remedy('interactions', action='remove')}."
            findings.fault("no_pairs", "/interactions", detail)
        return found
    place, chosen = {name: j for j, name in enumerate(classes)}, set[tuple[str, str]]()
    for number, pair in enumerate(kind or ()):
        first, second = (_members(name, pointer("interactions", number), classes, findings) for name in pair)
        own = list(islice(_distinct(first, second, place), 2 * limits.PRODUCTS + 1))
        if first and second and not own:
            detail = f"{quoted(first[0])} is paired with itself. For a curve, {remedy('spline', 4, first[0])}."
            findings.fault("no_pairs", pointer("interactions", number), detail)
        if len(chosen := chosen.union(own)) > limits.PRODUCTS:
            break
    return sorted(chosen, key=lambda pair: (place[pair[0]], place[pair[1]]))


def with_bends(variable: Variable, distinct: int | None) -> Variable:
    """A measurement in a product is a curve unless its shape is stated, or its bend would pass for an interaction."""
    if variable.categorical or variable.coding.given("spline", "quantiles", "categories") or (distinct or 99) < 10:
        return variable
    return replace(variable, coding=variable.coding.replace(spline=3))


def _distinct(first: list[str], second: list[str], place: Mapping[str, int]) -> Iterator[tuple[str, str]]:
    return ((a, b) if place[a] < place[b] else (b, a) for a, b in product(first, second) if a != b)


def _members(name: str, at: str, classes: Mapping[str, set[str]], findings: Findings) -> list[str]:
    """The exposures that a name, a pattern or a class stands for."""
    named, of_class = matches(name, classes), [column for column, own in classes.items() if name in own]
    if named and of_class and named != of_class:
        findings.fault("duplicate_name", at, f"{quoted(name)} is both an exposure and a class. Rename the class.")
    elif not (named or of_class):
        known = [*classes, *sorted(set().union(*classes.values()))]
        advice = f"For effects that differ by a covariate, {remedy('modifier')}."
        findings.fault("unknown_name", at, no_match(name, known, "exposure"), advice)
    return named or of_class
