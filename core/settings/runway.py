"""The `[runway]` section. The hosts and the risk are those of `[plan]`."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from slackwater.core.events import PROJECT, RETIREMENT, Event, parse_project, parse_retirement
from slackwater.core.money import Price, parse_price
from slackwater.core.settings.fields import Duration, Section, Share
from slackwater.core.settings.forecast import LONGEST_HORIZON_S
from slackwater.core.units import MONTH, WEEK, YEAR, format_duration, parse_share

MAX_EVENTS, MAX_GROWTH = 1000, 10
Texts = Annotated[tuple[str, ...], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]
PriceText = Annotated[str, BeforeValidator(str)]


def _rate(value: str | float) -> float:
    """A share that may be below zero."""
    text = str(value).strip()
    return -parse_share(text[1:]) if text.startswith("-") else parse_share(value)


class RunwaySettings(Section):
    horizon: Duration = Field(YEAR, description="How far ahead to look, from 1mo to 2y")
    own: int | None = Field(
        None, ge=0, le=1_000_000, description="Hosts there today; default: the hosts table"
    )
    lead_time: Duration = Field(8 * WEEK, description="From an order until its hosts work")
    order_every: Duration = Field(3 * MONTH, ge=WEEK, description="How long one order must last")
    confidence: Share = Field(
        0.75, ge=0.5, le=0.999, description="The chance that the hosts ordered are enough"
    )
    growth: Annotated[float, BeforeValidator(_rate), Field(gt=-1, le=MAX_GROWTH)] | None = Field(
        None, description="Growth of demand in a year, such as 20%; default: as measured"
    )
    project: Texts = Field((), max_length=MAX_EVENTS, description=f"New demand, as in {PROJECT}")
    retire: Texts = Field((), max_length=MAX_EVENTS, description=f"Hosts that go: {RETIREMENT}")
    price: PriceText | None = Field(
        None, description="Of one host: 12000 EUR to buy it, or 0.90 USD/h to rent it"
    )
    running_cost: PriceText | None = Field(
        None, description="Power, space and support for one host, such as 150 EUR/mo"
    )
    life: Duration = Field(
        5 * YEAR, ge=MONTH, description="The time that a purchase is spread over"
    )
    rent: float | None = Field(
        None, gt=0, le=1000, description="The cost of renting a core over that of owning it"
    )

    @property
    def months(self) -> int:
        """The horizon, rounded up; 365d is twelve."""
        return min(-(-self.horizon // MONTH), 24)

    @property
    def projects(self) -> list[Event]:
        return list(map(parse_project, self.project))

    @property
    def retirements(self) -> list[Event]:
        return list(map(parse_retirement, self.retire))

    @property
    def prices(self) -> tuple[Price | None, Price | None]:
        """The price and the running cost."""
        price, running = (parse_price(t) if t else None for t in (self.price, self.running_cost))
        return price, running

    @field_validator("horizon")
    @classmethod
    def _within_reach(cls, horizon: int) -> int:
        if not 4 * WEEK <= horizon <= LONGEST_HORIZON_S:
            raise ValueError(
                f"it must be from 1mo to 2y, not {format_duration(horizon)}; months are `mo`"
            )
        return horizon

    @model_validator(mode="after")
    def _readable(self) -> Self:
        _, (price, running) = (self.projects, self.retirements), self.prices
        if running and not (running.amount is not None and running.period_s):
            raise ValueError("a running cost has an amount and a period, as in 150 EUR/mo")
        if len({p.currency for p in (price, running) if p and p.currency}) > 1:
            raise ValueError("the price and the running cost must be in one currency")
        return self
