"""Under SP2, the evidence that each effect is not zero."""

from typing import TYPE_CHECKING

from coexpo.errors import Fault, InputError
from coexpo.results.schema.answers import Evidence, Selection
from coexpo.summary.schema import Exposure

if TYPE_CHECKING:
    from coexpo.results.fit import Fit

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
    """A state that was never drawn has a probability under 3 / effective draws, with 95% confidence."""
    prior, posterior = exposure.prior_prob_zero or 0, exposure.prob_zero or 0
    bound = {0.0: ">", 1.0: "<"}.get(posterior) if prior else None
    zero = abs(posterior - 3 / max(effective_draws, 6)) if bound else posterior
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
