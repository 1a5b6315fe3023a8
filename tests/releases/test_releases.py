"""What each release stored opens today, whole. `record.py` makes the fixtures."""

import json
import lzma
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import psycopg
import pytest

import coexpo
from tests.releases.record import USER, digest, studies
from tests.support.exact import assert_matches, exact_case
from tests.support.http import draws, ended, ok
from tests.support.servers import Site

VERSIONS = sorted(Path(__file__).parent.glob("version*"))
STUDIES = {label: file for label, file, _ in studies()}


@pytest.fixture(
    scope="module",
    params=[(version, mode) for version in VERSIONS for mode in ("embedded", "postgres")],
    ids=lambda param: f"{param[0].name}-{param[1]}",
)
def release(request, tmp_path_factory):
    """A client of today's service on a release's database, and the answers that the release gave."""
    version, mode = request.param

    def stored(name):
        return lzma.decompress((version / f"{name}.xz").read_bytes())

    url = request.getfixturevalue("postgres").new_database() if mode == "postgres" else ""
    site = Site(tmp_path_factory.mktemp(mode), **{"database_url": url} if url else {})
    if url:
        with psycopg.connect(url) as database:
            database.execute(stored("postgres.sql"))
        site.run("migrate")
    else:
        site.settings.home.mkdir()
        (site.settings.home / "coexpo.sqlite").write_bytes(stored("coexpo.sqlite"))
    with site.server() as server:
        yield server.client(server.new_key(USER)), json.loads(stored(f"{mode}.json"))


