"""What is known of a table without loading it, and the choices in reading one."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from coexpo.record import Record
from coexpo.spec.base import Many, Maybe, Name, Part, one_or_more, refuse

Format = Literal["csv", "excel", "parquet", "xpt", "sas7bdat", "stata", "spss", "rds", "json"]
ColumnType = Literal["numeric", "boolean", "text", "mixed", "date", "empty"]
Columns = Annotated[Many[Name], one_or_more(Name)]
RowNumber = Annotated[int, Field(ge=1, le=10**9)]


class ReadOptions(Part):
    """How to read a file, where what is found from the file itself is wrong or ambiguous."""

    format: Maybe[Format] = Field(None, description="csv stands for any delimited text.")
    sheet: Maybe[Name] = Field(
        None, description="A sheet, transport member or R data frame: its name, or number from 1."
    )
    encoding: Maybe[Name] = Field(None, description="Such as utf-8, cp1252, cp1250 or shift_jis.")
    delimiter: Maybe[Literal[",", ";", "\t", "|", " "]] = Field(None, description="What separates the cells of a row.")
    decimal: Maybe[Literal[".", ","]] = Field(None, description="The decimal mark.")
    thousands: Maybe[Literal[",", ".", " ", "'"]] = Field(None, description="The mark between groups of digits.")
    header_row: Maybe[RowNumber] = Field(None, description="The row with the columns' names, counted from 1.")
    last_row: Maybe[RowNumber] = Field(None, description="The table's last row; totals or notes below are left out.")
    skip_rows: Many[RowNumber] = Field([], max_length=10_000, description="Rows to leave out, such as one of units.")
    keep_rows: Many[RowNumber] = Field([], max_length=10_000, description="Rows that are data, though like totals.")
    short_rows: Maybe[Literal["error", "pad"]] = Field(None, description="pad reads absent last cells as missing.")
    missing: Maybe[list[str]] = Field(None, max_length=100, description="Text that means missing, in place of NA etc.")


class CombineOptions(Part):
    """How to make one table from several."""

    by: Columns = Field([], description="The columns that match rows. With none, the tables are stacked.")
    names_from: Maybe[Name] = Field(None, description="In a long table, the column that names each row's analyte.")
    values_from: Columns = Field([], description="In a long table, the result; then any limit or qualifier.")
    drop: Columns = Field([], description="Columns to leave out.")

    @model_validator(mode="after")
    def _long_table(self) -> Self:
        if self.given("names_from", "values_from") and len(given := self.given("by", "names_from", "values_from")) < 3:
            absent = next(key for key in ("by", "names_from", "values_from") if key not in given)
            refuse("missing_key", absent, "To make a long table wide, name its key, its analyte and its result.")
        if len(set(self.by)) < len(self.by):
            refuse("column_used_twice", "by", "Name each key once.")
        return self


class Reading(Record):
    """How a file was read."""

    name: Maybe[str] = Field(None, description="The file's name.")
    options: ReadOptions = Field(default_factory=ReadOptions, description="As they were given.")
    format: Format | Literal["frame"]
    compression: Maybe[str] = None
    encoding: Maybe[str] = None
    delimiter: Maybe[str] = None
    decimal: Maybe[str] = None
    sheet: Maybe[str] = None
    sheets: Many[str] = []
    header_row: Maybe[int] = None
    notes: list[str] = Field([], description="What was left out or changed.")


class Level(Record):
    value: float | str
    label: Maybe[str] = None
    count: int


class Stray(Record):
    """The words in a column of numbers."""

    count: int
    examples: list[str]
    first_row: int


class Profile(Record):
    """One column. Rows are the table's data rows, counted from 1."""

    name: str
    label: Maybe[str] = None
    type: ColumnType = Field(description="mixed is numbers with some words, such as <0.05.")
    missing: int
    first_missing_row: Maybe[int] = None
    declared_missing: Many[str] = Field([], description="Codes that the file declares missing; they are read so.")
    minimum: Maybe[float] = None
    minimum_row: Maybe[int] = None
    maximum: Maybe[float] = None
    whole: bool = Field(False, description="Whether every number is a whole one.")
    distinct: int | None = Field(description="The number of different values, or null if there are over 200.")
    levels: Many[Level] = Field([], description="The values in order, if they are text or labelled, or at most 20.")
    stray: Maybe[Stray] = None
    problem: Maybe[str] = Field(None, description="Why the column cannot be used as it was read.")


class Description(Record):
    """A table's size and columns. The hash covers names and values, and is the same in every file format."""

    rows: int
    columns: list[Profile]
    reading: Reading
    data_hash: str
