"""Applies flags to a spec's lists of exposures and covariates. The spec refuses what is malformed."""

from typing import Any

Entry = dict[str, Any]


def long_form(value: Any, key: str) -> Entry:
    """The object that a bare name is short for."""
    return dict(value) if isinstance(value, dict) else {key: value}


class TermLists:
    def __init__(self, exposures: Any, covariates: Any) -> None:
        self.exposures = [long_form(each, "columns") for each in _as_list(exposures)]
        self.covariates = [long_form(each, "column") for each in _as_list(covariates)]

    def add_class(self, name: str, label: str) -> None:
        """Put exposures in a class. A name that is not listed yet becomes an exposure."""
        for entry in self._among_exposures(name) or _added(self.exposures, {"columns": name}):
            entry["class"] = [*_as_list(entry.get("class", [])), label]

    def set_type(self, name: str, kind: str) -> None:
        for entry in self._among_all(name):
            entry["type"] = kind

    def set_shape(self, name: str, key: str, value: Any) -> None:
        """Give a curve or groups, in place of any other shape: to columns or, with no name, to the exposures."""
        for entry in self._among_all(name) if name else self._numeric_exposures():
            for other in "spline", "categories", "quantiles":
                entry.pop(other, None)
            entry[key] = value

    def set_levels(self, name: str, levels: list[str]) -> None:
        """State exposures' levels. A name that is not listed yet becomes an exposure."""
        for entry in self._among_exposures(name) or _added(self.exposures, {"columns": name}):
            entry.update(type="categorical", levels=levels)

    def set_coding(self, coding: Entry) -> None:
        """Set keys of all the exposures that are numbers."""
        for entry in self._numeric_exposures():
            entry.update(coding)

    def set_detection(self, keys: Entry) -> None:
        """Set keys of those exposures' detection rules, and leave the others."""
        for entry in self._numeric_exposures() if keys else ():
            entry["detection"] = (rule if isinstance(rule := entry.get("detection"), dict) else {}) | keys

    def _numeric_exposures(self) -> list[Entry]:
        return [entry for entry in self.exposures if entry.get("type") != "categorical"]

    def _among_all(self, name: str) -> list[Entry]:
        """A name that is not listed yet becomes a covariate."""
        found = self._among_exposures(name) + _entries(name, self.covariates, "column")
        return found or _added(self.covariates, {"column": name})

    def _among_exposures(self, name: str) -> list[Entry]:
        self.exposures = [each | {"columns": one} for each in self.exposures for one in _as_list(each.get("columns"))]
        return _entries(name, self.exposures, "columns")


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _entries(name: str, entries: list[Entry], key: str) -> list[Entry]:
    """The entries that `name` stands for. If it is part of a wider pattern, it first gets an entry of its own."""
    from coexpo.design.lookup import matches

    if found := [entry for entry in entries if matches(name, [str(entry.get(key))])]:
        return found
    wider = next((entry for entry in entries if matches(str(entry.get(key)), [name])), None)
    return _added(entries, wider | {key: name}) if wider else []


def _added(entries: list[Entry], entry: Entry) -> list[Entry]:
    entries.append(entry)
    return [entry]
