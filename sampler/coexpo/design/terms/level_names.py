"""What the usual names of levels mean."""

import re
from itertools import chain, pairwise

from coexpo.design.lookup import shown
from coexpo.table.description import Level

YES = "y|yes|true|ja|oui|s[iíì]|sim|tak|kyllä|evet|да|是|はい|예"
NO = "n|no|false|nein|non|n[aã]o|nee|nej|nei|nie|ei|hayır|нет|否|いいえ|아니오"  # noqa: RUF001
CASE = re.compile(rf"{YES}|cases?|dead|died|death|deceased|event|pos(itive)?", re.IGNORECASE)
USE = "exposed|exposure|smoker|smoked|smoking|drinker|user|used|detect(ed|able)?"
DEGREES = [
    re.compile(rf"({words})([ _-]?({USE}))?", re.IGNORECASE)
    for words in (
        f"{NO}|none|never|not|un|neither|absent|neg(ative)?|nd|(below ?|< ?)lo[dq]",
        "very low|lowest",
        "low|light|mild|former|past|previous|ex|rarely|seldom",
        "medium|moderate|middle|mid|intermediate|normal|some|sometimes|occasional(ly)?|one|either",
        f"{YES}|{USE}|ever|any|present|pos(itive)?|(above ?|> ?)lo[dq]"
        "|high|heavy|severe|current|often|frequent(ly)?|both",
        "very high|highest|always|daily",
    )
]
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


def is_case(level: Level) -> bool:
    return bool(CASE.fullmatch(shown(level)))


def is_non_answer(text: str) -> bool:
    """Whether text says "refused", "don't know" or the like, perhaps as one of several choices."""
    return len(text) < 80 and any(map(NON_ANSWER.fullmatch, re.split(r"/|;| or ", text)))


def likely_event(levels: list[Level]) -> float | str:
    """The value to offer in a message, from which it may be copied: not "control", nor a code such as 9."""
    ones = [level for level in levels if level.value == 1 and levels[0].value == 0]
    commonest = sorted(levels, key=lambda level: -level.count)[:2]
    return (list(filter(is_case, levels)) or ones or commonest[::-1])[0].value


def degree(level: Level) -> int | None:
    """How much exposure a level's name stands for, from 0 for none."""
    return next((degree for degree, names in enumerate(DEGREES) if names.fullmatch(shown(level))), None)


def by_name(levels: list[Level]) -> list[Level] | None:
    """The levels from the lowest to the highest, if the name of every one says where it stands."""
    degrees = list(map(degree, levels))
    if None not in degrees and len(set(degrees)) == len(levels):
        return sorted(levels, key=lambda level: degree(level) or 0)
    none = [level for level, found in zip(levels, degrees, strict=True) if found == 0]
    amounts = _by_amount([level for level in levels if level not in none]) if len(none) <= 1 else None
    return amounts and none + amounts


def _by_amount(levels: list[Level]) -> list[Level] | None:
    """Order names such as "<5", "5-9" and "10+", or "Q1" to "Q4". Bare numbers from 1 may be codes for anything."""
    names = [shown(level).casefold() for level in levels]
    numbers = [list(map(float, NUMBER.findall(name))) for name in names]
    words = {re.sub(r"[\W\d_]|inf|\bto\b", "", name) for name in names}
    if not all(numbers) or len(words) > 1 or not any(isinstance(lv.value, str) or lv.label for lv in levels):
        return None
    sides = [bool(re.search(r"[>≥+]|(?<!-)inf", name)) - bool(re.search(r"[<≤]|-inf", name)) for name in names]
    keys = [(found[0], side, found) for found, side in zip(numbers, sides, strict=True)]
    order = sorted(range(len(levels)), key=keys.__getitem__)
    rising = all(a <= b for a, b in pairwise(chain(*(numbers[i] for i in order))))
    distinct = all(keys[i] < keys[j] for i, j in pairwise(order))
    codes = not any(sides) and max(map(len, numbers)) == 1 and min(numbers) == [1] and not RANKED.fullmatch(min(words))
    return [levels[i] for i in order] if rising and distinct and not codes else None
