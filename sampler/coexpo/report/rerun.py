"""The files and the command that repeat a fit."""

import shlex
from typing import NamedTuple

from coexpo.report import words
from coexpo.schemas.summary import Summary
from coexpo.table.description import Reading


class Rerun(NamedTuple):
    command: str
    files: dict[str, str]


def rerun(summary: Summary, reading: Reading) -> Rerun:
    """The spec has every default, the seed and the final number of draws, so the same data give the same draws."""
    files, name = {"spec.json": summary.spec.model_dump_json(indent=2)}, words.visible(reading.name or "DATA")
    command = ["coexpo", "fit", "./" * name.startswith("-") + name, "--spec", "spec.json"]
    if reading.options.model_dump():
        files["read.json"] = reading.options.model_dump_json(indent=2)
        command += ["--read", "read.json"]
    return Rerun(shlex.join(command), files)
