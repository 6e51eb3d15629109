import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from slackwater.core.errors import InputError
from slackwater.core.units import format_share, parse_duration, parse_quantity, parse_share


@pytest.mark.parametrize(
    ("parse", "text", "value"),
    [
        (parse_duration, "90s", 90),
        (parse_duration, "1.5H", 5400),
        (parse_duration, "2 w", 1_209_600),
        (parse_share, "1%", 0.01),
        (parse_share, "0.02", 0.02),
        (parse_quantity, "250m", 0.25),
        (parse_quantity, "512Mi", 2**29),
        (parse_quantity, "2GB", 2e9),
    ],
)
def test_typed_amounts(parse, text, value):
    assert parse(text) == pytest.approx(value)


@pytest.mark.parametrize(
    ("parse", "text"),
    [(parse_duration, "7"), (parse_duration, "-1d"), (parse_share, "5"), (parse_quantity, "1Gb")],
)
def test_doubtful_amounts_are_refused(parse, text):
    with pytest.raises(InputError, match=text):
        parse(text)


@pytest.mark.parametrize("parse", [parse_duration, parse_share, parse_quantity])
@given(text=st.text("0123456789.eE+-%mMisdhGB \u0663", max_size=12) | st.text(max_size=8))
def test_any_text_is_a_finite_amount_or_a_clear_error(parse, text):
    try:
        value = parse(text)
    except InputError:
        return
    assert math.isfinite(value) and value >= 0


def test_a_small_share_is_not_shown_as_nothing():
    assert [format_share(s) for s in (0.371, 0.0123, 0.00034)] == ["37%", "1.2%", "0.034%"]
