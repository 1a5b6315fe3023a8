"""The summary at any level, and its tables of the exposures, the covariates and the hyperparameters."""

from collections.abc import Iterable
from typing import TypeVar

from coexpo.diagnostics.columns import each_column
from coexpo.families import FAMILIES
from coexpo.numerics.arrays import Floats
from coexpo.presentation import columns as col
from coexpo.presentation import formatting as fmt
from coexpo.presentation.result_table import ResultTable
from coexpo.presentation.table_data import TableCell
from coexpo.results.base import IntervalsRequest, Result
from coexpo.results.intervals import as_ratio, interval
from coexpo.results.posterior import Posterior
from coexpo.schemas.summary import Estimate, Exposure, Summary

E = TypeVar("E", bound=Estimate)
MISSING_INFORMATION = "Missing information is the share of an effect's variance that comes from the imputed values."
TITLES = {
    "variance": "Variance of the effects",
    "variance_multiplier": "Multiplier that the variances share",
    "concentration": "Concentration (higher means more distinct effects)",
    "null_probability": "Chance that a cluster is at zero",
    "clusters": "Number of distinct non-zero effects",
} | {own.name: fmt.capital(own.title) for own in (family.parameter for family in FAMILIES.values()) if own}


def estimates(fit: Posterior, request: IntervalsRequest) -> Summary:
    summary, level = fit.summary, request.level
    if level == summary.level:
        return summary

    def moved(block: str, estimates: Iterable[E]) -> list[E]:
        columns = each_column(fit.draws, summary.block(block))
        return [_moved(each, values, level) for each, values in zip(estimates, columns, strict=True)]

    hyperparameters = moved("hyperparameters", summary.hyperparameters.values())
    changes = {
        "exposures": moved("exposures", summary.exposures),
        "shrunk": summary.shrunk and moved("shrunk", summary.shrunk),
        "covariates": moved("covariates", summary.covariates),
        "intercept": summary.intercept and moved("intercept", [summary.intercept])[0],
        "hyperparameters": {each.name: each for each in hyperparameters},
    }
    return summary.model_copy(update={"level": level, **changes})


def _moved(old: E, values: Floats, level: float) -> E:
    ends = interval(values, level)
    changes = dict(ends) | {"ratio": old.ratio and as_ratio(ends)}
    if isinstance(old, Exposure) and old.if_nonzero:
        changes["if_nonzero"] = _moved(old.if_nonzero, values[values != 0], level)
    return old.model_copy(update=changes)


def _estimates_table(summary: Summary) -> ResultTable:
    rows = summary.exposures
    names = [
        TableCell(text=fmt.visible(e.name) + " †" * e.prior_driven, values=[e.name, int(e.prior_driven)]) for e in rows
    ]
    priors = {each.prior_prob_zero for each in rows} - {None}
    columns = [
        col.column("Exposure", ["exposure", "prior_driven"], names, numeric=False),
        col.texts("Per", "per", (each.per for each in rows)),
        col.fixed("Exposed cases", "exposed_cases", (each.exposed_cases for each in rows)),
        *col.posterior(summary, rows),
        col.effects("If not zero", summary, [each.if_nonzero for each in rows], "_if_nonzero"),
        col.numbers(
            "Missing information", "missing_information", (e.missing_information for e in rows), "{:.0%}".format
        ),
    ]
    notes = [
        *col.reading_notes(summary),
        col.adjusted_for(summary),
        "Each effect is adjusted for the other exposures." if len(rows) > 1 else None,
        *col.design_notes(summary),
        *col.line_notes(summary),
        *(f"{col.P_ZERO} Before the data it was {fmt.probability(prior or 0)}." for prior in priors),
        MISSING_INFORMATION if summary.data.copies > 1 else None,
        col.PRIOR_DRIVEN if any(each.prior_driven for each in rows) else None,
    ]
    sections = col.by_class([each.classes for each in rows])
    return col.build_table(fmt.subject([summary]), columns, notes, sections, "class")


def _covariates_table(summary: Summary) -> ResultTable:
    rows = summary.covariates
    columns = [
        col.texts("Covariate", "covariate", (each.name for each in rows)),
        col.texts("Per", "per", (each.per for each in rows)),
        *col.posterior(summary, rows),
    ]
    notes = [
        *col.reading_notes(summary),
        "Covariates are there to adjust the exposures' effects. Their own coefficients need not be causal effects.",
    ]
    return col.build_table("Covariates", columns, notes)


def _hyperparameters_table(summary: Summary) -> ResultTable:
    found = summary.hyperparameters
    columns = [
        col.texts("Quantity", "name", (TITLES.get(name, name) for name in found)),
        col.intervals(f"Median ({fmt.percent(summary.level)} CrI)", "", list(found.values())),
        col.intervals("Before the data: median (95% range)", "prior_", [each.prior for each in found.values()]),
    ]
    notes = ["Where the two columns are alike, the data say little of that quantity."]
    return col.build_table("Hyperparameters", columns, notes)


ESTIMATES = Result(
    name="estimates",
    description="Each exposure's effect, with intervals at any level.",
    compute=estimates,
    answer=Summary,
    table=_estimates_table,
    stacked_title=fmt.subject,
    effects=True,
)
COVARIATES = Result(
    name="covariates",
    description="The covariates' coefficients.",
    compute=estimates,
    inapplicable=lambda summary: None if summary.covariates else "This model has no covariates.",
    table=_covariates_table,
    section="effects",
    folded=True,
    effects=True,
)
HYPERPARAMETERS = Result(
    name="hyperparameters",
    description="The random hyperparameters, before and after the data.",
    compute=estimates,
    inapplicable=lambda summary: None if summary.hyperparameters else "Every hyperparameter of this model is fixed.",
    table=_hyperparameters_table,
    section="learned",
    folded=True,
)
