"""Fit every replicate of every scenario as one batch, and score the estimates against the truth."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import polars as pl

from benchmarks.simulation.scenarios import STUDIES, TRUTHS, Study, exposures, outcome
from coexpo.design import defaults
from coexpo.numerics.arrays import Floats
from coexpo.results.comparison import Comparison
from coexpo.spec.prior import Prior, ShapeScale
from coexpo_client import Client

PRIORS = ("P1", "P2", "SP1", "SP2")
DRAWS = {"P1": 600, "P2": 600, "SP1": 2000, "SP2": 2000}
"""In one chain. A few hundred effective draws add under 1% to a squared error, and leave time for more replicates."""
ALTERNATIVES = {"P2, narrower": (3, 0.2), "P2, wider": (3, 5.0), "P2, heavy tail": (1, 0.25)}
"""The shape of the variance's prior, and its scale as a multiple of the default's."""
SHARED = "P2, one variance"


def scores(client: Client, replicates: int, seed: int, studies: list[str], alternatives: bool) -> pl.DataFrame:
    """One row for each study, truth, replicate and method: the mean squared error and the share covered."""
    jobs, truths = [], {}
    for name in studies:
        study, rng = STUDIES[name], np.random.default_rng([seed, list(STUDIES).index(name)])
        x, age = exposures(study, rng), rng.standard_normal(study.rows)
        table, specs = {"age": age} | {f"x{j}": column for j, column in enumerate(x.T)}, {}
        for truth, replicate in product(TRUTHS, range(replicates)):
            case = f"{name}|{truth}|{replicate}"
            truths[case], table[case] = outcome(study, truth, x, age, rng)
            for method, prior in _priors(study, table[case], alternatives):
                sampling = {"chains": 1, "draws": DRAWS[prior.model], "seed": len(specs)}
                spec = {"outcome": case, "exposures": "x*", "covariates": "age", "prior": prior, "sampling": sampling}
                specs[f"{case}|{method}"] = spec
        dataset = client.upload(pl.DataFrame(table), name=f"{name}.parquet")
        jobs += [{"label": label, "spec": spec, "dataset_id": dataset.id} for label, spec in specs.items()]
    batch = client.submit_batch(None, jobs, label="Simulation study").wait()
    if batch.unsuccessful:
        raise RuntimeError(f"{len(batch.unsuccessful)} fits failed, such as {batch.unsuccessful[0]}")
    return pl.DataFrame(_scored(batch.comparison(), truths))


def _priors(study: Study, y: Floats, alternatives: bool) -> Iterator[tuple[str, Prior]]:
    """The four priors at their defaults, then P2 with the hyperpriors that the defaults were chosen over."""
    yield from ((model, Prior.parse({"model": model})) for model in PRIORS)
    if not alternatives:
        return
    flags = int(study.flags.sum())
    kinds = (flags, study.exposures - flags, float(y.std(ddof=1)) if study.family == "gaussian" else None)
    chosen = defaults.with_defaults(Prior(model="P2"), *kinds)
    for method, (shape, factor) in ALTERNATIVES.items():

        def rescaled(belief: Any, shape: float = shape, factor: float = factor) -> Any:
            variance = ShapeScale(shape=shape, scale=factor * belief.variance.scale)
            return belief.replace(variance=variance)

        yield method, chosen.with_widths(rescaled)
    if chosen.flags:
        yield SHARED, Prior(model="P2", variance=defaults.with_defaults(Prior(model="SP1"), *kinds).variance)


def _scored(table: Comparison, truths: dict[str, Floats]) -> Iterator[dict[str, Any]]:
    """An inestimable effect is left out of its method's error and coverage, which favours maximum likelihood."""
    for place, column in enumerate(table.columns):
        if column.method == "single":
            continue
        adjusted = column.method == "adjusted"  # it stands just before the fits of its outcome
        case, method = table.columns[place + adjusted].label.rsplit("|", 1)
        cells = [(row.cells[place], truths[case][int(row.name[1:])]) for row in table.rows if row.cells[place]]
        found = [(cell.effect, true) for cell, true in cells if cell and cell.effect]
        yield dict(zip(("study", "truth", "replicate"), case.split("|"), strict=True)) | {
            "method": "ML" if adjusted else method,
            "error": np.mean([(effect.median - true) ** 2 for effect, true in found]),
            "covered": np.mean([effect.lower <= true <= effect.upper for effect, true in found]),
            "inestimable": len(cells) - len(found),
        }
