"""Options that are written as `key=value,key=value`."""

from collections.abc import Callable, Mapping
from typing import Any

from slackwater.core.errors import InputError


def whole_number(text: str) -> int:
    if not (text.isdecimal() and len(text) < 10 and int(text) > 0):
        raise InputError(f"{text!r} is not a whole number above zero")
    return int(text)


def parse_key_values(
    what: str, text: str, parsers: Mapping[str, Callable[[str], Any]], example: str
) -> dict[str, Any]:
    """Each value as its key's parser reads it. `what` names the option in errors."""
    given: dict[str, Any] = {}
    for part in text.split(","):
        key, _, value = (piece.strip() for piece in part.partition("="))
        if key not in parsers or not value:
            raise InputError(
                f"{what} {text!r}: cannot read {part.strip()!r}; write one like {example} "
                f"with the keys {', '.join(parsers)}"
            )
        if key in given:
            raise InputError(f"{what} {text!r}: {key} is given twice")
        try:
            given[key] = parsers[key](value)
        except InputError as error:
            raise InputError(f"{what} {text!r}: {key}: {error}") from None
    return given
