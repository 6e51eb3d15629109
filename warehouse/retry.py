"""Trying a request again after a fault that may pass."""

import time
from collections.abc import Callable
from typing import TypeVar

from slackwater.core.errors import InputError
from slackwater.core.units import MINUTE, format_duration

T = TypeVar("T")
TRANSIENT_STATUSES = {429, 500, 502, 503, 504}
FIRST_WAIT_S = 0.5
MAX_WAIT_S = 5 * MINUTE


class TransientError(InputError):
    """The same request may succeed later. `wait_s` is what the server asked for."""

    def __init__(self, message: str, wait_s: float = 0, *, timed_out: bool = False) -> None:
        super().__init__(message)
        self.wait_s, self.timed_out = wait_s, timed_out


def with_retries(request: Callable[[], T], retries: int, *, retry_timeouts: bool = True) -> T:
    """The request's answer, with exponential backoff. A timeout that is not retried is raised."""
    tries = 0
    while True:
        try:
            return request()
        except TransientError as fault:
            tries += 1
            if fault.wait_s > MAX_WAIT_S:
                wait = format_duration(fault.wait_s)
                raise InputError(f"{fault}; it asks for a wait of {wait}") from None
            if fault.timed_out and not retry_timeouts:
                time.sleep(fault.wait_s)
                raise
            if tries > retries:
                raise InputError(f"{fault} (tried {tries} times)") from None
            time.sleep(max(fault.wait_s, min(FIRST_WAIT_S * 2 ** (tries - 1), MINUTE)))
