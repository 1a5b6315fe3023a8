import json
import subprocess
import sys
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coexpo import limits
from coexpo.errors import InputError
from coexpo.spec import Spec, load_spec, parse_spec
from tests.support.faults import refused

SMALLEST = {"outcome": "y", "exposures": ["x*"], "prior": "SP2"}
FULL = {
    "family": "cox",
    "outcome": {"column": "status", "event": [1, "dead"], "time": "t", "entry": "t0", "strata": ["site"]},
    "exposures": [
        {"columns": ["pcb_*"], "class": ["PCBs", "POPs"], "transform": "log2", "scale": 2.5},
        {"columns": ["lead"], "quantiles": 4, "detection": {"limit": 0.1, "substitute": "limit/2"}},
    ],
    "covariates": [{"column": "race", "type": "categorical", "reference": 3}, {"column": "age", "spline": 4}],
    "filter": [{"column": "age", "at_least": 20}, {"any": [{"column": "site", "in": ["a", 2]}]}],
    "missing": "drop",
    "missing_codes": {"age": [999]},
    "prior": {
        "model": "P2",
        "variance": {"mean": 0.2, "variance": 0.1},
        "by_class": {"PCBs": {"ratio_range": [0.5, 2]}},
        "second_stage": [{"class": "POPs"}, {"name": "tef", "values": {"*": 0, "lead": 1}, "variance": 2}],
    },
    "sampling": {"chains": 2, "seed": 0, "draws": 100},
}


def test_short_forms_mean_the_long_ones():
    short = {"outcome": "y", "exposures": "x", "covariates": ["c"], "prior": "P1"}
    long = {
        "outcome": {"column": "y"},
        "exposures": [{"columns": ["x"]}],
        "covariates": [{"column": "c"}],
        "prior": {"model": "P1"},
    }
    assert parse_spec(short) == parse_spec(long)


@pytest.mark.filterwarnings("error")
def test_a_dumped_spec_parses_to_itself_and_has_no_nulls():
    spec = parse_spec(FULL)
    assert parse_spec(json.loads(spec.model_dump_json())) == spec
    assert "null" not in spec.model_dump_json()


@pytest.mark.parametrize(
    ("change", "pointer", "pattern"),
    [
        ({"covariate": ["a"]}, "/covariate", 'Did you mean "covariates"'),
        ({"prior": "sp2"}, "/prior/model", 'Did you mean "SP2"'),
        ({"exposures": []}, "/exposures", "at least 1"),
        ({"exposures": ["a", {"columns": ["b"], "scal": 1}]}, "/exposures/1/scal", 'Did you mean "scale"'),
        ({"exposures": [{"columns": ["b"], "scale": -1}]}, "/exposures/0/scale", "greater than 0"),
        ({"exposures": [{"columns": ["b"], "scale": "sd", "quantiles": 4}]}, "/exposures/0/scale", "quantile"),
        ({"covariates": [{"column": "b", "reference": 1, "spline": 3}]}, "/covariates/0/spline", "categorical"),
        ({"prior": {"model": "P2", "variance": float("nan")}}, "/prior/variance", "finite"),
        ({"prior": {"model": "P2", "variance": True}}, "/prior/variance", "not true or false"),
        ({"prior": {"model": "P2", "variance": {"shape": 0, "scale": 1}}}, "/prior/variance/shape", "greater than 0"),
        ({"prior": {"model": "P1", "variance": {"shape": 1, "scale": 1}}}, "/prior/variance", "P1 fixes"),
        ({"prior": {"model": "P2", "ratio_range": [3, 1]}}, "/prior/ratio_range", "lower end"),
        ({"prior": {"model": "P2", "ratio_range": [1, 3], "mean": 0}}, "/prior/mean", "sets the mean"),
        ({"prior": {"model": "SP1", "null_probability": 0.5}}, "/prior/null_probability", "use SP2"),
        ({"prior": {"model": "SP2", "second_stage": "class"}}, "/prior/second_stage", "P1 or P2"),
        (
            {"prior": {"model": "SP2", "null_probability": {"mean": 0.5, "variance": 0.25}}},
            "/prior/null_probability/variance",
            "below 0.25",
        ),
        ({"missing_codes": {"a/b": [None]}}, "/missing_codes/a~1b/0", "should be"),
        ({"filter": [{"column": "age"}]}, "/filter/0", "Add a test"),
        ({"sampling": {"chains": limits.CHAINS + 1}}, "/sampling/chains", str(limits.CHAINS)),
        ({"sampling": {"draws": limits.DRAWS + 1}}, "/sampling/draws", str(limits.DRAWS)),
        ({"exposures": ["x"] * (limits.SPEC_VALUES + 1)}, "", "100,000 values"),
        ({"exposures": ["x*"] * (limits.SPEC_PATTERNS + 1)}, "", "patterns"),
        ({"outcome": {"column": "y", "event": "\ud800"}}, "/outcome/event", "valid string"),
        ({"outcome": json.loads("[" * 50 + "]" * 50)}, "", "nested"),
    ],
)
def test_one_mistake_is_one_fault_at_its_field(change, pointer, pattern):
    with refused(pointer, pattern):
        parse_spec(SMALLEST | change)


