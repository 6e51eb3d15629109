"""Prices, from text such as `12000 EUR` or `$0.90/h`."""

import re
from dataclasses import dataclass

from slackwater.core.errors import InputError
from slackwater.core.units import MONTH, SECONDS

_PERIODS = {"hour": "h", "hr": "h", "day": "d", "week": "w", "month": "mo", "year": "y", "yr": "y"}
_SYMBOLS = {"€": "EUR", "£": "GBP", "₹": "INR"}  # $ and ¥ each stand for several
_CURRENCY = r"([A-Za-z]{3}|[$€£¥₹])?"
_PRICE = re.compile(
    rf"{_CURRENCY}\s*(\d{{1,12}}(?:\.\d{{1,9}})?)?\s*{_CURRENCY}\s*(?:(?:/|per )\s*([a-zA-Z]+))?"
)


@dataclass(frozen=True)
class Price:
    """Without a period it is a purchase. Without an amount it describes prices given elsewhere."""

    amount: float | None
    currency: str | None
    period_s: int | None

    def a_month(self, life_s: int) -> float:
        """A purchase is spread evenly over its life."""
        return (self.amount or 0) * MONTH / (self.period_s or life_s)


def parse_price(text: str) -> Price:
    match = _PRICE.fullmatch(text.strip())
    if not (match and any(match.groups())) or (match[1] and match[3]):
        raise InputError(
            f"{text!r} is not a price; write one like 12000 EUR for a purchase or 0.90 USD/h for a "
            "rent, with a decimal point and no commas"
        )
    currency, period = match[1] or match[3], match[4] and match[4].lower()
    period = _PERIODS.get(period, period)
    if period and period not in _PERIODS.values():
        raise InputError(f"{text!r}: a price is per h, d, w, mo or y")
    return Price(
        float(match[2]) if match[2] else None,
        currency and _SYMBOLS.get(currency, currency.upper()),
        SECONDS[period] if period else None,
    )


def format_money(amount: float, currency: str | None) -> str:
    """`12,000 EUR`, `$4.50`."""
    number = f"{amount:,.{0 if abs(amount) >= 100 or amount == round(amount) else 2}f}"
    if not currency:
        return number
    return f"{number} {currency}" if currency.isalpha() else f"{currency}{number}"
