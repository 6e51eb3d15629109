"""What every model learns: a prior over a row of logs, which is then conditioned on its probes.

The prior is a mixture of Student t distributions, with a component for each pair of a mean and a
row of `covariance_scales`. Those scale four terms: the common covariance, the variance of
workloads' levels, the scatter of a mean's nearest neighbours, and a stretch of the mean itself.
Conditioning is in closed form, so a new row needs no refit.
"""

from dataclasses import dataclass

import numpy as np

from slackwater.core.numerics import softmax
from slackwater.predictors.completion.parameters import PARAMS


@dataclass(frozen=True, eq=False)
class Prior:
    mean: np.ndarray  # settings
    covariance: np.ndarray  # settings x settings
    component_means: np.ndarray  # means x settings, less `mean`
    neighbours: np.ndarray  # means x neighbours, as row numbers
    levels: np.ndarray  # sides x settings: one standard deviation of a workload's level
    covariance_scales: np.ndarray  # scales x 4, or x 3 without `stretches`
    similarity_weight: float = 0.0
    stretches: np.ndarray | None = None  # means x sides x settings

    @classmethod
    def single(cls, mean: np.ndarray, covariance: np.ndarray) -> "Prior":
        """A mixture of one."""
        flat = np.zeros((1, len(mean)))
        return cls(mean, covariance, flat, np.zeros((1, 0), int), flat, np.array([[1.0, 0, 0]]))

    def predict(
        self, columns: np.ndarray, logs: np.ndarray, similarity: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Centres and spreads, rows x settings, given `logs` at `columns`, both rows x probes.

        `similarity` is rows x training rows, from `TrainingMatrix.similarity`.
        """
        probes = _Probes(self, columns, logs)
        log_prior = np.zeros((len(logs), 1))
        if len(self.component_means) > 1:
            log_prior = np.where(
                np.isinf(similarity), -1e9, self.similarity_weight * np.maximum(similarity, 0)
            )
        scores, means, variances = self._components(probes, log_prior)
        centre, spread = _summarise(softmax(scores), means, variances)
        return self.mean + probes.explained + centre, spread

    def _components(
        self, probes: "_Probes", log_prior: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Log weights, means and variances of each row's likeliest components, given its probes.

        A component's covariance is a share of the common one, plus a few directions: towards
        each neighbour, along the levels and along itself. Woodbury's identity keeps that small.
        """
        scale, component = np.divmod(self._shortlist(probes, log_prior), len(self.component_means))
        common, level, local = (self.covariance_scales[scale, n][..., None] for n in range(3))
        rows, count = np.arange(len(component))[:, None], probes.count
        near, own = self.neighbours[component], probes.component_means[rows, component]
        step = np.sqrt(local / max(near.shape[-1], 1))[..., None]
        towards = step * (probes.component_means[rows[..., None], near] - own[:, :, None])
        along = np.sqrt(level)[..., None] * probes.levels[:, None]
        parts = [towards, along]
        if self.stretches is not None:
            stretch = np.sqrt(self.covariance_scales[scale, 3])[..., None, None]
            parts.append(stretch * probes.split(self.stretches[component]))
        directions = np.concatenate(parts, axis=2)
        seen, unseen = directions[..., :count], directions[..., count:]
        own = _shrinkage(common) * own
        miss = probes.target[:, None] - own[..., :count]
        scaled = seen / common[..., None]
        precision = np.eye(seen.shape[2]) + scaled @ seen.swapaxes(2, 3)
        posterior_cov, information = np.linalg.inv(precision), scaled @ miss[..., None]
        posterior_mean = posterior_cov @ information
        distance = np.maximum(
            (miss**2 / common).sum(2) - (information * posterior_mean).sum((2, 3)), 0
        )
        volume = count * np.log(common[..., 0]) + np.linalg.slogdet(precision)[1]
        scores = log_prior[rows, component] - volume / 2 + _log_density(distance, count)
        means = own[..., count:] + (posterior_mean.swapaxes(2, 3) @ unseen)[:, :, 0]
        variances = np.einsum("rcds,rcds->rcs", posterior_cov @ unseen, unseen)
        variances += common * probes.variance_left[:, None]
        freedom = PARAMS.degrees_of_freedom
        return scores, means, variances * ((freedom + distance) / (freedom + count))[..., None]

    def _shortlist(self, probes: "_Probes", log_prior: np.ndarray) -> np.ndarray:
        """Each scale's likeliest components by number, judged without their neighbours."""
        count, size, scales = probes.count, len(self.component_means), self.covariance_scales
        if size <= PARAMS.shortlist:
            return np.arange(size * len(scales))[None].repeat(len(log_prior), axis=0)
        common, level = scales[:, 0, None, None], scales[:, 1, None, None]
        levels = probes.levels[:, None, :, :count]
        means = _shrinkage(common) * probes.component_means[:, None, :, :count]
        misses = probes.target[:, None, None] - means
        along = misses @ levels.swapaxes(2, 3)
        inner = common * np.eye(levels.shape[2]) + level * (levels @ levels.swapaxes(2, 3))
        distance = (misses**2 / common).sum(3)
        distance -= (level / common * (along @ np.linalg.inv(inner)) * along).sum(3)
        scores = log_prior[:, None] + _log_density(np.maximum(distance, 0), count)
        # A fixed shuffle breaks ties, so that without probes the list is a fair sample.
        shuffle = 1e-6 * (np.arange(size) * 0.618034 % 1)
        best = np.argpartition(shuffle - scores, PARAMS.shortlist, axis=2)[..., : PARAMS.shortlist]
        return (best + size * np.arange(len(scales))[:, None]).reshape(len(log_prior), -1)


class _Probes:
    """A prior as some rows' probes see it.

    Each of `component_means` and `levels` begins with its `count` probed values, whitened, and goes
    on with what the common covariance cannot tell from those about every setting.
    """

    def __init__(self, prior: Prior, columns: np.ndarray, logs: np.ndarray) -> None:
        self.count = columns.shape[1]
        block = prior.covariance[columns[:, :, None], columns[:, None]]
        whiten = np.linalg.inv(np.linalg.cholesky(block))
        gain = whiten @ prior.covariance[columns]
        self.target = (whiten @ (logs - prior.mean[columns])[..., None])[..., 0]
        self.explained = (self.target[:, None] @ gain)[:, 0]
        self.variance_left = np.maximum(prior.covariance.diagonal() - (gain**2).sum(axis=1), 1e-12)
        self._columns, self._whiten, self._gain = columns, whiten, gain
        self.component_means = self.split(prior.component_means[None])
        self.levels = self.split(prior.levels[None])

    def split(self, vectors: np.ndarray) -> np.ndarray:
        """Vectors over the settings in that form. Their first axis is the rows, or of size 1."""
        flat = vectors.reshape(len(vectors), -1, vectors.shape[-1])
        probed = np.take_along_axis(flat, self._columns[:, None], axis=2)
        probed = probed @ self._whiten.swapaxes(1, 2)
        split = np.concatenate([probed, flat - probed @ self._gain], axis=2)
        return split.reshape(len(split), *vectors.shape[1:-1], -1)


def _shrinkage(common: np.ndarray) -> np.ndarray:
    """How far means are drawn to the centre, so that the mixture keeps the data's variance."""
    return np.sqrt(1 - common)


def _log_density(distance: np.ndarray, count: int) -> np.ndarray:
    return -(PARAMS.degrees_of_freedom + count) / 2 * np.log1p(distance / PARAMS.degrees_of_freedom)


def _summarise(
    weights: np.ndarray, means: np.ndarray, variances: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The estimate with the least expected relative error, and the mixture's standard deviation.

    That estimate is the median of the mixture weighted by 1 / value, found by Weiszfeld's method.
    """
    weights = weights[:, None]
    deviations = means - weights @ means
    spread = np.sqrt(weights @ (variances + deviations**2))
    tilts = np.exp(-np.maximum(deviations, -20))
    medians, softness = means - np.minimum(variances, 1) / 2, variances / 3
    centre = weights @ (tilts * medians) / (weights @ tilts)
    for _ in range(3):
        pulls = tilts / np.sqrt((medians - centre) ** 2 + softness)
        centre = weights @ (pulls * medians) / (weights @ pulls)
    return centre[:, 0], spread[:, 0]
