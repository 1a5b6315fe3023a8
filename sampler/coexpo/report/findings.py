"""What a fit found, in a few plain sentences."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from coexpo.errors import InputError
from coexpo.presentation import formatting as fmt
from coexpo.presentation.columns import design_notes, is_clear
from coexpo.presentation.labels import labelled
from coexpo.results.base import Result
from coexpo.results.curves import CLEAR_BEND, CURVES, Curves
from coexpo.results.estimates import ESTIMATES
from coexpo.results.fit_set import FitSet
from coexpo.results.interactions import INTERACTIONS, Interactions
from coexpo.results.joint import JOINT, Joint
from coexpo.results.modification import MODIFICATION, Modification
from coexpo.results.overall import OVERALL, Overall
from coexpo.results.predictive import PREDICTIVE
from coexpo.schemas.summary import Estimate, Summary
from coexpo.wording import counted

Labels = dict[str, str]
MOST_NAMED, LEANING = 6, 3
RISKS = {"odds ratio": "{} odds of", "rate ratio": "a {} rate of", "hazard ratio": "a {} hazard of"}


def findings(fit: FitSet, level: float) -> list[str]:
    """Of one fit. What a single ratio would hide comes first."""
    summary, labels = ESTIMATES.shown(fit.answer(ESTIMATES, level=level)), fit.labels

    def answer(result: Result) -> Any:
        return _answer(fit, result, level)

    return [
        *_bends(answer(CURVES), labels),
        *_products(answer(INTERACTIONS), labels),
        *_modified(answer(MODIFICATION), labels),
        *_single(summary),
        *design_notes(summary),
        *_together(summary, answer(JOINT), answer(OVERALL) if summary.spec.beyond_lines else None),
    ]


def _answer(fit: FitSet, result: Result, level: float) -> Any:
    """None if the fit has no such result."""
    try:
        return result.shown(fit.answer(result, level=level))
    except InputError:
        return None


def _written(estimates: Iterable[Estimate], ratio: bool) -> Callable[[Estimate], str]:
    write = fmt.Precision((each.ratio or each for each in estimates), ratio)
    return lambda each: write(each.ratio or each)


def _bends(curves: Curves | None, labels: Labels) -> Iterator[str]:
    bent = [each for each in curves.exposures if each.bend_evidence >= CLEAR_BEND] if curves else []
    for curve in bent[:MOST_NAMED]:
        ends = [point for point in (curve.at(10) or curve.at(25), curve.at(90) or curve.at(75)) if point]
        write = _written(ends, bool(curves and curves.ratio))
        at = (f"{write(point)} at {fmt.short(point.value)}" for point in ends)
        name = labelled(curve.name, labels)
        yield (
            f"The curve of {name} clearly bends. Against its median of {fmt.short(curve.reference)}, the "
            f"{curves and curves.measure} is {fmt.series(at)}."
        )
    if curves and not bent:
        yield "No exposure's curve clearly departs from a straight line."


def _products(answer: Interactions | None, labels: Labels) -> Iterator[str]:
    if answer:
        write = _written(answer.products, answer.ratio)
        clear = [
            f"{labelled(e.first, labels)} with {labelled(e.second, labels)}, {write(e)}"
            for e in answer.products
            if is_clear(e)
        ]
        yield f"Clear interactions: {fmt.series(clear, MOST_NAMED)}." if clear else "No two exposures clearly interact."


def _modified(answer: Modification | None, labels: Labels) -> Iterator[str]:
    if not answer:
        return
    write = _written((effect for each in answer.exposures for effect in each.effects), answer.ratio)
    modifier = labelled(answer.modifier, labels)
    joint = answer.joint[1:] if len(answer.joint) > 2 else answer.joint
    differing = [each for each in (*answer.exposures, *joint) if any(map(is_clear, each.differences))]
    for each in differing[:MOST_NAMED]:
        at = (f"{write(effect)} for {level}" for level, effect in zip(answer.levels, each.effects, strict=True))
        yield f"The {answer.measure} of {labelled(each.name, labels)} differs by {modifier}: {fmt.series(at)}."
    if not differing:
        yield f"No effect clearly differs by {modifier}."


def _single(summary: Summary) -> Iterator[str]:
    exposures, measure, labels = summary.exposures, summary.measure, summary.labels
    noun = "exposure" if len(exposures) == summary.exposure_count else "exposure term"
    write, lines = _written(exposures, summary.ratio), " on average" * bool(summary.shrunk)
    ordered = sorted(exposures, key=lambda each: (-_certainty(each), -abs(each.median)))
    clear = [each for each in ordered if is_clear(each)]
    excludes = f"a {fmt.percent(summary.level)} interval that excludes {fmt.no_effect(summary.ratio)}"
    for rising in True, False:
        if members := [each for each in clear if (each.median > 0) == rising]:
            named = (f"{labelled(e.name, labels)}, {measure} {write(e)} {fmt.per(e.per, e.step_kind)}" for e in members)
            verb = "is" if len(members) == 1 else "are"
            yield (
                f"{counted(len(members), noun)} of {len(exposures):,} {verb} associated{lines} with "
                f"{_direction(summary, rising)}, with {excludes}: {fmt.series(named, MOST_NAMED)}."
            )
    if not clear:
        yield f"Once the others are allowed for, no single exposure has {excludes}{lines}."
    if leaning := [each for each in ordered if not is_clear(each)][:LEANING]:
        named = (
            f"{labelled(each.name, labels)} ({fmt.probability(_certainty(each))} for {_side(each)})" for each in leaning
        )
        yield (
            f"{'Among the rest, the' if clear else 'The'} probability of an effect in one direction is greatest for "
            f"{fmt.series(named)}."
        )


def _together(summary: Summary, joint: Joint, overall: Overall | None) -> Iterator[str]:
    """Exposures of several classes have no common cause to raise them all, so each class then speaks for itself."""
    if len(summary.exposures) == 1 or not joint.effects:
        return
    effects: list[tuple[str, Estimate]] = [(each.name, each) for each in joint.effects]
    how = "by one step each"
    if overall:
        effects, how = [(e.name, e.interquartile) for e in overall.groups], "from their 25th to their 75th percentiles"
    write, article = (
        _written((each for _, each in effects), summary.ratio),
        "an" if summary.measure[0] in "aeiou" else "a",
    )
    named = [(f"the exposures of the class {name}", each) for name, each in effects[1:]]
    if len({tuple(each.classes) for each in summary.exposures}) == 1 or not named:
        named = [("all exposures", effects[0][1])]
    for name, effect in sorted(named, key=lambda pair: -_certainty(pair[1]))[:MOST_NAMED]:
        yield (
            f"Raising {name} together {how} gives {article} {summary.measure} of {write(effect)}; the probability of "
            f"{_direction(summary, _side(effect) == 'higher')} is {fmt.probability(_certainty(effect))}."
        )
    moved = overall.groups[0].exposures if overall else None
    if moved and len(moved) < len({column for group in summary.spec.exposures for column in group.columns}):
        yield (
            f"That moves only the exposures with percentiles: {fmt.series(moved, MOST_NAMED)}. The joint effects "
            "have all."
        )
    after, before = joint.effects[0].prob_any_nonzero, joint.effects[0].prior_prob_any_nonzero
    if after is not None and before is not None:
        some = "an effect" + " on average" * bool(summary.shrunk)
        yield (
            f"The probability that at least one exposure has {some} is {fmt.probability(after)}; before the data "
            f"it was {fmt.probability(before)}."
        )


def _direction(summary: Summary, rising: bool) -> str:
    more = RISKS.get(summary.measure, "{}").format("higher" if rising else "lower")
    return f"{more} {summary.outcome}"


def _negative(effect: Estimate) -> float:
    return 1 - effect.prob_positive - (effect.prob_zero or 0)


def _certainty(effect: Estimate) -> float:
    return max(effect.prob_positive, _negative(effect))


def _side(effect: Estimate) -> str:
    return "higher" if effect.prob_positive >= _negative(effect) else "lower"


def failed_checks(fit: FitSet, level: float) -> list[str]:
    """The statistics that one fit's predictive check clearly fails, if it has one."""
    return list(check.failures) if (check := _answer(fit, PREDICTIVE, level)) else []
