"""Reading a compressed file, but not one that is built to unpack without end."""

import bz2
import gzip
import io
import lzma
import sys
import zlib
from collections.abc import Callable
from typing import IO, Any

from slackwater.core.errors import InputError
from slackwater.core.units import MIB, format_bytes

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": zstd.open,
    ".zstd": zstd.open,
}
DAMAGE = (EOFError, zlib.error, gzip.BadGzipFile, lzma.LZMAError, zstd.ZstdError)
MAX_EXPANSION = 200
ALWAYS_UNPACKED = 128 * MIB


def check_expansion(name: str, unpacked: int, packed: int) -> None:
    if unpacked > max(ALWAYS_UNPACKED, MAX_EXPANSION * packed):
        raise InputError.at(
            name,
            f"it unpacks to over {format_bytes(ALWAYS_UNPACKED)} and {MAX_EXPANSION} times "
            "its size; unpack it yourself if that is right",
        )


class Unpacking(io.RawIOBase):
    """The bytes of `packed`, which is compressed as its `suffix` says."""

    def __init__(self, packed: IO[bytes], suffix: str, name: str) -> None:
        self._packed, self._name = packed, name
        self._stream = OPENERS[suffix](packed, "rb")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            count = self._stream.readinto(buffer)
        except OSError as error:
            if error.errno:
                raise
            raise EOFError(error) from None  # bz2 has no error of its own for damage
        check_expansion(self._name, self._stream.tell(), self._packed.tell())
        return count
