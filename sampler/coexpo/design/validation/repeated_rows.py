"""Rows that are not independent: one person's, one area's, or copies of each other. They make intervals too narrow."""

import re
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from coexpo.design.findings import Findings
from coexpo.design.selection import Selection, Variable
from coexpo.errors import people, remedy
from coexpo.families.base import Rows
from coexpo.numerics.arrays import Floats, Ints
from coexpo.spec.spec import Spec
from coexpo.table.column import Column
from coexpo.table.description import Description, Profile
from coexpo.table.stored import Table
from coexpo.wording import listed, quoted

_PERSON = (
    "subj(ect)?|participante?|partecipante|pat(ient(en|in)?)?|patiënt|pa[cz]iente|pacjent|potilas|proband(en|in)?"
    "|person(en|ne|a)?|persoon|pessoa|individu(al|o)?|respondent|teilnehmer(in)?|deelnemer|sujet|suje(i)?to|soggetto"
    "|volunteer|worker|child|woman|animal|пациента?|участника?|患者|病人|受试者|被験者|対象者|参加者|환자"
)
_NUMBER = "id|ident(ifier|ifiant|ificador)?|n[or]|num(ber|mer|[eé]ro)?|code|c[oó]d(igo|ice)?|key|номер|[编番]号|번호"
PERSON = re.compile(
    rf"(({_NUMBER})(d[eu]l?|of)?)?({_PERSON})|.*({_PERSON})({_NUMBER})|(study|record|unique|[eipu]|pp?t)?id"
    "|identifi(er|ant|cador)|idn[or]|idnum|seqn|usubjid|pidp|hhidpn|dupersid|mrn|lopnr|pnr|ssn|cpr|nhsn(o|umber)|编号"
)
"""The name of a person's identifier, in lower case and without its separators."""
IDENTIFIER = re.compile(
    r"(?i:(.*[\W_])?id([\W_].*)?|(.|case|mom|mother|baby|infant|student|employee|donor|family|hh)id"
    rf"|(study|case|record|pp?t|mother|infant|student|employee|donor)[\W_]?({_NUMBER}))|.*[a-z]I[Dd]|I[Dd][A-Z][a-z]+"
)
"""The name of an identifier of anything. Most words that end in "id", such as lipid, are none."""
GROUP = re.compile(
    "house|hh|famil|school|class|clinic|hospital|site|cent(re|er)|cluster|village|county|zip|postcode|tract|area|region"
    "|strat|match|pair|(^|_)set|batch|plate|job|occup|date|day|week|month|year|doy|hour|(^|_)age",
    re.IGNORECASE,
)
"""Part of the name of a group of different people."""
MANY, SMALL = 20, 12
"""Without a telling name, groups are at least so many, and people have at most so many rows on average."""
CELLS, COLUMNS = 20_000_000, 60
"""The search reads no more columns than these allow, and at least ten, in each of its roles."""


class Grouping(NamedTuple):
    """A column that repeats. `pairs` are rows that share a value, and `small` says that they could be one person's.

    Other columns may be `constant` within a group, or be `counters` of its rows, as visits are.
    """

    name: str
    pairs: Ints
    small: bool
    constant: list[str]
    counters: list[str]


def _doubt(cause: str, advice: str, findings: Findings, groups: Sequence[str] = ()) -> None:
    """`groups` are the columns that would have random intercepts, the one in doubt last."""
    ways = [f"{remedy('random_intercepts', list(groups))}."] * bool(groups)
    independent = f" or, if the rows really are independent, {remedy('random_intercepts', [])}" * (len(groups) < 2)
    ways.append(f"{'Or ' + advice[0].lower() + advice[1:] if groups else advice}{independent}".removesuffix(",") + ".")
    cause += ". The rows would be taken as independent, and the intervals would be too narrow."
    findings.doubt("repeated_rows", "/random_intercepts", cause, *ways)


def _repeats(groups: Sequence[str], evidence: str, findings: Findings) -> None:
    cause = f"{quoted(groups[-1])} seems to identify people, and it repeats{evidence}"
    _doubt(cause, "Keep one row for each person", findings, groups)


