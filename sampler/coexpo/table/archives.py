"""Finding the table in a ZIP file."""

import zipfile
from pathlib import Path, PurePosixPath

from coexpo.errors import remedy
from coexpo.table.description import ReadOptions
from coexpo.table.refusal import refuse
from coexpo.wording import listed

DOCUMENTS = (".pdf", ".doc", ".docx", ".htm", ".html", ".md", ".rtf", ".do", ".sas", ".sps", ".r", ".py")


def zip_members(path: Path) -> list[str] | None:
    """The files in an archive that may be tables, or None if this is no archive. A workbook is a ZIP file too."""
    with path.open("rb") as file:
        if file.read(4) != b"PK\x03\x04":
            return None
    try:
        with zipfile.ZipFile(path) as archive:
            names = [member.filename for member in archive.infolist() if not member.is_dir()]
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return None
    if {"[Content_Types].xml", "mimetype"} & set(names):
        return None
    return [name for name in names if _may_be_a_table(PurePosixPath(name.lower()))]


def _may_be_a_table(name: PurePosixPath) -> bool:
    return not (name.name.startswith((".", "readme", "licen")) or name.suffix in DOCUMENTS)


def chosen_member(names: list[str], options: ReadOptions) -> tuple[str, ReadOptions]:
    """The only table or the one that `sheet` names, and the options that are left for reading it."""
    for name in names:
        if options.sheet in (name, PurePosixPath(name).name):
            return name, options.replace(sheet=None)
    if not names:
        refuse("not_a_table", "This zip archive holds no table.")
    if len(names) > 1:
        advice = f"To choose one, {remedy('reading.sheet')}. To analyse them together, unzip and combine them."
        refuse("several_sheets", f"This zip archive holds {listed(names, 30)}.", advice)
    return names[0], options
