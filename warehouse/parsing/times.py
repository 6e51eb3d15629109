"""Times as people and exports write them, in UTC."""

import re
from collections.abc import Mapping

import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.schema import TIME
from slackwater.core.units import DAY
from slackwater.warehouse.parsing import date_order
from slackwater.warehouse.parsing.clocks import Clock
from slackwater.warehouse.parsing.files import SourceFile
from slackwater.warehouse.parsing.numbers import without_missing
from slackwater.warehouse.parsing.rows import Rows

TIME_UNITS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "excel": float(DAY)}
_EXCEL_EPOCH_S = -25_569 * DAY
# Epoch seconds from 1973 to 2286. Each finer unit has such a range, and no two overlap.
_EPOCH_RANGE_S = (1e8, 1e10)
_PARTS = (
    r"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?(?<date>.+?)"
    r"(?:(?:[T_:-]|,?\s+(?:(?:at|@)\s+)?)(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d(?:[.,]\d+)?))?"
    r"\s*(?:(?<half>[ap])\.?m\.?)?\s*(?<utc>Z|UTC|GMT)?\s*"
    r"(?:(?<sign>[+-])(?<zone_hours>\d\d?):?(?<zone_minutes>\d\d)?(?: [a-z]{3,4}| \(.*\))?)?)?$"
).replace(r"\d", "[0-9]")  # other scripts' digits are no numbers to a cast
_ISO = re.compile(
    r"\d{4}-\d\d-\d\d(?P<gap>[T ])\d\d:\d\d:\d\d(?P<fraction>\.\d+)?(?P<zone>Z|[+-][\d:]+)?"
)
_DIGITS = re.compile(r"20[0-9]{2}[01][0-9][0-3][0-9]([0-9]{2}){0,3}")
_COMPACT = r"^((?:19|20)\d\d)([01]\d)([0-3]\d)"
# A job's events, in the order in which they happen.
_EVENTS = ("submit", "submitted", "eligible", "start", "started", "end", "ended")


def from_epoch(seconds: pl.Expr) -> pl.Expr:
    """Times from seconds since 1970; null where the year would be beyond 1700 to 2250."""
    sane = pl.when(seconds.abs() < 8.5e9).then(seconds)
    return (sane.cast(pl.Float64) * 1e6).round().cast(pl.Int64).cast(TIME)


