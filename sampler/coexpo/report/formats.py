"""From a file's name to its format."""

from pathlib import Path
from typing import Any, get_args

from coexpo.errors import Fault, InputError
from coexpo.wording import quoted


def format_of(path: str | Path, formats: Any) -> Any:
    """The extension of `path`, which must be one of the Literal `formats`."""
    extension, known = Path(path).suffix.removeprefix(".").lower(), get_args(formats)
    if extension not in known:
        raise InputError(Fault("", f"End the name {quoted(Path(path).name)} with one of .{', .'.join(known)}."))
    return extension
