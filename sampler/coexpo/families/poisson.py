"""Counts over person-time. Identical rows are added: sum_i events_i eta_i - person_time_i e^eta_i."""

from collections.abc import Iterator

import numpy as np

from coexpo.families.base import Family, Impossible, ParameterPrior, Rows, Uninformative
from coexpo.families.likelihood import Likelihood, OutcomeArrays
from coexpo.families.row_blocks import arrange, merge_rows
from coexpo.numerics.arrays import Floats, Matrix, Vector
from coexpo.numerics.elementary import exp
from coexpo.numerics.jit import Compiled, inlined, summing

_LOG_CEILING = 600.0  # an expected count beyond e^600 is held there, so that sums of them stay finite


@inlined
def _expected(eta: float) -> float:
    return exp(_LOG_CEILING if eta > _LOG_CEILING else eta)


@summing
def _log_likelihood(events: Floats, eta: Floats) -> float:
    total = 0.0
    for i in range(len(eta)):
        total += events[i] * eta[i] - _expected(eta[i])
    return total


@Compiled
def terms(outcome: OutcomeArrays, start: int, eta: Vector, differentiate: bool, scratch: Matrix) -> float:
    """Log person-time is the offset in `eta`."""
    events = outcome.values[0, start:]
    if not differentiate:
        return _log_likelihood(events, eta)
    for i in range(len(eta)):
        eta[i] = events[i] - _expected(eta[i])
    return 0.0


def _mean(log_mean: Floats) -> Floats:
    return np.exp(np.minimum(log_mean, _LOG_CEILING))


def build(rows: Rows, parameter: ParameterPrior) -> Likelihood:
    columns, counts = merge_rows(rows, rows.y, rows.time_at_risk)
    events, person_time = counts / rows.dispersion
    data, centre = arrange(columns, OutcomeArrays(events[None]), intercept=True, offset=np.log(person_time))
    start = np.r_[np.zeros(len(columns)), np.log((events.sum() + 0.5) / person_time.sum())]
    return Likelihood(terms, data, centre, start, lambda _, eta: _mean(eta), row_work=8)


def pointwise(rows: Rows, eta: Floats, parameter: None) -> Floats:
    from scipy.special import gammaln

    log_mean = eta + np.log(rows.time_at_risk)
    return (rows.y * log_mean - _mean(log_mean) - gammaln(rows.y + 1)) / rows.dispersion


def replicate(rows: Rows, eta: Floats, parameter: None, rng: np.random.Generator) -> Floats:
    """A dispersion above 1 mixes the rate over a gamma law, which multiplies the variance by it."""
    mean, extra = np.minimum(_mean(eta + np.log(rows.time_at_risk)), 1e15), rows.dispersion - 1
    return rng.poisson(rng.gamma(mean / extra, extra) if extra > 0 else mean).astype(float)


def screen(rows: Rows) -> Iterator[Impossible | Uninformative]:
    idle = rows.time_at_risk == 0
    yield Impossible(idle & (rows.y > 0), "person_time", "events but no person-time", "Correct the person-time")
    yield Uninformative(idle & (rows.y == 0), "no person-time")


FAMILY = Family(
    name="poisson",
    title="Counts or rates (Poisson)",
    regression="Poisson regression",
    measure="rate ratio",
    outcome="count",
    allows=("person_time", "dispersion", "event"),
    screen=screen,
    level=lambda rows: float(np.log(rows.y.sum() / rows.time_at_risk.sum())),
    build=build,
    kernels=(terms,),
    pointwise=pointwise,
    replicate=replicate,
    noise=lambda rows, _: np.log1p(rows.dispersion / rows.y.mean()),  # Nakagawa, Johnson and Schielzeth (2017)
)
