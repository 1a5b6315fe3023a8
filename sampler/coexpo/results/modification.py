"""Effect modification: each level's effects and joint effects, and their differences."""

import numpy as np
from pydantic import Field

from coexpo.errors import remedy
from coexpo.presentation import columns as col
from coexpo.presentation import formatting as fmt
from coexpo.presentation.columns import build_table
from coexpo.presentation.result_table import ResultTable
from coexpo.record import Record
from coexpo.results.base import IntervalsRequest, Result
from coexpo.results.joint import groups_of, raised_together
from coexpo.results.posterior import Posterior
from coexpo.results.profiles import Profiles
from coexpo.schemas.answers import Effects
from coexpo.schemas.summary import Estimate, Summary


class ModifiedEffect(Record):
    name: str
    per: str
    classes: list[str] = []
    effects: list[Estimate] = Field(description="At each of `levels`.")
    differences: list[Estimate] = Field(description="Each later level's effect less the first's.")


class Modification(Effects):
    modifier: str
    levels: list[str] = Field(description="The reference first. Those of a measurement are its quartiles.")
    exposures: list[ModifiedEffect]
    joint: list[ModifiedEffect] = Field(description="All exposures together, then each class.")


def modification(fit: Posterior, request: IntervalsRequest) -> Modification:
    design, profiles, modifier = fit.design, Profiles(fit.design, fit.draws), fit.design.surface.modifier
    assert modifier
    k, at = len(design.exposures), modifier.centred(np.array(list(modifier.levels.values()))) @ modifier.contrasts
    differences = profiles.draws[:, design.surface.difference_columns].reshape(len(profiles.draws), k, -1)

    def combined(name: str, per: str, weights: dict[int, float], classes: list[str]) -> ModifiedEffect:
        places, signs = list(weights), np.array(list(weights.values()))
        effects = profiles.draws[:, places] @ signs + at @ (signs @ differences[:, places]).T
        each, apart = (profiles.estimates(values, request.level) for values in (effects, effects[1:] - effects[0]))
        return ModifiedEffect(name=name, per=per, classes=classes, effects=each, differences=apart)

    exposures = [combined(term.name, term.per, {j: 1.0}, term.classes) for j, term in enumerate(design.exposures)]
    together = ((name, raised_together(design, members)) for name, members in groups_of(design))
    joint = [combined(name, "step in each", weights, []) for name, weights in together if len(weights) > 1]
    scale = "as ratios of ratios" if fit.summary.ratio else "as differences"
    notes = [
        f"Levels are compared {scale}. These are shrunk together toward none, which allows for their number. Judge "
        "modification by them, and not by whether each level's own interval excludes no effect.",
        *[
            f"Each effect changes steadily with {modifier.name}, and is shown at its quartiles or, if those "
            "are equal, at typical values."
        ]
        * modifier.numeric,
        *[f"The covariates' coefficients differ by {modifier.name} too."] * any(t.derived for t in design.covariates),
        *["Only straight lines differ: the levels share any bends and products."]
        * bool(design.surface.curves or design.surface.pairs),
    ]
    about = Effects.fields_of(fit.summary, request.level) | {"modifier": modifier.name, "levels": list(modifier.levels)}
    return Modification(**about, notes=notes, exposures=exposures, joint=joint)


def _table(answer: Modification) -> ResultTable:
    """With a row for each level, so that any number of them fits a page."""
    rows = [(each, place) for each in (*answer.joint, *answer.exposures) for place in range(len(answer.levels))]
    apart, versus = (
        [each.differences[place - 1] if place else None for each, place in rows],
        f"{answer.modifier} = {answer.levels[0]}",
    )
    positive = f"P(> {fmt.no_effect(answer.ratio)})"
    columns = [
        col.texts("Exposure", "exposure", (each.name for each, _ in rows)),
        col.texts("Per", "per", (each.per for each, _ in rows)),
        col.texts(answer.modifier, "modifier_level", (answer.levels[place] for _, place in rows)),
        col.effects(col.effect_label(answer.measure, answer.level), answer, [each.effects[at] for each, at in rows]),
        col.effects(f"{'Ratio to' if answer.ratio else 'Difference from'} {versus}", answer, apart, "_vs_reference"),
        col.probabilities(positive, "prob_above_reference", (each.prob_positive if each else None for each in apart)),
    ]
    sections = ["Joint effects"] * len(answer.joint) + ["Exposures"] * len(answer.exposures)
    sections = [section for section in sections for _ in answer.levels] if answer.joint else []
    return build_table(f"Effects by {answer.modifier}", columns, [*col.reading_notes(answer), *answer.notes], sections)


def _without_modifier(summary: Summary) -> str | None:
    return None if summary.spec.modifier else f"This fit has no modifier. For effects by one, {remedy('modifier')}."


MODIFICATION = Result(
    name="modification",
    description="Each effect and joint effect at each level of the modifier, and their differences.",
    compute=modification,
    answer=Modification,
    inapplicable=_without_modifier,
    table=_table,
    section="modification",
    effects=True,
)