class Times:
    """Parses one file's times, and remembers the order of its dates once it has shown it.

    Given the `file`, it looks ahead in it when the first rows leave the order in doubt.
    """

    def __init__(
        self, timezone: str = "UTC", dates: str | None = None, file: SourceFile | None = None
    ) -> None:
        self.timezone, self.dates, self._file = timezone, dates, file
        self._clock = Clock(timezone)

    def parse(self, rows: Rows, units: Mapping[str, str | None]) -> None:
        """Turn the named columns into times. A column's unit says what its bare numbers count."""
        rows.frame = rows.frame.with_columns(
            _if_iso(rows.frame[name] if unit else _if_digits(rows.frame[name]))
            for name, unit in units.items()
        )
        texts = [name for name in units if rows.frame.schema[name] == pl.String]
        rows.frame = rows.frame.with_columns(without_missing(pl.col(name)) for name in texts)
        parts = {name: _split(rows.frame[name]) for name in texts}
        self._settle_order(rows, parts)
        events = [name for name in _EVENTS if name in units]
        for name in [*events, *(name for name in units if name not in events)]:
            column, unit = rows.frame[name], units[name]
            if name in parts:
                known = parts[name].select("text", *self._readings(unit))
                lookup = column.to_frame("text").join(
                    known, on="text", how="left", maintain_order="left"
                )
            else:
                lookup = _typed_readings(column, unit)
            values = lookup["utc"].fill_null(self._localise(rows, name, lookup["local"], events))
            _refuse_bare_numbers(rows, name, values, unit)
            rows.convert(name, values, "a time" if self.timezone == "UTC" else "a time in its zone")

    def _settle_order(self, rows: Rows, parts: dict[str, pl.DataFrame]) -> None:
        if self.dates or not parts:
            return
        found = pl.concat(part.with_columns(name=pl.lit(name)) for name, part in parts.items())
        if (doubtful := found.filter(date_order.is_open(pl.col("date")))).is_empty():
            return
        dates = found["date"].unique()
        orders = date_order.possible_orders(dates)
        if len(orders) > 1 and self._file and not self._file.is_parquet:
            ahead = date_order.dates_like(doubtful["date"][0], self._file)
            orders = date_order.possible_orders(dates.append(ahead))
        if len(orders) > 1:
            name, text = doubtful.select("name", "text").row(0)
            line = rows.frame.filter(pl.col(name) == text)["line"][0]
            cause = f"{name} is '{text}', and no date in the file shows which number is the day"
            raise InputError.at(rows.file, f"{cause}; give --dates {' or '.join(orders)}", line)
        (self.dates,) = orders
        if doubtful["date"].str.contains(r"\D\d\d$").any():
            rows.notes.append(f"Dates with years of two digits were read as {self.dates}.")

    def _readings(self, unit: str | None) -> list[pl.Expr]:
        """Each text as a `utc` time if it fixes its zone, or else as a `local` one."""
        hour, minute = (pl.col(name).cast(pl.Int64).fill_null(0) for name in ("hour", "minute"))
        second = pl.col("second").str.replace(",", ".").cast(pl.Float64).fill_null(0)
        half = pl.col("half").str.to_lowercase()
        hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
        clock = pl.when(hour <= 24, minute < 60, second < 61).then(
            hour * 3600 + minute * 60 + second
        )
        local = self._date().cast(pl.Int64) * DAY + clock
        zone = pl.col("zone_hours").cast(pl.Int64) * 60
        zone += pl.col("zone_minutes").cast(pl.Int64).fill_null(0)
        offset = pl.when(pl.col("sign") == "-").then(-60 * zone).otherwise(60 * zone)
        offset = offset.fill_null(pl.when(pl.col("utc").is_not_null()).then(0))
        number = pl.col("text").str.replace(",", ".").cast(pl.Float64, strict=False)
        counted_utc, counted_local = _counted(pl.when(local.is_null()).then(number), unit)
        return [
            from_epoch((local - offset).fill_null(counted_utc)).alias("utc"),
            from_epoch(pl.when(offset.is_null()).then(local).fill_null(counted_local)).alias(
                "local"
            ),
        ]

    def _date(self) -> pl.Expr:
        text = (
            pl.col("date")
            .str.replace(r"(?i)(\d)(st|nd|rd|th)\b", "${1}")
            .str.replace(r"([A-Za-z]{3})[A-Za-z]+", "${1}")
            .str.replace_all(date_order.MARK, "-")
        )
        numeric = "%m-%d" if self.dates == date_order.MONTH_FIRST else "%d-%m"
        starts, short = [numeric, "%d-%b", "%b-%d"], r"^\w{1,3}-.*-\d\d$"
        formats = {
            r"^\d{4}-": ["%Y-%m-%d", "%Y-%b-%d"],
            r"-\d{4}$": [f"{start}-%Y" for start in starts],
            short: [f"{start}-%y" for start in starts],
        }
        if self.dates == date_order.YEAR_FIRST:
            formats |= {r"-\d{4}$": ["%d-%b-%Y", "%b-%d-%Y"], short: ["%y-%m-%d", "%y-%b-%d"]}
        return pl.coalesce(
            pl.when(text.str.contains(shape)).then(text.str.to_date(format, strict=False))
            for shape, candidates in formats.items()
            for format in candidates
        )

    def _localise(self, rows: Rows, name: str, local: pl.Series, events: list[str]) -> pl.Series:
        if name not in events:
            return self._clock.of_readings(rows.frame, local)
        before = events[: events.index(name)]
        return self._clock.of_events(local, rows.frame[before].max_horizontal() if before else None)


