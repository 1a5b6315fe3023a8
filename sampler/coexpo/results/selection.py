"""Under SP2, the evidence that each effect is not zero."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.special import gammaincinv

from coexpo.diagnostics.columns import each_column
from coexpo.errors import Fault, InputError
from coexpo.results.schema.answers import Evidence, Selection
from coexpo.schemas.summary import Exposure

if TYPE_CHECKING:
    from coexpo.results.fit import Fit

FEWEST_SEEN = 3  # effective draws
NOTES = [
    "A Bayes factor above 1 favours an effect, and one below 1 favours zero. It depends on the prior's width.",
    "It is an exposure's own evidence: the odds of an effect, over the odds that the other exposures alone give it. "
    "P(zero) counts both, as an effect is likelier where many others have one.",
    "Correlated exposures share their evidence: each can be likely zero while the class is not. See the joint effects.",
]


def selection(fit: "Fit", level: float) -> Selection:
    summary = fit.estimates(level)
    if not summary.prior_model.zeros:
        raise InputError(Fault("", f"Under {summary.prior} no effect is exactly zero. Fit the prior SP2 for this."))
    return Selection(
        converged=summary.diagnostics.converged,
        notes=NOTES,
        measure=summary.measure,
        level=summary.level,
        exposures=[
            _evidence(exposure, expected, summary.diagnostics.min_ess_bulk or 0)
            for exposure, expected in zip(summary.exposures, _zero_given_the_others(fit), strict=True)
        ],
    )


def _zero_given_the_others(fit: "Fit") -> list[float]:
    """The posterior mean of (n0 + lambda pi) / (k - 1 + lambda), where n0 of the other effects are zero."""
    summary, k = fit.summary, len(fit.summary.exposures)
    concentration, null = (
        fit[name] if name in summary.hyperparameters else getattr(summary.spec.prior, name)
        for name in ("concentration", "null_probability")
    )
    weight = 1 / (concentration + (k - 1))
    own = [np.mean((values == 0) * weight) for values in each_column(fit.draws, range(k))]
    fresh = np.mean(concentration * null * weight)
    return [float(sum(own) - each + fresh) for each in own]


def _evidence(exposure: Exposure, expected: float, effective_draws: float) -> Evidence:
    """A state that was hardly ever drawn gets the Poisson 95% upper limit of its probability, and so gives a bound."""
    prior, posterior = exposure.prior_prob_zero or 0, exposure.prob_zero or 0
    zero, bound, seen = posterior, None, min(posterior, 1 - posterior) * effective_draws
    if prior and seen < FEWEST_SEEN and not 0.25 < posterior < 0.75:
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
