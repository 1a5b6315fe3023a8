"""Forest plots of contrasts: classes, quartiles, products, levels of the others or of a modifier, and profiles."""

from collections.abc import Sequence
from itertools import cycle

from coexpo.presentation import formatting as fmt
from coexpo.presentation.columns import effect_label
from coexpo.presentation.percent_change import in_percent
from coexpo.report.figures.base import FigureOptions, FigureType, choose, clearness
from coexpo.report.figures.canvas import BLUE, GREEN, INK, ORANGE, PURPLE, Canvas, Picture
from coexpo.report.figures.effect_lines import FILLED, REFERENCE, EffectLine, effect_lines
from coexpo.results.base import on_request
from coexpo.results.class_effects import CLASS_EFFECTS, ClassEffects
from coexpo.results.fit_set import FitSet
from coexpo.results.interactions import CONDITIONAL, INTERACTIONS, Conditional, Interactions
from coexpo.results.modification import MODIFICATION, Modification
from coexpo.results.profile_contrast import PROFILE_CONTRAST, ProfileContrast
from coexpo.results.quartiles import QUARTILES, ExposureGroup, Quartiles
from coexpo.schemas.answers import Effects
from coexpo.schemas.summary import Estimate
from coexpo.wording import number

MOST_LINES, MOST_PRODUCTS = 60, 20
LEVEL_COLOURS = BLUE, ORANGE, GREEN, PURPLE


def _figure(
    title: str,
    answer: Effects,
    fits: FitSet,
    headings: Sequence[str],
    blocks: Sequence[Sequence[EffectLine]],
    second_panel: str | None = None,
    *notes: str | None,
) -> Picture:
    summary = in_percent(fits.first.summary)
    canvas = Canvas(f"{title}: {summary.outcome} under {summary.prior}", fits.alarm)
    panels = [effect_label(answer.measure, answer.level), *filter(None, [second_panel])]
    effect_lines(canvas, headings, panels, blocks, answer.ratio)
    return canvas.finish(*answer.notes, FILLED, *notes)


def _class_effects(answer: ClassEffects, fits: FitSet, request: FigureOptions) -> Picture:
    members = [member for each in answer.classes for member in each.members]
    places, left_out = choose([each.name for each in members], list(map(clearness, members)), request, MOST_LINES)
    shown = {members[j].name for j in places}
    blocks = [
        [EffectLine([each.effect.name], [each.effect], INK, total=True)]
        + [EffectLine([f"  {m.name}"], [m], share=m.share) for m in each.members if m.name in shown]
        for each in answer.classes[:MOST_LINES]
    ]
    return _figure("Class effects", answer, fits, ["Class and members"], blocks, None, left_out)


def _quartiles(answer: Quartiles, fits: FitSet, request: FigureOptions) -> Picture:
    rows, most = answer.exposures, MOST_LINES // max((len(each.groups) for each in answer.exposures), default=1)
    scores = [max(clearness(group.effect) for group in each.groups) for each in rows]
    places, left_out = choose([each.name for each in rows], scores, request, max(most, 1))
    blocks = [
        [
            EffectLine([rows[j].name * (not at), g.range, _counts(g)], [g.effect, g.single] if at else [REFERENCE] * 2)
            for at, g in enumerate(rows[j].groups)
        ]
        for j in places
    ]
    counted = "People" if fits.first.summary.data.events is None else "Cases/people"
    single = f"Single-exposure ML ({fmt.percent(answer.level)} CI)"
    answer = answer.model_copy(update={"notes": answer.notes[:1] + answer.notes[2:]})
    return _figure("Exposure groups", answer, fits, ["Exposure", "Range", counted], blocks, single, left_out)


def _counts(group: ExposureGroup) -> str:
    return "/".join(dict.fromkeys(number(count) for count in (group.cases, group.people) if count is not None))


