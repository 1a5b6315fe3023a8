"""Products of exposures: their coefficients, and each exposure's effect at three levels of the others."""

import numpy as np
from pydantic import Field

from coexpo.errors import remedy
from coexpo.presentation import columns as col
from coexpo.presentation.columns import build_table
from coexpo.presentation.result_table import ResultTable
from coexpo.record import Record
from coexpo.results.base import IntervalsRequest, Result, without_measurements
from coexpo.results.posterior import Posterior
from coexpo.results.profiles import Profiles
from coexpo.schemas.answers import Effects
from coexpo.schemas.summary import Estimate, Summary

OTHERS = (25, 50, 75)


class Product(Estimate):
    """How much the effect of `first` changes with one step in `second`, or the other way around."""

    first: str
    second: str
    per: str


class Interactions(Effects):
    products: list[Product] = Field(description="The surest first.")


class ConditionalEffect(Record):
    name: str
    classes: list[str]
    per: str
    effects: list[Estimate] = Field(description="With the other exposures at each of `percentiles`.")
    difference: Estimate = Field(description="The last of those less the first.")


class Conditional(Effects):
    percentiles: list[int]
    exposures: list[ConditionalEffect]


def interactions(fit: Posterior, request: IntervalsRequest) -> Interactions:
    design, profiles = fit.design, Profiles(fit.design, fit.draws)
    places, terms = design.surface.product_columns, design.exposures
    effects = profiles.estimates(profiles.draws[:, places].T, request.level)
    found = [
        Product(**dict(effect), first=terms[i].name, second=terms[j].name, per=f"{terms[i].per} x {terms[j].per}")
        for effect, (i, j) in zip(effects, design.surface.pairs, strict=True)
    ]
    scale = "multiplicative" if fit.summary.ratio else "additive"
    notes = [
        f"Each row is the change in one exposure's effect with one step in the other. The scale is {scale}.",
        "The products are shrunk together toward none, which allows for their number.",
    ]
    found.sort(key=lambda each: -abs(each.prob_positive - 0.5) - 1e-3 * abs(each.median) / (each.upper - each.lower))
    return Interactions(**Effects.fields_of(fit.summary, request.level), notes=notes, products=found)


def conditional(fit: Posterior, request: IntervalsRequest) -> Conditional:
    design, profiles, found = fit.design, Profiles(fit.design, fit.draws), []
    others = profiles.at_percentiles(profiles.typical, graded := profiles.require_graded(), OTHERS)
    for name in dict.fromkeys(design.exposures[j].column for j in np.unique(design.surface.pairs)):
        columns = profiles.variables[name].columns
        low = profiles.at_percentiles(others, [name], 25) if name in graded else others.copy()
        if name in graded:
            steps = [(name, "75th vs 25th percentile", profiles.at_percentiles(others, [name], 75))]
        else:
            low[:, columns] = 0
            steps = [
                (design.exposures[j].name, design.exposures[j].per, low + np.eye(low.shape[1])[j]) for j in columns
            ]
        for label, per, high in steps:
            effects = profiles.difference(high, low)
            *each, difference = profiles.estimates(np.vstack([effects, effects[-1] - effects[0]]), request.level)
            classes = design.exposures[columns[0]].classes
            found.append(ConditionalEffect(name=label, classes=classes, per=per, effects=each, difference=difference))
    notes = ["Each exposure's effect, with every other measured exposure at the same percentile of its own."]
    about = Effects.fields_of(fit.summary, request.level)
    return Conditional(**about, notes=notes, percentiles=list(OTHERS), exposures=found)


def _products_table(answer: Interactions) -> ResultTable:
    rows = answer.products
    columns = [
        col.texts("Exposure", "first", (each.first for each in rows)),
        col.texts("With", "second", (each.second for each in rows)),
        col.texts("Per", "per", (each.per for each in rows)),
        *col.posterior(answer.model_copy(update={"measure": answer.compared}), rows),
    ]
    return build_table("Interactions between exposures", columns, [*col.reading_notes(answer), *answer.notes])


def _conditional_table(answer: Conditional) -> ResultTable:
    rows = answer.exposures
    columns = [
        col.texts("Exposure", "exposure", (each.name for each in rows)),
        col.texts("Per", "per", (each.per for each in rows)),
        *(
            col.effects(f"Others at {p}th", answer, [each.effects[place] for each in rows], f"_p{p}")
            for place, p in enumerate(answer.percentiles)
        ),
        col.effects("High vs low", answer, [each.difference for each in rows], "_high_vs_low"),
    ]
    title = f"Each exposure's {answer.measure} at low, middle and high levels of the others"
    sections = col.by_class([each.classes for each in rows])
    return build_table(title, columns, [*col.reading_notes(answer), *answer.notes], sections, "class")


def without_products(summary: Summary) -> str | None:
    reason = f"This fit has no products of exposures. For them, {remedy('interactions', 'all')}."
    return None if summary.spec.interactions else reason


INTERACTIONS = Result(
    name="interactions",
    description="The coefficient of each product of two exposures.",
    compute=interactions,
    answer=Interactions,
    inapplicable=without_products,
    table=_products_table,
    section="shape",
    folded=True,
    effects=True,
)
CONDITIONAL = Result(
    name="conditional",
    description="Each exposure's effect at low, middle and high levels of the others.",
    compute=conditional,
    answer=Conditional,
    inapplicable=lambda summary: without_products(summary) or without_measurements(summary),
    table=_conditional_table,
    section="shape",
    folded=True,
    effects=True,
)
