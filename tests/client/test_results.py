"""A fit on a service gives what the library's gives."""

import io

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import coexpo
from coexpo.results.registry import overview
from coexpo.table import ReadOptions
from coexpo_client import Client, InputError, JobError, ServiceError, uploads
from tests.support.servers import eventually
from tests.support.studies import STUDY_CSV, csv_spec

SPEC = csv_spec("SP2", seed=7)


@pytest.fixture(scope="module")
def fits(server):
    with Client(server.url, server.new_key(), progress=False) as client:
        yield client.fit(STUDY_CSV, SPEC), coexpo.fit(STUDY_CSV, SPEC)


def test_the_draws_are_the_librarys(fits):
    remote, local = fits
    np.testing.assert_array_equal(remote.draws, local.draws)
    name = local.summary.exposures[1].name
    np.testing.assert_array_equal(remote.to_arviz().posterior["effect"].sel(exposure=name), local[name])
    assert remote.converged


@pytest.mark.parametrize(
    ("method", "arguments"),
    [(name, [0.8]) for name in ("joint", "selection", "clusters", "predictive", "comparison")]
    + [(name, []) for name in ("loo", "descriptives", "correlations", "densities")]
    + [("contrast", [{"x1": 1, "x2": -1}, 0.8]), ("table", ["joint", 0.8])],
)
def test_a_result_is_the_librarys(fits, method, arguments):
    remote, local = (getattr(fit, method)(*arguments) for fit in fits)
    assert remote == local


def test_tables_become_frames_and_display_in_a_notebook(fits):
    remote, local = fits
    frame = remote.table(level=0.9).to_pandas()
    assert frame["odds_ratio_upper"].tolist() == [each.ratio.upper for each in local.estimates(0.9).exposures]
    assert "<table" in remote._repr_html_()
    assert "<svg" in remote.figure(exposures="x1")._repr_svg_()


def test_files_are_saved_whole_or_not_at_all(fits, tmp_path):
    remote, _ = fits
    remote.figure("trace").save(tmp_path / "trace.pdf")
    assert (tmp_path / "trace.pdf").read_bytes().startswith(b"%PDF")
    with pytest.raises(InputError, match="nothing"):
        remote.figure(exposures=["nothing"]).save(tmp_path / "trace.pdf")
    assert (tmp_path / "trace.pdf").read_bytes().startswith(b"%PDF")
    with pytest.raises(FileNotFoundError, match=r"absent.draws\.csv"):
        remote.save_draws(tmp_path / "absent" / "draws.csv")
    assert [path.name for path in tmp_path.iterdir()] == ["trace.pdf"]


def test_bad_input_raises_the_librarys_error_and_leaves_nothing(client):
    spec = SPEC | {"outcome": "why"}
    with pytest.raises(InputError) as local:
        coexpo.fit(STUDY_CSV, spec)
    with pytest.raises(InputError) as remote:
        client.fit(STUDY_CSV, spec)
    assert remote.value.faults == local.value.faults
    assert client.check(STUDY_CSV, spec) == coexpo.check(STUDY_CSV, spec)
    assert client.check(STUDY_CSV, {"outcom": "y"}) == coexpo.check(STUDY_CSV, {"outcom": "y"})
    assert list(client.datasets()) == []


def test_a_frame_arrives_as_the_library_reads_it(client):
    frame = pd.DataFrame(
        {
            "dose": pd.Categorical(["low", "high", None, "low"], ["low", "high"]),
            "code": pd.Categorical([3, 1, 2, 3]),
            "level": [0.1 + 0.2, "<0.05", 1e-300, None],
            "flag": [True, False, None, True],
            "count": pd.array([1, None, 3, 4], dtype="Int64"),
            "day": pd.to_datetime(["2020-01-01", None, "2020-03-01", "2020-04-01"]),
            "text": ["é", "=1+1", "NA", "b"],
            "empty": [None] * 4,
        },
        pd.Index([5, 6, 7, 8], name="id"),
    )
    dataset, expected = client.upload(frame), coexpo.read_table(frame).description
    assert (dataset.columns, dataset.data_hash) == (expected.columns, expected.data_hash)


def test_every_kind_of_source_is_the_same_table(client):
    sources = (
        STUDY_CSV,
        STUDY_CSV.read_bytes(),
        io.BytesIO(STUDY_CSV.read_bytes()),
        io.StringIO(STUDY_CSV.read_text()),
        pl.read_csv(STUDY_CSV),
    )
    assert {client.upload(source).data_hash for source in sources} == {
        coexpo.read_table(STUDY_CSV).description.data_hash
    }


@pytest.mark.parametrize(
    "options", [{"missing": []}, {"missing": ["b", "c"]}, {"skip_rows": [2, 3], "delimiter": "\t"}]
)
def test_reading_options_arrive_as_given(client, options):
    content = b"x\tregion\n1\ta\n2\tb\n3\tNA\n4\tc\n5\td\n"
    assert client.upload(content, options).columns == coexpo.read_table(content, options).description.columns


CELLS = st.none() | st.floats(allow_infinity=False) | st.integers(-9, 9) | st.sampled_from(["<0.5", "ND", "a b", "NA"])


@given(st.lists(st.fixed_dictionaries({"a": CELLS, "b": CELLS, "c": st.booleans()}), min_size=1, max_size=12))
def test_records_survive_the_trip(records):
    with uploads.opened(records, ReadOptions()) as upload:
        arrived = coexpo.read_table(upload.file).description
    assert arrived.columns == coexpo.read_table(records).description.columns


