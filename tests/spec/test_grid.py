from coexpo.spec import Grid, parse_spec
from tests.support.faults import refused

FOUR = ["P1", "P2", "SP1", "SP2"]


def expand(grid, prior="P2"):
    variants = Grid.parse(grid).expand(parse_spec({"outcome": "y", "exposures": ["x"], "prior": prior}))
    assert all(parse_spec(variant.spec.model_dump()) == variant.spec for variant in variants)
    return {variant.label: variant.spec for variant in variants}


def test_every_combination_has_its_own_label_and_spec():
    specs = expand({"priors": FOUR, "outcomes": ["a", "b"], "covariate_sets": {"crude": [], "full": ["age"]}})
    assert len(specs) == 16
    spec = specs["b, covariates full, SP1"]
    assert (spec.outcome.column, spec.covariates[0].column, spec.prior.model) == ("b", "age", "SP1")


def test_an_axis_varies_only_the_priors_that_have_it():
    specs = expand({"priors": ["P2", "SP2"], "null_probabilities": [0.2, 0.8]})
    assert [spec.prior.null_probability for spec in specs.values()] == [None, 0.2, 0.8]


def test_a_bare_name_keeps_what_it_can_of_the_prior():
    specs = expand({"priors": FOUR}, {"model": "SP2", "variance": {"shape": 3, "scale": 0.7}, "concentration": 2})
    assert specs["P1"].prior.model_dump() == {"model": "P1", "variance": 0.35}
    assert specs["P2"].prior.model_dump() == {"model": "P2", "variance": {"shape": 3, "scale": 0.7}}
    assert specs["SP1"].prior.concentration == 2


def test_p2_from_p1_learns_its_variance():
    specs = expand({"priors": FOUR}, {"model": "P1", "variance": 0.5})
    assert dict(specs["P2"].prior.variance) == {"mean": 0.5, "variance": 0.25}


def test_a_width_replaces_the_specs_own():
    specs = expand({"ratio_ranges": [[0.5, 2]], "variances": [0.1]}, {"model": "P1", "mean": 0.2, "variance": 1})
    assert specs["ratios 0.5 to 2"].prior.model_dump() == {"model": "P1", "ratio_range": [0.5, 2]}
    assert specs["variance 0.1"].prior.model_dump() == {"model": "P1", "mean": 0.2, "variance": 0.1}


def test_values_that_read_alike_are_told_apart():
    assert list(expand({"priors": [{"model": "P1", "variance": 1}, {"model": "P1", "variance": 2}]})) == [
        "P1 #1",
        "P1 #2",
    ]


def test_too_large_a_grid_is_refused_before_it_is_expanded():
    with refused("", "1,000,000 combinations"):
        Grid.parse({"variances": list(range(1, 1001)), "outcomes": [f"y{i}" for i in range(1000)]})
