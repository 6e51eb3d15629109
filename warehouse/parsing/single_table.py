"""One table from a workbook or from JSON lines, for the options that take a single file."""

from collections.abc import Callable
from pathlib import Path
from tempfile import mkdtemp

from slackwater.core.errors import InputError
from slackwater.warehouse.parsing.files import SourceFile, list_source, unpack
from slackwater.warehouse.parsing.json_lines import as_parquet, is_json_lines


def single_table(path: Path, is_wanted: Callable[[SourceFile], object], scratch: Path) -> Path:
    """The path itself, or that of its table as CSV or Parquet."""
    if path.is_dir():
        raise InputError.at(path, "it is a folder; give one file")
    files = unpack(list_source(path), scratch)
    files = [as_parquet(file, scratch) if is_json_lines(file) else file for file in files]
    wanted = list(filter(is_wanted, files)) or files[:1]
    if len(wanted) > 1:
        names = ", ".join(file.name for file in wanted)
        raise InputError.at(path.name, f"it holds several such tables ({names}); give one")
    if not wanted or not wanted[0].path.is_relative_to(scratch) or wanted[0].path == path:
        return path
    return wanted[0].path.rename(Path(mkdtemp(dir=scratch), Path(wanted[0].name).name))
