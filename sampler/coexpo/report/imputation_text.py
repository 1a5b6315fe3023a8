"""What the methods say of imputed values."""

from collections.abc import Iterator

from coexpo.design.design import Design
from coexpo.presentation.formatting import series
from coexpo.wording import number

RECORDED = {"limit/sqrt2": "limit divided by the square root of 2", "limit/2": "limit divided by 2", "limit": "limit"}


def imputation_sentences(design: Design) -> Iterator[str]:
    spec, copies = design.spec, design.flow.copies
    if missing := {term.column: term.missing for term in design.terms if term.missing}:
        counts = series((f"{spec.named(name)} (n = {number(count)})" for name, count in missing.items()), 20)
        yield f"We imputed the missing values of {counts}, assuming that they were missing at random."
    if any(gaps.censored.any() for gaps in design.imputed):
        yield "Each non-detect that was imputed was drawn from a normal distribution cut off at its own limit."
        rules = (each.detection for each in (*spec.exposures, *spec.covariates) if each.detection)
        if forms := dict.fromkeys(RECORDED[rule.recorded_as] for rule in rules if rule.recorded_as):
            yield f"The limits were found from the flagged values, which held the {' or the '.join(forms)}."
    if design.imputed:
        rows = design.model.copies[0]
        held = [
            "the event and the cumulative hazard" if spec.outcome.time else "the outcome",
            "all exposures and covariates",
        ]
        held += ["the person-time"] * bool(spec.outcome.person_time) + ["the weights"] * (rows.weight is not None)
        held += [f"each {rows.family.groups}"] * (rows.group is not None) + ["the groups"] * bool(design.groupings)
        held += ["the sampling units"] * bool(spec.survey and spec.survey.psu)
        apart = all(caution.pointer != "/modifier" or caution.code != "imputed_linearly" for caution in design.cautions)
        by = f", separately by {spec.named(spec.modifier or '')}" * bool(spec.modifier and apart)
        yield f"Imputation was by chained ridge regressions on {series(held)}{by}. No outcome was imputed."
    if copies > 1:
        yield f"The model was fitted to each of {copies} imputed copies, and equal numbers of draws were pooled."