def _products(answer: Interactions, fits: FitSet, request: FigureOptions) -> Picture:
    names = list(dict.fromkeys(name for each in answer.products for name in (each.first, each.second)))
    wanted = {names[j] for j in choose(names, [0] * len(names), request.replace(most=None), len(names))[0]}
    rows = [each for each in answer.products if wanted & {each.first, each.second}]
    blocks = [[EffectLine([each.first, each.second], [each])] for each in rows[: request.most or MOST_PRODUCTS]]
    left_out = f"Shown: the {len(blocks)} surest of {len(rows):,}." if len(blocks) < len(rows) else None
    answer = answer.model_copy(update={"measure": answer.compared})
    return _figure("Interactions", answer, fits, ["Exposure", "With"], blocks, None, left_out)


def _by_level(
    name: str, levels: Sequence[str], effects: Sequence[Estimate], apart: Sequence[Estimate | None], total: bool = False
) -> list[EffectLine]:
    each = zip(levels, effects, apart, cycle(LEVEL_COLOURS))
    return [EffectLine([name * (not at), level], own, colour, total) for at, (level, *own, colour) in enumerate(each)]


def _conditional(answer: Conditional, fits: FitSet, request: FigureOptions) -> Picture:
    rows, levels = answer.exposures, [f"{percentile}th" for percentile in answer.percentiles]
    scores = [max(map(clearness, [*each.effects, each.difference])) for each in rows]
    places, left_out = choose([each.name for each in rows], scores, request, MOST_LINES // len(levels))
    blocks = [_by_level(rows[j].name, levels, rows[j].effects, [None, None, rows[j].difference]) for j in places]
    title, apart = "Each exposure at levels of the others", f"Against others at their {levels[0]}"
    return _figure(title, answer, fits, ["Exposure", "Others at"], blocks, apart, left_out)


def _modification(answer: Modification, fits: FitSet, request: FigureOptions) -> Picture:
    rows, levels, most = answer.exposures, answer.levels, max(2, MOST_LINES // len(answer.levels))
    scores = [max(map(clearness, [*each.effects, *each.differences])) for each in rows]
    joint = answer.joint[: most // 2]
    places, left_out = choose([each.name for each in rows], scores, request, most - len(joint))
    blocks = [
        _by_level(each.name, levels, each.effects, [None, *each.differences], total=at < len(joint))
        for at, each in enumerate([*joint, *(rows[j] for j in places)])
    ]
    title, apart = (
        f"Effects by {answer.modifier}",
        f"{'Ratio to' if answer.ratio else 'Difference from'} {answer.modifier} = {levels[0]}",
    )
    per = fmt.per_in_common(fits.first.summary.exposures)
    return _figure(title, answer, fits, ["Exposure", answer.modifier], blocks, apart, per, left_out)


def _profiles(answer: ProfileContrast, fits: FitSet, request: FigureOptions) -> Picture:
    rows = answer.changes
    places, left_out = choose([each.name for each in rows], list(map(clearness, rows)), request, MOST_LINES)
    whole = [EffectLine(["All together", "", ""], [answer.effect], INK, total=True)]
    alone = [EffectLine([rows[j].name, rows[j].reference, rows[j].value], [rows[j]]) for j in places]
    title = "One exposure profile against another"
    return _figure(title, answer, fits, ["Changed", "From", "To"], [whole, alone], None, left_out)


FIGURES = (
    FigureType("quartiles", "Each exposure's groups", QUARTILES, _quartiles, QUARTILES.in_folder, "shape"),
    FigureType("class_effects", "Class effects", CLASS_EFFECTS, _class_effects, CLASS_EFFECTS.in_folder, "joint"),
    FigureType("interactions", "Products of exposures", INTERACTIONS, _products, section="shape"),
    FigureType("conditional", "Each exposure at levels of the others", CONDITIONAL, _conditional, section="shape"),
    FigureType("modification", "Effects by the modifier", MODIFICATION, _modification, section="modification"),
    FigureType("profile_contrast", "One exposure profile against another", PROFILE_CONTRAST, _profiles, on_request),
)
