"""Fitted periodic shapes: evaluating them at any time, and keeping them in a table."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from slackwater.features.periods.parameters import PARAMS

FLAT = "flat"
# Quantiles of each fit's residuals that are kept; others are interpolated.
LEVELS = (0.0, 0.05, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99, 1.0)


def pulse(phase: np.ndarray, parameters: np.ndarray) -> np.ndarray:
    """Parameters are low, high, start and width; the last two are shares of the period."""
    low, high, start, width = parameters
    inside: np.ndarray = phase - start + (phase < start) < width
    return low + (high - low) * inside


def harmonics(phase: np.ndarray, parameters: np.ndarray) -> np.ndarray:
    """Parameters are the cosine and sine amplitudes of harmonics 1, 2, 3..."""
    turn = np.exp(2j * np.pi * phase)
    amplitudes = parameters[0::2] - 1j * parameters[1::2]
    return (turn * np.polyval(amplitudes[::-1], turn)).real


def seasonal(phase: np.ndarray, parameters: np.ndarray) -> np.ndarray:
    """Parameters are the values in equal slots of one cycle."""
    return parameters[(phase * len(parameters)).astype(int) % len(parameters)]


FAMILIES: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "pulse": pulse,
    "harmonics": harmonics,
    "seasonal": seasonal,
}


class Wave(NamedTuple):
    """One periodic term of a shape. Phase 0 falls on the Unix epoch."""

    family: str
    period_s: float
    parameters: np.ndarray

    def at(self, times_s: np.ndarray) -> np.ndarray:
        # The nudge puts a time that falls on an edge after it, whatever the rounding.
        cycles = (times_s + 0.001) / self.period_s
        return FAMILIES[self.family](cycles - np.floor(cycles), self.parameters)

    def on_grid(self, times_s: np.ndarray, step_s: int) -> np.ndarray:
        """As `at`, for times a step apart: one cycle is repeated if it is whole steps."""
        if self.period_s % step_s:
            return self.at(times_s)
        cycle = self.at(times_s[: int(self.period_s // step_s)])
        return np.tile(cycle, len(times_s) // len(cycle) + 1)[: len(times_s)]


@dataclass(frozen=True, eq=False)
class Shapes:
    """A shape for each workload: its level plus its waves. One without waves is flat.

    `residuals` is workloads x LEVELS. `error` is the absolute error on held-out cycles as a share
    of the usage in them, and `flat_error` the same for a constant; both are NaN for flat shapes.
    A workload without readings is NaN throughout.
    """

    step_s: int
    level: np.ndarray
    waves: list[tuple[Wave, ...]]
    residuals: np.ndarray
    error: np.ndarray
    flat_error: np.ndarray

    def __len__(self) -> int:
        return len(self.level)

    @property
    def periodic(self) -> np.ndarray:
        return np.array([bool(waves) for waves in self.waves], bool)

    def at(self, times_s: np.ndarray) -> np.ndarray:
        """Workloads x times: each shape in the steps that start then; P95 where it is flat."""
        return self._raised(times_s, np.where(self.periodic, 0, self.margin(PARAMS.flat_quantile)))

    def quantile_at(self, times_s: np.ndarray, quantile: float) -> np.ndarray:
        """Workloads x times: each shape, raised until that share of its history lies under it."""
        return self._raised(times_s, self.margin(quantile))

    def margin(self, quantile: float) -> np.ndarray:
        """A quantile of each workload's readings less its shape."""
        weights = [np.interp(quantile, LEVELS, unit) for unit in np.eye(len(LEVELS))]
        return self.residuals @ np.array(weights)

    def _raised(self, times_s: np.ndarray, margin: np.ndarray) -> np.ndarray:
        middles_s = np.asarray(times_s, float) + self.step_s / 2
        curves = np.empty((len(self), len(middles_s)), np.float32)
        curves[:] = (self.level + margin)[:, None]
        for curve, waves in zip(curves, self.waves, strict=True):
            for wave in waves:
                curve += wave.at(middles_s)
        return np.maximum(curves, 0, out=curves)

    def to_frame(self) -> pl.DataFrame:
        """A row for each workload, in order, with its waves' parameters end to end."""
        floats = pl.List(pl.Float64)

        def lists(part: Callable[[Wave], Any]) -> pl.Series:
            rows = [np.hstack([[], *map(part, waves)]).tolist() for waves in self.waves]
            return pl.Series(rows, dtype=floats)

        families = [waves[0].family if waves else FLAT for waves in self.waves]
        return pl.DataFrame(
            {
                "shape": pl.Series(families, dtype=pl.String),
                "step_s": np.full(len(self), self.step_s),
                "level": self.level,
                "periods_s": lists(lambda wave: wave.period_s),
                "parameter_counts": lists(lambda wave: len(wave.parameters)),
                "parameters": lists(lambda wave: wave.parameters),
                "residuals": pl.Series(self.residuals.tolist(), dtype=floats),
                "error": self.error,
                "flat_error": self.flat_error,
            }
        )

    @classmethod
    def from_frame(cls, frame: pl.DataFrame) -> "Shapes":
        """The reverse of `to_frame`, for any rows of the `shapes` table."""
        waves = []
        stored = frame.select("shape", "periods_s", "parameter_counts", "parameters")
        for family, periods_s, counts, parameters in stored.iter_rows():
            parts = np.split(np.array(parameters), np.cumsum(counts, dtype=int))[:-1]
            waves.append(tuple(Wave(family, *wave) for wave in zip(periods_s, parts, strict=True)))
        return cls(
            frame["step_s"][0] if len(frame) else 0,
            frame["level"].to_numpy(),
            waves,
            np.array(frame["residuals"].to_list(), float).reshape(-1, len(LEVELS)),
            frame["error"].to_numpy(),
            frame["flat_error"].to_numpy(),
        )
