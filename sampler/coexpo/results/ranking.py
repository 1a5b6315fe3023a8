"""Fits of the same outcomes, ranked by leave-one-out predictive accuracy."""

import hashlib

import numpy as np
from pydantic import Field

from coexpo.errors import refusal
from coexpo.presentation import columns as col
from coexpo.presentation.result_table import ResultTable
from coexpo.record import Record
from coexpo.results.base import MOST_IN_FULL, Result, ResultRequest
from coexpo.results.fit_set import Fits, FitSet
from coexpo.results.loo import Loo, leave_one_out, standard_error, without_loo
from coexpo.results.posterior import Posterior
from coexpo.schemas.answers import BatchAnswer
from coexpo.wording import listed, quoted

SMALL_DIFFERENCE = 4  # below this, a difference in elpd is small and its standard error unreliable


class RankedFit(Record):
    label: str
    loo: Loo
    elpd_difference: float = Field(description="From the best fit.")
    se_difference: float


class Ranking(BatchAnswer):
    fits: list[RankedFit] = Field(description="Best first.")
    verdict: str


def rank(fits: Fits) -> Ranking:
    """Fits of the same rows, from the best leave-one-out predictive accuracy to the worst."""
    return FitSet.of(fits).answer(RANKING)


def ranking(fits: FitSet, _: ResultRequest) -> Ranking:
    answers, pointwise, first = {}, {}, None
    for label, fit in fits.items():
        outcomes = _outcomes(fit)
        first, dispersion = first or (label, outcomes), fit.summary.spec.outcome.dispersion or 1
        if outcomes != first[1]:
            detail = (
                f"{quoted(first[0])} and {quoted(label)} do not predict the same outcomes in the same rows, so their "
                "accuracy cannot be compared. Give them one outcome, and filter out the rows that either one drops."
            )
            raise refusal("different_outcomes", detail)
        if dispersion != (other := fits[first[0]].summary.spec.outcome.dispersion or 1):
            detail = (
                f"{quoted(first[0])} and {quoted(label)} have different dispersions ({other} and {dispersion}), so "
                "their accuracy cannot be compared. State the fullest model's as outcome.dispersion for all."
            )
            raise refusal("different_dispersions", detail)
        answers[label], elpd = leave_one_out(fit)
        pointwise[label] = elpd.astype(np.float32)
        fit.release()
    best, *others = order = sorted(answers, key=lambda label: -answers[label].elpd)
    ranked = [
        RankedFit(
            label=label,
            loo=answers[label],
            elpd_difference=answers[label].elpd - answers[best].elpd,
            se_difference=standard_error(pointwise[label] - pointwise[best], fits[best].summary.data.copies),
        )
        for label in order
    ]
    close = [r.label for r in ranked[1:] if -r.elpd_difference < max(SMALL_DIFFERENCE, 2 * r.se_difference)]
    if not others:
        verdict = "There is only one fit to rank."
    elif close:
        verdict = f"{quoted(best)} predicts best, but the data cannot tell it from {listed(close)}."
    else:
        verdict = f"{quoted(best)} predicts clearly better than {listed(others)}."
    notes = [f"{label}: {note}" for label in order for note in answers[label].notes]
    notes.append("Priors that predict equally well can still divide an effect differently among correlated exposures.")
    return Ranking(converged=not fits.unconverged, notes=notes, absent=fits.absent, fits=ranked, verdict=verdict)


def _outcomes(fit: Posterior) -> tuple[object, ...]:
    """Equal for fits that predict the same values."""
    digest = hashlib.sha256()
    for rows in fit.design.model.copies:
        for values in (rows.y, rows.group, rows.person_time):
            digest.update(b"" if values is None else values.tobytes())
    return fit.summary.provenance.data_hash, rows.family.outcome, digest.digest()


def _table(answer: Ranking) -> ResultTable:
    fits = answer.fits
    columns = [
        col.texts("Model", "model", (fit.label + " (not converged)" * (not fit.loo.converged) for fit in fits)),
        col.fixed("ELPD", "elpd", (fit.loo.elpd for fit in fits), 1),
        col.fixed("Difference from the best", "elpd_difference", (fit.elpd_difference for fit in fits), 1),
        col.fixed("SE of the difference", "se_difference", (fit.se_difference for fit in fits), 1),
        col.fixed("Effective parameters", "p_loo", (fit.loo.p_loo for fit in fits), 1),
        col.fixed("Unreliable units", "unreliable", (fit.loo.unreliable for fit in fits)),
    ]
    meaning = f"ELPD measures how well a model predicts each {fits[0].loo.unit} when it is left out. Higher is better."
    return col.build_table("Predictive accuracy", columns, [answer.verdict, meaning, *answer.notes])


RANKING = Result(
    name="ranking",
    description="Fits of the same rows, ranked by leave-one-out predictive accuracy.",
    compute=ranking,
    request=ResultRequest,
    answer=Ranking,
    scope="batch",
    inapplicable=without_loo,
    table=_table,
    in_folder=lambda summaries: 1 < len(summaries) <= MOST_IN_FULL,
)
