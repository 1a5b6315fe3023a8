"""The contrast between any two exposure profiles."""

import re
from typing import NamedTuple

import numpy as np
from pydantic import Field

from coexpo.design.lookup import as_number, matches, means, no_match
from coexpo.design.matrix import LARGEST
from coexpo.design.terms.encodings import Encoding, Flag, Indicators
from coexpo.errors import refusal
from coexpo.numerics.arrays import Floats
from coexpo.presentation import columns as col
from coexpo.presentation import formatting as fmt
from coexpo.presentation.columns import build_table
from coexpo.presentation.result_table import ResultTable
from coexpo.results.base import IntervalsRequest, Result, on_request
from coexpo.results.posterior import Posterior
from coexpo.results.profiles import Profiles, held
from coexpo.schemas.answers import Effects
from coexpo.schemas.summary import Estimate
from coexpo.spec.base import Cell, Name, pointer
from coexpo.wording import listed, plain, quoted

PERCENTILE = re.compile(r"p(\d\d?(?:\.\d+)?)", re.IGNORECASE)


class ProfileRequest(IntervalsRequest):
    posted = True
    profile: dict[Name, Cell] = Field(
        min_length=1,
        description='For exposures, patterns or classes: a value in their own units, a level, or a percentile ("p75").',
        examples=[{"pcb_*": "p75", "lead": 5}],
    )
    reference: dict[Name, Cell] = Field({}, description="Likewise. What either leaves out is at its median.")
    at: Cell | None = Field(None, description="A value of the modifier. By default the effect is averaged over it.")


class ProfileChange(Estimate):
    """One exposure's two values, and the effect of changing it alone from the reference."""

    name: str
    value: str
    reference: str


class ProfileContrast(Effects):
    effect: Estimate = Field(description="Of the whole profile against the reference.")
    changes: list[ProfileChange]


class Setting(NamedTuple):
    value: float
    shown: str


def profile_contrast(fit: Posterior, request: ProfileRequest) -> ProfileContrast:
    profiles, modifier, at = Profiles(fit.design, fit.draws), fit.design.surface.modifier, None
    given = [_settings(profiles, getattr(request, key), key) for key in ("profile", "reference")]
    if request.at is not None:
        if not modifier:
            raise refusal("unused_key", 'This fit has no modifier. Remove "at".', "/at")
        at = _setting(modifier.name, modifier.encoding, request.at, "/at")
    moved, reference = (_profile(profiles, each) for each in given)
    names = [name for name, each in profiles.variables.items() if (moved != reference)[0, each.columns].any()]
    if not names:
        raise refusal("same_profiles", "The two profiles are the same. Change a value.", "/profile")
    alone = np.repeat(reference, len(names), axis=0)
    for row, name in zip(alone, names, strict=True):
        row[profiles.variables[name].columns] = moved[0, profiles.variables[name].columns]
    values = profiles.difference(np.vstack([moved, alone]), reference, at.value if at else None)
    effect, *each_alone = profiles.estimates(values, request.level)
    changes = [
        ProfileChange(
            **dict(own), name=name, value=_shown(profiles, name, given[0]), reference=_shown(profiles, name, given[1])
        )
        for name, own in zip(names, each_alone, strict=True)
    ]
    outside = [
        name
        for settings in given
        for name in profiles.graded(settings)
        if not profiles.percentiles(name, 0) <= settings[name].value <= profiles.percentiles(name, 100)
    ]
    notes = [
        f"At {modifier.name} = {at.shown}, with other exposures at their medians."
        if modifier and at
        else held(profiles),
        *["With products, the changes alone need not add up to the whole."] * bool(fit.design.surface.pairs),
        *[f"Few or no people have such a value of {listed(list(dict.fromkeys(outside)))}, so this extrapolates."]
        * bool(outside),
    ]
    return ProfileContrast(**Effects.fields_of(fit.summary, request.level), notes=notes, effect=effect, changes=changes)


def _settings(profiles: Profiles, given: dict[str, Cell], key: str) -> dict[str, Setting]:
    """By exposure. Its own name wins over a pattern or a class."""
    classes, terms, found = profiles.design.classes, profiles.design.exposures, {}
    for name in sorted(given, key=lambda name: name in profiles.variables):
        at, value = pointer(key, name), given[name]
        if not (members := matches(name, profiles.variables) or [terms[j].column for j in classes.get(name, ())]):
            raise refusal("unknown_name", no_match(name, [*profiles.variables, *classes], "exposure"), at)
        percentile = PERCENTILE.fullmatch(value) if isinstance(value, str) else None
        for member in members:
            if percentile and profiles.graded([member]):
                if not profiles.edge <= float(percentile[1]) <= 100 - profiles.edge:
                    detail = f"Give a percentile from {profiles.edge:g} to {100 - profiles.edge:g}, or a value."
                    raise refusal("invalid_value", detail, at)
                number = float(profiles.percentiles(member, float(percentile[1])))
                found[member] = Setting(number, f"{fmt.short(number)} (p{percentile[1]})")
            else:
                found[member] = _setting(member, profiles.variables[member].encoding, value, at)
    return found


def _setting(name: str, encoding: Encoding, value: Cell, at: str) -> Setting:
    if isinstance(encoding, Flag | Indicators):
        labels = encoding.labels if isinstance(encoding, Flag) else encoding.levels
        for label, number in zip(labels, getattr(encoding, "values", range(len(labels))), strict=True):
            if means(value, number if isinstance(encoding, Flag) else label, label):
                return Setting(number, label)
        raise refusal("unknown_value", f"{quoted(name)} is never {quoted(value)}. Give one of {listed(labels)}.", at)
    number = None if isinstance(value, bool) else as_number(value)
    with np.errstate(all="ignore"):
        if number is not None and np.abs(list(encoding.encode(np.array([number])))).max() < LARGEST:
            return Setting(number, plain(number))
    detail = f"{quoted(name)} cannot be {quoted(value)}. Give a number that its transform allows."
    raise refusal("invalid_value", detail, at)


def _profile(profiles: Profiles, settings: dict[str, Setting]) -> Floats:
    profile = profiles.typical
    for name, setting in settings.items():
        profile = profiles.at_values(profile, name, setting.value)
    return profile


def _shown(profiles: Profiles, name: str, settings: dict[str, Setting]) -> str:
    if name in settings:
        return settings[name].shown
    return f"{fmt.short(float(profiles.percentiles(name, 50)))} (p50)" if profiles.graded([name]) else "average"


def _table(answer: ProfileContrast) -> ResultTable:
    rows = answer.changes
    columns = [
        col.texts("Changed", "exposure", ["All together", *(each.name for each in rows)]),
        col.texts("From", "reference", [None, *(each.reference for each in rows)]),
        col.texts("To", "value", [None, *(each.value for each in rows)]),
        *col.posterior(answer, [answer.effect, *rows]),
    ]
    return build_table("One exposure profile against another", columns, [*col.reading_notes(answer), *answer.notes])


PROFILE_CONTRAST = Result(
    name="profile_contrast",
    description="The contrast between two exposure profiles, in the exposures' own units or percentiles.",
    compute=profile_contrast,
    request=ProfileRequest,
    answer=ProfileContrast,
    table=_table,
    in_folder=on_request,
    effects=True,
)
