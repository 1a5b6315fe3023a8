import ast
import pickle
import re
from pathlib import Path

import pytest
from pydantic import TypeAdapter

from coexpo.errors import Fault, Maskable, Remedy, people, refusal, remedy

ROOT = Path(__file__).parents[1]
TAKE_A_CODE = re.compile(
    r"refusal|refuse|_key_error|StateConflict|(Fault|Caution|Problem\w*)\.of|.*\.(fault|doubt|caution|warn)"
)


def codes_in(path):
    for call in ast.walk(ast.parse(path.read_text())):
        if isinstance(call, ast.Call):
            given = [each.value for each in call.keywords if each.arg == "code"]
            if TAKE_A_CODE.fullmatch(name := ast.unparse(call.func)):
                given += call.args[name.startswith("Problem") :][:1]
            yield from (each.value for each in given if isinstance(getattr(each, "value", None), str))


def test_the_docs_list_each_code_of_the_source_once():
    used = {code for path in ROOT.glob("*/coexpo*/**/*.py") for code in codes_in(path)}
    rows = re.findall(r"^\| (`.*?) \|", (ROOT / "docs/codes.md").read_text(), re.M)
    assert sorted(re.findall(r"`(\w+)`", "".join(rows))) == sorted(used | {"earlier_release"})


def test_a_message_keeps_its_remedies_and_counts_as_data():
    text = f"{people(1200, 'row')} have gaps. {remedy('missing', 'drop')}, or {remedy('reading.skip_rows', [2])}."
    [fault] = refusal("missing_values", text, "/outcome").faults
    assert (fault.code, fault.pointer) == ("missing_values", "/outcome")
    assert fault.detail == '1,200 rows have gaps. Set missing: "drop", or set the reading option skip_rows to [2].'
    assert fault.parts[0] == Maskable("1,200 rows", "row")
    assert fault.parts[2] == Remedy('set missing: "drop"', "set", "missing", "drop")
    assert fault.worded(lambda r: f"tick {r.key}") == "1,200 rows have gaps. Tick missing, or tick reading.skip_rows."


@pytest.mark.parametrize("name", ['{"key": "missing"}', "\0\x1e{}", 'set missing: "drop"', "é\\"])
def test_a_users_text_stays_text(name):
    fault = Fault.of("constant_column", f"{name}: {remedy('type', 'numeric', name)}")
    assert (fault.parts[0], fault.parts[1].column, len(fault.parts)) == (f"{name}: ", name, 2)


def test_a_fault_survives_json_pickling_and_a_new_pointer():
    error = refusal("missing_values", f"{people(1, 'row')}: {remedy('levels', ['a', 1], 'x')}.", "/outcome")
    wire, [fault] = TypeAdapter(Fault), error.faults
    assert vars(wire.validate_json(wire.dump_json(fault))) == vars(fault)
    moved = pickle.loads(pickle.dumps(error)).moved("/spec{}".format)
    assert vars(moved.faults[0]) == vars(fault) | {"pointer": "/spec/outcome"}