def test_all_mistakes_are_reported_together():
    with pytest.raises(InputError) as caught:
        parse_spec({"exposures": ["x"], "missing": "omit", "sampling": {"sed": 1}})
    assert {fault.pointer for fault in caught.value.faults} == {"/outcome", "/missing", "/sampling/sed"}


def test_a_seed_is_drawn_only_when_there_is_none():
    assert parse_spec(FULL).seeded().sampling.seed == 0
    assert len({parse_spec(SMALLEST).seeded().sampling.seed for _ in range(3)}) == 3


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("spec.json", "\ufeff" + json.dumps(SMALLEST)),
        ("spec.yaml", "outcome: y\nexposures:\n  - x*\nprior: SP2\n"),
        ("spec.toml", 'outcome = "y"\nexposures = ["x*"]\nprior = "SP2"\n'),
    ],
)
def test_a_spec_file_may_be_json_yaml_or_toml(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert load_spec(tmp_path / name) == parse_spec(SMALLEST)


@pytest.mark.parametrize(
    ("name", "text", "pattern"),
    [
        ("a.json", '{"outcome": "y",}', "not valid JSON.*line 1"),
        ("a.json", '{"prior": "P1", "prior": "P2"}', '"prior" is given twice'),
        ("a.yml", "prior: P1\nprior: P2", '"prior" is given twice'),
        ("a.yml", "outcome: !!python/object/apply:os.getpid []", "not valid YAML"),
        ("a.yml", "a: &a [*a, *a, *a, *a]", "values|nested"),
        ("a.json", "[" * 100_000, "not valid JSON"),
        ("a.json", " " * (limits.SPEC_BYTES + 1), "limit"),
    ],
    ids=range(7),
)
def test_a_bad_spec_file_is_refused(tmp_path, name, text, pattern):
    (tmp_path / name).write_text(text)
    with refused("", pattern):
        load_spec(tmp_path / name)


def paths(node, path=()):
    yield path
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield from paths(node[key], (*path, key))


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=4,
)


@settings(max_examples=300)
@given(st.sampled_from(list(paths(FULL))[1:]), JSON)
def test_any_value_anywhere_is_refused_or_kept_exactly(path, value):
    parent = data = json.loads(json.dumps(FULL))
    for key in path[:-1]:
        parent = parent[key]
    parent[path[-1]] = value
    spec = None
    with suppress(InputError):
        spec = parse_spec(data)
    assert spec is None or Spec.model_validate_json(spec.model_dump_json()) == spec


def test_a_spec_knows_the_families_without_loading_their_compiler():
    heavy = "{'numba', 'scipy', 'polars'}"
    code = f"import sys, coexpo.spec, coexpo.table, coexpo.design; print({heavy} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


@pytest.mark.parametrize("key", ["\0", "[key]"])
def test_an_unknown_key_that_looks_like_a_step_of_validation(key):
    with pytest.raises(InputError, match="Unknown key"):
        parse_spec(FULL | {"sampling": {key: 1}})
