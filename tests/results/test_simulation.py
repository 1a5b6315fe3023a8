import polars as pl
import pytest

from benchmarks.simulation.run import PRIORS, scores
from benchmarks.simulation.tables import coverage, error_ratio, tables
from coexpo_client import Client


def test_ratios_pair_the_replicates():
    rows = [
        {"study": "s", "truth": "t", "replicate": r, "method": method, "error": error * factor, "covered": factor}
        for r, error in enumerate([1.0, 5.0, 9.0])
        for method, factor in (("ML", 1.0), ("P2", 0.25))
    ]
    assert error_ratio(pl.DataFrame(rows), "P2") == (0.25, 0)
    assert coverage(pl.DataFrame(rows), "P2") == (25, 0)


@pytest.mark.long
def test_the_study_runs_as_a_batch_and_shrinkage_wins(server):
    with Client(server.url, server.new_key(), progress=False) as client:
        found = scores(client, replicates=2, seed=1, studies=["gaussian"], alternatives=True)
    assert len(found) == 5 * 2 * 8
    assert all(error_ratio(found, prior)[0] < 0.7 for prior in PRIORS)
    assert coverage(found, "P2")[0] > 90
    assert "| gaussian | large |" in next(tables(found))
