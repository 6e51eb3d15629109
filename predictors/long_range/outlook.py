"""A forecast of the weeks ahead: the path of the level, and the periods' scatter around it."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from slackwater.core.numerics import or_else
from slackwater.core.quantiles import nan_quantiles
from slackwater.predictors.long_range.history import LongHistory, mean, median
from slackwater.predictors.long_range.parameters import LONG_RANGE, WEEKS_IN_YEAR
from slackwater.predictors.long_range.seasons import in_past, yearly_seasons
from slackwater.predictors.long_range.trend import DAMPED, SHAPES, Trend

_SMOOTHED_WEEKS = 9
_QUARTER = WEEKS_IN_YEAR // 4


@dataclass(frozen=True, eq=False)
class Outlook:
    """Arrays are series x weeks ahead, unless said otherwise.

    A period's amount is `path` x `seasons` x a ratio; `ratios` has those of the last year, as
    series x weeks x periods. `level` is today's point of the path, and `deviation` is the path's
    relative error. `retired` is each week's chance that a series has been retired.
    """

    level: np.ndarray
    path: np.ndarray
    deviation: np.ndarray
    seasons: np.ndarray
    ratios: np.ndarray
    retired: np.ndarray
    offset: np.ndarray
    shapes: np.ndarray
    weeks_seen: np.ndarray

    @classmethod
    def of(cls, history: LongHistory, weeks: int, *, workloads: bool = False) -> "Outlook":
        """Single `workloads` differ from totals: they can be retired, and less growth lasts."""
        offset, past = history.offset, history.weeks
        means = history.means / in_past(yearly_seasons(history.means, offset), past)
        trend, lasting = Trend.fit(means, offset), LONG_RANGE.part_growth if workloads else 1
        shapes = _shapes(means, offset, lasting)
        paths = np.array([trend.path(shape, weeks, offset, lasting) for shape in SHAPES])
        path = paths[shapes, np.arange(len(means))]
        seasons = yearly_seasons(history.weekly, offset)
        usual = history.periods / in_past(seasons, past)[..., None]
        ratios = (usual + offset[..., None]) / (_smoothed(means) + offset)[..., None]
        ahead = np.arange(1, weeks + 1)
        rate = _retirement_rate(means, offset) if workloads else 0
        whole = trend.level.sum() if None not in history.names else trend.level.max()
        return cls(
            level=trend.level,
            path=path,
            deviation=_deviation(trend, path + offset, ahead, trend.level / max(whole, 1e-12)),
            seasons=seasons[:, (ahead - 1) % WEEKS_IN_YEAR],
            ratios=ratios[:, -WEEKS_IN_YEAR:],
            retired=-np.expm1(-rate * ahead),
            offset=offset,
            shapes=np.array(SHAPES)[shapes],
            weeks_seen=history.weeks_seen,
        )

    def growing(self, yearly: float) -> "Outlook":
        """With a stated rate in place of the measured growth."""
        years = np.arange(1, self.path.shape[1] + 1) / WEEKS_IN_YEAR
        return replace(self, path=self.level * (1 + yearly) ** years)

    def take(self, rows: np.ndarray) -> "Outlook":
        parts = {name: values[rows] for name, values in vars(self).items() if name != "retired"}
        return replace(self, **parts)

    def level_factors(self, levels: np.ndarray) -> np.ndarray:
        """Series x weeks x levels: quantiles of the true level, as multiples of the path.

        Its square root has Student's distribution, so that it can rise further than it can fall.
        """
        freedom = LONG_RANGE.degrees_of_freedom
        scores = stdtrit(freedom, levels) / stdtrit(freedom, 0.84)
        return np.maximum(1 + self.deviation[..., None] * scores / 2, 0) ** 2

    def quantiles(self, levels: np.ndarray) -> np.ndarray:
        """Series x weeks x periods x levels."""
        by_period = self.ratios.transpose(0, 2, 1)
        centre = median(by_period[..., -LONG_RANGE.usual_weeks :])
        centre = or_else(centre, or_else(mean(centre), 1)[:, None])
        scatter = (by_period / centre[..., None]).reshape(len(centre), -1)
        noise = or_else(nan_quantiles(scatter, levels) - median(scatter)[:, None], 0)
        # Few weeks show too little of the scatter.
        seen = np.maximum(self.weeks_seen, 1)[:, None]
        unseen = LONG_RANGE.young_noise / seen * stdtrit(LONG_RANGE.degrees_of_freedom, levels)
        noise = np.hypot(noise * np.sqrt(1 + 4 / seen), unseen)
        away = np.sign(levels - 0.5) * np.hypot(self.level_factors(levels) - 1, noise[:, None])
        factors = (1 + away).clip(0) * self._if_retired(levels)
        middle = ((self.path + self.offset) * self.seasons)[..., None] * centre[:, None]
        amounts = middle[..., None] * factors[:, :, None] - self.offset[..., None, None]
        return np.where(amounts > 1e-6 * self.offset[..., None, None] + 1e-9, amounts, 0)

    def _if_retired(self, levels: np.ndarray) -> np.ndarray:
        """Weeks x levels: the chance of retiring draws the lowest quantiles down, and no others."""
        return np.minimum(levels / np.clip(self.retired, 1e-9, 0.5)[:, None], 1) ** 2


def _smoothed(means: np.ndarray) -> np.ndarray:
    """A running median, whose window narrows at the ends so that it does not lag."""
    weeks, reach = means.shape[1], _SMOOTHED_WEEKS // 2
    padded = np.pad(means, ((0, 0), (reach, reach)), constant_values=np.nan)
    windows = np.lib.stride_tricks.sliding_window_view(padded, _SMOOTHED_WEEKS, axis=1)
    room = np.minimum(np.arange(weeks), np.arange(weeks)[::-1]).clip(1)[:, None]
    return median(np.where(np.abs(np.arange(-reach, reach + 1)) <= room, windows, np.nan))


def _deviation(trend: Trend, path: np.ndarray, ahead: np.ndarray, share: np.ndarray) -> np.ndarray:
    """The level's random walk, the error of the growth, and the growth that damping left out."""
    small = np.maximum(share, LONG_RANGE.smallest_share) ** -LONG_RANGE.size_exponent
    usual = (small * LONG_RANGE.drift) ** 2
    # A fleet whose weeks differ by more than this swings to and fro, which the scatter counts.
    most = LONG_RANGE.max_own_drift * small**2 * usual
    walk = usual + np.minimum(LONG_RANGE.own_drift * trend.drift**2, most)
    young = LONG_RANGE.young_growth_error**2 / np.maximum(trend.weeks, 1)
    growth = small**2 * (LONG_RANGE.growth_error**2 + young)
    undamped = trend.level + trend.credible * trend.slope * ahead
    left_out = np.sqrt(np.maximum(undamped / path, 1)) - 1
    return np.sqrt(walk * (ahead + 2) + growth * ahead**2 + left_out**2)


