"""The replay engine as a Gymnasium environment. Needs the extra `rl`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from slackwater.core.errors import InputError
from slackwater.placement.cluster.job import Job
from slackwater.placement.cluster.predictions import Predictions
from slackwater.placement.learning.episodes import MAX_HOSTS, Episode
from slackwater.placement.learning.ledger import Ledger
from slackwater.placement.learning.penalties import Penalties
from slackwater.placement.policies.learned.features import FEATURES, HIGHEST
from slackwater.placement.policies.policy import Policy
from slackwater.placement.replay.engine import Engine

Observation = dict[str, np.ndarray]
LONGEST_QUEUE = 10**9
USUAL = Penalties()


class PlacementEnv(gymnasium.Env[Any, Any]):
    """A step places one component: the action is a host's number, or `hosts` to let it wait.

    A host that is not on offer also means waiting. A service cannot wait, and goes to the least
    loaded host instead. The reward is minus the weighted `penalties`. `info` has their amounts
    and, for training only, the `costs` that the next decision would have on each host.
    """

    def __init__(
        self,
        episodes: Callable[[np.random.Generator], Episode],
        hosts: int = MAX_HOSTS,
        penalties: Penalties = USUAL,
    ) -> None:
        self.episodes, self.hosts, self.penalties = episodes, hosts, np.array(penalties)
        self.action_space = spaces.Discrete(hosts + 1)
        self.observation_space = spaces.Dict(
            hosts=spaces.Box(0, HIGHEST, (hosts, len(FEATURES)), np.float32),
            offered=spaces.MultiBinary(hosts),
            queued=spaces.Box(0, LONGEST_QUEUE, (1,), np.float32),
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """`options={"episode": episode}` plays that one instead of drawing one."""
        super().reset(seed=seed)
        scenario, demand = (options or {}).get("episode") or self.episodes(self.np_random)
        if len(scenario.hosts) > self.hosts:
            raise InputError(f"the episode has {len(scenario.hosts)} hosts; raise `hosts` to that")
        predictions, self._ledger = Predictions(), Ledger(scenario)
        predictions.demand = demand
        policy = replace(Policy.parse("fifo+rigid"), placement=self._ledger)
        self.engine = Engine(scenario, policy, predictions)
        self._decisions, self._charged = self.engine.decisions(), np.zeros(len(Penalties._fields))
        self._decision: tuple[Job, np.ndarray] | None = next(self._decisions, None)
        return self._observe()

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        view, grid = self.engine.view, self._ledger.grid
        if self._decision:
            host = int(action) if action in self._decision[1] else None
            if host is None:
                view.wake_at(view.now_s + grid.step_s)
            try:
                self._decision = self._decisions.send(host)
            except StopIteration:
                self._decision = None
        charged = np.append(self._ledger.charged, self._ledger.waited_h())
        amounts, self._charged = charged - self._charged, charged
        observation, info = self._observe()
        done = self._decision is None
        late = not done and view.now_s >= grid.start_s + grid.steps * grid.step_s
        info["penalties"] = Penalties(*amounts.tolist())._asdict()
        return observation, -float(amounts @ self.penalties), done, bool(late), info

    def _observe(self) -> tuple[Observation, dict[str, Any]]:
        features = np.zeros((self.hosts, len(FEATURES)), np.float32)
        offered, costs = np.zeros(self.hosts, np.int8), np.zeros(self.hosts)
        if self._decision:
            job, hosts = self._decision
            features[hosts], offered[hosts] = self._ledger.features(job, hosts), 1
            costs[hosts] = self._ledger.quote(job)[hosts] @ self.penalties[:3]
        queued = np.array([self.engine.view.queued], np.float32)
        return {"hosts": features, "offered": offered, "queued": queued}, {"costs": costs}
