"""Reading a compressed file, but not one that is built to unpack without end."""

import bz2
import gzip
import io
import lzma
from collections.abc import Callable
from typing import IO, Any

from slackwater.core.errors import InputError
from slackwater.core.units import MIB, format_bytes

OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
MOST_EXPANSION = 200
ALWAYS_UNPACKED = 128 * MIB


class Unpacking(io.RawIOBase):
    """The bytes of `packed`, which is compressed as its `suffix` says."""

    def __init__(self, packed: IO[bytes], suffix: str, name: str) -> None:
        self._packed, self._name = packed, name
        self._stream = OPENERS[suffix](packed, "rb")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._stream.readinto(buffer)
        if self._stream.tell() > max(ALWAYS_UNPACKED, MOST_EXPANSION * self._packed.tell()):
            raise InputError.at(
                self._name,
                f"it unpacks to over {format_bytes(ALWAYS_UNPACKED)} and {MOST_EXPANSION} times "
                "its size; unpack it yourself if that is right",
            )
        return count
