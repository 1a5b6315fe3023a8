"""Tables of the convergence diagnostics: of each fit, and of each quantity in one."""

from coexpo.presentation import columns as col
from coexpo.presentation import formatting as fmt
from coexpo.presentation.result_table import ResultTable
from coexpo.results.base import Result, ResultRequest
from coexpo.results.fit_set import FitSet
from coexpo.schemas.summary import Summary

MIXING = (
    "R-hat compares the chains, and is near 1 when they agree. The effective sample size (ESS) is the number of "
    "independent draws that the chains are worth, in the bulk of the posterior and in its tails."
)


def _convergence_table(fits: FitSet) -> ResultTable:
    summaries, absent = fits.summaries, fits.absent
    runs = [summary.diagnostics for summary in summaries.values()]
    columns = [
        col.texts("Model", "model", [*summaries, *absent]),
        col.texts("Converged", "converged", [*("Yes" if run.converged else "NO" for run in runs), *absent.values()]),
        col.fixed("Rows", "rows_used", (summary.data.rows_used for summary in summaries.values())),
        col.fixed("Chains", "chains", (run.chains for run in runs)),
        col.fixed("Draws a chain", "draws", (run.draws for run in runs)),
        col.fixed("Highest R-hat", "rhat", (run.max_rhat for run in runs), 3),
        col.fixed("Lowest bulk ESS", "ess_bulk", (run.min_ess_bulk for run in runs)),
        col.fixed("Lowest tail ESS", "ess_tail", (run.min_ess_tail for run in runs)),
    ]
    return col.build_table("Convergence", columns, [MIXING]).warned(fits.warning)


def _diagnostics_table(summary: Summary) -> ResultTable:
    rows = summary.parameters.values()
    columns = [
        col.texts("Quantity", "name", (each.name for each in rows)),
        col.numbers("Mean", "mean", (each.mean for each in rows)),
        col.numbers("SD", "sd", (each.sd for each in rows)),
        _error("Monte Carlo error", "mcse_mean", [each.mcse_mean for each in rows]),
        _error("Error of P(zero)", "mcse_prob_zero", [each.mcse_prob_zero for each in rows]),
        _error("Imputation error", "imputation_error", [each.imputation_error for each in rows]),
        col.fixed("R-hat", "rhat", (each.rhat for each in rows), 3),
        col.fixed("Bulk ESS", "ess_bulk", (each.ess_bulk for each in rows)),
        col.fixed("Tail ESS", "ess_tail", (each.ess_tail for each in rows)),
    ]
    scale = f"Effects are on the scale of the log {summary.measure}." if summary.ratio else None
    explained: dict[str, list[str]] = {}
    for each in rows:
        if each.note:
            explained.setdefault(each.note, []).append(each.name)
    notes = [summary.diagnostics.verdict, MIXING, scale, *(f"{fmt.series(of)}: {n}" for n, of in explained.items())]
    return col.build_table("Diagnostics of every quantity", columns, notes)


def _error(label: str, key: str, values: list[float | None]) -> col.TableColumn:
    return col.numbers(label, key, values, lambda value: fmt.significant(value, 2))


CONVERGENCE = Result(
    name="convergence",
    description="Whether each fit converged.",
    compute=lambda fits, _: fits,
    request=ResultRequest,
    scope="batch",
    table=_convergence_table,
)
DIAGNOSTICS = Result(
    name="diagnostics",
    description="R-hat, effective sample sizes and Monte Carlo errors.",
    compute=lambda fit, _: fit.summary,
    request=ResultRequest,
    table=_diagnostics_table,
)
