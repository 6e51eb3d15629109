"""Policy-gradient training of the network. Needs the extra `rl`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from slackwater.placement.learning.environment import PlacementEnv
from slackwater.placement.learning.episodes import WORKLOADS, Episode
from slackwater.placement.learning.penalties import Penalties
from slackwater.placement.policies.learned.features import FEATURES
from slackwater.placement.policies.learned.network import Weights, initial_weights, preferences

EPISODES, ROLLOUTS = 2, 3  # in an iteration, and of each episode
DISCOUNT, ENTROPY = 0.8, 0.002
CHECK_EVERY, CHECKED_EPISODES = 20, 12
CURVE = ("iteration", "penalty", *Penalties._fields)
# The rate depends on the iteration alone, not on how many are planned, so training can be extended.
_OPTIMISER = optax.chain(
    optax.clip_by_global_norm(0.1), optax.adam(lambda iteration: 0.03 / (1 + iteration / 40))
)


class Rollout(NamedTuple):
    """A row for each decision, padded with rows that offer nothing."""

    features: np.ndarray
    offered: np.ndarray
    costs: np.ndarray
    actions: np.ndarray
    penalties: np.ndarray


@dataclass(frozen=True)
class Progress:
    """All that is needed to go on. `curve` has the columns `CURVE`."""

    weights: Weights
    moments: Any
    curve: np.ndarray

    @classmethod
    def start(cls, seed: int) -> "Progress":
        weights = initial_weights(np.random.default_rng(seed))
        return cls(weights, _OPTIMISER.init(weights), np.zeros((0, len(CURVE))))

    @property
    def iteration(self) -> int:
        return int(self.curve[-1, 0]) if len(self.curve) else 0

    def arrays(self) -> dict[str, np.ndarray]:
        leaves = jax.tree.leaves((self.weights, self.moments))
        return {str(at): np.asarray(leaf) for at, leaf in enumerate(leaves)} | {"curve": self.curve}

    @classmethod
    def restore(cls, arrays: Mapping[str, np.ndarray]) -> "Progress":
        blank = cls.start(0)
        shape = jax.tree.structure((blank.weights, blank.moments))
        weights, moments = shape.unflatten([arrays[str(at)] for at in range(shape.num_leaves)])
        return cls(weights, moments, arrays["curve"])


def train(env: PlacementEnv, progress: Progress, iterations: int, seed: int) -> Iterator[Progress]:
    """Go on up to `iterations`, yielding after each. Stopping and resuming changes nothing."""
    checked = [env.episodes(np.random.default_rng([seed, 0, n])) for n in range(CHECKED_EPISODES)]

    def point(iteration: int, weights: Weights) -> list[float]:
        """The same episodes and draws every time, so the curve shows learning and not luck."""
        random = np.random.default_rng(seed)
        played = [play(env, episode, weights, random).penalties.sum(axis=0) for episode in checked]
        amounts = np.mean(played, axis=0)
        return [iteration, amounts @ env.penalties, *amounts]

    weights, moments = progress.weights, progress.moments
    curve = progress.curve.tolist() or [point(0, weights)]
    for iteration in range(progress.iteration + 1, iterations + 1):
        random = np.random.default_rng([seed, iteration])
        groups = [
            [play(env, episode, weights, random) for _ in range(ROLLOUTS)]
            for episode in (env.episodes(random) for _ in range(EPISODES))
        ]
        batch = Rollout(*(np.array([[r[at] for r in g] for g in groups]) for at in range(5)))
        later = _later_costs(batch.penalties @ env.penalties)
        weights, moments = jax.device_get(_update(weights, moments, batch, later))
        if iteration % CHECK_EVERY == 0 or iteration == iterations:
            curve.append(point(iteration, weights))
            yield Progress(weights, moments, np.array(curve))


def play(
    env: PlacementEnv, episode: Episode, weights: Weights, random: np.random.Generator
) -> Rollout:
    """One episode of services, drawing each host by the network's preferences."""
    shape = WORKLOADS, env.hosts
    rollout = Rollout(
        np.zeros((*shape, len(FEATURES)), np.float32),
        np.zeros(shape, bool),
        np.zeros(shape, np.float32),
        np.zeros(WORKLOADS, np.int32),
        np.zeros((WORKLOADS, len(Penalties._fields)), np.float32),
    )
    observation, info = env.reset(options={"episode": episode})
    noise = random.gumbel(size=shape)
    for step in range(len(episode.scenario.jobs)):
        features, offered = observation["hosts"], observation["offered"]
        action = np.where(offered, preferences(weights, features) + noise[step], -np.inf).argmax()
        rollout.features[step], rollout.offered[step] = features, offered
        rollout.costs[step], rollout.actions[step] = info["costs"], action
        observation, *_, info = env.step(action)
        rollout.penalties[step] = list(info["penalties"].values())
    return rollout


def _later_costs(costs: np.ndarray) -> np.ndarray:
    """The discounted cost after each decision, less that of the episode's other rollouts."""
    later = np.zeros_like(costs)
    for step in range(costs.shape[-1] - 2, -1, -1):
        later[..., step] = DISCOUNT * (costs[..., step + 1] + later[..., step + 1])
    return (later - later.mean(axis=1, keepdims=True)) * ROLLOUTS / (ROLLOUTS - 1)


def _loss(weights: Weights, batch: Rollout, later: Any) -> Any:
    """REINFORCE for what follows a decision. Its own cost is known on every host, so that part
    of the gradient is an exact expectation, which removes most of the noise.
    """
    logs = jax.nn.log_softmax(jnp.where(batch.offered, preferences(weights, batch.features), -1e9))
    chances = jnp.exp(logs) * batch.offered
    chosen = jnp.take_along_axis(logs, batch.actions[..., None], axis=-1)[..., 0]
    cost = (chances * batch.costs).sum(axis=-1) + chosen * later
    # Each episode counts alike, whether its hosts are tight or roomy.
    usual = jnp.abs(batch.costs).sum(axis=(1, 2, 3)) / batch.offered.sum(axis=(1, 2, 3)) + 1e-6
    return (cost / usual[:, None, None] + ENTROPY * (chances * logs).sum(axis=-1)).mean()


@jax.jit
def _update(weights: Weights, moments: Any, batch: Rollout, later: Any) -> tuple[Weights, Any]:
    changes, moments = _OPTIMISER.update(jax.grad(_loss)(weights, batch, later), moments)
    return optax.apply_updates(weights, changes), moments