def _shapes(means: np.ndarray, offset: np.ndarray, lasting: float) -> np.ndarray:
    """Each series' place in `SHAPES`: damped, unless another clearly won at every past origin."""
    weeks = means.shape[1]
    stride = max(weeks // 6, _QUARTER // 3)
    errors = []
    for origin in range(weeks - stride, _QUARTER - 1, -stride)[:4]:
        trend, future = Trend.fit(means[:, :origin], offset), means[:, origin:]
        paths = [trend.path(shape, weeks - origin, offset, lasting) for shape in SHAPES]
        enough = trend.weeks[:, 0] >= _QUARTER
        errors.append(np.where(enough, mean(np.abs(paths - future)), np.nan))
    damped = SHAPES.index(DAMPED)
    if not errors:
        return np.full(len(means), damped)
    by_fold = np.array(errors)
    scored = ~np.isnan(by_fold)
    wins = (by_fold < LONG_RANGE.clearly_better * by_fold[:, damped, None]).sum(axis=0)
    clear = (wins == scored.sum(axis=0)) & (wins >= LONG_RANGE.min_shape_folds)
    best = np.where(clear, np.nansum(by_fold, axis=0), np.inf).argmin(axis=0)
    return np.where(clear.any(axis=0), best, damped)


def _retirement_rate(means: np.ndarray, offset: np.ndarray) -> float:
    """How often workloads that had lasted a quarter fell to a fraction of their level for good."""
    if means.shape[1] <= _QUARTER:
        return LONG_RANGE.retirement_rate
    quarters = median(np.lib.stride_tricks.sliding_window_view(means, _QUARTER, axis=1))
    highest = np.fmax.reduce(quarters, axis=1)[:, None]
    weeks_in_use = (means > np.maximum(LONG_RANGE.retired_share * highest, offset)).sum(axis=1)
    lasted = weeks_in_use >= _QUARTER
    retired = lasted & (quarters[:, -1] < LONG_RANGE.retired_share * highest[:, 0])
    prior = LONG_RANGE.retirement_weeks
    exposure = (weeks_in_use[lasted] - _QUARTER).sum()
    return float((retired.sum() + LONG_RANGE.retirement_rate * prior) / (exposure + prior))
