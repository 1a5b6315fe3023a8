"""Under SP2, the evidence that each effect is not zero."""

from typing import TYPE_CHECKING

from scipy.special import gammaincinv

from coexpo.errors import Fault, InputError
from coexpo.results.schema.answers import Evidence, Selection
from coexpo.summary.schema import Exposure

if TYPE_CHECKING:
    from coexpo.results.fit import Fit

FEWEST_SEEN = 3  # effective draws
NOTES = [
    "A Bayes factor above 1 favours an effect, and one below 1 favours zero. It depends on the prior's width.",
    "Correlated exposures share their evidence: each can be likely zero while the class is not. See the joint effects.",
]


def selection(fit: "Fit", level: float) -> Selection:
    summary = fit.estimates(level)
    if summary.prior != "SP2":
        raise InputError(Fault("", f"Under {summary.prior} no effect is exactly zero. Fit the prior SP2 for this."))
    return Selection(
        converged=summary.diagnostics.converged,
        notes=NOTES,
        measure=summary.measure,
        level=summary.level,
        exposures=[_evidence(exposure, summary.diagnostics.min_ess_bulk or 0) for exposure in summary.exposures],
    )


def _evidence(exposure: Exposure, effective_draws: float) -> Evidence:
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
        bayes_factor=(1 - zero) / zero * prior / (1 - prior) if 0 < prior < 1 else None,
        bayes_factor_bound=bound,
        if_nonzero=exposure.if_nonzero,
    )
