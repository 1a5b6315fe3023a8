"""Judging from a column's profile whether it can be used, and how it is to be coded."""

import unicodedata
from collections import Counter
from dataclasses import replace

from coexpo import limits
from coexpo.design.findings import Findings
from coexpo.design.lookup import listing, means, no_level, spec_value
from coexpo.design.selection import ROLES, Variable
from coexpo.design.terms.level_names import is_case, likely_event
from coexpo.design.validation.missing_codes import among_non_events, as_missing
from coexpo.table.description import Profile
from coexpo.table.notation import BELOW_LIMIT, PUNCTUATED, WITH_UNIT
from coexpo.wording import counted, listed, plain, quoted

UNDECLARED_LEVELS = 50
TEXT = ("text", "date")


def usable(variable: Variable, profile: Profile, findings: Findings) -> bool:
    if profile.problem:
        findings.fault(variable.pointer, f"{quoted(profile.name)} cannot be used. {profile.problem}")
    elif profile.type == "empty":
        findings.fault(variable.pointer, f"{quoted(profile.name)} has no values: every cell is missing. Leave it out.")
    return not profile.problem and profile.type != "empty"


def complete(pointer: str, profiles: list[Profile], findings: Findings) -> None:
    """One fault for all the incomplete columns that one entry of the spec names."""
    if not (gaps := [profile for profile in profiles if profile.missing]):
        return
    first, others = gaps[0], [f"{quoted(profile.name)} ({profile.missing:,})" for profile in gaps[1:40]]
    others += [f"and {len(gaps) - 40:,} more columns"] * (len(gaps) > 40)
    also = f" Values are also missing in {', '.join(others)}." if others else ""
    findings.fault(
        pointer,
        f"{quoted(first.name)} has {counted(first.missing, 'missing value')}, the first in data row "
        f"{first.first_missing_row:,}.{also} "
        'Fill them in, or set missing: "drop" to use the complete rows only.',
    )


def numeric(variable: Variable, profile: Profile, findings: Findings) -> bool:
    """Whether a column holds only numbers; if not, a fault says what else it holds."""
    name = quoted(profile.name)
    if profile.type == "date":
        findings.fault(variable.pointer, f"{name} holds dates or times. Use a number, such as the days since entry.")
    elif profile.type == "text":
        such_as = f", such as {listed([level.value for level in profile.levels], 3)}" if profile.levels else ""
        findings.fault(variable.pointer, f"{name} holds text{such_as}, and numbers are needed here. Recode it.")
    elif stray := profile.stray:
        findings.fault(
            variable.pointer,
            f"{name} is a column of numbers with text in {counted(stray.count, 'cell')}: {listed(stray.examples)}, "
            f"first in data row {stray.first_row:,}. {_remedy(variable, stray.examples)}",
        )
    return profile.type not in TEXT and not profile.stray


def _remedy(variable: Variable, words: list[str]) -> str:
    word = words[0]
    missing = as_missing(variable.name, [each for each in words if not BELOW_LIMIT.fullmatch(each)])
    if BELOW_LIMIT.fullmatch(word) and variable.role in ("exposures", "covariates"):
        return 'For values below a detection limit, give it a rule, such as "detection": {"substitute": "limit/sqrt2"}.'
    if PUNCTUATED.fullmatch(word):
        return (
            "A mark there may be a thousands separator or a decimal mark. "
            "Say which with the reading option thousands or decimal, or save the numbers with a decimal point alone."
        )
    if WITH_UNIT.fullmatch(word) and not word.isdecimal():
        return f"Remove the units or signs from the cells or, if such text means missing, set {missing}."
    categories = ' If the values are categories, set "type": "categorical".' * (
        variable.role in ("exposures", "covariates")
    )
    return f"Correct the cells or, if such text means missing, set {missing}.{categories}"


def in_domain(variable: Variable, profile: Profile, transform: str | None, findings: Findings) -> bool:
    low = profile.minimum
    if (
        low is None
        or transform in (None, "none")
        or {"sqrt": low >= 0, "log1p": low > -1}.get(transform or "", low > 0)
    ):
        return True
    zeros = ', use "transform": "log1p", or give a "detection" limit for the zeros' if low == 0 else ""
    minus = '; if it is minus a detection limit, give it "detection": {"negative_limits": true}'
    minus *= low < 0 and variable.role != "column"
    findings.fault(
        variable.pointer,
        f"{quoted(profile.name)} is {plain(low)} in data row {profile.minimum_row:,}, and that has no {transform}. "
        f'Remove the "transform"{zeros}{minus}; if the value is a code for missing, set '
        f"{as_missing(profile.name, [low])}.",
    )
    return False


