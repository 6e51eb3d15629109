"""What every model learns: a belief about an unmeasured row of logs, which probes then sharpen.

The belief is a mixture with a component for each anchor row and layer. A layer is three shares:
of the common covariance, of the spread between workloads' levels, and of the spread between an
anchor and its neighbours. Conditioning is in closed form, so a new row needs no refit.
"""

from dataclasses import dataclass

import numpy as np

TAILS = 4  # degrees of freedom of each component's Student t
CANDIDATES = 20  # anchors per layer that are looked at closely


@dataclass(frozen=True, eq=False)
class Prior:
    mean: np.ndarray  # settings
    covariance: np.ndarray  # settings x settings
    anchors: np.ndarray  # anchors x settings, less the mean
    neighbours: np.ndarray  # anchors x neighbours, as row numbers
    levels: np.ndarray  # sides x settings: one standard deviation of a workload's level
    layers: np.ndarray  # layers x 3
    name_weight: float = 0.0

    @classmethod
    def single(cls, mean: np.ndarray, covariance: np.ndarray) -> "Prior":
        """A mixture of one."""
        flat = np.zeros((1, len(mean)))
        return cls(mean, covariance, flat, np.zeros((1, 0), int), flat, np.array([[1.0, 0, 0]]))

    def predict(
        self, columns: np.ndarray, logs: np.ndarray, kin: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Centres and spreads, rows x settings, given `logs` at `columns`, both rows x probes.

        `kin`, rows x references, is what `History.kin` says of each row's name.
        """
        probes = _Probes(self, columns, logs)
        favour = np.zeros((len(logs), 1))
        if len(self.anchors) > 1:
            favour = np.where(np.isinf(kin), -1e9, self.name_weight * np.maximum(kin, 0))
        parts = [self._layer(probes, favour, *layer) for layer in self.layers]
        scores, means, variances = (np.concatenate(part, 1) for part in zip(*parts, strict=True))
        weights = np.exp(scores - scores.max(axis=1, keepdims=True))
        weights = (weights / weights.sum(axis=1, keepdims=True))[..., None]
        centre, spread = _summarise(weights, means, variances)
        return self.mean + probes.explained + centre, spread

    def _layer(
        self, probes: "_Probes", favour: np.ndarray, common: float, level: float, local: float
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Log weights, means and variances of the layer's likeliest components."""
        pull = np.sqrt(1 - common)  # so that the layer as a whole keeps the data's variance
        misses = probes.target[:, None] - pull * probes.anchors
        chosen = _likeliest(misses, probes.levels, favour, common, level, probes.count)
        rows = np.arange(len(chosen))[:, None]
        near = self.neighbours[chosen]
        step = np.sqrt(local / max(near.shape[-1], 1))

        def directions(anchors: np.ndarray, levels: np.ndarray) -> np.ndarray:
            towards = anchors[rows[..., None], near] - anchors[rows, chosen][:, :, None]
            shifts = np.broadcast_to(levels[:, None], (*chosen.shape, *levels.shape[1:]))
            return np.concatenate([step * towards, np.sqrt(level) * shifts], axis=2)

        seen = directions(probes.anchors, probes.levels)
        unseen = directions(probes.anchors_left, probes.levels_left)
        miss = misses[rows, chosen]
        precision = np.eye(seen.shape[2]) + seen @ seen.swapaxes(2, 3) / common
        doubt = np.linalg.inv(precision)
        evidence = seen @ miss[..., None] / common
        amounts = doubt @ evidence
        distance = np.maximum((miss**2).sum(2) / common - (evidence * amounts).sum((2, 3)), 0)
        volume = probes.count * np.log(common) + np.linalg.slogdet(precision)[1]
        scores = favour[rows, chosen] - volume / 2 + _closeness(distance, probes.count)
        means = (
            pull * probes.anchors_left[rows, chosen] + (amounts.swapaxes(2, 3) @ unseen)[:, :, 0]
        )
        variances = common * probes.variance_left[:, None] + (doubt @ unseen * unseen).sum(2)
        return scores, means, variances * ((TAILS + distance) / (TAILS + probes.count))[..., None]


class _Probes:
    """A prior split into the probed part, whitened, and what the common covariance leaves."""

    def __init__(self, prior: Prior, columns: np.ndarray, logs: np.ndarray) -> None:
        self.count = columns.shape[1]
        block = prior.covariance[columns[:, :, None], columns[:, None]]
        whiten = np.linalg.inv(np.linalg.cholesky(block))
        gain = whiten @ prior.covariance[columns]
        self.target = (whiten @ (logs - prior.mean[columns])[..., None])[..., 0]
        self.anchors = (whiten @ prior.anchors.T[columns]).swapaxes(1, 2)
        self.levels = (whiten @ prior.levels.T[columns]).swapaxes(1, 2)
        self.explained = (self.target[:, None] @ gain)[:, 0]
        self.anchors_left = prior.anchors - self.anchors @ gain
        self.levels_left = prior.levels - self.levels @ gain
        self.variance_left = np.maximum(np.diag(prior.covariance) - (gain**2).sum(axis=1), 1e-12)


def _closeness(distance: np.ndarray, count: int) -> np.ndarray:
    return -(TAILS + count) / 2 * np.log1p(distance / TAILS)


def _likeliest(
    misses: np.ndarray,
    levels: np.ndarray,
    favour: np.ndarray,
    common: float,
    level: float,
    count: int,
) -> np.ndarray:
    """A short list of anchors for each row, by a likelihood that ignores their neighbours."""
    along = misses @ levels.swapaxes(1, 2)
    inner = common * np.eye(levels.shape[1]) + level * levels @ levels.swapaxes(1, 2)
    distance = (misses**2).sum(2) - level * (along @ np.linalg.inv(inner) * along).sum(2)
    scores = favour + _closeness(np.maximum(distance, 0) / common, count)
    # A fixed shuffle breaks ties, so that without probes the list is a fair sample.
    shuffle = 1e-6 * (np.arange(scores.shape[1]) * 0.618034 % 1)
    return np.argsort(shuffle - scores, axis=1)[:, :CANDIDATES]


def _summarise(
    weights: np.ndarray, means: np.ndarray, variances: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The guess with the least expected relative error, and the mixture's standard deviation.

    That guess is the median of the mixture weighted by 1 / value, found by Weiszfeld's method.
    """
    deviations = means - (weights * means).sum(axis=1, keepdims=True)
    spread = np.sqrt((weights * (variances + deviations**2)).sum(axis=1))
    tilted = weights * np.exp(-np.clip(deviations, -20, 20))
    medians = means - np.minimum(variances, 1) / 2
    pulls = tilted
    for _ in range(5):
        centre = (pulls * medians).sum(axis=1, keepdims=True) / pulls.sum(axis=1, keepdims=True)
        pulls = tilted / np.sqrt((medians - centre) ** 2 + variances / 8)
    return centre[:, 0], spread
