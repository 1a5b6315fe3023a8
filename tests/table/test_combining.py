import io

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st

import coexpo
from coexpo.table.writing import as_frame
from tests.support.faults import refused

LONG = b"""id,analyte,result,lod,qualifier,site
1,lead,1.5,0.1,,north
1,cadmium,<0.2,0.2,U,north
2,lead,0.1,0.1,U,south
2,cadmium,0.4,0.2,,south
3,lead,2.5,0.1,J,south
"""


def cells(table):
    return as_frame(table).to_dict(as_series=False)


def test_components_are_joined_and_cycles_stacked():
    parts = {
        "demo_1": {"id": [1, 2], "sex": ["m", "f"]},
        "demo_2": {"id": [3], "sex": ["f"]},
        "lab": {"id": [3, 1, 9, 9], "x": [0.3, 0.1, 0.9, None]},
    }
    table = coexpo.combine(parts, by="id")
    assert cells(table) == {
        "id": [1, 2, 3, 9],
        "sex": ["m", "f", "f", None],
        "x": [0.1, None, 0.3, 0.9],
        "source": ["demo_1 + lab", "demo_1", "demo_2 + lab", "lab"],
    }
    assert table.description.reading.notes[3] == "lab: 4 rows; 1 key in no other table; 1 key repeated."


@given(st.lists(st.sets(st.integers(0, 11), min_size=1), min_size=1, max_size=4))
def test_it_is_an_outer_join(keys):
    frames = [pd.DataFrame({"id": list(ids), f"x{j}": [i * 0.5 + j for i in ids]}) for j, ids in enumerate(keys)]
    expected = pd.concat([frame.set_index("id") for frame in frames], axis=1).sort_index()
    found = pd.DataFrame(cells(coexpo.combine(frames, "id"))).set_index("id").sort_index().drop(columns="source")
    np.testing.assert_array_equal(found.astype(float), expected)


def test_two_values_for_one_cell_are_refused_unless_stacked_or_dropped():
    parts = {"a": {"id": [1, 2], "age": [30, 40]}, "b": {"id": [2, 1], "age": [41, 30]}}
    with refused("", 'For id 2, "age" is 40 in "a" and 41 in "b"'):
        coexpo.combine(parts, "id")
    assert cells(coexpo.combine(parts))["age"] == [30, 40, 41, 30]
    assert list(cells(coexpo.combine(parts, "id", drop="age"))) == ["id", "source"]


def test_a_persons_cells_go_to_each_visit():
    parts = {"visits": {"id": [1, 1, 2], "visit": [1, 2, 1]}, "people": {"id": [2, 7, 1], "sex": ["m", "m", "f"]}}
    table = coexpo.combine(parts, ["id", "visit"])
    assert cells(table)["sex"] == ["f", "f", "m"]
    assert "1 left out" in table.description.reading.notes[2]


@pytest.mark.parametrize(
    ("first", "second", "matched"),
    [
        (b"id,a\n01,5\n02,6\n", b"id,b\n2,8\nA7,9\n", [None, 8, 9]),
        (b"id,a\n1.1,5\n1.10,6\n", b"id,b\n1.10,8\n1.2,9\n", [None, 8, 9]),
        (b"id,a\n,5\n2,6\n", b"id,b\n2,8\n,9\n", [None, 8, 9]),
        (b"id,a\n12345678901234567891,5\n12345678901234567892,6\n", b"id,b\n12345678901234567892,8\n", [None, 8]),
    ],
)
def test_keys_match_as_identifiers(first, second, matched):
    assert cells(coexpo.combine([first, second], "id"))["b"] == matched


def test_a_long_table_becomes_wide():
    table = coexpo.combine([LONG], "id", names_from="analyte", values_from=["result", "lod"])
    found = cells(table)
    assert (found["lead"], found["lead_lod"], found["lead_qualifier"]) == ([1.5, 0.1, 2.5], [0.1] * 3, [None, "U", "J"])
    assert (found["cadmium"], found["site"]) == (["<0.2", "0.4", None], ["north", "south", "south"])
    with refused("", '"lead" is 1.5 in "table" and 9 in another of its rows'):
        coexpo.combine([LONG + b"1,lead,9,0.1,,north\n"], "id", names_from="analyte", values_from="result")


def test_labels_survive_parquet_and_swapped_codes_are_refused(tmp_path):
    def stata(name, ids, labels):
        frame = pd.DataFrame({"id": ids, "sex": [1, 2]})
        pyreadstat.write_dta(frame, tmp_path / name, column_labels=["Id", "Sex"], variable_value_labels={"sex": labels})
        return tmp_path / name

    first = stata("a.dta", [1, 2], {1: "Male", 2: "Female"})
    table = coexpo.combine([first, stata("b.dta", [3, 4], {1: "Male", 2: "Female"})], "id")
    coexpo.write_table(table, tmp_path / "all.parquet")
    again = coexpo.read_table(tmp_path / "all.parquet").description
    assert (again.columns, again.data_hash) == (table.description.columns, table.description.data_hash)
    assert (again.columns[1].label, again.columns[1].levels[1].label) == ("Sex", "Female")
    with refused("", 'means "Male" in "a" and "Female" in "c"'):
        coexpo.combine([first, stata("c.dta", [3, 4], {1: "Female", 2: "Male"})], "id")


def test_the_raw_nhanes_files(public_data, tmp_path):
    files = sorted((public_data / "nhanes" / "raw").iterdir())
    coexpo.write_table(coexpo.combine(files, "SEQN"), tmp_path / "all.csv")
    found = pd.read_csv(io.BytesIO((tmp_path / "all.csv").read_bytes())).query("source.str.contains('_J')")
    used = ["LBXTC", "LBXNFOA", "LBXNFOS", "LBXPFHS", "LBXPFNA", "LBXPFDE", "BMXBMI"]
    assert len(found.query("RIDAGEYR >= 20").dropna(subset=used)) == 1595
