"""Under a prior with zeros, the evidence that each effect is not zero."""

import numpy as np
from pydantic import Field

from coexpo.diagnostics.columns import each_column
from coexpo.presentation import columns as col
from coexpo.presentation import formatting as fmt
from coexpo.presentation.result_table import ResultTable
from coexpo.presentation.table_data import TableCell
from coexpo.record import Record
from coexpo.results.base import ZERO_PRIORS, IntervalsRequest, Result
from coexpo.results.estimates import estimates
from coexpo.results.posterior import Posterior
from coexpo.schemas.answers import Effects
from coexpo.schemas.summary import Estimate, Exposure, Summary

FEWEST_SEEN = 3  # effective draws
NOTES = [
    "A Bayes factor above 1 favours an effect, and one below 1 favours zero. It depends on the prior's width.",
    "It is an exposure's own evidence: the odds of an effect, over the odds that the other exposures alone give it. "
    "P(zero) counts both, as an effect is likelier where many others have one.",
    "Correlated exposures share their evidence: each can be likely zero while the class is not. See the joint effects.",
]


class Evidence(Record):
    name: str
    per: str | None
    prior_prob_zero: float
    prob_zero: float
    mcse_prob_zero: float | None
    prob_zero_given_others: float = Field(description="What the other effects alone suggest, on average over draws.")
    bayes_factor: float | None = Field(description="The odds of an effect, over those that the other effects give.")
    bayes_factor_bound: str | None = Field(
        None,
        description="`>` or `<` where almost no draw was zero, or almost all were, so that the factor is only a bound.",
    )
    if_nonzero: Estimate | None


class VariableSelection(Effects):
    exposures: list[Evidence]


def selection(fit: Posterior, request: IntervalsRequest) -> VariableSelection:
    summary = estimates(fit, request)
    pairs = zip(summary.exposures, _zero_given_the_others(fit), strict=True)
    found = [_evidence(exposure, expected, summary.diagnostics.min_ess_bulk or 0) for exposure, expected in pairs]
    return VariableSelection(
        **Effects.fields_of(summary, request.level), notes=NOTES + col.line_notes(summary), exposures=found
    )


def _zero_given_the_others(fit: Posterior) -> list[float]:
    """The posterior mean of (n0 + lambda pi) / (k - 1 + lambda), where n0 of the other effects are zero."""
    summary, k = fit.summary, len(fit.summary.exposures)
    concentration, null = (
        fit.hyperparameter(name) if name in summary.hyperparameters else getattr(summary.spec.prior, name)
        for name in ("concentration", "null_probability")
    )
    weight = 1 / (concentration + (k - 1))
    own = [np.mean((values == 0) * weight) for values in each_column(fit.draws, summary.block("exposures"))]
    fresh = np.mean(concentration * null * weight)
    return [float(sum(own) - each + fresh) for each in own]


def _evidence(exposure: Exposure, expected: float, effective_draws: float) -> Evidence:
    """A state that was hardly ever drawn gets the Poisson 95% upper limit of its probability, and so gives a bound."""
    prior, posterior = exposure.prior_prob_zero or 0, exposure.prob_zero or 0
    zero, bound, seen = posterior, None, min(posterior, 1 - posterior) * effective_draws
    if prior and seen < FEWEST_SEEN and not 0.25 < posterior < 0.75:
        from scipy.special import gammaincinv

        limit = min(0.5, float(gammaincinv(seen + 1, 0.95)) / max(effective_draws, 1))
        zero, bound = (limit, ">") if posterior < 0.5 else (1 - limit, "<")
    return Evidence(
        name=exposure.name,
        per=exposure.per,
        prior_prob_zero=prior,
        prob_zero=posterior,
        mcse_prob_zero=exposure.mcse_prob_zero,
        prob_zero_given_others=expected,
        bayes_factor=(1 - zero) / zero * expected / (1 - expected) if 0 < expected < 1 else None,
        bayes_factor_bound=bound,
        if_nonzero=exposure.if_nonzero,
    )


def _table(answer: VariableSelection) -> ResultTable:
    rows = answer.exposures
    label = f"{fmt.capital(answer.measure)} if not zero ({fmt.percent(answer.level)} CrI)"
    columns = [
        col.texts("Exposure", "exposure", (each.name for each in rows)),
        col.texts("Per", "per", (each.per for each in rows)),
        col.probabilities("Prior P(zero)", "prior_prob_zero", (each.prior_prob_zero for each in rows)),
        col.probabilities("From the others", "prob_zero_given_others", (e.prob_zero_given_others for e in rows)),
        col.probabilities("P(zero)", "prob_zero", (each.prob_zero for each in rows)),
        col.column("Bayes factor", ["bayes_factor", "bayes_factor_bound"], map(_bayes_factor, rows)),
        col.effects(label, answer, [each.if_nonzero for each in rows], "_if_nonzero"),
    ]
    return col.build_table("Evidence that each effect is not zero", columns, [col.P_ZERO, *answer.notes])


def _bayes_factor(evidence: Evidence) -> TableCell | None:
    factor, bound = evidence.bayes_factor, evidence.bayes_factor_bound
    return (
        None if factor is None else TableCell(text=(bound or "") + fmt.significant(factor, 2), values=[factor, bound])
    )


def _without_zeros(summary: Summary) -> str | None:
    reason = f"Under {summary.prior} no effect is exactly zero. Fit the prior {ZERO_PRIORS} for this."
    return None if summary.prior_model.zeros else reason


SELECTION = Result(
    name="selection",
    description=f"Under {ZERO_PRIORS}, the evidence that each effect is not zero.",
    compute=selection,
    answer=VariableSelection,
    inapplicable=_without_zeros,
    table=_table,
    effects=True,
)
