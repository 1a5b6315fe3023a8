"""The heaviest requests that the limits allow."""

import numpy as np
import polars as pl


def wide_table(columns=5000):
    rng = np.random.default_rng(1)
    table = pl.DataFrame(rng.standard_normal((30, columns)), [f"x{n}_a" for n in range(columns)])
    return table.with_columns(y=np.arange(30) % 2).write_csv(float_precision=3).encode()


def heavy_batch(dataset, size=100):
    spec = {"outcome": "y", "exposures": [f"x{n}_*" for n in range(500)]}
    return {"dataset_id": dataset, "jobs": size * [{"spec": spec}]}


def large_sets(rows=24_000):
    rng = np.random.default_rng(1)
    table = pl.DataFrame({"y": rng.integers(0, 2, rows), "sex": rng.integers(0, 2, rows), "x": rng.normal(size=rows)})
    return table.write_csv().encode(), {"outcome": {"column": "y", "matched_set": "sex"}, "exposures": ["x"]}
