"""Rows that are not independent: several of one person, or copies of each other. They make intervals too narrow."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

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
    rf"(({_NUMBER})(d[eu]l?|of)?)?({_PERSON})|.*({_PERSON})({_NUMBER})|(study|record|unique|[eipu]|pt)?id"
    "|identifi(er|ant|cador)|idn[or]|idnum|seqn|usubjid|pidp|hhidpn|dupersid|mrn|lopnr|pnr|ssn|cpr|nhsn(o|umber)|编号"
)
"""An identifier's name, in lower case and without its separators."""
GROUP = re.compile(
    "house|hh|famil|school|class|clinic|hospital|site|cent(re|er)|cluster|village|county|zip|postcode|tract|area|region"
    "|strat|match|pair|(^|_)set|batch|plate|job|occup|date|day|week",
    re.IGNORECASE,
)
"""Part of the name of a group of different people."""
MANY, SMALL = 20, 12
"""Without a telling name, people are at least so many groups, of at most so many rows on average."""
CELLS, COLUMNS = 20_000_000, 60
"""The search reads no more columns than these allow, and at least ten, in each of its roles."""


def _doubt(cause: str, advice: str, findings: Findings) -> None:
    detail = (
        f"{cause}. Each row would be taken for another person, and the intervals would be too narrow. {advice} or, "
        f"if the rows really are independent, {remedy('random_intercepts', [])}."
    )
    findings.doubt("repeated_rows", "/random_intercepts", detail)


def _repeats(name: str, evidence: str, findings: Findings) -> None:
    cause = f"{quoted(name)} seems to identify people, and it repeats{evidence}"
    _doubt(cause, "Keep one row for each person", findings)


def _named(profile: Profile) -> bool:
    """With few values, a name such as "child" or "person_no" is a count or a place in a household."""
    name = re.sub(r"[\W_]", "", profile.name.casefold())[-60:]
    least = 5 if re.search("^id$|subj|participant|patient", name) else MANY
    return (least if profile.distinct is None else profile.distinct) >= least and bool(PERSON.fullmatch(name))


def in_description(description: Description, spec: Spec, selection: Selection, findings: Findings) -> None:
    """Stop at an identifier that must repeat, where every row is used and no design could explain it."""
    designed = spec.filter or spec.imputation or spec.missing == "drop" or len(selection.design) > 1
    if designed or spec.random_intercepts is not None:
        return
    modelled = {variable.name for variable in selection.modelled}
    fixed = {profile.distinct for profile in description.columns if profile.name in modelled} - {None}
    for p in description.columns:
        repeats = (p.whole or p.type == "text") and _at_most(p) < description.rows - p.missing
        if repeats and p.name not in modelled and p.distinct not in fixed and _named(p):
            _repeats(p.name, "", findings)
            return


