"""Judging from a column's profile whether it can be used, and how it is to be coded."""

from collections import Counter
from dataclasses import replace

from coexpo import limits
from coexpo.design.findings import Findings
from coexpo.design.lookup import listing, means, no_level, spec_value
from coexpo.design.selection import ROLES, Variable
from coexpo.design.spellings import folded, is_a_word
from coexpo.design.terms.level_names import is_case, likely_event
from coexpo.design.validation.missing_codes import among_non_events, as_missing
from coexpo.errors import remedy
from coexpo.table.description import Description, Profile
from coexpo.table.notation import PUNCTUATED, WITH_UNIT, is_result
from coexpo.wording import counted, listed, plain, quoted

UNDECLARED_LEVELS = 50
TEXT = ("text", "date")


def usable(variable: Variable, profile: Profile, findings: Findings) -> bool:
    if profile.problem:
        findings.fault("unusable_column", variable.pointer, f"{quoted(profile.name)} cannot be used. {profile.problem}")
    elif profile.type == "empty":
        detail = f"{quoted(profile.name)} has no values: every cell is missing. Leave it out."
        findings.fault("unusable_column", variable.pointer, detail)
    return not profile.problem and profile.type != "empty"


def complete(pointer: str, profiles: list[Profile], findings: Findings) -> None:
    """One fault for all the incomplete columns that one entry of the spec names."""
    if not (gaps := [profile for profile in profiles if profile.missing]):
        return
    first, others = gaps[0], [f"{quoted(profile.name)} ({profile.missing:,})" for profile in gaps[1:40]]
    others += [f"and {len(gaps) - 40:,} more columns"] * (len(gaps) > 40)
    also = f" Values are also missing in {', '.join(others)}." if others else ""
    detail = (
        f"{quoted(first.name)} has {counted(first.missing, 'missing value')}, the first in data row "
        f"{first.first_missing_row:,}.{also} "
        f"Fill them in, or {remedy('missing', 'drop')} to use the complete rows only."
        + f" To keep the rows, {remedy('missing', 'impute')}."
        * pointer.startswith(("/exposures", "/covariates"))
    )
    findings.fault("missing_values", pointer, detail)


def numeric(variable: Variable, profile: Profile, findings: Findings) -> bool:
    """Whether a column holds only numbers; if not, a fault says what else it holds."""
    name = quoted(profile.name)
    if profile.type == "date":
        detail = f"{name} holds dates or times. Use a number, such as the days from one date to another."
        findings.fault("not_numeric", variable.pointer, detail)
    elif profile.type == "text":
        such_as = f", such as {listed([level.value for level in profile.levels], 3)}" if profile.levels else ""
        detail = f"{name} holds text{such_as}, and numbers are needed here. Recode it."
        findings.fault("not_numeric", variable.pointer, detail)
    elif stray := profile.stray:
        detail = (
            f"{name} is a column of numbers with text in {counted(stray.count, 'cell')}: {listed(stray.examples)}, "
            f"first in data row {stray.first_row:,}. {_advice(variable, stray.examples)}"
        )
        findings.fault("text_among_numbers", variable.pointer, detail)
    return profile.type not in TEXT and not profile.stray


def dated(design: list[Variable], description: Description, findings: Findings) -> None:
    """Follow-up may run from one date to another."""
    types = {profile.name: profile.type for profile in description.columns}
    times = [variable for variable in design if variable.role in ("time", "entry")]
    if not (dates := [variable for variable in times if types[variable.name] == "date"]):
        return
    if len(dates) < 2:
        cause = f"{quoted(dates[0].name)} holds dates, so follow-up needs a date for both its entry and its end."
        findings.fault("not_numeric", dates[0].pointer, cause, f"{remedy('outcome.entry')}, or give numbers for both.")
    else:
        detail = (
            "The times are dates, so people are compared on the same calendar day. For time since entry, derive a "
            f"column as {dates[0].name} - {dates[1].name}, and give that as the time, with no entry."
        )
        findings.warn("calendar_time", dates[0].pointer, detail)


def _advice(variable: Variable, words: list[str]) -> str:
    word, name, is_term = words[0], variable.name, variable.role in ("exposures", "covariates")
    missing = as_missing(name, [each for each in words if not is_result(each)])
    if is_result(word) and is_term:
        impute, fill = (remedy("detection", {"substitute": way}, name) for way in ("impute", "limit/sqrt2"))
        return f"For values below a detection limit, {impute}, or {fill}."
    if is_result(word) and variable.role == "derived":
        return "A formula has no rule for detection limits. Use the column as an exposure, with any divide_by."
    if PUNCTUATED.fullmatch(word):
        return (
            f"A mark there may be a thousands separator or a decimal mark. To say which, {remedy('reading.thousands')} "
            f"or {remedy('reading.decimal')}; or save the numbers with a decimal point alone."
        )
    if WITH_UNIT.fullmatch(word) and not word.isdecimal():
        return f"Remove the units or signs from the cells or, if such text means missing, {missing}."
    categories = f" If the values are categories, {remedy('type', 'categorical', name)}." * is_term
    return f"Correct the cells or, if such text means missing, {missing}.{categories}"


