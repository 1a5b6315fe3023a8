"""Results and files through HTTP are the library's own."""

import io
import os
import re
import subprocess
import zipfile
from pathlib import Path

import pytest
import xarray

import coexpo
from coexpo.results.fit_set import FitSet
from coexpo.results.registry import SERVED
from tests.support.http import ended, fitted, ok, problem, submit, upload
from tests.support.servers import Site, program
from tests.support.studies import IMPUTED, OF_GROUPS, REQUIRED_OPTIONS, SHAPED, STUDY_CSV, csv_spec, spec, study

PRIORS = ["P2", "SP2"]
EVERY_TERM = SHAPED | {"exposures": [{"columns": "x1", "spline": 3}, "x*"], "modifier": "c1"}
INPUTS = Path(__file__).parents[2] / "inputs"


@pytest.fixture(scope="module")
def owner(server):
    return server.client(server.new_key())


@pytest.fixture(scope="module")
def batch(owner):
    body = {"dataset_id": ok(upload(owner))["id"], "spec": csv_spec() | EVERY_TERM, "grid": {"priors": PRIORS}}
    return ended(owner, ok(owner.post("/v1/batches", json=body))["id"], "batches")


@pytest.fixture(scope="module")
def paths(batch):
    return {"job": f"/v1/jobs/{batch['jobs'][1]['id']}", "batch": f"/v1/batches/{batch['id']}"}


@pytest.fixture(scope="module")
def fits():
    return {prior: coexpo.fit(STUDY_CSV, csv_spec(prior) | EVERY_TERM) for prior in PRIORS}


def untimed(answer):
    return {key: value for key, value in answer.items() if key not in ("timing", "provenance")}


@pytest.mark.parametrize("kind", [name for name in SERVED if name not in (*OF_GROUPS, IMPUTED)])
def test_every_result_is_the_librarys(owner, paths, fits, kind):
    result = SERVED[kind]
    fields = {"level": 0.8} if "level" in result.request.model_fields else {}
    fields |= REQUIRED_OPTIONS.get(kind, {})
    path, of = (paths["batch"], fits) if result.scope == "batch" else (paths["job"], fits["SP2"])
    if result.request.posted:
        response = owner.post(f"{path}/{kind}", json=fields)
    else:
        response = owner.get(f"{path}/{kind}", params=fields)
    assert untimed(ok(response)) == untimed(FitSet(of).answer(result, **fields).model_dump(mode="json"))


def test_the_results_of_groups_are_the_librarys(owner, tmp_path):
    study().to_csv(path := tmp_path / "sets.csv", index=False)
    model = spec(random_intercepts="set", sampling={"draws": 60})
    job, fit = fitted(owner, model, ok(upload(owner, path))["id"]), coexpo.fit(path, model)
    for name in OF_GROUPS:
        assert ok(owner.get(f"/v1/jobs/{job}/{name}")) == fit.result(name).model_dump(mode="json")
        assert "NOT CONVERGED" in str(fit.table(name))


def test_a_table_takes_the_options_of_its_result(owner, paths, fits):
    weights = REQUIRED_OPTIONS["contrast"]
    posted = ok(owner.post(f"{paths['job']}/tables/contrast", json=weights))
    assert posted == fits["SP2"].table("contrast", **weights).model_dump(mode="json")
    plain = ok(owner.get(f"{paths['job']}/tables/comparison", params={"maximum_likelihood": False}))
    assert "ML" not in str(plain["headings"])
    problem(owner.get(f"{paths['job']}/tables/joint", params={"maximum_likelihood": False}), 422)


def test_the_exhibits_are_those_that_apply(owner, batch, paths):
    def listed(path):
        return {f"{each['kind']}s/{each['name']}" for each in ok(owner.get(f"{path}/exhibits"))["exhibits"]}

    p2, sp2 = listed(f"/v1/jobs/{batch['jobs'][0]['id']}"), listed(paths["job"])
    assert sp2 - p2 == {"tables/selection", "tables/clusters", "tables/same_effect", "figures/same_effect"}
    assert "tables/contrast" not in sp2
    assert {"figures/trace", "figures/forest"} - listed(paths["batch"]) == {"figures/trace"}


def test_a_result_with_no_meaning_or_a_bad_parameter_is_refused(owner, batch, paths):
    assert "SP2" in problem(owner.get(f"/v1/jobs/{batch['jobs'][0]['id']}/selection"), 422)["detail"]
    for route, pointer in ("joint?level=95", "/level"), ("joint?levle=0.9", "/levle"), ("figures/pie", "/name"):
        assert problem(owner.get(f"{paths['job']}/{route}"), 422)["errors"][0]["pointer"] == pointer


@pytest.mark.parametrize(
    ("subject", "route", "media_type", "content"),
    [
        ("job", "figures/forest?exposures=x1&exposures=x2", "image/svg+xml", b"<svg"),
        ("batch", "figures/comparison?format=png", "image/png", b"\x89PNG"),
        ("batch", "figures/sensitivity?format=pdf", "application/pdf", b"%PDF"),
        ("job", "tables/estimates", "application/json", b"x1"),
        ("batch", "tables/comparison?format=csv", "text/csv", b"SP2"),
        ("job", "tables/joint?format=xlsx", "spreadsheetml", b"PK"),
        pytest.param("batch", "report", "text/html", b"<img", marks=pytest.mark.long),
    ],
)
def test_files_come_with_their_type(owner, paths, subject, route, media_type, content):
    response = owner.get(f"{paths[subject]}/{route}")
    assert response.status_code == 200, response.text
    assert media_type in response.headers["content-type"]
    assert content in response.content


