"""Choosing a numeric variable's encoding, and learning its scale, cut points or knots from the rows used."""

from typing import Any

import numpy as np

from coexpo.design.findings import Findings
from coexpo.design.selection import Variable
from coexpo.design.terms.encodings import Categories, Encoding, Flag, Linear, NaturalSpline, QuantileScore, transformed
from coexpo.errors import remedy
from coexpo.numerics.arrays import Floats, quantiles, standard_deviation, two_valued
from coexpo.schemas.design import Spread
from coexpo.table.column import Column
from coexpo.wording import listed, plain, quoted


def spread_of(ordered: Floats, weights: Floats | None = None) -> Spread:
    names = ("lower_quartile", "median", "upper_quartile")
    ends = dict(zip(names, quantiles(ordered, (0.25, 0.5, 0.75), weights=weights).tolist(), strict=True))
    if weights is not None:
        return Spread(mean=np.average(ordered, weights=weights), sd=standard_deviation(ordered, weights), **ends)
    mean, pieces = ordered.mean(), range(0, len(ordered), 2**15)  # pieces that stay in the processor's cache
    squares = sum(np.square(ordered[start : start + 2**15] - mean).sum() for start in pieces)
    return Spread(mean=mean, sd=np.sqrt(squares / (len(ordered) - 1)), **ends)


def scale_of(variable: Variable) -> Any:
    coding = variable.coding
    return "none" if variable.role == "covariates" or coding.quantiles or coding.categories else coding.scale or "sd"


def numeric_encoding(
    variable: Variable, column: Column, ordered: Floats, weights: Floats | None, spread: Spread, findings: Findings
) -> Encoding | None:
    """`ordered` has the column's sorted values, with any `weights`. None if there is a fault."""
    coding, scale, ends = variable.coding, scale_of(variable), (float(ordered[0]), float(ordered[-1]))
    transform, groups = coding.transform or "none", getattr(coding, "quantiles", None)
    if coding.spline and not enough_values(variable, int(np.count_nonzero(np.diff(ordered))) + 1, findings):
        return None
    if coding.curved and variable.role == "covariates":
        return NaturalSpline(transform, knots_of(transformed(ordered, transform), coding.spline))
    if getattr(coding, "categories", None):
        return _categories(variable, ordered, weights, findings)
    if two_valued(ordered) and (scale in ("sd", "iqr") or groups or (scale == transform == "none" and ends == (0, 1))):
        labels = {0.0: "false", 1.0: "true"} if column.type == "boolean" else column.value_labels
        return Flag(ends, (labels.get(ends[0]) or plain(ends[0]), labels.get(ends[1]) or plain(ends[1])))
    if groups:
        return _quantile_score(variable, ordered, weights, groups, findings)
    if scale not in ("sd", "iqr"):
        return Linear(transform, scale, 1.0 if scale == "none" else scale)
    spread = spread if transform == "none" else spread_of(transformed(ordered, transform), weights)
    if divisor := spread.sd if scale == "sd" else spread.upper_quartile - spread.lower_quartile:
        return Linear(transform, scale, divisor)
    cause = f"Most values of {quoted(variable.name)} are equal, so its IQR is zero."
    findings.fault("zero_iqr", variable.pointer, cause, f"{remedy('scale', 'sd', variable.name)}.")
    return None


def score_of(ordered: Floats, weights: Floats | None, groups: int | list[float], exact: bool) -> QuantileScore:
    """So many quantile groups of sorted values, or the groups that start at stated cut points."""
    if isinstance(groups, list):
        return QuantileScore(np.array(groups, float), exact, stated=True)
    return QuantileScore(quantiles(ordered, np.arange(1, groups) / groups, snap=True, weights=weights), exact)


def _categories(variable: Variable, ordered: Floats, weights: Floats | None, findings: Findings) -> Categories:
    score = score_of(ordered, weights, variable.coding.categories, variable.exact)
    filled = np.unique(next(score.encode(ordered)))
    if empty := [name for group, name in enumerate(score.names()) if group not in filled]:
        why = "" if score.stated else ", since many values are equal"
        detail = f"{quoted(variable.name)} has no rows in {listed(empty)}{why}."
        advice = f"{remedy('categories', column=variable.name)} to fewer groups, or to other cut points."
        findings.fault("empty_category", variable.pointer, detail, advice)
    return Categories(score)


def _quantile_score(
    variable: Variable, ordered: Floats, weights: Floats | None, groups: int, findings: Findings
) -> QuantileScore:
    encoding, name = score_of(ordered, weights, groups, variable.exact), quoted(variable.name)
    if (found := len(np.unique(next(encoding.encode(ordered))))) == 1:
        advice = remedy("quantiles", column=variable.name, action="remove")
        detail = f"{name} has so many equal values that all fall in one group. {advice}."
        findings.fault("too_few_values", variable.pointer, detail)
    elif found < groups:
        detail = f"{name} has many equal values, so only {found} of its {groups} quantile groups have rows."
        findings.warn("empty_quantile_groups", variable.pointer, detail)
    return encoding


def enough_values(variable: Variable, distinct: int, findings: Findings) -> bool:
    """Whether a column has more values than its spline has degrees of freedom."""
    if distinct <= variable.coding.spline:
        lower = f", or {remedy('spline', distinct - 1, variable.name)}" * (distinct > 2)
        advice = f"{remedy('spline', column=variable.name, action='remove')}{lower}."
        detail = f"{quoted(variable.name)} has only {distinct} values, too few for this curve."
        findings.fault("too_few_values", variable.pointer, detail, advice)
    return bool(distinct > variable.coding.spline)


def knots_of(ordered: Floats, degrees: int) -> Floats:
    """At equally spaced quantiles, the extremes included, as R's ns places them."""
    knots = quantiles(ordered, shares := np.linspace(0, 1, degrees + 1), snap=True)
    return knots if np.diff(knots).all() else quantiles(np.unique(ordered), shares, snap=True)