def test_a_job_times_out_is_cancelled_extended_and_deleted(client):
    dataset = client.upload(STUDY_CSV)
    job = client.submit(dataset, csv_spec("SP2", seed=7, draws=1_000_000), label="long")
    with pytest.raises(TimeoutError, match=job.id):
        job.wait(timeout=0.05)
    assert not job.refresh().state.finished
    with pytest.raises(JobError, match="cancelled"):
        job.cancel().table()
    short = client.fit(dataset, SPEC | {"sampling": {"seed": 7, "draws": 100}})
    longer = short.extend(draws=200)
    np.testing.assert_array_equal(longer.draws[:, :100], short.draws)
    assert "NOT CONVERGED" in repr(short)
    assert [each.id for each in client.jobs(status="succeeded")] == [longer.id, short.id]
    job.delete()
    with pytest.raises(ServiceError) as gone:
        job.delete()
    assert gone.value.status == 404


@pytest.mark.filterwarnings("error::coexpo.errors.ConvergenceWarning")
def test_a_fit_that_did_not_converge_warns_once_in_the_library_and_the_client(client):
    short = SPEC | {"sampling": {"seed": 7, "draws": 20}}
    with pytest.warns(coexpo.ConvergenceWarning, match="Not converged") as caught:
        coexpo.fit(STUDY_CSV, short)
    assert [each.filename for each in caught] == [__file__]
    job, batch = client.submit(STUDY_CSV, short), client.submit_batch(STUDY_CSV, {"long": SPEC, "short": short})
    for work, label in (job, "SP2"), (batch, "short"):
        with pytest.warns(coexpo.ConvergenceWarning, match=f'Not converged: "{label}" '):
            work.table()
        work.table("joint")
    assert batch["long"].summary.diagnostics.converged
    assert coexpo.fit(STUDY_CSV, SPEC).converged


def test_a_batch_gives_its_fits_and_sets_them_side_by_side(client):
    batch = client.submit_grid(STUDY_CSV, SPEC, {"priors": ["P2", "SP2"]})
    local = {prior: coexpo.fit(STUDY_CSV, SPEC | {"prior": prior}) for prior in ("P2", "SP2")}
    assert batch.sensitivity(0.8) == coexpo.sensitivity(local, 0.8)
    assert batch.comparison() == coexpo.compare(local)
    assert batch.ranking() == coexpo.rank(local)
    assert batch["SP2"].joint() == local["SP2"].joint()
    assert [fit.summary.prior for fit in batch] == batch.labels == ["P2", "SP2"]
    assert [entry.id for entry in client.batches()] == [batch.id]


def test_a_batch_outlives_one_jobs_failure(client):
    nobody = SPEC | {"filter": {"column": "c1", "greater_than": 1e6}}
    batch = client.submit_batch(STUDY_CSV, {"all": SPEC, "nobody": nobody}).wait()
    assert [job.label for job in batch.unsuccessful] == ["nobody"]
    assert [column.label for column in batch.sensitivity().columns] == ["all"]
    assert not batch.converged
    with pytest.raises(InputError, match="filter"):
        batch["nobody"].wait()


@pytest.mark.parametrize("finished", [["P1"], ["P1", "P2"]])
def test_all_that_shows_a_half_cancelled_batch_names_the_fits_that_are_absent(client, tmp_path, finished):
    jobs = {"nobody": SPEC | {"filter": {"column": "c1", "greater_than": 1e6}}}
    batch = client.submit_batch(
        STUDY_CSV,
        jobs
        | {prior: SPEC | {"prior": prior} for prior in finished}
        | {"slow": csv_spec("SP2", seed=7, draws=1_000_000)},
    )
    eventually(lambda: sum(job.finished for job in batch.refresh().state.jobs) == len(batch) - 1)
    batch.cancel().save(tmp_path)
    notice = "INCOMPLETE: there is no result for nobody (failed) and slow (cancelled)."
    for answer in batch.comparison(), batch.sensitivity(), batch.ranking():
        assert answer.absent == {"nobody": "failed", "slow": "cancelled"}
        assert notice in str(overview(answer)[0])
    assert batch.table("convergence").columns()["converged"] == ["Yes"] * len(finished) + ["failed", "cancelled"]
    names = "report.html", "README.txt", "tables/estimates.csv", "tables/comparison.csv", "figures/forest.svg"
    assert all(notice in (tmp_path / name).read_text() for name in names)
    assert {sheet["A2"].value for sheet in openpyxl.load_workbook(tmp_path / "tables.xlsx")} == {notice}
    assert f"converged for {' and '.join(finished)}." in (tmp_path / "report.html").read_text()
    assert "for every model" not in (tmp_path / "report.html").read_text()


def test_a_prior_is_previewed(client):
    assert client.preview(prior="SP2", exposures=5) == coexpo.preview(prior="SP2", exposures=5)


def test_a_frame_arrives_with_its_spelling_and_its_kept_rows():
    frame = {"set": ["1.1", "1.10", None, "01", "1", "1.1"]}
    with uploads.opened(frame, ReadOptions()) as upload:
        assert coexpo.read_table(upload.file)["set"].labels().tolist() == [2, 3, -1, 1, 0, 2]
    frame = {"id": [*range(9), "Total", "pilot"], "x": [0.5] * 11}
    with uploads.opened(frame, ReadOptions(skip_rows=[10], keep_rows=[11])) as upload:
        assert coexpo.read_table(upload.file, upload.options).description.rows == 10
