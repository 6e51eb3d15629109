"""Local times in UTC. When clocks go back an hour comes twice, and the rows must show which."""

from dataclasses import dataclass, field

import polars as pl

_SERIES = ("tenant", "workload", "part")


@dataclass
class Clock:
    """One file's zone. It remembers the repeated hour, which may span chunks of the file."""

    timezone: str
    _repeated: list[pl.DataFrame] = field(default_factory=list)
    _steps_forward: int = 0

    def of_readings(self, rows: pl.DataFrame, local: pl.Series) -> pl.Series:
        """A workload's times pass through the hour twice, whichever way the file is sorted."""
        if self.timezone == "UTC":
            return local
        earlier, later = self._both(local)
        if not (repeated := (earlier != later).fill_null(False)).any():
            return earlier
        names = [pl.col(name).cast(pl.String) for name in _SERIES if name in rows]
        series = pl.concat_str(pl.lit(""), *names, separator="/", ignore_nulls=True)
        times = rows.select(series=series, time=earlier.dt.epoch("us"), day=local.dt.date())
        time, step = pl.col("time"), pl.col("time").diff().sign()
        self._steps_forward += times.select(step.over("series").sum()).item()
        newest_first = self._steps_forward < 0
        self._repeated.append(times.filter(repeated))
        turns = (step == (1 if newest_first else -1)).fill_null(False).cum_sum()
        second_pass = (
            pl.when(pl.len().over("series", time) == 2)
            .then(~time.is_first_distinct().over("series"))
            .otherwise(turns.over("series", "day") % 2 == 1)
        )
        seen = pl.concat(self._repeated).select(second_pass != newest_first).to_series()
        is_later = repeated.clone().scatter(repeated.arg_true(), seen.tail(int(repeated.sum())))
        return later.zip_with(is_later, earlier)

    def of_events(self, local: pl.Series, previous: pl.Series | None) -> pl.Series:
        """An event is in the first of the two hours, unless the one before it came later."""
        if self.timezone == "UTC":
            return local
        earlier, later = self._both(local)
        if previous is None:
            return earlier
        return later.zip_with((earlier < previous).fill_null(False), earlier)

    def _both(self, local: pl.Series) -> tuple[pl.Series, pl.Series]:
        naive = local.dt.replace_time_zone(None)
        earlier = naive.dt.replace_time_zone(
            self.timezone, ambiguous="earliest", non_existent="null"
        )
        later = naive.dt.replace_time_zone(self.timezone, ambiguous="latest", non_existent="null")
        return earlier.dt.convert_time_zone("UTC"), later.dt.convert_time_zone("UTC")
