"""Distributions that put a weight on each of some values: their quantiles, and their loss."""

from dataclasses import dataclass

import numba
import numpy as np

from slackwater.predictors.forecast.parameters import PARAMS


@dataclass(frozen=True)
class Support:
    """Each row's `values` in rising order, and the columns from which they came."""

    values: np.ndarray
    columns: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> "Support":
        return cls(np.sort(values, axis=1), np.argsort(values, axis=1).astype(np.uint8))

    def take(self, rows: np.ndarray) -> "Support":
        return Support(self.values[rows], self.columns[rows])

    def quantiles(self, weights: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """Rows x levels, which rise. Half of a value's weight lies on each side of it."""
        return _quantiles(self.values, self.columns, weights, levels)

    def gradient(self, weights: np.ndarray, actual: np.ndarray) -> np.ndarray:
        """Of each row's loss, by the scores of which `weights` is the softmax.

        The loss is the pinball loss integrated over all levels, which is half of the CRPS, with
        the level p weighted by 1 + tail_weight / (1 - p + tail_floor).
        """
        tail = np.float32(PARAMS.tail_weight), np.float32(PARAMS.tail_floor)
        return _gradient(self.values, self.columns, weights, actual, *tail)


@numba.njit(cache=True, nogil=True)
def _quantiles(
    values: np.ndarray, columns: np.ndarray, weights: np.ndarray, levels: np.ndarray
) -> np.ndarray:
    result = np.empty((len(values), len(levels)), np.float32)
    chances = np.empty(values.shape[1])
    for row in range(len(values)):
        total = 0.0
        for rank in range(len(chances)):
            weight = weights[row, columns[row, rank]]
            chances[rank] = total + weight / 2
            total += weight
        rank = 0
        for place, level in enumerate(levels):
            while rank < len(chances) - 2 and chances[rank + 1] < level:
                rank += 1
            share = (level - chances[rank]) / (chances[rank + 1] - chances[rank] + 1e-12)
            low, high = values[row, rank], values[row, rank + 1]
            result[row, place] = low + min(max(share, 0.0), 1.0) * (high - low)
    return result


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _gradient(
    values: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
    actual: np.ndarray,
    tail_weight: float,
    tail_floor: float,
) -> np.ndarray:
    result = np.empty_like(weights)
    zero, one = np.float32(0), np.float32(1)
    for row in range(len(values)):
        # Moving weight up across the gap between two values lowers the level that holds in it.
        level, slope, mean = zero, zero, zero
        result[row, columns[row, 0]] = 0
        for rank in range(1, values.shape[1]):
            level += weights[row, columns[row, rank - 1]]
            gap = values[row, rank] - values[row, rank - 1]
            above = min(max(values[row, rank] - actual[row], zero), gap)
            slope += (one + tail_weight / (one - level + tail_floor)) * (above - gap * level)
            result[row, columns[row, rank]] = slope
            mean += slope * weights[row, columns[row, rank]]
        for column in range(values.shape[1]):
            result[row, column] = weights[row, column] * (result[row, column] - mean)
    return result
