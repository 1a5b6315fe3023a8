"""Counts over person-time. Identical rows are added: sum_i events_i eta_i - person_time_i e^eta_i."""

from typing import NamedTuple

import numpy as np

from coexpo.families.likelihood import TERMS, Family, Likelihood, Outcome, Residual
from coexpo.families.row_blocks import arrange, merge_rows
from coexpo.model import Floats, Rows
from coexpo.numerics.elementary import exp
from coexpo.numerics.jit import inlined, kernel, summing

_LOG_CEILING = 600.0  # an expected count beyond e^600 is held there, so that sums of them stay finite
_ONE_SIDED_FIVE_PERCENT = 1.645
FEWEST_DEGREES = 3


@inlined
def _expected(eta: float) -> float:
    return exp(_LOG_CEILING if eta > _LOG_CEILING else eta)


@summing
def _log_likelihood(events: Floats, eta: Floats) -> float:
    total = 0.0
    for i in range(len(eta)):
        total += events[i] * eta[i] - _expected(eta[i])
    return total


@kernel(TERMS)
def terms(outcome: Outcome, start: int, eta: Floats, differentiate: bool, scratch: Floats) -> float:
    """Log person-time is the offset in `eta`."""
    events = outcome.values[0, start:]
    if not differentiate:
        return _log_likelihood(events, eta)
    for i in range(len(eta)):
        eta[i] = events[i] - _expected(eta[i])
    return 0.0


def _person_time(rows: Rows) -> Floats:
    return np.ones(len(rows.y)) if rows.person_time is None else rows.person_time


def _mean(log_mean: Floats) -> Floats:
    return np.exp(np.minimum(log_mean, _LOG_CEILING))


def build(rows: Rows, residual: Residual) -> Likelihood:
    columns, counts = merge_rows(rows.x, rows.y, _person_time(rows))
    events, person_time = counts / rows.dispersion
    data, centre = arrange(columns, Outcome(events[None]), intercept=True, offset=np.log(person_time))
    start = np.r_[np.zeros(len(columns)), np.log((events.sum() + 0.5) / person_time.sum())]
    return Likelihood(terms, data, centre, start, _mean, row_work=8)


def pointwise(rows: Rows, eta: Floats, variance: None) -> Floats:
    from scipy.special import gammaln

    log_mean = eta + np.log(_person_time(rows))
    return (rows.y * log_mean - _mean(log_mean) - gammaln(rows.y + 1)) / rows.dispersion


def replicate(rows: Rows, eta: Floats, variance: None, rng: np.random.Generator) -> Floats:
    """A dispersion above 1 mixes the rate over a gamma law, which multiplies the variance by it."""
    mean, extra = np.minimum(_mean(eta + np.log(_person_time(rows))), 1e15), rows.dispersion - 1
    return rng.poisson(rng.gamma(mean / extra, extra) if extra > 0 else mean).astype(float)


def expected_counts(rows: Rows, eta: Floats) -> Floats:
    return np.exp(np.clip(eta, -300, 300)) * _person_time(rows)


class Pearson(NamedTuple):
    """Pearson's chi-square in units of the assumed dispersion, with its mean and variance if that is right."""

    statistic: float
    degrees: float
    variance: float

    @property
    def ratio(self) -> float:
        return float(self.statistic / self.degrees)

    @property
    def beyond_chance(self) -> bool:
        return bool(
            self.degrees >= FEWEST_DEGREES
            and self.statistic > self.degrees + _ONE_SIDED_FIVE_PERCENT * np.sqrt(self.variance)
        )


def pearson(rows: Rows, eta: Floats, used: float) -> Pearson:
    """For a fit with the predictor `eta` that has `used` some degrees of freedom."""
    mean, degrees = expected_counts(rows, eta), len(eta) - used
    # A term's variance is 2 + 1 / mu, but a tiny mean adds to the sum only if its event did occur.
    skew = np.sum(rows.y * rows.dispersion / mean**2 * (mean < 1) + rows.dispersion / mean * (mean >= 1))
    return Pearson(np.sum((rows.y - mean) ** 2 / (mean * rows.dispersion)), degrees, 2 * degrees + skew)


FAMILY = Family("rate ratio", True, "row", terms, build, pointwise, replicate)