def varies(variable: Variable, profile: Profile, findings: Findings) -> bool:
    if profile.distinct == 1:
        value = profile.levels[0].value if profile.levels else "the same"
        findings.fault(
            variable.pointer,
            f"{quoted(profile.name)} has only one value ({quoted(value)}), so as {ROLES[variable.role]} it holds no "
            "information. Check the column and the filter, or leave it out.",
        )
    return profile.distinct != 1


def coded(variable: Variable, profile: Profile, findings: Findings) -> Variable | None:
    """An exposure or covariate with its type decided, or None if it has a fault."""
    coding = variable.coding
    kind = coding.type or ("categorical" if coding.categorical_keys() else "numeric" if coding.numeric_keys() else None)
    labelled = bool(profile.levels) and all(level.label for level in profile.levels)
    kind = kind or ("categorical" if profile.type == "text" or labelled else None)
    if kind == "categorical":
        fine = varies(variable, profile, findings) and _few_levels(variable, profile, findings)
    else:
        fine = numeric(variable, profile, findings) and in_domain(variable, profile, coding.transform, findings)
        fine = fine and varies(variable, profile, findings)
    if fine and not kind and variable.role == "covariates" and profile.whole and 3 <= (profile.distinct or 0) <= 10:
        findings.fault(
            variable.pointer,
            f"{quoted(profile.name)} has just the whole numbers {listed([lv.value for lv in profile.levels], 10)}, "
            f'which may be codes. Write {{"column": {quoted(profile.name)}, "type": "categorical"}}, '
            'or "type": "numeric" for a trend.',
        )
        return None
    if not fine or (kind == "categorical" and not _has_reference(variable, profile, findings)):
        return None
    return replace(variable, coding=coding.replace(type=kind or "numeric"))


def _few_levels(variable: Variable, profile: Profile, findings: Findings) -> bool:
    name, most = quoted(profile.name), limits.LEVELS if variable.coding.type else UNDECLARED_LEVELS
    words = [level.value for level in profile.levels if isinstance(level.value, str)]
    folded = Counter(map(_folded, words))
    if profile.distinct is None or profile.distinct > most:
        findings.fault(
            variable.pointer,
            f"{name} would be categorical with over {most} levels{f', such as {listed(words[:3])}' * bool(words)}. "
            f'Leave it out, or group its values. With "type": "categorical" the limit is {limits.LEVELS}.',
        )
    elif not variable.coding.type and (alike := [w for w in words if folded[_folded(w)] > 1]):
        findings.fault(
            variable.pointer,
            f"{name} has levels that differ only in capitals, spaces or the like: {listed(alike)}. "
            'Spell each one way, or set "type": "categorical" if they really differ.',
        )
    else:
        return True
    return False


def _folded(word: str) -> str:
    """What two spellings of one level have in common."""
    return "".join(unicodedata.normalize("NFKC", word).casefold().split()).rstrip(".,;")


def _has_reference(variable: Variable, profile: Profile, findings: Findings) -> bool:
    wanted = variable.coding.reference
    if wanted is None or not profile.levels or any(means(wanted, level.value, level.label) for level in profile.levels):
        return True
    findings.fault(variable.pointer_to("reference"), no_level(wanted, profile.name, profile.levels))
    return False


def event_of(
    variable: Variable, wanted: object, profile: Profile, findings: Findings
) -> list[int | float | str] | None:
    """The outcome's values that mean a case. They may be left unsaid only for 0/1 and true/false."""
    name, levels = quoted(profile.name), profile.levels
    if not levels:
        findings.fault("/outcome", f"{name} has too many values to be the status of a case. Recode it as 0 and 1.")
        return None
    if wanted is None:
        zero_is_case = levels[0].value == 0 and is_case(levels[0])
        if {plain(level.value) for level in levels} <= {"0", "1"} and not zero_is_case:
            return [spec_value(level.value) for level in levels if plain(level.value) == "1"] or [1]
        findings.fault(
            "/outcome",
            f"{name} has the values {listing(levels)}. Say which means a case, as in "
            f'{{"column": {name}, "event": {quoted(likely_event(levels))}}}.'
            + " All other values then count as no event."
            * (len(levels) > 2),
        )
        return None
    events = []
    for each in wanted if isinstance(wanted, list) else [wanted]:
        if not (found := [level.value for level in levels if means(each, level.value, level.label)]):
            findings.fault("/outcome/event", no_level(each, profile.name, levels))
            return None
        events += found
    others = [level for level in levels if level.value not in events]
    folded = {_folded(str(event)) for event in events}
    if alike := [level.value for level in others if _folded(str(level.value)) in folded]:
        findings.fault("/outcome/event", f"{name} also has {listed(alike)}. Spell the event one way, or list them all.")
        return None
    among_non_events(variable, [level for level in levels if level.value in events], others, findings)
    if len(others) > 1:
        findings.warn(f"In {name}, all of {listing(others)} count as no event.")
    return [spec_value(event) for event in dict.fromkeys(events)]
