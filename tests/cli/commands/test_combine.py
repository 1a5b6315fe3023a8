import json
from pathlib import Path

import coexpo
from coexpo_client import Client
from tests.support.studies import study


def write_parts():
    table = study().assign(id=range(400), creatinine=lambda t: t.years)
    table[["id", "measure", "age", "creatinine"]].to_csv("people.csv", index=False)
    table.melt("id", ["x1", "x2"], "analyte", "result").to_csv("lab.csv", index=False)


LONG = "--by", "id", "--names-from", "analyte", "--values-from", "result"


def test_files_are_combined_and_columns_derived(run):
    write_parts()
    assert "400 keys repeated" in run("combine", "people.csv", "lab.csv", *LONG, "--out", "all.parquet").stderr
    model = "--outcome", "high", "--exposures", "x*", "--divide-by", "creatinine", "--derive", "high=measure >= 0"
    found = json.loads(run("check", "all.parquet", *model, "--json").stdout)
    assert (found["family"], found["flow"]["events"]) == ("logistic", (study().measure >= 0).sum())
    assert found["spec"]["exposures"][0]["divide_by"] == "creatinine"
    before = Path("lab.csv").read_bytes()
    assert "one of the files" in run("combine", "people.csv", "lab.csv", *LONG, "--out", "lab.csv", code=2).stderr
    assert Path("lab.csv").read_bytes() == before


def test_datasets_are_combined_on_the_service(run, server):
    write_parts()
    with Client() as client:
        ids = [client.upload(name).id for name in ("people.csv", "lab.csv")]
        made = client.dataset(run("combine", *ids, *LONG).stdout.strip())
    local = coexpo.combine(["people.csv", "lab.csv"], "id", names_from="analyte", values_from="result")
    assert made.data_hash == local.description.data_hash
    assert "For id 0" in run("combine", *ids, "--by", "id", code=2).stderr
    other = server.client(server.new_key())
    assert other.post("/v1/datasets/combine", json={"datasets": ids, "by": "id"}).status_code == 404
