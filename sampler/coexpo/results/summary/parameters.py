"""The summary of each column of the draws."""

import math
from itertools import compress
from typing import Any

import numpy as np

from coexpo.design.design import Design
from coexpo.diagnostics.columns import each_column
from coexpo.diagnostics.convergence import Mixing, monte_carlo_error
from coexpo.numerics.arrays import Floats
from coexpo.numerics.distributions import InverseGamma
from coexpo.priors import marginal
from coexpo.results.intervals import estimate, estimate_if_nonzero, finite, prior_interval
from coexpo.schemas.summary import LEVEL, Exposure, Parameter, PerStep

HARDLY_NARROWED = 0.8  # the posterior interval's width, as a share of the prior's


def describe_columns(design: Design, draws: Floats, mixing: list[Mixing]) -> list[Parameter]:
    """One entry for each column, which is an `Exposure` in the exposures' block."""
    prior, copies = design.model.effects, len(design.model.copies)
    layout = design.model.layout
    terms = dict(enumerate(design.terms))
    ratio, tails, prior_widths = design.model.family.ratio, _tail_indices(design), 2 * marginal.half_widths(prior)
    names, centres, prior_prob_zero = design.columns, marginal.centres(prior), marginal.prob_all_zero(prior, 1)
    described: list[Parameter] = []
    hyperpriors = dict(zip(layout["hyperparameters"], design.model.hyperparameters.values(), strict=True))
    for column, values in enumerate(each_column(draws, range(draws.shape[2]))):
        spike, tail = prior.model.zeros and column in layout["exposures"], tails.get(column, math.inf)
        fields = dict(estimate(values, LEVEL, ratio and column in terms, spike))
        fields["name"] = names[column]
        fields |= _precision(values, mixing[column], copies, spike) | _missing_moments(tail)
        fields |= PerStep.fields_of(terms[column]) if column in terms else {}
        if hyperprior := hyperpriors.get(column):
            fields["prior"] = prior_interval(hyperprior)
        if column not in layout["exposures"]:
            described.append(Parameter(**fields))
            continue
        j = layout["exposures"].index(column)
        nonzero = estimate_if_nonzero(values, LEVEL, ratio) if spike else None
        if nonzero:
            nonzero = nonzero.model_copy(update=_missing_moments(tail, ("mean", "sd")))
        slab = dict(nonzero) if nonzero else fields
        hardly_narrowed = slab["upper"] - slab["lower"] > HARDLY_NARROWED * prior_widths[j]
        if isinstance(prior.variances[prior.variance_group[j]], InverseGamma):
            # Data that move an effect clear of the prior's centre also widen a learned variance, and so the interval.
            hardly_narrowed &= slab["lower"] <= centres[j] <= slab["upper"]
        described.append(
            Exposure(
                **fields,
                classes=terms[column].classes,
                exposed_cases=terms[column].exposed_cases,
                prior_driven=unbounded(design, j) or bool(hardly_narrowed),
                prior_prob_zero=prior_prob_zero,
                if_nonzero=nonzero,
            )
        )
    return described


def _precision(values: Floats, mixing: Mixing, copies: int, spike: bool) -> dict[str, Any]:
    fields: dict[str, Any] = {name: finite(getattr(mixing, name)) for name in ("rhat", "ess_bulk", "ess_tail")}
    with np.errstate(over="ignore", invalid="ignore"):
        fields["mcse_mean"] = finite(monte_carlo_error(values, copies))
        if copies > 1:
            by_copy = values.reshape(copies, -1)
            between, within = by_copy.mean(axis=1).var(ddof=1), by_copy.var(axis=1, ddof=1).mean()
            fields["imputation_error"] = finite(np.sqrt(between / copies))
            between = (1 + 1 / copies) * np.maximum(between - copies * (fields["mcse_mean"] or 0) ** 2, 0)
            fields["missing_information"] = finite(between / (between + within))
    if spike:
        zero = values == 0
        known = copies == 1 and not math.isnan(mixing.ess_zero)
        fields["mcse_prob_zero"] = zero.std() / math.sqrt(mixing.ess_zero) if known else monte_carlo_error(zero, copies)
    if math.isinf(mixing.rhat):
        fields["note"] = "The chains are stuck at different values, so R-hat is infinite."
    elif math.isnan(mixing.ess_bulk) and values.min() == values.max():
        fields["note"] = f"It is {values.flat[0]:g} in every draw, so it has no R-hat or effective sample size."
    return fields


def _tail_indices(design: Design) -> dict[int, float]:
    """For the columns with a power-law tail, the order from which moments are infinite.

    An InvGamma(shape) variance that m normal values inform has index shape + m/2. With clusters, m can be 1, and with
    zeros, 0. An effect that the data do not bound informs nothing, and has twice the index of its variance.
    """
    prior = design.model.effects
    tails: dict[int, float] = {}
    free = np.array([unbounded(design, j) for j in range(len(prior.mean))])
    for group, (name, variance) in enumerate(zip(prior.variance_names, prior.variances, strict=True)):
        if isinstance(variance, InverseGamma):
            members = prior.variance_group == group
            informing = int(np.count_nonzero(members & ~free))
            if prior.concentration is not None:
                informing = 0 if prior.null_probability else min(informing, 1)
            index = tails[design.model.column(name)] = variance.shape + informing / 2
            tails |= dict.fromkeys(compress(design.model.layout["exposures"], members & free), 2 * index)
    return tails


def _missing_moments(index: float, fields: tuple[str, ...] = ("mean", "sd", "mcse_mean")) -> dict[str, Any]:
    if index > 2:
        return {}
    what = "mean and SD do" if index <= 1 else "SD does"
    note = f"Its {what} not exist: the variance's prior has a heavy tail that the data cannot rule out. Use the median."
    return dict.fromkeys(fields if index <= 1 else fields[1:]) | {"note": note}


def unbounded(design: Design, j: int) -> bool:
    """Whether exposure j's likelihood rises without end in one direction."""
    return design.exposures[j].separated or design.exposures[j].no_exposed_cases