@pytest.mark.long
def test_the_archive_holds_the_report_and_the_spec(owner, paths):
    archive = zipfile.ZipFile(io.BytesIO(owner.get(f"{paths['job']}/archive").content))
    assert {"report.html", "spec.json", "draws.parquet"} <= {Path(name).name for name in archive.namelist()}


def test_a_prior_is_previewed_with_no_data(client):
    request = {"prior": "SP2", "exposures": 18}
    assert ok(client.post("/v1/priors/preview", json=request)) == coexpo.preview(**request).model_dump(mode="json")
    assert b"<svg" in client.post("/v1/priors/figure", json=request).content


def test_a_result_that_is_not_ready_is_pending_and_then_served(owner, paths):
    route = f"{paths['job']}/figures/trace?format=png"
    pending = owner.get(f"{route}&wait=0")
    assert (pending.status_code, pending.json(), pending.headers["retry-after"]) == (202, {"status": "pending"}, "1")
    assert owner.get(route).content == owner.get(f"{route}&wait=0").content


@pytest.mark.long
def test_the_documented_curl_commands_work(server, tmp_path):
    program("curl"), program("jq")
    [script] = re.findall(r"```sh\n(.*?)```", (Path(__file__).parents[3] / "docs" / "http.md").read_text(), re.DOTALL)
    (tmp_path / "study.csv").write_bytes(STUDY_CSV.read_bytes())
    environment = {"PATH": os.environ["PATH"], "COEXPO_SERVER": server.url, "COEXPO_API_KEY": server.new_key()}
    output = subprocess.check_output(
        ["bash", "-eo", "pipefail", "-c", script], cwd=tmp_path, env=environment, text=True
    )
    assert '"converged": true' in output
    assert (tmp_path / "draws.csv").read_text().startswith("chain,draw,x1")
    assert "<img" in (tmp_path / "report.html").read_text()


def test_an_administrators_min_cell_holds_for_earlier_fits_and_cannot_be_lowered(tmp_path):
    table = study(200).assign(y=lambda t: (t.index < 4).astype(int), x4=lambda t: (t.index % 3 == 1).astype(int))
    content, model = table.to_csv(index=False).encode(), csv_spec(draws=50) | {"covariates": []}
    with Site(tmp_path).server() as server:
        client = server.client(key := server.new_key())
        dataset = ok(upload(client, content))["id"]
        earlier, request = fitted(client, model, dataset), {"dataset_id": dataset, "spec": model | {"min_cell": 3}}
        assert ok(client.get(f"/v1/jobs/{earlier}/summary"))["data"]["events"] == 4
        assert ok(client.get(f"/v1/jobs/{earlier}/descriptives"))["sizes"] == [200, 4, 196]
        assert ok(client.post("/v1/checks", json=request))["flow"]["events"] == 4
    with Site(tmp_path, min_cell=5).server() as server:
        client = server.client(key)
        assert ok(client.post("/v1/checks", json=request))["flow"]["events"] == "masked"
        for id, least in (earlier, 5), *((fitted(client, model | {"min_cell": n}, dataset), max(n, 5)) for n in (3, 9)):
            summary = ok(client.get(f"/v1/jobs/{id}/summary"))
            assert (summary["data"]["events"], summary["exposures"][3]["exposed_cases"]) == ("masked", "masked")
            assert (summary["spec"]["min_cell"], summary["spec"].get("intercept_prior")) == (least, None)
            assert ok(client.get(f"/v1/jobs/{id}/descriptives"))["sizes"] == [200, "masked", "masked"]
        assert "with [masked] events" in client.get(f"/v1/jobs/{earlier}/report").text
        (tmp_path / "draws.nc").write_bytes(client.get(f"/v1/jobs/{earlier}/draws?format=netcdf").content)
    assert "intercept_prior" not in xarray.load_datatree(tmp_path / "draws.nc").posterior.attrs["spec"]


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("overdispersed", {"family": "poisson", "outcome": "visits", "exposures": ["a", "b"]}),
        ("clean", {"outcome": "age", "exposures": ["a*", "b"]}),  # the pattern passes over the outcome
        ("twins", {"outcome": "y", "exposures": "x*", "prior": {"model": "P2", "width_factor": 0.1}}),
    ],
)
def test_every_process_and_every_extension_gives_the_librarys_warnings(server, name, model):
    client, file = server.client(server.new_key()), INPUTS / f"{name}.csv"
    model, dataset = model | {"sampling": {"seed": 1, "draws": 400}}, ok(upload(client, file))["id"]
    expected = coexpo.fit(file, model).summary.diagnostics.warnings
    ids = [submit(client, model, dataset) for _ in range(4)]
    ended(client, ids[0])
    for id in [*ids, ok(client.post(f"/v1/jobs/{ids[0]}/extend"))["id"]]:
        ended(client, id)
        assert ok(client.get(f"/v1/jobs/{id}/summary"))["diagnostics"]["warnings"] == expected != []
