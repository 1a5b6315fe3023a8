import numpy as np
import pytest
from scipy import stats

from coexpo.numerics.distributions import InverseGamma
from tests.support.editable_study import STUDY, design
from tests.support.faults import refused

EXPOSURES = [{"columns": ["a", "b"], "class": "metals"}, {"columns": "age", "class": "other"}, "flag"]
OVERLAPPING = [{"columns": "a", "class": ["metals", "other"]}, {"columns": "b", "class": "other"}]


def effects(model, exposures=EXPOSURES, **prior):
    return design(exposures=exposures, prior={"model": model, **prior}).model.effects


def test_a_range_of_ratios():
    fixed = effects("P1", ratio_range=[0.3136, 3.1885])
    assert (fixed.mean[0], *fixed.variances) == pytest.approx((0, 0.35), abs=1e-4)
    random = effects("SP2", ratio_range=[1, 4])
    (variance,) = random.variances
    assert random.mean[0] == pytest.approx(np.log(2))
    assert variance.scale / (variance.shape - 1) == pytest.approx((np.log(4) / 3.92) ** 2)


def test_a_range_of_differences_is_in_the_outcomes_units():
    prior = design(outcome="weight", prior={"model": "P1", "difference_range": [-296, 96]}).model.effects
    assert (prior.mean[0], *prior.variances) == pytest.approx((-100, 100**2))


def test_distributions_by_their_moments():
    moments = {"mean": 0.4, "variance": 0.05}
    prior = effects("SP2", variance=moments, concentration=moments, null_probability=moments)
    for distribution in (
        stats.invgamma(prior.variances[0].shape, scale=prior.variances[0].scale),
        stats.gamma(prior.concentration.shape, scale=prior.concentration.scale),
        stats.beta(*prior.null_probability),
    ):
        assert distribution.stats() == pytest.approx((0.4, 0.05))


def test_the_most_particular_value_wins():
    by_class, by_exposure = {"metals": {"mean": 0.5, "variance": 2}}, {"b": {"variance": 3}}
    prior = effects("P1", mean=0.1, variance=1, by_class=by_class, by_exposure=by_exposure, flags={"variance": 4})
    assert prior.mean.tolist() == [0.5, 0.5, 0.1, 0.1]
    assert np.take(prior.variances, prior.variance_group).tolist() == [2, 3, 1, 4]


@pytest.mark.parametrize(
    ("by", "names"),
    [
        ("class", ["variance[metals]", "variance[metals]", "variance[other]", "variance"]),
        ("exposure", ["variance[a]", "variance[b]", "variance[age]", "variance[flag]"]),
    ],
)
def test_who_shares_a_variance(by, names):
    prior = effects("P2", variance={"shape": 2, "scale": 1}, variance_by=by)
    assert [prior.variance_names[group] for group in prior.variance_group] == names
    assert set(prior.variances) == {InverseGamma(2, 1)}


def test_a_second_stage_is_random_under_p2_and_fixed_under_p1():
    terms = [{"class": "metals", "mean": 0.2}, {"name": "tef", "values": {"*": 0, "a*": 2, "age": 5}, "mean": 0.1}]
    stage = effects("P2", second_stage=terms).second_stage
    assert (stage.names, stage.z.T.tolist()) == (("theta[metals]", "theta[tef]"), [[1, 1, 0, 0], [2, 0, 5, 0]])
    fixed = effects("P1", second_stage=terms)
    assert (fixed.second_stage, fixed.mean.tolist()) == (None, pytest.approx([0.4, 0.2, 0.5, 0]))
    assert effects("P2", OVERLAPPING, second_stage="class").second_stage.z.tolist() == [[1, 1], [0, 1]]


def test_a_random_mean():
    prior = effects("SP1", mean={"mean": 0.3, "variance": 2})
    stage = prior.second_stage
    assert ((prior.mean + stage.z @ stage.mean).tolist(), stage.variance.tolist()) == ([0.3] * 4, [2])


@pytest.mark.parametrize(
    ("exposures", "prior", "pointer", "pattern"),
    [
        (EXPOSURES, {"by_class": {"metal": {"mean": 1}}}, "/prior/by_class/metal", 'Did you mean "metals"'),
        (EXPOSURES, {"by_exposure": {"flg": {"mean": 1}}}, "/prior/by_exposure/flg", 'Did you mean "flag"'),
        (EXPOSURES, {"difference_range": [-1, 1]}, "/prior/difference_range", "ratio_range"),
        (EXPOSURES, {"second_stage": [{"name": "z", "values": {"a": 1}}]}, "/prior/second_stage/0/values", '"b"'),
        (EXPOSURES, {"variance": {"mean": 1e100, "variance": 1e-100}}, "/prior", "too extreme"),
        (["a"], {"variance_by": "class"}, "/prior/variance_by", "No exposure has a class"),
        (OVERLAPPING, {"variance_by": "class"}, "/prior/variance_by", "only one variance"),
        (OVERLAPPING, {"by_class": {"metals": {"mean": 1}, "other": {"mean": 2}}}, "/prior/by_class", "more than one"),
    ],
)
def test_an_impossible_prior(exposures, prior, pointer, pattern):
    with refused(pointer, pattern):
        effects("P2", exposures, **prior)


def test_ratios_are_refused_for_a_gaussian_outcome():
    with refused("/prior/ratio_range", "difference_range"):
        design(outcome="weight", prior={"model": "P1", "ratio_range": [0.5, 2]})


def test_given_priors_are_on_the_columns_as_they_are():
    normal = {"mean": 1, "variance": 4}
    spec = {"covariate_prior": normal, "intercept_prior": normal, "residual_prior": {"variance": 9}}
    model = design(outcome="weight", covariates=["age"], **spec).model
    assert (model.covariate_mean, model.covariate_variance, model.parameter) == ([1], [4], 9)
    assert (model.intercept.mean, model.intercept.variance, model.intercept.at.tolist()) == (1, 4, [0, 0, 0])


@pytest.mark.parametrize("prior", ["P1", "P2", "SP1", "SP2"])
def test_default_priors_follow_the_units(prior):
    spec = {"outcome": "weight", "covariates": ["age"], "prior": prior}
    grams = design(**spec).model
    kilos = design({"weight": STUDY["weight"] / 1000, "a": STUDY["a"] * 7, "age": STUDY["age"] * 12}, **spec).model

    def widths(model):
        return np.array([np.ravel(model.effects.variances[0])[-1], model.intercept.variance, model.parameter.scale])

    np.testing.assert_allclose(kilos.copies[0].x, grams.copies[0].x * [1, 1, 12])
    np.testing.assert_allclose(widths(kilos), widths(grams) / 1000**2)
    np.testing.assert_allclose(kilos.covariate_variance, grams.covariate_variance / 12_000**2)
    assert kilos.intercept.mean == pytest.approx(STUDY["weight"].mean() / 1000)


def test_a_variance_that_is_declared_shared_is_shared_by_flags_too():
    made = design(exposures=["a", "flag"], prior={"model": "P2", "variance_by": "shared"})
    assert list(made.model.hyperparameters) == ["variance"]
