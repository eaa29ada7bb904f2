"""Check a method's settings against the annotations of its constructor."""

from collections.abc import Mapping
from inspect import signature
from typing import Annotated, Any, get_type_hints

from annotated_types import Ge, Gt, Interval

from optics.errors import InputError

Count = Annotated[int, Gt(0)]
Positive = Annotated[float, Gt(0)]
NotNegative = Annotated[float, Ge(0)]
Share = Annotated[float, Interval(ge=0, lt=1)]
Seed = Annotated[int, Interval(ge=0, lt=2**32)]


def checked(cls: type, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return settings in their annotated types, such as a tuple for a JSON list.

    Raises `InputError` naming the first value that does not fit. `leds` is checked by `fit`.
    """
    parameters = signature(cls).parameters
    values = dict(settings)
    for name, value in settings.items():
        default = parameters[name].default
        is_default = type(value) is type(default) and value == default
        if name != "leds" and not is_default:
            hints = get_type_hints(cls.__init__, include_extras=True)  # type: ignore[misc]
            values[name] = _convert(name, value, hints.get(name, Any))
    return values


def _convert(name: str, value: Any, hint: Any) -> Any:
    from pydantic import ConfigDict, TypeAdapter, ValidationError

    config = ConfigDict(allow_inf_nan=False, arbitrary_types_allowed=True)
    try:
        converted = TypeAdapter(hint, config=config).validate_python(value)
    except ValidationError as error:
        reason = error.errors()[0]["msg"]
        raise InputError(f"setting {name}={value!r}: {reason[0].lower()}{reason[1:]}") from None
    if isinstance(value, bool) and not isinstance(converted, bool):
        raise InputError(f"setting {name}={value!r}: it takes a number, not true or false")
    return converted
