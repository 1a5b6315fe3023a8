"""Each class's joint effect, with each member's signed share of it."""

from pydantic import Field

from coexpo.numerics.arrays import Floats
from coexpo.presentation import columns as col
from coexpo.presentation import formatting as fmt
from coexpo.presentation.columns import build_table
from coexpo.presentation.result_table import ResultTable
from coexpo.record import Record
from coexpo.results.base import IntervalsRequest, Result
from coexpo.results.joint import Combination, joint
from coexpo.results.posterior import Posterior
from coexpo.results.profiles import Profiles
from coexpo.schemas.answers import Effects
from coexpo.schemas.summary import Estimate


class Member(Estimate):
    """What one exposure adds to its class's effect."""

    name: str
    share: float = Field(description="Its posterior mean, over the sum of the members' with signs ignored.")


class ClassEffect(Record):
    effect: Combination
    members: list[Member] = Field(description="From the most positive share to the most negative.")


class ClassEffects(Effects):
    classes: list[ClassEffect] = Field(description="With no classes, all exposures are one.")


def class_effects(fit: Posterior, request: IntervalsRequest) -> ClassEffects:
    together, profiles, found = joint(fit, request), Profiles(fit.design, fit.draws), []
    place = {term.name: j for j, term in enumerate(fit.design.exposures)}
    for effect in together.effects[1:] or together.effects:
        parts: dict[str, Floats] = {}
        for name, weight in effect.weights.items():
            column = fit.design.exposures[place[name]].column
            parts[column] = parts.get(column, 0) + weight * profiles.draws[:, place[name]]
        own = {name: profiles.estimates(values, request.level)[0] for name, values in parts.items()}
        total = sum(abs(each.mean or 0) for each in own.values()) or 1
        members = [Member(**dict(each), name=name, share=(each.mean or 0) / total) for name, each in own.items()]
        found.append(ClassEffect(effect=effect, members=sorted(members, key=lambda each: -each.share)))
    notes = [
        "A class's effect is that of raising all its members at once, each by its own step. A share is a member's part "
        "of their effects' total size, with its sign; it is as uncertain as that member's effect.",
        *together.notes,
    ]
    return ClassEffects(**Effects.fields_of(fit.summary, request.level), notes=notes, classes=found)


def _table(answer: ClassEffects) -> ResultTable:
    rows = [(each.effect.name, member) for each in answer.classes for member in (each.effect, *each.members)]
    shares = (each.share if isinstance(each, Member) else None for _, each in rows)
    columns = [
        col.texts("Exposure", "exposure", (e.name if isinstance(e, Member) else "All together" for _, e in rows)),
        *col.posterior(answer, [each for _, each in rows])[:2],
        col.numbers("Share", "share", shares, lambda share: f"{share:+z.0%}".replace("-", fmt.MINUS)),
    ]
    notes = [*col.reading_notes(answer), *answer.notes]
    return build_table("Class effects, and each member's share", columns, notes, [name for name, _ in rows], "class")


CLASS_EFFECTS = Result(
    name="class_effects",
    description="Each class's joint effect, with each member's signed share.",
    compute=class_effects,
    answer=ClassEffects,
    table=_table,
    in_folder=lambda summaries: any(each.classes for summary in summaries for each in summary.exposures),
    section="joint",
    folded=True,
    effects=True,
)