def in_domain(variable: Variable, profile: Profile, transform: str | None, findings: Findings) -> bool:
    low = profile.minimum
    allowed = low is None or {"sqrt": low >= 0, "log1p": low > -1}.get(transform or "", low > 0)
    if allowed or transform in (None, "none"):
        return True
    key, name = ("outcome.transform", None) if variable.role == "column" else ("transform", profile.name)
    advice = remedy(key, None, name, "remove") + f", or {remedy(key, 'log1p', name)}" * (low == 0)
    if name and low == 0:
        advice += f"; if a zero is below a detection limit, {remedy('detection.limit', None, name)}"
    elif name:
        advice += f"; if it is minus a detection limit, {remedy('detection', {'negative_limits': True}, name)}"
    detail = (
        f"{quoted(profile.name)} is {plain(low)} in data row {profile.minimum_row:,}, and that has no {transform}. "
        f"{advice}; if the value is a code for missing, {as_missing(profile.name, [low])}."
    )
    findings.fault("outside_transform", variable.pointer, detail)
    return False


def varies(variable: Variable, profile: Profile, findings: Findings) -> bool:
    if profile.distinct == 1:
        value = profile.levels[0].value if profile.levels else "the same"
        detail = (
            f"{quoted(profile.name)} has only one value ({quoted(value)}), so as {ROLES[variable.role]} it holds no "
            "information. Check the column and the filter, or leave it out."
        )
        findings.fault("constant_column", variable.pointer, detail)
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
        detail = (
            f"{quoted(profile.name)} has just the whole numbers {listed([lv.value for lv in profile.levels], 10)}, "
            f"which may be codes. {remedy('type', 'categorical', profile.name)}, "
            f"or {remedy('type', 'numeric', profile.name)} for a trend."
        )
        findings.fault("ambiguous_type", variable.pointer, detail)
        return None
    if fine and kind == "categorical" and not coding.type and (alike := _alike(profile)):
        detail = f"In {quoted(profile.name)}, these spellings were taken as the same levels: {listed(alike)}."
        findings.warn("other_spelling", variable.pointer, detail)
        coding = coding.replace(spellings="merge")
    if not fine or (kind == "categorical" and not _has_reference(variable, profile, findings)):
        return None
    return replace(variable, coding=coding.replace(type=kind or "numeric"))


def _few_levels(variable: Variable, profile: Profile, findings: Findings) -> bool:
    name, most = quoted(profile.name), limits.LEVELS if variable.coding.type else UNDECLARED_LEVELS
    words = [level.value for level in profile.levels if isinstance(level.value, str)]
    declare = remedy("type", "categorical", profile.name)
    if profile.distinct is None or profile.distinct > most:
        detail = (
            f"{name} would be categorical with over {most} levels{f', such as {listed(words[:3])}' * bool(words)}. "
            f"Leave it out, or group its values.{f' For up to {limits.LEVELS}, {declare}.' * (most < limits.LEVELS)}"
        )
        findings.fault("too_many_levels", variable.pointer, detail)
    elif not variable.coding.type and (alike := [word for word in _alike(profile) if not is_a_word(word)]):
        cause = f"{name} has levels that differ only in capitals, spaces or the like: {listed(alike)}."
        advice = f"Spell each one way, or {declare} if they really differ."
        findings.fault("inconsistent_spelling", variable.pointer, cause, advice)
    else:
        return True
    return False


def _alike(profile: Profile) -> list[str]:
    words = [level.value for level in profile.levels if isinstance(level.value, str)]
    counts = Counter(map(folded, words))
    return [word for word in words if counts[folded(word)] > 1]


def _has_reference(variable: Variable, profile: Profile, findings: Findings) -> bool:
    wanted = variable.coding.reference
    if wanted is None or not profile.levels or any(means(wanted, level.value, level.label) for level in profile.levels):
        return True
    findings.fault("unknown_value", variable.pointer_to("reference"), no_level(wanted, profile.name, profile.levels))
    return False


def event_of(
    variable: Variable, wanted: object, profile: Profile, findings: Findings
) -> list[int | float | str] | None:
    """The outcome's values that mean a case. They may be left unsaid only for 0/1 and true/false."""
    name, levels = quoted(profile.name), profile.levels
    if not levels:
        detail = f"{name} has too many values to be the status of a case. Recode it as 0 and 1."
        findings.fault("not_a_status", "/outcome", detail)
        return None
    if wanted is None:
        zero_is_case = levels[0].value == 0 and is_case(levels[0])
        if {plain(level.value) for level in levels} <= {"0", "1"} and not zero_is_case:
            return [spec_value(level.value) for level in levels if plain(level.value) == "1"] or [1]
        detail = (
            f"{name} has the values {listing(levels)}. Say which means a case: for instance, "
            f"{remedy('outcome.event', spec_value(likely_event(levels)))}."
            f"{' All other values then count as no event.' * (len(levels) > 2)}"
        )
        findings.fault("ambiguous_event", "/outcome", detail)
        return None
    events = []
    for each in wanted if isinstance(wanted, list) else [wanted]:
        if not (found := [level.value for level in levels if means(each, level.value, level.label)]):
            findings.fault("unknown_value", "/outcome/event", no_level(each, profile.name, levels))
            return None
        events += found
    others = [level for level in levels if level.value not in events]
    spelled = {folded(str(event)) for event in events}
    if alike := [level.value for level in others if folded(str(level.value)) in spelled]:
        detail = f"{name} also has {listed(alike)}. Spell the event one way, or list them all."
        findings.fault("inconsistent_spelling", "/outcome/event", detail)
        return None
    among_non_events(variable, [level for level in levels if level.value in events], others, findings)
    if len(others) > 1:
        findings.warn(
            "several_non_events",
            "/outcome",
            f"In {name}, all of {listing(others)} count as no event (before exclusions).",
        )
    return [spec_value(event) for event in dict.fromkeys(events)]
