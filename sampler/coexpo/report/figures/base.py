"""What a figure is, and which exposures it shows when they are named or too many."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field

from coexpo import limits
from coexpo.design.lookup import matches, no_match
from coexpo.errors import refusal
from coexpo.report.figures.canvas import Picture
from coexpo.results.base import IntervalsRequest, Result, Section
from coexpo.results.fit_set import FitSet, likelihood_key
from coexpo.schemas.summary import Exposure, Interval, Summary
from coexpo.spec.base import Maybe, Name, pointer


class FigureOptions(IntervalsRequest):
    exposures: list[Name] = Field([], max_length=limits.EXPOSURES, description="Show only these names or * patterns.")
    most: Maybe[Annotated[int, Field(ge=1, le=300)]] = Field(
        None, description="Of more exposures than this, show those with the clearest effects."
    )


@dataclass(frozen=True)
class FigureType:
    """`draw(answer, fits, options)` makes the figure from its `result`'s answer, and applies wherever that does.

    The folder has it if `in_folder(summaries)`. The report has it in `section`, before its result's table.
    """

    name: str
    description: str
    result: Result
    draw: Callable[[Any, FitSet, Any], Picture]
    in_folder: Callable[[Sequence[Summary]], bool] = lambda _: True
    section: Section | None = None

    def shows_all(self, summaries: Collection[Summary]) -> bool:
        """Whether one such figure can stand for these fits."""
        distinct = set(map(likelihood_key, summaries)) if self.result.scope == "data" else summaries
        return self.result.scope == "batch" or len(distinct) == 1


def clearness(effect: Interval | None, prob_zero: float | None = None) -> float:
    """How far an effect stands from no effect: an order among the exposures of one fit, and no more."""
    if prob_zero is not None:
        return 1 - prob_zero
    return abs(effect.median) / (effect.upper - effect.lower) if effect and effect.upper > effect.lower else 0.0


def choose(
    names: Sequence[str], scores: Sequence[float], request: FigureOptions, most: int, best: str = "clearest effects"
) -> tuple[list[int], str | None]:
    """The places to show, in order, and a note if some were left out for want of room."""
    wanted, known = set(), dict.fromkeys(names)
    for place, pattern in enumerate(request.exposures):
        if not (found := matches(pattern, known)):
            raise refusal("unknown_name", no_match(pattern, names, "exposure"), pointer("exposures", place))
        wanted.update(found)
    places, most = [j for j, name in enumerate(names) if not wanted or name in wanted], request.most or most
    if len(places) <= most:
        return places, None
    kept = sorted(places, key=lambda j: -scores[j])[:most]
    return sorted(kept), f"Shown: the {most} of {len(places):,} with the {best}."


def choose_exposures(exposures: Sequence[Exposure], request: FigureOptions, most: int) -> tuple[list[int], str | None]:
    return choose([each.name for each in exposures], [clearness(e, e.prob_zero) for e in exposures], request, most)
