"""What all parts of a spec share: strict keys, short forms, and errors that point at the one thing to change."""

from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any, NoReturn, Self, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    ModelWrapValidatorHandler,
    Tag,
    ValidationError,
    WithJsonSchema,
    model_validator,
)
from pydantic_core import ErrorDetails, InitErrorDetails, PydanticCustomError

from coexpo import limits
from coexpo.errors import Fault, InputError
from coexpo.wording import quoted, suggestion

T = TypeVar("T")
BRANCH = "\0"  # starts the tag of a union's branch, which is no part of the path to a field


def pointer(*path: str | int) -> str:
    """The JSON pointer (RFC 6901) to a path of keys and indexes."""
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in path)


def refuse(code: str, key: str | None, *sentences: str) -> NoReturn:
    """Fail a part's validation at one of its keys, or as a whole."""
    raise ValidationError.from_exception_data("spec", [_key_error(code, [key] if key else [], " ".join(sentences))])


def _key_error(code: str, path: Iterable[str | int], message: str, pattern: str = "") -> InitErrorDetails:
    context = {"pattern": pattern, "text": message.encode(errors="replace").decode()}
    return {"type": PydanticCustomError(code, "{text}", context), "loc": tuple(path), "input": None}


def fault_of(error: ErrorDetails, path: Iterable[str | int]) -> Fault:
    return Fault.of(error["type"] if "text" in error.get("ctx", {}) else "invalid_value", error["msg"], pointer(*path))


def branch(name: str) -> Tag:
    return Tag(BRANCH + name)


def by_form(choose: Callable[[Any], str]) -> Discriminator:
    """Validate a union against only the `branch` that `choose` names, so that its errors are about that form."""

    def form(value: Any) -> str:
        return BRANCH + choose(dict(value) if isinstance(value, BaseModel) else value)

    return Discriminator(form)


def short_for(key: str, schema: Any) -> BeforeValidator:
    """Let a bare value stand for the object that has it under `key`."""
    return BeforeValidator(
        lambda value: {key: value} if isinstance(value, str | int) else value, json_schema_input_type=schema
    )


def one_or_more(schema: Any) -> BeforeValidator:
    """Let a bare value stand for the list of it alone."""
    return BeforeValidator(
        lambda value: [value] if isinstance(value, str | int | float | Mapping) else value,
        json_schema_input_type=schema | list[schema],
    )


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        refuse("invalid_value", None, "Give a number, not true or false.")
    return value


def _kind_of_cell(value: Any) -> str:
    return {bool: "flag", int: "whole", str: "text"}.get(type(value), "number" if hasattr(value, "real") else "text")


NUMERIC = BeforeValidator(_not_boolean)
Maybe = Annotated[T | None, Field(exclude_if=lambda value: value is None)]
Many = Annotated[list[T], Field(exclude_if=lambda value: not value)]
Name = Annotated[str, Field(min_length=1, max_length=limits.NAME_LENGTH, coerce_numbers_to_str=True)]
Number = Annotated[float, Field(ge=-1e100, le=1e100), NUMERIC]
Positive = Annotated[float, Field(gt=0, le=1e100), NUMERIC]
Cell = Annotated[
    Annotated[bool, branch("flag")]
    | Annotated[int, Field(gt=-(2**63), lt=2**63), branch("whole")]
    | Annotated[float, branch("number")]
    | Annotated[str, Field(max_length=limits.NAME_LENGTH), branch("text")],
    by_form(_kind_of_cell),
    WithJsonSchema({"anyOf": [{"type": "boolean"}, {"type": "number"}, {"type": "string"}]}),
]


class Part(BaseModel):
    """An immutable object of user input, in which an unknown key is an error."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, serialize_by_alias=True, defer_build=True
    )

    @model_validator(mode="wrap")
    @classmethod
    def _plain_errors(cls, value: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        try:
            return validate(value)
        except ValidationError as error:
            raise ValidationError.from_exception_data(cls.__name__, list(map(cls._reworded, error.errors()))) from None

    @classmethod
    def _reworded(cls, error: ErrorDetails) -> InitErrorDetails:
        path = [step for step in error["loc"] if not str(step).startswith(BRANCH) and step != "[key]"]
        kind, message, context = error["type"], error["msg"], error.get("ctx", {})
        fields = {field.alias or name: field for name, field in cls.model_fields.items()}
        if "text" in context:
            return _key_error(kind, path, message, context["pattern"])
        if kind == "extra_forbidden":
            key = error["loc"][-1]
            return _key_error(
                "unknown_key", path, f"Unknown key {quoted(key)}. {suggestion(str(key), fields, 'keys here')}"
            )
        if kind == "missing" and (field := fields.get(str(path[-1]))):
            return _key_error(
                "missing_key", path, f"Add the key {quoted(path[-1])}. {field.description or ''}".rstrip()
            )
        if kind == "literal_error":
            choices = context["expected"].replace(" or ", ", ").replace("'", "").split(", ")
            given = error["input"] if isinstance(error["input"], str | int | float) else "This"
            message = f"{quoted(given)} is not a choice here. {suggestion(str(given), choices, 'choices')}"
        elif kind == "model_type":
            message = f"Give an object, with keys from: {', '.join(fields)}."
        elif kind == "too_short":
            message = f"Give at least {context['min_length']}."
        else:
            message = message.replace(" after validation", "").replace("Input should", "This should") + "."
        return _key_error("invalid_value", path, message, context.get("pattern", ""))

    @classmethod
    def parse(cls, data: Any) -> Self:
        """Validate `data`, and raise an InputError with every fault in it."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise InputError(*(fault_of(each, each["loc"]) for each in error.errors())) from None

    def given(self, *keys: str) -> list[str]:
        """Those of `keys` that have a value."""
        return [key for key in keys if getattr(self, key) not in (None, [], {})]

    def replace(self, **changes: Any) -> Self:
        """A copy with other values, which are not validated."""
        return self.model_copy(update=changes)


def bounded(data: Any) -> Any:
    """Refuse input that is too large or too deeply nested, before any work is spent on it."""
    level, seen, patterns = [data], 0, 0
    for _ in range(limits.SPEC_DEPTH):
        groups = [item.values() if isinstance(item, dict) else item for item in level if isinstance(item, dict | list)]
        seen += sum(map(len, groups))
        if seen > limits.SPEC_VALUES:
            detail = f"The spec has more than {limits.SPEC_VALUES:,} values. Name columns by * patterns."
            refuse("spec_too_large", None, detail)
        texts = [text for item in level for text in (item if isinstance(item, dict) else [item])]
        patterns += sum(isinstance(text, str) and "*" in text for text in texts)
        if patterns > limits.SPEC_PATTERNS:
            detail = f"The spec has more than {limits.SPEC_PATTERNS} patterns with *. Use fewer and wider ones."
            refuse("spec_too_large", None, detail)
        level = [item for group in groups for item in group]
        if not level:
            return data
    refuse("spec_too_large", None, f"The spec is nested more than {limits.SPEC_DEPTH} deep, which no valid spec is.")
