"""Two-exposure surfaces: the effect of two exposures together, over a grid of their percentiles."""

from itertools import product

import numpy as np
from pydantic import Field

from coexpo.design.lookup import no_match
from coexpo.errors import refusal
from coexpo.presentation import columns as col
from coexpo.presentation import formatting as fmt
from coexpo.presentation.columns import build_table
from coexpo.presentation.result_table import ResultTable
from coexpo.record import Record
from coexpo.results.base import IntervalsRequest, Result, without_measurements
from coexpo.results.interactions import interactions, without_products
from coexpo.results.posterior import Posterior
from coexpo.results.profiles import FEWEST_BEYOND, Profiles, held
from coexpo.schemas.answers import Effects
from coexpo.schemas.summary import Estimate
from coexpo.spec.base import Name

MOST_PAIRS = 4
NEAR = 12.5  # percentile points


class PairSurfacesRequest(IntervalsRequest):
    pair: list[Name] = Field(
        [], max_length=2, description=f"Two exposures. By default the {MOST_PAIRS} surest products."
    )


class SurfacePoint(Estimate):
    first: float
    second: float
    observed: bool = Field(description="False where few people are near, so that the surface is extrapolated.")


class PairSurface(Record):
    first: str
    second: str
    transforms: list[str]
    points: list[list[SurfacePoint]] = Field(description="A list for each percentile of `first`.")


class PairSurfaces(Effects):
    percentiles: list[int]
    surfaces: list[PairSurface]


def pair_surfaces(fit: Posterior, request: PairSurfacesRequest) -> PairSurfaces:
    profiles = Profiles(fit.design, fit.draws)
    graded, percents = profiles.require_graded(), [p for p in range(5, 96, 5) if min(p, 100 - p) >= profiles.edge]
    if request.pair:
        for name in request.pair:
            if name not in graded:
                raise refusal("unknown_name", no_match(name.replace("*", ""), graded, "measured exposure"), "/pair")
        if len(set(request.pair)) < 2:
            raise refusal("invalid_value", "Name two different exposures.", "/pair")
        pairs = [(request.pair[0], request.pair[1])]
    else:
        column = {term.name: term.column for term in fit.design.exposures}
        surest = dict.fromkeys(
            (column[each.first], column[each.second]) for each in interactions(fit, request).products
        )
        pairs = [pair for pair in surest if set(pair) <= set(graded)][:MOST_PAIRS]
    found = [_surface(profiles, first, second, percents, request.level) for first, second in pairs]
    notes = [f"Each point is compared with both exposures at their medians. {held(profiles)}"]
    return PairSurfaces(
        **Effects.fields_of(fit.summary, request.level), notes=notes, percentiles=percents, surfaces=found
    )


def _surface(profiles: Profiles, first: str, second: str, percents: list[int], level: float) -> PairSurface:
    names, near = (first, second), []
    grid = np.array(list(product(*(profiles.percentiles(name, percents) for name in names))))
    moved = profiles.at_values(profiles.at_values(profiles.typical, first, grid[:, 0]), second, grid[:, 1])
    effects = profiles.estimates(profiles.difference(moved, profiles.typical), level)
    for name in names:
        low, high = (profiles.percentiles(name, np.add(percents, side))[:, None] for side in (-NEAR, NEAR))
        values = profiles.variables[name].values(profiles.x)[:: 1 + len(profiles.x) // 100_000]
        near.append(((low <= values) & (values <= high)).astype(np.float32))
    observed = (near[0] @ near[1].T >= max(FEWEST_BEYOND, profiles.design.mask.least)).ravel().tolist()
    points = [
        SurfacePoint(**dict(effect), first=one, second=other, observed=seen)
        for effect, (one, other), seen in zip(effects, grid, observed, strict=True)
    ]
    transforms = [profiles.design.exposures[profiles.variables[name].columns[0]].transform for name in names]
    rows = [points[start : start + len(percents)] for start in range(0, len(points), len(percents))]
    return PairSurface(first=first, second=second, transforms=transforms, points=rows)


def _table(answer: PairSurfaces) -> ResultTable:
    rows = [(each, point) for each in answer.surfaces for row in each.points for point in row]
    columns = [
        col.texts("Exposure", "first", (each.first for each, _ in rows)),
        col.numbers("At", "first_value", (point.first for _, point in rows), fmt.short),
        col.texts("With", "second", (each.second for each, _ in rows)),
        col.numbers("At", "second_value", (point.second for _, point in rows), fmt.short),
        *col.posterior(answer, [point for _, point in rows]),
        col.texts("People near", "observed", ("yes" if point.observed else "few" for _, point in rows)),
    ]
    return build_table("Two-exposure surfaces", columns, [*col.reading_notes(answer), *answer.notes])


PAIR_SURFACES = Result(
    name="pair_surfaces",
    description="The effect of two exposures together, over a grid of their percentiles.",
    compute=pair_surfaces,
    request=PairSurfacesRequest,
    answer=PairSurfaces,
    inapplicable=lambda summary: without_products(summary) or without_measurements(summary),
    table=_table,
)
