"""The base of every computed value that is stored or served."""

from functools import singledispatch

from pydantic import BaseModel, ConfigDict


@singledispatch
def notebook_html(record: object) -> str | None:
    """How a record displays in a notebook. The registry of results adds each that has a table."""
    return None


class Record(BaseModel):
    """Immutable, with no NaN or infinity, so that its JSON is strict."""

    model_config = ConfigDict(
        frozen=True, allow_inf_nan=False, defer_build=True, json_schema_serialization_defaults_required=True
    )

    def _repr_html_(self) -> str | None:
        return notebook_html(self)
