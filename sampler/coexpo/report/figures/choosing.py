"""Which exposures a figure shows, when they are named or too many."""

from collections.abc import Sequence

from coexpo.design.lookup import matches, no_match
from coexpo.errors import Fault, InputError
from coexpo.report.requests import FigureRequest
from coexpo.schemas.summary import Exposure, Interval
from coexpo.spec.base import pointer


def clearness(effect: Interval | None, prob_zero: float | None = None) -> float:
    """How far an effect stands from no effect: an order among the exposures of one fit, and no more."""
    if prob_zero is not None:
        return 1 - prob_zero
    return abs(effect.median) / (effect.upper - effect.lower) if effect and effect.upper > effect.lower else 0.0


def choose(
    names: Sequence[str], scores: Sequence[float], request: FigureRequest, most: int, best: str = "clearest effects"
) -> tuple[list[int], str | None]:
    """The places to show, in order, and a note if some were left out for want of room."""
    wanted, known = set(), dict.fromkeys(names)
    for place, pattern in enumerate(request.exposures):
        if not (found := matches(pattern, known)):
            raise InputError(Fault(pointer("exposures", place), no_match(pattern, names, "exposure")))
        wanted.update(found)
    places, most = [j for j, name in enumerate(names) if not wanted or name in wanted], request.most or most
    if len(places) <= most:
        return places, None
    return sorted(
        sorted(places, key=lambda j: -scores[j])[:most]
    ), f"Shown: the {most} of {len(places):,} with the {best}."


def choose_exposures(exposures: Sequence[Exposure], request: FigureRequest, most: int) -> tuple[list[int], str | None]:
    return choose([each.name for each in exposures], [clearness(e, e.prob_zero) for e in exposures], request, most)