def _named(profile: Profile) -> bool:
    """With few values, a name such as "child" or "person_no" is a count or a place in a household."""
    name = re.sub(r"[\W_]", "", profile.name.casefold())[-60:]
    least = 5 if re.search("id$|^id|subj|participant|patient|proband|volunteer|worker", name) else MANY
    return (least if profile.distinct is None else profile.distinct) >= least and bool(PERSON.fullmatch(name))


def in_description(description: Description, spec: Spec, selection: Selection, findings: Findings) -> None:
    """Stop at an identifier that must repeat, where every row is used and no design could explain it."""
    designed = spec.filter or spec.survey or spec.imputation or spec.missing == "drop" or len(selection.design) > 1
    if designed or spec.random_intercepts is not None:
        return
    modelled = {variable.name for variable in selection.modelled}
    fixed = {profile.distinct for profile in description.columns if profile.name in modelled} - {None}
    for p in description.columns:
        repeats = (p.whole or p.type == "text") and _at_most(p) < description.rows - p.missing
        if repeats and p.name not in modelled and p.distinct not in fixed and _named(p):
            _repeats([p.name], "", findings)
            return


def in_rows(table: Table, study: Rows, variables: Sequence[Variable], survey: list[str], findings: Findings) -> None:
    """Stop at rows of one imputed copy that belong together, unless the design explains it."""
    most = max(10, min(COLUMNS, CELLS // table.description.rows))
    modelled = [variable.name for variable in variables if variable.role in ("exposures", "covariates")]
    exposures = {variable.name for variable in variables if variable.role == "exposures"}
    taken = {*survey, *(variable.name for variable in variables)}
    free = [p for p in table.description.columns if p.name not in taken and p.type != "empty" and not p.problem]
    declared = [variable.name for variable in variables if variable.role == "random_intercepts"]
    fixed = declared + [v.name for v in variables if v.categorical or v.role == "strata"]

    def read(name: str) -> Column:
        return table[name].take(study.row)

    def same_groups(ids: Ints, names: list[str]) -> bool:
        """Whether one of these columns makes the same groups, but for a few that `ids` joins by chance."""
        known, groups = ids >= 0, _count(ids[ids >= 0])
        others = (read(name).labels()[known] for name in names[:most])
        return any(_count(_both(ids[known], other)) == _count(other) <= 1.25 * groups for other in others)

    named = [p.name for p in free if _named(p)][:most]
    repeating = [name for name in named if _repeated(_cells(read(name))) and _pairs(read(name).labels()).size]
    for name in repeating:
        if not (_explains(study, ids := read(name).labels()) or same_groups(ids, fixed)):
            first, second = sorted(study.row[_pairs(ids)[:, 0]] + 1)
            return _repeats([*declared, name], f" (data rows {first:,} and {second:,} are one person's)", findings)
    coded = [p for p in free if (p.type == "text" or (p.type == "numeric" and p.whole)) and not repeating]
    places = [p.name for p in coded if GROUP.search(p.name)] + survey
    names = _ends([p.name for p in coded if _at_most(p) >= MANY / 2 and p.name not in named], most)
    witnesses = _ends(modelled, most // 2) + _ends([p.name for p in free], most // 2)
    cautions = []
    for name, _, small, constant, counters in _groupings(table, study, names, list(dict.fromkeys(witnesses))):
        shared, used = [each for each in constant if each in exposures], [each for each in constant if each in modelled]
        # Beside people's own identifiers, another may be an interviewer's, or that of an area with its exposure.
        identifies = IDENTIFIER.fullmatch(name) and (not (named or name in places) or (small and not shared))
        # One column that is constant within groups may be just another name for them, unless the model uses it.
        personal = small and name not in places and (counters or used or len(constant) > 1)
        if not (identifies or shared or personal):
            continue
        if _explains(study, ids := read(name).labels()) or _like_matched_sets(study, ids) or same_groups(ids, fixed):
            continue
        personal = personal and not same_groups(ids, places)
        cause = f"{quoted(name)} puts the rows in {people(_count(ids[ids >= 0]), 'group')}"
        cause += f", each with one value of {listed(shared or constant, 3)}" if constant else ""
        advice = "Give one row for each group, such as its means or counts,"
        if identifies or (personal and counters):
            return _doubt(
                cause + (f"; {quoted(counters[0])} numbers their rows" if counters else ""),
                advice,
                findings,
                [*declared, name],
            )
        if (shared or personal) and _outcomes_cluster(study, ids, [_cells(read(each)) for each in used]):
            return _doubt(f"{cause}; outcomes are alike within them", advice, findings, [*declared, name])
        if shared:
            cautions.append(f"{cause}. If they differ in other causes of the outcome, the intervals are too narrow.")
    return findings.warn("group_level_exposure", "/random_intercepts", cautions[0]) if cautions else None


def _groupings(table: Table, study: Rows, names: list[str], others: list[str]) -> list[Grouping]:
    """The columns among `names` that make groups, each with the `others` that are constant there or count the rows.

    A function of a measurement, such as the square of an age, is constant too, but seldom turns as the values rise.
    """
    found = []
    for name in names:
        cells = _cells(table[name].take(study.row))
        values, sizes = np.unique(cells[~np.isnan(cells)], return_counts=True)
        if len(values) >= MANY / 2 and sizes.max() > 1:
            places = np.flatnonzero(cells <= values[sizes > 1][:500][-1])
            small = bool(len(values) >= MANY and sizes.mean() <= SMALL)
            places = places if small else places[:: 1 + len(places) // 5000]
            pairs = study.row[places[_pairs(np.unique(cells[places], return_inverse=True)[1])]]
            found.append(Grouping(name, pairs[:, :: 1 + pairs.shape[1] // 5000], small, [], []))
    for other in others if found else ():
        cells = _cells(table[other])
        for grouping in found:
            first, second = both = cells[grouping.pairs][:, ~np.isnan(cells[grouping.pairs]).any(axis=0)]
            if (same := first == second).all() and len(first) >= MANY:
                steps = np.diff(first)
                if np.count_nonzero(np.diff(steps[steps != 0] > 0)) >= 8:
                    grouping.constant.append(other)
            elif len(first) and not same.any():
                by_chance = ((np.unique(both, return_counts=True)[1] - 1) ** 2).sum() / (4 * len(first))
                if by_chance >= MANY:
                    grouping.counters.append(other)
    return found


def _outcomes_cluster(study: Rows, ids: Ints, constant: list[Floats]) -> bool:
    """Whether the groups' outcomes differ by more than chance and these columns explain: an analysis of variance."""
    time = study.time_at_risk if study.time is None else study.time
    excess = (study.y - time * study.y.sum() / time.sum())[ids >= 0]
    _, first, group, sizes = np.unique(ids[ids >= 0], return_index=True, return_inverse=True, return_counts=True)
    means, weight = np.bincount(group, excess) / sizes, np.sqrt(sizes)
    x = weight[:, None] * np.column_stack([np.ones(len(ids)), *np.nan_to_num(constant)])[ids >= 0][first]
    between = ((weight * means - x @ np.linalg.lstsq(x, weight * means, rcond=None)[0]) ** 2).sum()
    within, spare = ((excess - means[group]) ** 2).sum() / (len(group) - len(sizes)), len(x) - x.shape[1]
    return bool(spare < 1 or between > within * (1.1 * spare + 2 * np.sqrt(2 * spare)))


def _explains(study: Rows, ids: Ints) -> bool:
    """Whether the likelihood is right although these people have several rows."""
    study, ids = study.take(ids >= 0), ids[ids >= 0]
    one_event = bool(np.bincount(ids, study.y).max() <= 1)
    if study.time is not None:  # nobody may be in one risk set twice
        ids = _both(ids, study.group) if one_event and study.group is not None else ids
        order = np.argsort(study.time)
        earlier, later = order[_pairs(ids[order])]
        return not len(later) or (study.entry is not None and bool((study.entry[later] >= study.time[earlier]).all()))
    if study.group is not None:  # controls may be reused, or each set be one person
        members = _count(_both(ids, study.group))
        return members > 0.75 * len(ids) or members == _count(study.group)
    return study.person_time is not None and one_event


def _like_matched_sets(study: Rows, ids: Ints) -> bool:
    """Whether every group has controls and a case or two, as people's visits hardly would."""
    y, ids = study.y[ids >= 0], ids[ids >= 0]
    return bool(np.isin(y, (0, 1)).all() and _count(ids[y == 1]) == _count(ids[y == 0]) == _count(ids) >= y.sum() / 2)


def duplicated(study: Rows, x: Floats, findings: Findings) -> bool:
    """Stop if many rows have twins in all that the model uses, and a few discrete columns would not explain that."""
    terms = np.zeros(len(x), np.uint64)
    for place, column in enumerate(x.T if study.group is None else [*x.T, study.group.astype(float)], 1):
        terms = _digest(terms, column)
        if place.bit_count() == 1 and _count(terms) > 0.9 * len(x):  # most tables show this at once
            return False
    times = [part for part in (study.time, study.person_time, study.entry) if part is not None]
    counts = np.unique(reduce(_digest, [study.y, *times], terms), return_counts=True)[1]
    # Rows that are alike by chance differ in their outcomes about as often as they do once those are shuffled.
    _, kinds, sizes = np.unique(terms, return_inverse=True, return_counts=True)
    outcome = study.y if np.ptp(study.y) or not times else times[0]
    terms, y = terms[sizes[kinds] > 1], outcome[sizes[kinds] > 1]
    real, shuffled = (_count(_digest(terms, each)) for each in (y, np.random.default_rng(0).permutation(y)))
    least = max(_count(terms), _count(y))
    copied = shuffled - real >= MANY and real - least <= 0.2 * (shuffled - least) and len(counts) <= 0.9 * len(x)
    if found := bool(len(counts) >= MANY and (copied or np.gcd.reduce(counts) > 1)):
        copies = f"{people(len(x) - len(counts))} of {people(len(x))} are copies"
        advice = f"If a column numbers imputed copies, {remedy('imputation')}. If not, remove the copies"
        _doubt(f"Rows are duplicated in the model's columns: {copies}", advice, findings)
    return found


def _digest(digest: NDArray[np.uint64], column: Floats) -> NDArray[np.uint64]:
    digest = (digest ^ (column + 0.0).view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
    return digest ^ (digest >> np.uint64(32))


def _ends(names: list[str], most: int) -> list[str]:
    """Identifiers and what describes a person stand at either end of a wide table."""
    return names if len(names) <= most else names[: most - most // 4] + names[-(most // 4) :]


def _at_most(profile: Profile) -> float:
    """The most different values that a column may have."""
    if profile.distinct is None and profile.whole and not profile.stray:
        return (profile.maximum or 0) - (profile.minimum or 0) + 1
    return np.inf if profile.distinct is None else profile.distinct


def _cells(column: Column) -> Floats:
    """Numbers that are equal where the cells are, and NaN where those are missing."""
    return column.values if column.codes is None else np.where(column.worded, column.codes + 0.1**0.5, column.values)


def _repeated(cells: Floats) -> bool:
    return not np.diff(np.sort(cells)).all()


def _count(values: ArrayLike) -> int:
    return int(np.count_nonzero(np.diff(np.sort(values)))) + bool(np.size(values))


def _both(ids: Ints, others: Ints) -> Ints:
    return np.asarray(ids.astype(np.int64) * (others.max() + 2) + others + 1)


def _pairs(ids: Ints) -> Ints:
    """The place of each row that has a later one with its identifier, above the place of the next such."""
    order = np.argsort(ids, kind="stable")
    same = (np.diff(ids[order]) == 0) & (ids[order[1:]] >= 0)
    return np.stack([order[:-1][same], order[1:][same]])