def in_rows(table: Table, study: Rows, variables: Sequence[Variable], survey: list[str], findings: Findings) -> None:
    """Stop at a person's identifier that repeats in one imputed copy, unless the design explains it."""
    most = max(10, min(COLUMNS, CELLS // table.description.rows))
    modelled = [variable.name for variable in variables if variable.role in ("exposures", "covariates")]
    taken = {*survey, *(variable.name for variable in variables)}
    free = [p for p in table.description.columns if p.name not in taken and p.type != "empty" and not p.problem]
    fixed = [v.name for v in variables if v.categorical or v.role == "strata"]

    def read(name: str) -> Column:
        return table[name].take(study.row)

    def same_groups(ids: Ints, names: list[str]) -> bool:
        """Whether one of these columns makes the same groups, but for a few that `ids` joins by chance."""
        known, groups = ids >= 0, _count(ids[ids >= 0])
        others = (read(name).labels()[known] for name in names[:most])
        return any(_count(_both(ids[known], other)) == _count(other) <= 1.25 * groups for other in others)

    explained = False
    for profile in list(filter(_named, free))[:most]:
        if _repeated(_cells(column := read(profile.name))) and (pairs := _pairs(ids := column.labels())).size:
            if not (_explains(study, ids) or same_groups(ids, fixed)):
                first, second = sorted(study.row[pairs[:, 0]] + 1)
                return _repeats(profile.name, f" (data rows {first:,} and {second:,} are one person's)", findings)
            explained = True
    if explained:
        return None
    coded = [p for p in free if p.type == "text" or (p.type == "numeric" and p.whole)]
    groups = [p.name for p in coded if GROUP.search(p.name)] + survey
    fine = [p.name for p in coded if _at_most(p) >= max(MANY, len(study.y) / SMALL) and not GROUP.search(p.name)]
    witnesses = _ends(modelled, most // 2) + _ends([p.name for p in free], most // 2)
    for name, constant in _small_groups(table, study, _ends(fine, most), witnesses):
        # One column that is constant within groups may be just another name for them, unless the model uses it.
        if len(constant) > 1 or constant[0] in modelled:
            ids = read(name).labels()
            if not (_explains(study, ids) or _like_matched_sets(study, ids) or same_groups(ids, fixed + groups)):
                return _repeats(name, f" (rows with the same value agree in {listed(constant, 3)})", findings)
    return None


def _small_groups(table: Table, study: Rows, names: list[str], others: list[str]) -> Iterator[tuple[str, list[str]]]:
    """The columns that make many small groups, each with the `others` that are constant within them.

    A function of a measurement, such as the square of an age, is constant too, but seldom turns as the values rise.
    """
    samples: dict[str, Ints] = {}
    for name in names:
        cells = _cells(table[name].take(study.row))
        known = np.sort(cells[~np.isnan(cells)])
        again = known[1:][known[1:] == known[:-1]]
        if _count(again) >= MANY and len(known) <= SMALL * (len(known) - len(again)):
            places = np.flatnonzero(cells <= again[:2000][-1])
            samples[name] = study.row[places[_pairs(np.unique(cells[places], return_inverse=True)[1])]]
    constant: dict[str, list[str]] = {name: [] for name in samples}
    for other in others if samples else ():
        cells = _cells(table[other])
        for name, pairs in samples.items():
            first, second = cells[pairs][:, ~np.isnan(cells[pairs]).any(axis=0)]
            steps = np.diff(first)
            if (first == second).all() and np.count_nonzero(np.diff(steps[steps != 0] > 0)) >= 8:
                constant[name].append(other)
    return ((name, found) for name, found in constant.items() if found)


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
    """Whether every group has both cases and controls, as people's visits hardly would."""
    y, ids = study.y[ids >= 0], ids[ids >= 0]
    return bool(np.isin(y, (0, 1)).all() and _count(ids[y == 1]) == _count(ids[y == 0]) == _count(ids))


def duplicated(study: Rows, x: Floats, findings: Findings) -> bool:
    """Stop if every row has a twin in all that the model uses, and a few discrete columns would not explain that."""
    parts = (study.person_time, study.group, study.time, study.entry)
    columns = [*x.T, *(part for part in parts if part is not None)]
    for row in np.linspace(0, len(x) - 1, 5, dtype=int):  # most tables show a row without a twin at once
        alike = np.flatnonzero(study.y == study.y[row])
        for column in columns:
            if len(alike := alike[column[alike] == column[row]]) == 1:
                return False
    digest = np.zeros(len(x), np.uint64)
    for column in [*columns, study.y]:
        terms, digest = digest, (digest ^ (column + 0.0).view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        digest ^= digest >> np.uint64(32)
    counts = np.unique(digest, return_counts=True)[1]
    # Rows that are alike by chance come in any numbers, and differ in their outcomes.
    copied = counts.min() > 1 and counts.mean() <= SMALL and _count(terms) >= 0.9 * len(counts)
    if found := bool(len(counts) >= MANY and (copied or np.gcd.reduce(counts) > 1)):
        copies = f"{people(len(x), 'row')} are copies of {people(len(counts))}"
        _doubt(f"Every row is duplicated in the model's columns: {copies}", "Remove the copies", findings)
    return found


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
