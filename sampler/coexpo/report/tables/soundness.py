"""Tables of the evidence that a fit is sound."""

from collections.abc import Mapping, Sequence

from coexpo.families import FAMILIES
from coexpo.report import words
from coexpo.report.tables import building as b
from coexpo.report.tables.schema import BOLD, ResultTable
from coexpo.results.schema.answers import Loo, Predictive
from coexpo.schemas.summary import Interval, Parameter, Summary

MIXING = (
    "R-hat compares the chains, and is near 1 when they agree. The effective sample size (ESS) is the number of "
    "independent draws that the chains are worth, in the bulk of the posterior and in its tails."
)
HYPERPARAMETERS = {
    "variance": "Variance of the effects",
    "variance_multiplier": "Multiplier that the variances share",
    "concentration": "Concentration (higher means more distinct effects)",
    "null_probability": "Chance that a cluster is at zero",
    "clusters": "Number of distinct non-zero effects",
} | {own.name: words.capital(own.title) for own in (family.parameter for family in FAMILIES.values()) if own}


def parameters(summary: Summary) -> list[Parameter]:
    """In the order of the columns of the draws."""
    intercept = [summary.intercept] if summary.intercept else []
    return [*summary.exposures, *summary.covariates, *intercept, *summary.hyperparameters.values()]


def convergence(summaries: Mapping[str, Summary], absent: Mapping[str, str]) -> ResultTable:
    runs = [summary.diagnostics for summary in summaries.values()]
    columns = [
        b.texts("Model", "model", [*summaries, *absent]),
        b.texts("Converged", "converged", [*("Yes" if run.converged else "NO" for run in runs), *absent.values()]),
        b.counts("Rows", "rows_used", (summary.data.rows_used for summary in summaries.values())),
        b.counts("Chains", "chains", (run.chains for run in runs)),
        b.counts("Draws a chain", "draws", (run.draws for run in runs)),
        _rhat("Highest R-hat", [run.max_rhat for run in runs]),
        b.counts("Lowest bulk ESS", "ess_bulk", (run.min_ess_bulk for run in runs)),
        b.counts("Lowest tail ESS", "ess_tail", (run.min_ess_tail for run in runs)),
    ]
    return b.table("Convergence", columns, [MIXING], all(run.converged for run in runs))


def diagnostics(summary: Summary) -> ResultTable:
    rows = parameters(summary)
    columns = [
        b.texts("Quantity", "name", (each.name for each in rows)),
        b.numbers("Mean", "mean", (each.mean for each in rows)),
        b.numbers("SD", "sd", (each.sd for each in rows)),
        _error("Monte Carlo error", "mcse_mean", [each.mcse_mean for each in rows]),
        _error("Error of P(zero)", "mcse_prob_zero", [each.mcse_prob_zero for each in rows]),
        _error("Imputation error", "imputation_error", [each.imputation_error for each in rows]),
        _rhat("R-hat", [each.rhat for each in rows]),
        b.counts("Bulk ESS", "ess_bulk", (each.ess_bulk for each in rows)),
        b.counts("Tail ESS", "ess_tail", (each.ess_tail for each in rows)),
    ]
    scale = None if summary.measure == "difference" else f"Effects are on the scale of the log {summary.measure}."
    explained: dict[str, list[str]] = {}
    for each in rows:
        if each.note:
            explained.setdefault(each.note, []).append(each.name)
    notes = [summary.diagnostics.verdict, MIXING, scale, *(f"{words.series(of)}: {n}" for n, of in explained.items())]
    return b.table("Diagnostics of every quantity", columns, notes, summary.diagnostics.converged)


def hyperparameters(summary: Summary) -> ResultTable:
    found = summary.hyperparameters
    columns = [
        b.texts("Quantity", "name", (HYPERPARAMETERS.get(name, name) for name in found)),
        _intervals(f"Median ({words.percent(summary.level)} CrI)", "", list(found.values())),
        _intervals("Before the data: median (95% range)", "prior_", [each.prior for each in found.values()]),
    ]
    notes = ["Where the two columns are alike, the data say little of that quantity."]
    return b.table("Hyperparameters", columns, notes, summary.diagnostics.converged)


def loo(answer: Loo) -> ResultTable:
    columns = [
        b.texts("Left out", "unit", [f"Each {answer.unit}"]),
        b.counts("Units", "units", [answer.units]),
        b.numbers("ELPD", "elpd", [answer.elpd], lambda value: words.fixed(value, 1)),
        b.numbers("SE", "se", [answer.se]),
        b.numbers("Effective parameters", "p_loo", [answer.p_loo]),
        b.numbers("Highest Pareto k", "max_pareto_k", [answer.max_pareto_k], lambda value: words.fixed(value, 2)),
        b.counts("Unreliable units", "unreliable", [answer.unreliable]),
    ]
    meaning = "ELPD is the expected log predictive density. Higher is better, among fits to the same rows."
    return b.table("Leave-one-out accuracy", columns, [meaning, *answer.notes], answer.converged)


def predictive(answer: Predictive) -> ResultTable:
    rows = [*answer.statistics, *answer.calibration]
    odd = {each.p_value for each in rows if each.surprising}
    columns = [
        b.texts("Statistic", "statistic", (each.name for each in rows)),
        b.numbers("Observed", "observed", (each.observed for each in rows), words.short),
        _intervals(f"Simulated ({words.percent(answer.level)} range)", "simulated_", [e.replicated for e in rows]),
        b.numbers("Share above observed", "p_value", (e.p_value for e in rows), words.probability, odd.__contains__),
    ]
    sections = ["The outcome as a whole"] * len(answer.statistics)
    sections += [f"{answer.quantity}, by fitted value"] * len(answer.calibration)
    meaning = f"The observed outcome beside {answer.replicates:,} outcomes simulated from the fit."
    notes = [meaning, f"{BOLD} the observed value is outside the range." if odd else None, *answer.notes]
    return b.table("Posterior predictive check", columns, notes, answer.converged, sections)


def _intervals(label: str, prefix: str, intervals: Sequence[Interval | None]) -> b.Column:
    """Quantities in unlike units, each to its own precision."""

    def write(each: Interval) -> str:
        whole = all(value.is_integer() for value in (each.median, each.lower, each.upper))
        one = words.short if whole else words.significant
        return f"{one(each.median)} ({one(each.lower)}, {one(each.upper)})"

    return b.column(
        label, b.interval_keys(prefix), (b.interval_cell(each, write) if each else None for each in intervals)
    )


def _rhat(label: str, values: list[float | None]) -> b.Column:
    return b.numbers(label, "rhat", values, lambda value: words.fixed(value, 3))


def _error(label: str, key: str, values: list[float | None]) -> b.Column:
    return b.numbers(label, key, values, lambda value: words.significant(value, 2))
