"""The sampling design in words: a survey, groups, or rows that were taken as independent."""

from collections.abc import Iterator

from coexpo.design.design import Design
from coexpo.presentation.formatting import series, short
from coexpo.schemas.design import SurveyFacts
from coexpo.spec.sampling_design import Survey
from coexpo.wording import number

METHODS = {
    "brr": "balanced repeated replication",
    "jk1": "the delete-one jackknife",
    "jk2": "the paired jackknife",
    "bootstrap": "the bootstrap",
    "sdr": "successive difference replication",
}


def design_sentences(design: Design) -> Iterator[str]:
    spec, flow = design.spec, design.flow
    if spec.survey and flow.survey:
        yield from _survey(spec.survey, flow.survey, bool(spec.filter or flow.dropped))
    if prior := spec.group_prior:
        nested = (
            f"{e.name} ({number(e.groups)} groups{f', within {e.within}' * bool(e.within)})" for e in flow.groupings
        )
        crossed = ", which were crossed" * (sum(each.within is None for each in flow.groupings) > 1)
        yield (
            f"We included normal random intercepts for {series(nested)}{crossed}, so effects are conditional on "
            "the group."
        )
        yield (
            f"Each of their standard deviations had a half-t prior with {prior.degrees_of_freedom:g} degrees "
            "of freedom "
            f"and scale {short(prior.scale)}."
        )
    elif spec.random_intercepts == [] and not spec.survey:
        yield "The rows were taken as independent, with no allowance for repeated measurements or clusters."
    if design.survey:
        unweighted = ", so the estimates are unweighted and describe the sample" * (
            not (spec.survey and spec.survey.weights)
        )
        yield f"We did not allow for the survey design ({series(design.survey, 8)}){unweighted}."


def _survey(survey: Survey, facts: SurveyFacts, subpopulation: bool) -> Iterator[str]:
    years = " in proportion to their lengths" * bool(survey.cycle_years)
    method = METHODS.get(survey.replicate_method or "", f"a scale of {survey.replicate_scale or 0:g}")
    fay = f" with Fay's coefficient {survey.fay:g}" if survey.fay else ""
    parts = [
        survey.weights
        and f"the weights {survey.weights}"
        + f" (divided over the cycles in {survey.cycle}{years})" * bool(survey.cycle),
        survey.strata and f"{facts.strata} strata ({survey.strata})",
        survey.psu and f"{facts.units or 'the'} primary sampling units ({survey.psu})",
        facts.replicates and f"{facts.replicates} replicate weights ({method}{fay})",
    ]
    yield f"We allowed for the sampling design, with {series(str(part) for part in parts if part)}."
    if subpopulation:
        yield "The rows analysed were treated as a subpopulation of the whole sample."
    yield (
        "The posterior is a pseudo-posterior: the weighted likelihood was given the curvature of its "
        "design-based sandwich "
        "variance (Ribatet, Cooley and Davison, Statistica Sinica 2012;22:813-845)."
    )
    yield (
        f"The design had {number(facts.degrees_of_freedom)} degrees of freedom, and the design effect was "
        f"{short(facts.design_effect or 1, 2)} on average over the exposures."
    )
    if survey.weights:
        yield "Descriptive statistics, quantiles and the exposures' scales were weighted."
