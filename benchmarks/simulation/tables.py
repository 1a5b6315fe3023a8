"""The study's tables, in Markdown. Each figure has its Monte Carlo error in brackets."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import polars as pl

from benchmarks.simulation.run import PRIORS
from benchmarks.simulation.scenarios import STUDIES

CASE = ("study", "truth", "replicate")
CLAIMS = [("P1", "ML"), ("P2", "ML"), ("SP1", "P2"), ("SP2", "P2"), ("SP2", "SP1")]


def error_ratio(scores: pl.DataFrame, method: str, reference: str = "ML") -> tuple[float, float]:
    """One method's mean squared error over another's on the same replicates, averaged over the scenarios.

    The error comes from the delta method within each scenario.
    """
    ratios, variances = [], []
    for _, scenario in scores.pivot("method", index=CASE, values="error").drop_nulls(method).group_by(CASE[:2]):
        errors, others = scenario[method].to_numpy(), scenario[reference].to_numpy()
        ratios.append(errors.mean() / others.mean())
        variances.append(np.var(errors - ratios[-1] * others, ddof=1) / len(errors) / others.mean() ** 2)
    return float(np.mean(ratios)), float(np.sqrt(np.sum(variances)) / len(ratios))


def coverage(scores: pl.DataFrame, method: str) -> tuple[float, float]:
    covered = 100 * scores.filter(method=method)["covered"].to_numpy()
    return covered.mean(), covered.std(ddof=1) / np.sqrt(len(covered))


def tables(scores: pl.DataFrame) -> Iterator[str]:
    scenarios = scores.partition_by(CASE[:2], as_dict=True)
    correlated = scores.filter(pl.col("study").is_in([name for name, study in STUDIES.items() if study.within > 0.8]))
    errors = [
        [*key, f"{each.filter(method='ML')['error'].to_numpy().mean():.3f}", *(_ratio(each, m) for m in PRIORS)]
        for key, each in scenarios.items()
    ]
    if len(correlated):
        errors.append(["highly correlated", "all", "", *(_ratio(correlated, method) for method in PRIORS)])
    yield _markdown("Mean squared error, as a share of ML's", ["Study", "Truth", "ML's error", *PRIORS], errors)
    yield _markdown(
        "Coverage of 95% intervals (%)",
        ["Study", "Truth", "ML", *PRIORS],
        ([*key, *(_covered(each, method) for method in ("ML", *PRIORS))] for key, each in scenarios.items()),
    )
    yield _markdown(
        "Ratios of mean squared errors, averaged over the studies",
        ["Truth", *(f"{method} / {reference}" for method, reference in CLAIMS)],
        (
            [*truth, *(_ratio(each, *claim) for claim in CLAIMS)]
            for truth, each in scores.partition_by("truth", as_dict=True).items()
        ),
    )
    yield _markdown(
        "P2's hyperprior: mean squared error as a share of ML's, and the lowest coverage under any truth",
        ["Study", "Hyperprior", "Error", "Lowest coverage"],
        (
            [study, method, _ratio(each, method), _lowest_coverage(each, method)]
            for (study,), each in scores.partition_by("study", as_dict=True).items()
            for method in each["method"].unique(maintain_order=True)
            if method.startswith("P2")
        ),
    )
    yield f"Inestimable by maximum likelihood, and left out of its figures: {scores['inestimable'].sum()} effects."


def _ratio(scores: pl.DataFrame, method: str, reference: str = "ML") -> str:
    return "{:.2f} ({:.2f})".format(*error_ratio(scores, method, reference))


def _covered(scores: pl.DataFrame, method: str) -> str:
    return "{:.0f} ({:.0f})".format(*coverage(scores, method))


def _lowest_coverage(scores: pl.DataFrame, method: str) -> str:
    return _covered(min(scores.partition_by("truth"), key=lambda each: coverage(each, method)), method)


def _markdown(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join([title, "", *(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))])
