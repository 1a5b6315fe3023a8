from functools import cache

import pytest

from tests.support.studies import PRIORS, SHAPED, fitted, study

NAMES = ["=cmd()", "<b>x</b>", "$x^$", "[red]x[/]"]


@pytest.fixture(scope="session")
def fit_of():
    """Fits of one small study with two classes, by prior and family."""
    classes = [{"columns": ["x1", "x2"], "class": "active"}, {"columns": ["x3", "x4"], "class": "inert"}]
    return cache(lambda prior="P2", family="logistic": fitted(study(), prior, family, exposures=classes))


@pytest.fixture(scope="session")
def four(fit_of):
    return {prior: fit_of(prior) for prior in PRIORS}


@pytest.fixture(scope="session")
def shaped():
    """Fits under the four priors that have every result between them."""
    return {prior: fitted(study(), prior, sampling={"target_ess": 400}, **SHAPED) for prior in PRIORS}


@pytest.fixture(scope="session")
def awkward():
    """A fit that did not converge, of columns whose names are a formula, markup, mathematics and terminal markup."""
    table = study().rename(columns=dict(zip(["x1", "x2", "x3", "x4"], NAMES, strict=True)))
    exposures = [{"columns": NAMES, "class": "</style><i>", "spline": 3}]
    fit = fitted(table, "SP2", sampling={"draws": 30}, **SHAPED | {"exposures": exposures})
    assert not fit.converged
    return fit
