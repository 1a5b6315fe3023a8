"""Terms evaluate new rows, and a design knows when it has changed."""

import numpy as np
import pytest
from scipy.interpolate import CubicSpline

from tests.support.faults import refused
from tests.support.studies import designed, study

TABLE = study().assign(
    x1=lambda t: np.exp(t.x1), x3=lambda t: 5 + 2 * (t.x3 > 0), x4=["low", "high", "medium", "low"] * 100
)
EXPOSURES = [{"columns": "x1", "transform": "log2", "scale": "iqr"}, {"columns": "x2", "quantiles": 4}, "x3", "x4"]


@pytest.fixture(scope="module")
def design():
    return designed(TABLE, exposures=EXPOSURES, covariates={"column": "age", "spline": 4})


def test_each_variable_owns_its_columns_and_gives_its_values_back(design):
    x = design.model.copies[0].x
    assert [j for variable in design.variables for j in variable.columns] == list(range(x.shape[1]))
    expected = TABLE.assign(x4=TABLE.x4.map({"low": 0, "medium": 1, "high": 2}))
    for variable in design.variables:
        assert variable.values(x) == pytest.approx(expected[variable.name])
        some = expected[variable.name].to_numpy(float)[:7]
        assert np.column_stack(list(variable.encoding.encode(some))) == pytest.approx(x[:7, variable.columns])


def test_a_spline_is_the_natural_one_and_straight_beyond_its_knots(design):
    spline = design.variables[-1].encoding
    natural, last = CubicSpline(spline.knots, np.eye(5)[:, 1:], bc_type="natural"), spline.knots[-1]
    inside = np.linspace(spline.knots[0], last, 50)
    assert np.column_stack(list(spline.encode(inside))) == pytest.approx(natural(inside), abs=1e-10)
    assert np.ravel(list(spline.encode(np.r_[last + 30]))) == pytest.approx(natural(last) + 30 * natural(last, 1))


def test_a_job_whose_spec_now_gives_other_terms_is_refused(design):
    other = designed(TABLE.iloc[1:], exposures=EXPOSURES, covariates={"column": "age", "spline": 4})
    with refused("", "no longer gives the rows and terms"):
        other.as_prepared(design.preparation)
