from coexpo.families import FAMILIES
from tests.support.http import ok, problem
from tests.support.studies import study


def test_a_form_gets_the_families_the_priors_and_what_each_column_suggests(client, server):
    file = study().assign(grade=lambda t: t.index % 4)[["case", "measure", "grade"]].to_csv(index=False)
    dataset = {"dataset_id": ok(client.post("/v1/datasets", files={"file": ("a.csv", file)}))["id"]}
    models = ok(client.get("/v1/models", params=dataset))
    assert models["suggested"] == {"case": "logistic", "measure": "gaussian"}
    assert list(models["families"]) == list(FAMILIES)
    assert models["families"]["cox"]["needs"] == ["time"]
    assert [name for name, prior in models["priors"].items() if prior["zeros"]] == ["SP2"]
    assert ok(client.get("/v1/models")) == models | {"suggested": {}}
    assert problem(server.client(server.new_key()).get("/v1/models", params=dataset), 404)["code"] == "not_found"
