import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray

from coexpo import InputError
from coexpo.results.export import write_draws
from tests.support.studies import fitted, study

NAMES = {"x1": "=cmd()", "x2": "converged", "x3": 'a/b, "é"', "x4": "<b>"}


@pytest.fixture(scope="module")
def fit():
    return fitted(study().rename(columns=NAMES), "SP2", exposures=list(NAMES.values()))


def written(fit, format):
    pieces = [(chain, part) for chain, draws in enumerate(fit.draws) for part in np.array_split(draws, 3)]
    write_draws(file := io.BytesIO(), format, fit.summary, pieces)
    return io.BytesIO(file.getvalue())


@pytest.mark.parametrize(("format", "first"), [("csv", "'=cmd()"), ("parquet", "=cmd()")])
def test_a_table_has_every_draw_exactly(fit, format, first):
    table = pd.read_csv(written(fit, format)) if format == "csv" else pl.read_parquet(written(fit, format))
    assert list(table.columns[:6]) == ["chain", "draw", first, "converged_", 'a/b, "é"', "<b>"]
    assert np.array_equal(table.to_numpy()[:, :2], list(np.ndindex(fit.draws.shape[:2])))
    assert np.array_equal(table.to_numpy()[:, 2:].reshape(fit.draws.shape), fit.draws)


def test_netcdf_has_the_layout_that_arviz_reads(fit):
    posterior = xarray.open_datatree(written(fit, "netcdf"), engine="h5netcdf")["posterior"]
    assert posterior["effect"].dims == ("chain", "draw", "exposure")
    assert np.array_equal(posterior["effect"].sel(exposure='a/b, "é"'), fit['a/b, "é"'])
    assert np.array_equal(posterior["coefficient"].sel(covariate="age"), fit["age"])
    assert np.array_equal(posterior["clusters"], fit["clusters"])
    assert posterior.attrs["converged"] == "true"


def test_each_format_says_that_a_run_did_not_converge(tmp_path):
    fit = fitted(study(), sampling={"draws": 20}, covariates=[])
    for name in ("d.csv", "d.parquet"):
        fit.save_draws(tmp_path / name)
    assert (
        set(pd.read_csv(tmp_path / "d.csv")["converged"])
        == set(pl.read_parquet(tmp_path / "d.parquet")["converged"])
        == {0}
    )
    assert "Not converged" in fit.to_arviz()["posterior"].attrs["verdict"]
    with pytest.raises(InputError, match=r"\.parquet"):
        fit.save_draws(tmp_path / "d.txt")