def _if_digits(column: pl.Series) -> pl.Series:
    """As times if all are like 202403011005, which would also pass for counts since 1970."""
    first = str(column.drop_nulls().first())
    if not (column.dtype.is_integer() or column.dtype == pl.String) or not _DIGITS.fullmatch(first):
        return column
    texts = column.cast(pl.String)
    times = texts.str.pad_end(14, "0").str.to_datetime("%Y%m%d%H%M%S", time_unit="us", strict=False)
    alike = (texts.str.len_bytes() == len(first)).all()
    return times if alike and times.null_count() == column.null_count() else column


def _if_iso(column: pl.Series) -> pl.Series:
    """As times if all are in one ISO spelling, which is usual and many times quicker to read."""
    first = column.drop_nulls().first()
    if not (isinstance(first, str) and (iso := _ISO.fullmatch(first))):
        return column
    zone = "%#z" if iso["zone"] and iso["zone"] != "Z" else iso["zone"] or ""
    spelling = f"%Y-%m-%d{iso['gap']}%H:%M:%S{'%.f' * bool(iso['fraction'])}{zone}"
    texts = column.unique()
    times = texts.str.to_datetime(spelling, time_unit="us", strict=False, cache=False)
    if times.null_count() > texts.null_count() or not times.dt.year().is_between(1701, 2238).all():
        return column
    return column.replace_strict(texts, times.dt.replace_time_zone("UTC") if zone else times)


def _split(column: pl.Series) -> pl.DataFrame:
    """The fields of each distinct text; readings repeat their times many times over."""
    spelled = (
        pl.col("text")
        .str.replace(_COMPACT + r"T?([0-2]\d)([0-5]\d)([0-5]\d)(Z?)$", "$1-$2-$3 $4:$5:$6$7")
        .str.replace(_COMPACT + "($| )", "$1-$2-$3$4")
        .str.replace(r"^(.* \d\d?) (\d\d:.*) (\d{4})$", "$1 $3 $2")  # as `date` prints it
    )
    texts = column.drop_nulls().unique(maintain_order=True).to_frame("text")
    return texts.with_columns(spelled.str.extract_groups(_PARTS).struct.unnest())


def _typed_readings(column: pl.Series, unit: str | None) -> pl.DataFrame:
    """The same two readings of a Parquet column that is not text."""
    value, nothing = pl.first(), pl.lit(None, TIME)
    if isinstance(column.dtype, pl.Datetime) and column.dtype.time_zone:
        utc, local = value.dt.convert_time_zone("UTC").cast(TIME), nothing
    elif column.dtype in (pl.Datetime, pl.Date):
        utc, local = nothing, value.cast(pl.Datetime("us")).dt.replace_time_zone("UTC")
    elif column.dtype.is_numeric():
        utc, local = map(from_epoch, _counted(value.cast(pl.Float64).fill_nan(None), unit))
    else:
        utc, local = nothing, nothing
    return column.to_frame().with_columns(utc=utc, local=local)


def _counted(number: pl.Expr, unit: str | None) -> tuple[pl.Expr, pl.Expr]:
    """A bare number as seconds since 1970, in UTC or in local time."""
    nothing = pl.lit(None, pl.Float64)
    if unit == "excel":
        return nothing, (number * DAY + _EXCEL_EPOCH_S).round()
    if unit:
        return number * TIME_UNITS[unit], nothing
    scaled = [number / factor for factor in (1, 1e3, 1e6, 1e9)]
    return pl.coalesce(pl.when(s.is_between(*_EPOCH_RANGE_S)).then(s) for s in scaled), nothing


def _refuse_bare_numbers(rows: Rows, name: str, values: pl.Series, unit: str | None) -> None:
    if unit or values.null_count() <= len(values) / 2:
        return
    number = pl.col(name).cast(pl.String).str.replace(",", ".").cast(pl.Float64, strict=False)
    unread = rows.frame.filter(values.is_null() & rows.frame.select(number).to_series().is_finite())
    if len(unread) > len(values) / 2:
        raise InputError.at(
            rows.file,
            f"{name} is {unread[name][0]}, which is no time since 1973; if it counts seconds or "
            f"spreadsheet days, give --columns {name}=COLUMN:s or {name}=COLUMN:excel",
            unread["line"][0],
        )
