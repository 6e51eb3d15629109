"""What every section of the settings is built from."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from slackwater.core.units import parse_duration, parse_quantity, parse_share

Duration = Annotated[int, BeforeValidator(parse_duration)]
Share = Annotated[float, BeforeValidator(parse_share)]
Quantity = Annotated[float, BeforeValidator(parse_quantity)]


class Section(BaseModel):
    """One `[section]` of slackwater.toml. Every field has a default and a description."""

    model_config = ConfigDict(frozen=True, extra="forbid", validate_default=True)

    @classmethod
    def explain(cls, error: ValidationError) -> tuple[list[str], str]:
        """The path of the first value that was refused, and why."""
        fault = error.errors()[0]
        cause = fault["msg"].removeprefix("Value error, ")
        if fault["type"] == "extra_forbidden":
            cause = f"no such setting; use {', '.join(cls.model_fields)}"
        return [*map(str, fault["loc"])], cause
