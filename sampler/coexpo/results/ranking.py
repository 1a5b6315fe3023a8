"""Fits of the same outcomes, ranked by leave-one-out predictive accuracy."""

import hashlib
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from coexpo.errors import Fault, InputError
from coexpo.results.loo import leave_one_out, standard_error
from coexpo.results.schema.batches import Ranked, Ranking
from coexpo.wording import listed, quoted

if TYPE_CHECKING:
    from coexpo.results.fit import Fit

SMALL_DIFFERENCE = 4  # below this, a difference in elpd is small and its standard error unreliable


def ranking(fits: "Mapping[str, Fit]") -> Ranking:
    answers, pointwise, first = {}, {}, None
    for label, fit in fits.items():
        outcomes = _outcomes(fit)
        first, dispersion = first or (label, outcomes), fit.summary.spec.outcome.dispersion or 1
        if outcomes != first[1]:
            detail = (
                f"{quoted(first[0])} and {quoted(label)} do not predict the same outcomes in the same rows, so their "
                "accuracy cannot be compared. Give them one outcome, and filter out the rows that either one drops."
            )
            raise InputError(Fault("", detail))
        if dispersion != (other := fits[first[0]].summary.spec.outcome.dispersion or 1):
            detail = (
                f"{quoted(first[0])} and {quoted(label)} have different dispersions ({other} and {dispersion}), so "
                "their accuracy cannot be compared. State the fullest model's as outcome.dispersion for all."
            )
            raise InputError(Fault("", detail))
        answers[label], elpd = leave_one_out(fit)
        pointwise[label] = elpd.astype(np.float32)
        fit.release()
    best, *others = order = sorted(answers, key=lambda label: -answers[label].elpd)
    ranked = [
        Ranked(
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
    return Ranking(converged=all(a.converged for a in answers.values()), notes=notes, fits=ranked, verdict=verdict)


def _outcomes(fit: "Fit") -> tuple[object, ...]:
    """Equal for fits that predict the same values."""
    digest = hashlib.sha256()
    for rows in fit.design.model.copies:
        for values in (rows.y, rows.group, rows.person_time):
            digest.update(b"" if values is None else values.tobytes())
    return fit.summary.provenance.data_hash, rows.family.outcome, digest.digest()
