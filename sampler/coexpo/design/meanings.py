"""What the usual English names of levels mean."""

import re

from coexpo.design.matching import shown
from coexpo.table.description import Level

CASE = re.compile(r"y|yes|true|cases?|dead|died|death|deceased|event|pos(itive)?", re.IGNORECASE)
DEGREES = [
    re.compile(rf"({words})([ _-]?(exposed|exposure|smoker|smoked|drinker|user|used))?", re.IGNORECASE)
    for words in (
        "no|none|never|non|not|unexposed|absent|negative",
        "low|light|former|past|ex",
        "medium|moderate|middle|intermediate",
        "high|heavy|current",
    )
]


def is_case(level: Level) -> bool:
    return bool(CASE.fullmatch(shown(level)))


def likely_event(levels: list[Level]) -> float | str:
    """The value to offer in a message, from which it may be copied: not "control", nor a code such as 9."""
    ones = [level for level in levels if level.value == 1 and levels[0].value == 0]
    commonest = sorted(levels, key=lambda level: -level.count)[:2]
    return (list(filter(is_case, levels)) or ones or commonest[::-1])[0].value


def least_exposed_first(levels: list[Level]) -> list[Level]:
    """The alphabet puts "ever" before "never", which would count the wrong cases and turn joint effects around."""

    def degree(level: Level) -> float:
        """A name that is not known stays in the middle."""
        return next((degree for degree, names in enumerate(DEGREES) if names.fullmatch(shown(level))), 1.5)

    return sorted(levels, key=degree)
