"""What a fit found, in a few plain sentences."""

from collections.abc import Iterator

from coexpo.presentation import formatting as fmt
from coexpo.presentation.columns import is_clear
from coexpo.results.joint import Joint
from coexpo.schemas.summary import Estimate, Summary
from coexpo.wording import counted

MOST_NAMED, LEANING = 6, 3
RISKS = {"odds ratio": "{} odds of", "rate ratio": "a {} rate of", "hazard ratio": "a {} hazard of"}


def findings(summary: Summary, joint: Joint) -> list[str]:
    return [*_single(summary), *_together(summary, joint)]


def _single(summary: Summary) -> Iterator[str]:
    exposures, measure = summary.exposures, summary.measure
    write = fmt.Precision((each.ratio or each for each in exposures), summary.ratio)
    ordered = sorted(exposures, key=lambda each: (-_certainty(each), -abs(each.median)))
    clear = [each for each in ordered if is_clear(each)]
    excludes = f"a {fmt.percent(summary.level)} interval that excludes {fmt.no_effect(summary.ratio)}"
    for rising in True, False:
        if members := [each for each in clear if (each.median > 0) == rising]:
            named = (f"{e.name}, {measure} {write(e.ratio or e)} {fmt.per(e.per, e.step_kind)}" for e in members)
            verb = "is" if len(members) == 1 else "are"
            yield (
                f"{counted(len(members), 'exposure')} of {len(exposures):,} {verb} associated with "
                f"{_direction(summary, rising)}, with {excludes}: {fmt.series(named, MOST_NAMED)}."
            )
    if not clear:
        yield f"Once the others are allowed for, no single exposure has {excludes}."
    if leaning := [each for each in ordered if not is_clear(each)][:LEANING]:
        named = (f"{each.name} ({fmt.probability(_certainty(each))} for {_side(each)})" for each in leaning)
        yield (
            f"{'Among the rest, the' if clear else 'The'} probability of an effect in one direction is greatest for "
            f"{fmt.series(named)}."
        )


def _together(summary: Summary, joint: Joint) -> Iterator[str]:
    everything, *classes = joint.effects
    if len(summary.exposures) == 1:
        return
    write = fmt.Precision((each.ratio or each for each in joint.effects), summary.ratio)
    article = "an" if summary.measure[0] in "aeiou" else "a"
    direction = _direction(summary, _side(everything) == "higher")
    yield (
        f"Raising all exposures together by one step each gives {article} {summary.measure} of "
        f"{write(everything.ratio or everything)}; the probability of {direction} is "
        f"{fmt.probability(_certainty(everything))}."
    )
    if clear := [f"{each.name}, {write(each.ratio or each)}" for each in classes if is_clear(each)]:
        named = fmt.series(clear, MOST_NAMED)
        yield f"Classes whose joint interval excludes {fmt.no_effect(summary.ratio)}: {named}."
    after, before = everything.prob_any_nonzero, everything.prior_prob_any_nonzero
    if after is not None and before is not None:
        yield (
            f"The probability that at least one exposure has an effect is {fmt.probability(after)}; before the data "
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
