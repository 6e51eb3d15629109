"""What every model learns: a belief about an unmeasured row of logs, which probes then sharpen.

The belief is a mixture with a component for each anchor row and layer. A layer is three shares:
of the common covariance, of the spread between workloads' levels, and of the spread between an
anchor and its neighbours. Conditioning is in closed form, so a new row needs no refit.
"""

from dataclasses import dataclass

import numpy as np

from slackwater.core.numerics import softmax

TAILS = 4  # degrees of freedom of each component's Student t
CANDIDATES = 12  # anchors per layer that are looked at closely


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

        `kin`, rows x references, is what `References.kin` says of each row's name.
        """
        probes = _Probes(self, columns, logs)
        favour = np.zeros((len(logs), 1))
        if len(self.anchors) > 1:
            favour = np.where(np.isinf(kin), -1e9, self.name_weight * np.maximum(kin, 0))
        scores, means, variances = self._components(probes, favour)
        centre, spread = _summarise(softmax(scores), means, variances)
        return self.mean + probes.explained + centre, spread

    def predict_row(self, logs: np.ndarray, kin: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The same for one row of logs, NaN where unknown."""
        columns = np.flatnonzero(~np.isnan(logs))[None]
        centre, spread = self.predict(columns, logs[columns], kin[None])
        return centre[0], spread[0]

    def _components(
        self, probes: "_Probes", favour: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Log weights, means and variances of each row's likeliest components, given its probes.

        A component's covariance is a share of the common one, plus a few directions: towards
        each neighbour, and along the levels. Woodbury's identity keeps the algebra that small.
        """
        layer, anchor = np.divmod(self._shortlist(probes, favour), len(self.anchors))
        common, level, local = (self.layers[layer, share][..., None] for share in range(3))
        rows, count = np.arange(len(anchor))[:, None], probes.count
        near, own = self.neighbours[anchor], probes.anchors[rows, anchor]
        step = np.sqrt(local / max(near.shape[-1], 1))[..., None]
        towards = step * (probes.anchors[rows[..., None], near] - own[:, :, None])
        along = np.sqrt(level)[..., None] * probes.levels[:, None]
        directions = np.concatenate([towards, along], axis=2)
        seen, unseen = directions[..., :count], directions[..., count:]
        own = _pull(common) * own
        miss = probes.target[:, None] - own[..., :count]
        scaled = seen / common[..., None]
        precision = np.eye(seen.shape[2]) + scaled @ seen.swapaxes(2, 3)
        doubt, evidence = np.linalg.inv(precision), scaled @ miss[..., None]
        amounts = doubt @ evidence
        distance = np.maximum((miss**2 / common).sum(2) - (evidence * amounts).sum((2, 3)), 0)
        volume = count * np.log(common[..., 0]) + np.linalg.slogdet(precision)[1]
        scores = favour[rows, anchor] - volume / 2 + _closeness(distance, count)
        means = own[..., count:] + (amounts.swapaxes(2, 3) @ unseen)[:, :, 0]
        variances = np.einsum("rcds,rcds->rcs", doubt @ unseen, unseen)
        variances += common * probes.variance_left[:, None]
        return scores, means, variances * ((TAILS + distance) / (TAILS + count))[..., None]

    def _shortlist(self, probes: "_Probes", favour: np.ndarray) -> np.ndarray:
        """Each layer's likeliest components by number, judged without their neighbours."""
        count, size = probes.count, len(self.anchors)
        if size <= CANDIDATES:
            return np.arange(size * len(self.layers))[None].repeat(len(favour), axis=0)
        common, level = self.layers[:, 0, None, None], self.layers[:, 1, None, None]
        levels = probes.levels[:, None, :, :count]
        misses = probes.target[:, None, None] - _pull(common) * probes.anchors[:, None, :, :count]
        along = misses @ levels.swapaxes(2, 3)
        inner = common * np.eye(levels.shape[2]) + level * (levels @ levels.swapaxes(2, 3))
        distance = (misses**2 / common).sum(3)
        distance -= (level / common * (along @ np.linalg.inv(inner)) * along).sum(3)
        scores = favour[:, None] + _closeness(np.maximum(distance, 0), count)
        # A fixed shuffle breaks ties, so that without probes the list is a fair sample.
        shuffle = 1e-6 * (np.arange(size) * 0.618034 % 1)
        anchors = np.argpartition(shuffle - scores, CANDIDATES, axis=2)[..., :CANDIDATES]
        return (anchors + size * np.arange(len(self.layers))[:, None]).reshape(len(favour), -1)


class _Probes:
    """A prior as some rows' probes see it.

    Each of `anchors` and `levels` begins with its `count` probed values, whitened, and goes on
    with what the common covariance cannot tell from those about every setting.
    """

    def __init__(self, prior: Prior, columns: np.ndarray, logs: np.ndarray) -> None:
        self.count = columns.shape[1]
        block = prior.covariance[columns[:, :, None], columns[:, None]]
        whiten = np.linalg.inv(np.linalg.cholesky(block))
        gain = whiten @ prior.covariance[columns]
        self.target = (whiten @ (logs - prior.mean[columns])[..., None])[..., 0]
        self.explained = (self.target[:, None] @ gain)[:, 0]
        self.variance_left = np.maximum(prior.covariance.diagonal() - (gain**2).sum(axis=1), 1e-12)
        vectors = np.concatenate([prior.anchors, prior.levels])
        probed = (whiten @ vectors.T[columns]).swapaxes(1, 2)
        split = np.concatenate([probed, vectors - probed @ gain], axis=2)
        self.anchors, self.levels = split[:, : len(prior.anchors)], split[:, len(prior.anchors) :]


def _pull(common: np.ndarray) -> np.ndarray:
    """How far anchors stand from the mean, so that a layer as a whole keeps the data's variance."""
    return np.sqrt(1 - common)


def _closeness(distance: np.ndarray, count: int) -> np.ndarray:
    return -(TAILS + count) / 2 * np.log1p(distance / TAILS)


def _summarise(
    weights: np.ndarray, means: np.ndarray, variances: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The guess with the least expected relative error, and the mixture's standard deviation.

    That guess is the median of the mixture weighted by 1 / value, found by Weiszfeld's method.
    """
    weights = weights[:, None]
    deviations = means - weights @ means
    spread = np.sqrt(weights @ (variances + deviations**2))
    tilts = np.exp(-np.maximum(deviations, -20))
    medians, softness = means - np.minimum(variances, 1) / 2, variances / 8
    centre = weights @ (tilts * medians) / (weights @ tilts)
    for _ in range(3):
        pulls = tilts / np.sqrt((medians - centre) ** 2 + softness)
        centre = weights @ (pulls * medians) / (weights @ pulls)
    return centre[:, 0], spread[:, 0]
