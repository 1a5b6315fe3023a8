"""What a spec's codebook says of each column."""

from collections.abc import Collection, Iterable
from typing import Any

from coexpo import limits
from coexpo.design.lookup import matches
from coexpo.spec.spec import Spec
from coexpo.spec.variables import CodebookEntry
from coexpo.table.description import Description


def entries(spec: Spec, names: Collection[str]) -> dict[str, CodebookEntry]:
    """By column. A name's own keys overrule a pattern's, and a name that the table lacks is passed over."""
    book, found = spec.codebook or {}, dict[str, dict[str, Any]]()
    for pattern in sorted(book, key=lambda pattern: "*" not in pattern):
        own = {key: value for key, value in book[pattern] if value not in (None, [])}
        for name in matches(pattern, names):
            found[name] = found.get(name, {}) | own
    return {name: CodebookEntry().replace(**keys) for name, keys in found.items()}


def with_labels(spec: Spec, description: Description, used: Iterable[str]) -> Spec:
    """The spec with just the labels and units of the columns that are used, from the codebook or else the file."""
    labels = {profile.name: profile.label for profile in description.columns}
    stated, book = entries(spec, labels), {}
    for name in used:
        entry = stated.get(name, CodebookEntry())
        if (label := entry.label or labels[name]) or entry.unit:
            book[name] = CodebookEntry().replace(label=label and label[: limits.NAME_LENGTH], unit=entry.unit)
    return spec.replace(codebook=book or None)
