"""A request that cannot be parsed gets a problem that names the fault."""

import pytest

from coexpo import limits
from tests.support.http import ok, problem
from tests.support.studies import spec, study


@pytest.mark.parametrize(
    ("content", "content_type", "status", "words"),
    [
        (b"{oops", "application/json", 422, "not valid JSON"),
        (b"", "application/json", 422, "needs a body"),
        (b"{}", "application/x-www-form-urlencoded", 415, "Content-Type: application/json"),
        (100_000 * b"[", "application/json", 400, "nested"),
        (2 * limits.SPEC_BYTES * b" ", "application/json", 413, "limit"),
        (b'{"dataset_id": "\\ud800", "spec": {"outcome": NaN, "\\ud800": 1}}', "application/json", 422, "/spec"),
        ('{"label": "Müller"}'.encode("cp1252"), "application/json", 400, "as UTF-8"),
        (b'{"label": "a\\u0000"}', "application/json", 422, "/label: Use no control characters"),
    ],
    ids=["syntax", "empty", "form", "deep", "large", "unencodable", "code page", "control"],
)
def test_a_malformed_body_is_named(client, content, content_type, status, words):
    response = client.post("/v1/jobs", content=content, headers={"Content-Type": content_type})
    assert words in problem(response, status)["detail"]


def test_a_bad_cursor_is_named(client):
    assert "/cursor: This is not an id" in problem(client.get("/v1/jobs?cursor=2"), 422)["detail"]


def test_a_remedy_can_be_applied_from_its_data(client):
    file = study().assign(age=lambda t: t.age.mask(t.index == 5)).to_csv(index=False)
    body = {"dataset_id": ok(client.post("/v1/datasets", files={"file": ("a.csv", file)}))["id"], "spec": spec()}
    [fault] = problem(client.post("/v1/jobs", json=body), 422)["errors"]
    assert (fault["code"], fault["pointer"]) == ("missing_values", "/spec/covariates/0")
    remedies = [{part["key"]: part["value"]} for part in fault["parts"] if isinstance(part, dict)]
    checks = [ok(client.post("/v1/checks", json=body | {"spec": spec(**remedy)})) for remedy in remedies]
    assert [check["flow"]["rows_dropped"] for check in checks] == [1, 0]  # the row is dropped, or imputed
    [fault] = problem(client.post("/v1/jobs", json=body | {"spec": spec(priors="P1")}), 422)["errors"]
    assert fault["code"] == "unknown_key"
