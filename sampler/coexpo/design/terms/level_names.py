"""What the usual names of levels mean."""

import re
from itertools import chain, pairwise

from coexpo.design.lookup import shown
from coexpo.table.description import Level

YES = "y|yes|true|ja|oui|s[iíì]|sim|tak|kyllä|evet|да|是|はい|예"
NO = "n|no|false|nein|non|n[aã]o|nee|nej|nei|nie|ei|hayır|нет|否|いいえ|아니오"  # noqa: RUF001
CASE = re.compile(rf"{YES}|cases?|dead|died|death|deceased|event|pos(itive)?", re.IGNORECASE)
USE = "exposed|exposure|smoker|smoked|smoking|drinker|user|used|detect(ed|able)?"
NONE = f"{NO}|none|never|not|un|neither|absent|neg(ative)?|nd|(below ?|< ?)lo[dq]"
MIDDLE = "medium|moderate|middle|mid|intermediate"
SCALES = [
    [re.compile(rf"({words})([ _-]?({USE}))?", re.IGNORECASE) for words in scale]
    for scale in (
        (NONE, f"{YES}|{USE}|ever|any|some|present|pos(itive)?|(above ?|> ?)lo[dq]"),
        (NONE, "former|past|previous|ex", "current|smoker|drinker|user"),
        (NONE, "very low|lowest", "low|light", MIDDLE, "high|heavy", "very high|highest"),
        (f"{NONE}|normal", "mild", "moderate", "severe|high|elevated|abnormal"),
        (NONE, "rarely|seldom", "sometimes|occasional(ly)?", "often|frequent(ly)?", "always|daily"),
        (NONE, "one|either", "both"),
    )
]
"""Each runs from the least exposed to the most. Words of different scales, as "former" and "light", have no order."""
NON_ANSWER = re.compile(
    r"[\W\d]*(refus(ed|al|é)?( to answer)?|declined( to answer)?|(do(es)?|did) ?n.?t know|dk|not (sure|known)|unsure"
    r"|missing( data| value)?|unknown|not (measured|applicable|asked|stated|answered|reported|recorded|ascertained)"
    r"|no (answer|response|data)|prefer not to (say|answer)|unbekannt|wei(ß|ss) nicht|keine angabe|fehlend|verweigert"
    r"|inconnue?|ne sai[st] pas|manquante?|desconocid[oa]|no (sabe|contesta|responde)|ns|non s[ao]|sconosciut[oa]"
    r"|n[aã]o sabe|ignorado|onbekend|weet niet|vet (ej|ikke)|ved ikke|nie wiem|не знаю|不明|不详|不知道)\W*",
    re.IGNORECASE,
)
NUMBER = re.compile(r"(?:(?<![\w\s])-|^-)?\d+(?:\.\d+)?")
RANKED = re.compile("q|t|(ter|quar|quin)tile|decile")
DOSE = re.compile(
    rf"{RANKED.pattern}|(dose|packs?(years?)?|cig(arette)?s?|drinks?|cups?|units?|servings?|times|h(ours?)?|pp[mbt]"
    "|[mµμunp]?(g|mol)([mdk]?[lg]|m)?)?((per|a)?(d(ay)?|w(ee)?k|month))?"
)
"""The letters beside a number that rises with exposure. Years since quitting, or metres from a road, do not."""


def is_case(level: Level) -> bool:
    return bool(CASE.fullmatch(shown(level)))


def is_non_answer(text: str) -> bool:
    """Whether text says "refused", "don't know" or the like, perhaps as one of several choices."""
    return len(text) < 80 and any(map(NON_ANSWER.fullmatch, re.split(r"/|;| or ", text)))


def non_answers(names: list[str]) -> list[int]:
    """Their places among a column's names. Unless the rest are yes and no, NS may be a non-smoker, and DK a country."""
    found = {place: name for place, name in enumerate(names) if is_non_answer(name)}
    rest = [name for name in names if name not in found.values()]
    if len(rest) > 1 and all(re.fullmatch(f"{YES}|{NO}", name, re.IGNORECASE) for name in rest):
        return list(found)
    initials = len(rest) < 2 or any(re.fullmatch("[A-Z]{2,3}|[a-z]{2}", name) for name in rest)
    return [place for place, name in found.items() if name.casefold() not in (("ns", "dk") if initials else ("ns",))]


def likely_event(levels: list[Level]) -> float | str:
    """The value to offer in a message, from which it may be copied: not "control", nor a code such as 9."""
    ones = [level for level in levels if level.value == 1 and levels[0].value == 0]
    commonest = sorted(levels, key=lambda level: -level.count)[:2]
    return (list(filter(is_case, levels)) or ones or commonest[::-1])[0].value


def is_none(level: Level) -> bool:
    return bool(SCALES[0][0].fullmatch(shown(level)))


def by_name(levels: list[Level]) -> list[Level] | None:
    """The levels from the lowest to the highest, if the name of every one says where it stands."""
    for scale in SCALES:
        steps = [[level for level in levels if names.fullmatch(shown(level))] for names in scale]
        if len(order := [step[0] for step in steps if step]) == len(levels) and all(lv in order for lv in levels):
            return order
    none = list(filter(is_none, levels))
    amounts = _by_amount([level for level in levels if level not in none]) if len(none) <= 1 else None
    return amounts and none + amounts


def _by_amount(levels: list[Level]) -> list[Level] | None:
    """Order names such as "<5", "5-9" and "10+", or "Q1" to "Q4". Bare numbers from 1 may be codes for anything."""
    names = [shown(level).casefold() for level in levels]
    numbers = [list(map(float, NUMBER.findall(name))) for name in names]
    words = {re.sub(r"[\W\d_²³]|inf|\bto\b", "", name) for name in names}
    named = any(isinstance(level.value, str) or level.label for level in levels)
    if not (named and all(numbers) and len(words) == 1 and DOSE.fullmatch(min(words))):
        return None
    sides = [bool(re.search(r"[>≥+]|(?<!-)inf", name)) - bool(re.search(r"[<≤]|-inf", name)) for name in names]
    keys = [(found[0], side, found) for found, side in zip(numbers, sides, strict=True)]
    order = sorted(range(len(levels)), key=keys.__getitem__)
    rising = all(a <= b for a, b in pairwise(chain(*(numbers[i] for i in order))))
    distinct = all(keys[i] < keys[j] for i, j in pairwise(order))
    codes = not any(sides) and max(map(len, numbers)) == 1 and min(numbers) == [1] and not RANKED.fullmatch(min(words))
    return [levels[i] for i in order] if rising and distinct and not codes else None
