"""A source as a list of files, whether it is one file, a folder or an archive."""

import hashlib
import io
import re
import shutil
import tarfile
import zipfile
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path, PurePosixPath
from typing import IO
from uuid import uuid4

from slackwater.core.errors import InputError
from slackwater.core.progress import track
from slackwater.core.units import GIB, KIB, MIB, format_bytes
from slackwater.warehouse.parsing import workbook
from slackwater.warehouse.parsing.compression import DAMAGE, MAX_EXPANSION, OPENERS, Unpacking

HEAD_BYTES = 256 * KIB
MAX_MEMBERS = 200_000
# Text files above this size are read from inside their archive, not copied out of it.
LARGEST_UNPACKED = 256 * MIB
_ARCHIVE = re.compile(r"\.(zip|tgz|tzst|tar(\.(gz|bz2|xz|zstd?))?)$", re.IGNORECASE)


@dataclass(frozen=True)
class SourceFile:
    """A file to read. `name` is its path within the source, which is how messages name it.

    With `member`, `path` is an archive, and the file is read from inside it.
    """

    name: str
    path: Path
    member: str | None = None

    @property
    def stem(self) -> str:
        """The name without folders, compression or extension."""
        name = PurePosixPath(self.name)
        return (name.with_suffix("") if name.suffix.lower() in OPENERS else name).stem

    @cached_property
    def _magic(self) -> bytes:
        with _blaming(self.name), self.path.open("rb") as stream:
            return stream.read(4)

    @property
    def is_parquet(self) -> bool:
        return self._magic == b"PAR1"

    @property
    def is_workbook(self) -> bool:
        with _blaming(self.name):
            return self._magic == b"PK\3\4" and workbook.is_workbook(self.path)

    @property
    def is_plain_text(self) -> bool:
        """Whether `path` holds the text itself, neither compressed nor inside an archive."""
        packed = self.member or PurePosixPath(self.name).suffix.lower() in OPENERS
        return not packed and not self.is_parquet

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Its bytes, decompressed as they are read."""
        suffix = PurePosixPath(self.name).suffix.lower()
        with _blaming(self.name), ExitStack() as stack:
            if self.member is not None:
                members = stack.enter_context(closing(_members(self.path, self.name)))
                yield next(stream for name, _, stream in members if name == self.member)
            elif suffix in OPENERS:
                packed = stack.enter_context(self.path.open("rb"))
                yield io.BufferedReader(Unpacking(packed, suffix, self.name))
            else:
                yield stack.enter_context(self.path.open("rb"))

    def head(self, size: int = HEAD_BYTES) -> bytes:
        if self.is_parquet:
            return b""
        with self.open() as stream:
            return stream.read(size)

    def first_lines(self, count: int = 1, size: int = HEAD_BYTES) -> list[str]:
        """Enough text to recognise a format by; empty for Parquet."""
        lines: list[str] = []
        if self.is_parquet:
            return lines
        with self.open() as stream:
            text = io.TextIOWrapper(stream, "utf-8-sig", "replace")
            while len(lines) < count and size > 0 and (line := text.readline(size)):
                size -= len(line)
                lines.append(line.rstrip("\n"))
        return lines

    def ends_with_newline(self) -> bool:
        with self.open() as stream:
            (last,) = deque(iter(partial(stream.read, MIB), b""), maxlen=1)
            return last.endswith((b"\r", b"\n"))

    def digest(self) -> str:
        with _blaming(self.name), self.path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except (*DAMAGE, zipfile.BadZipFile, tarfile.TarError) as error:
        raise InputError.at(name, f"it is truncated or damaged ({error})") from None
    except NotImplementedError as error:  # one of zip's rarer methods
        raise InputError.at(name, f"it cannot be unpacked ({error}); unpack it yourself") from None
    except PermissionError as error:
        raise InputError.at(name, str(error.strerror)) from None


def list_source(source: Path, ignored: Path | None = None) -> list[SourceFile]:
    """The file, or the visible files below the folder, less those inside `ignored`."""
    if source.is_file():
        return [SourceFile(source.name, source.absolute())]
    if not source.is_dir():
        raise InputError.at(source, "there is no such file or folder")
    is_ignored = cache(lambda path: ignored and path.resolve().is_relative_to(ignored))
    files = [
        SourceFile(path.relative_to(source).as_posix(), path.absolute())
        for path in sorted(source.rglob("*"))
        if path.is_file() and not is_ignored(path if path.is_symlink() else path.parent)
    ]
    return [file for file in files if not _is_hidden(file.name)]


def unpack(files: list[SourceFile], scratch: Path) -> list[SourceFile]:
    """The files, with each archive replaced by its members, and each workbook by its sheets.

    Members are stored under numbers, so no name in an archive is ever used as a path.
    """
    found = []
    for file in files:
        if not _ARCHIVE.search(file.name):
            found.append(file)
            continue
        limit = room = max(GIB, MAX_EXPANSION * file.path.stat().st_size)
        with _blaming(file.name):
            for name, size, stream in track(
                _members(file.path, file.name), f"Unpacking {file.name}"
            ):
                room -= size
                if room < 0 or len(found) >= MAX_MEMBERS:
                    cause = f"it unpacks to over {format_bytes(limit)} or {MAX_MEMBERS:,} files"
                    raise InputError.at(file.name, f"{cause}; unpack it yourself if that is right")
                if size > LARGEST_UNPACKED and name.lower().endswith((".csv", ".json")):
                    found.append(SourceFile(f"{file.name}/{name}", file.path, name))
                elif not _is_hidden(name):
                    found.append(
                        SourceFile(f"{file.name}/{name}", scratch / f"{len(found)}.member")
                    )
                    with found[-1].path.open("wb") as target:
                        shutil.copyfileobj(stream, target, MIB)
    found = [
        part for file in found for part in (_sheets(file, scratch) if file.is_workbook else [file])
    ]
    return sorted(found, key=lambda file: file.name)


def _sheets(file: SourceFile, scratch: Path) -> Iterator[SourceFile]:
    with _blaming(file.name):
        sheets = workbook.sheets(file.path, file.name)
    if not sheets:
        raise InputError.at(file.name, "the workbook is empty")
    for title, cells in sheets.items():
        cells.write_csv(path := scratch / f"{uuid4().hex}.sheet", include_header=False)
        yield SourceFile(file.name if len(sheets) == 1 else f"{file.name}/{title}.csv", path)


def _members(archive: Path, name: str) -> Generator[tuple[str, int, IO[bytes]]]:
    if archive.suffix.lower() == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            for entry in zipped.infolist():
                if entry.flag_bits & 1:
                    raise InputError.at(name, "it needs a password; unpack it yourself")
                if not entry.is_dir():
                    yield entry.filename, entry.file_size, zipped.open(entry)
        return
    opener = OPENERS[".zst"] if archive.suffix.lower() in (".zst", ".zstd", ".tzst") else open
    with opener(archive, "rb") as packed, tarfile.open(fileobj=packed) as tar:
        for member in tar:
            if member.isfile() and (stream := tar.extractfile(member)):
                yield member.name, member.size, stream


def _is_hidden(name: str) -> bool:
    parts = [part for part in PurePosixPath(name).parts if part != ".."]
    return any(part.startswith((".", "~$", "__MACOSX")) for part in parts)