def assert_holds(now, then, rel=0.0, at=""):
    """All that a release answered is in today's answer, which may have more keys."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert_holds(now[key], value, rel, f"{at}/{key}")
    elif isinstance(then, list):
        assert len(now) == len(then), at
        for place, value in enumerate(then):
            assert_holds(now[place], value, rel, f"{at}/{place}")
    else:
        assert now == (pytest.approx(then, rel=rel, abs=0) if isinstance(then, float) else then), at


def test_datasets_keep_their_descriptions(release):
    client, then = release
    for dataset in then["datasets"]:
        assert_holds(ok(client.get(f"/v1/datasets/{dataset['id']}")), dataset)


@pytest.mark.parametrize("label", STUDIES)
def test_a_finished_fit_has_the_same_draws_and_estimates(release, label):
    client, then = release[0], release[1]["jobs"][label]
    job = f"/v1/jobs/{then['id']}"
    assert digest(draws(client, then["id"])) == then["draws"]
    assert_holds(ok(client.get(f"{job}/summary")), then["summary"])
    assert_holds(ok(client.get(f"{job}/estimates", params={"level": 0.8})), then["estimates"], 1e-12)
    # Maximum likelihood is computed afresh, so this shows that the stored spec still gives the same design.
    assert_holds(ok(client.get(f"{job}/comparison"))["rows"], then["comparison"]["rows"], 1e-6)


@pytest.mark.parametrize("label", ["logistic", "repeated people", "levels", "classes"])
def test_a_finished_fit_has_a_report(release, label):
    client, then = release[0], release[1]["jobs"][label]
    report = client.get(f"/v1/jobs/{then['id']}/report")
    assert report.is_success, report.text
    assert "data:image/svg+xml" in report.text
    assert then["summary"]["exposures"][0]["name"] in report.text


def test_near_ties_that_were_fitted_apart_stay_apart(release):
    client, job = release[0], f"/v1/jobs/{release[1]['jobs']['near ties']['id']}"
    assert ok(client.get(job))["spec"]["near_ties"] == ok(client.get(f"{job}/summary"))["spec"]["near_ties"] == "keep"


def test_a_batch_is_compared_and_reported(release):
    client, then = release[0], release[1]["batch"]
    assert_holds(ok(client.get(f"/v1/batches/{then['id']}/comparison"))["rows"], then["comparison"]["rows"], 1e-6)
    assert "SP2" in client.get(f"/v1/batches/{then['id']}/report").raise_for_status().text


def extended(client, id, **sampling):
    job = ended(client, ok(client.post(f"/v1/jobs/{id}/extend", json=sampling))["id"])
    assert job["status"] == "succeeded", job["error"]
    return job["id"]


def test_a_cancelled_job_resumes_to_the_exact_posterior(release):
    client, then = release
    before = ok(client.get(f"/v1/jobs/{then['cancelled']}"))["progress"]["draws"]
    id = extended(client, then["cancelled"], draws=before + 20_000)
    assert_matches(ok(client.get(f"/v1/jobs/{id}/summary")), exact_case("logistic", "SP2")[2])


@pytest.mark.parametrize("label", STUDIES)
def test_a_finished_fit_extends_its_own_draws(release, label):
    client, then = release[0], release[1]["jobs"][label]
    longer = draws(client, extended(client, then["id"], draws=300))
    assert longer.shape[1] == 300
    assert digest(np.ascontiguousarray(longer[:, :200])) == then["draws"]


@pytest.mark.parametrize("label", ["logistic", "poisson", "classes", "own units", "overdispersed"])
def test_a_stored_resolved_spec_states_the_same_model(release, label):
    then = release[1]["jobs"][label]["summary"]
    now = coexpo.fit(STUDIES[label], then["spec"] | {"sampling": {"seed": 2}}).summary
    assert now.columns == then["columns"]
    assert_holds(now.model_dump(mode="json")["prior_ranges"], then["prior_ranges"], 1e-9)
    if label == "own units":  # the release missed the weightier mode of this model
        assert "The prior and the data conflict" in now.diagnostics.warnings[0]
        return
    for new, old in zip(now.exposures, then["exposures"], strict=True):
        assert new.mean == pytest.approx(old["mean"], abs=0.3 * new.sd)
        assert new.sd == pytest.approx(old["sd"], rel=0.2)


def test_a_fit_that_missed_a_mode_is_not_called_converged_again(release):
    client, then = release[0], release[1]["missed_mode"]
    assert abs(then["summary"]["exposures"][0]["mean"]) < 1
    diagnostics = ok(client.get(f"/v1/jobs/{extended(client, then['id'], draws=3000)}/summary"))["diagnostics"]
    assert not diagnostics["converged"]
    assert "several modes" in diagnostics["verdict"]


def test_plain_text_cautions_and_errors_open_and_are_masked(tmp_path):
    """The fixtures have no caution with a count, so these are put in, in the words of 0.1.0."""
    texts = {
        'In "y", all of 0 (n = 1,203), "5\\" tall" (n = 1) count as no event.': 2,
        '"x" is nearly constant: all but 1 row of 1,204 have the same value, so its estimate rests on those rows.': 2,
        "The model has more terms than its 4 rows can tell apart, so it leans on the prior.": 1,
        '"a" and "b" are nearly duplicates (r = -0.999312). The data inform only their combined effect.': 1,
        'In "site", just one row has "C". Check the spelling, or merge it with another level.': 0,
    }
    fault = {"pointer": "/spec/outcome", "detail": "Too few rows are left to fit."}
    error = {"type": "about:blank", "title": "Unprocessable Content", "status": 422, "detail": "", "errors": [fault]}
    then = json.loads(lzma.decompress((VERSIONS[0] / "embedded.json.xz").read_bytes()))
    job, site = then["jobs"]["logistic"], Site(tmp_path, min_cell=5)
    job["summary"]["diagnostics"]["warnings"] = list(texts)
    site.settings.home.mkdir()
    (file := site.settings.home / "coexpo.sqlite").write_bytes(
        lzma.decompress((VERSIONS[0] / "coexpo.sqlite.xz").read_bytes())
    )
    with closing(sqlite3.connect(file)) as db, db:
        db.execute("UPDATE summaries SET body = ? WHERE job_id = ?", (json.dumps(job["summary"]), job["id"]))
        db.execute("UPDATE jobs SET status = 'failed', error = ? WHERE id = ?", (json.dumps(error), then["cancelled"]))
    with site.server() as server:
        client = server.client(server.new_key(USER))
        assert_holds(ok(client.get(f"/v1/jobs/{then['cancelled']}"))["error"], error)
        diagnostics = ok(client.get(f"/v1/jobs/{job['id']}/summary"))["diagnostics"]
        report = client.get(f"/v1/jobs/{job['id']}/report").raise_for_status().text
    assert [text.count("[masked]") for text in diagnostics["warnings"]] == list(texts.values())
    assert "all but [masked] rows of [masked] have" in report
    assert not re.search(r"1,20[34]|n = 1\)|but 1 row|its 4 rows|999312|one row has", json.dumps(diagnostics) + report)
