"""Specs and grids kept in JSON, YAML or TOML files."""

import json
import tomllib
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from coexpo import limits
from coexpo.errors import refusal
from coexpo.spec.spec import Spec
from coexpo.wording import quoted


def load_spec(path: str | Path) -> Spec:
    return Spec.parse(load_document(path))


def load_document(path: str | Path) -> Any:
    """The data in a file, read as YAML or TOML if its name ends so and else as JSON."""
    path = Path(path)
    form = {".yaml": "YAML", ".yml": "YAML", ".toml": "TOML"}.get(path.suffix.lower(), "JSON")
    try:
        with path.open("rb") as file:
            content = file.read(limits.SPEC_BYTES + 1)
    except OSError as error:
        raise refusal("cannot_open", f"Cannot open {path}: {error.strerror}.") from None
    if len(content) > limits.SPEC_BYTES:
        raise refusal("spec_too_large", f"{path} is over {limits.SPEC_BYTES:,} bytes, the limit for a spec.")
    try:
        if form == "TOML":
            return tomllib.loads(content.decode("utf-8-sig"))
        return _yaml(content) if form == "YAML" else json.loads(content, object_pairs_hook=_object)
    except (ValueError, RecursionError) as error:
        raise refusal("invalid_syntax", f"{path} is not valid {form}: {error}") from None


def _no_repeats(keys: Iterable[str]) -> None:
    for key, count in Counter(keys).items():
        if count > 1:
            raise ValueError(f"the key {quoted(key)} is given twice")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    _no_repeats(key for key, _ in pairs)
    return dict(pairs)


def _yaml(content: bytes) -> Any:
    import yaml

    class Loader(yaml.SafeLoader):
        def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
            _no_repeats(str(key.value) for key, _ in node.value)
            return super().construct_mapping(node, deep)

    # Dates stay text, as they are in a table.
    Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)
    try:
        return yaml.load(content, Loader)
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).split())) from None
