"""What every section of the settings is built from."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict

from slackwater.core.units import parse_duration, parse_quantity, parse_share

Duration = Annotated[int, BeforeValidator(parse_duration)]
Share = Annotated[float, BeforeValidator(parse_share)]
Quantity = Annotated[float, BeforeValidator(parse_quantity)]


class Section(BaseModel):
    """One `[section]` of slackwater.toml. Every field has a default and a description."""

    model_config = ConfigDict(frozen=True, extra="forbid", validate_default=True)
