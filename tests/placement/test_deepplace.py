import subprocess
import sys

import numpy as np
import pytest

from slackwater.core.fleet import Fleet
from slackwater.core.settings.train import TrainSettings
from slackwater.core.units import DAY, HOUR
from slackwater.placement.cluster.hosts import Hosts
from slackwater.placement.cluster.predictions import Predictions
from slackwater.placement.evaluation.figures import measure
from slackwater.placement.learning.episodes import Episode, Episodes
from slackwater.placement.learning.penalties import Penalties, added_penalties
from slackwater.placement.policies.learned.network import shipped_weights
from slackwater.placement.replay.engine import replay
from slackwater.placement.replay.simulation_input import SimulationInput
from slackwater.predictors.demand.scenarios import DemandScenarios

for extra in ("gymnasium", "jax", "optax"):
    pytest.importorskip(extra)

from gymnasium.utils.env_checker import check_env  # noqa: E402

from slackwater.placement.learning.checkpoints import train_resumably  # noqa: E402
from slackwater.placement.learning.environment import PlacementEnv  # noqa: E402

A, B = np.array([6, 1, 6, 1], np.float32), np.array([1, 6, 1, 6], np.float32)


def shifts(workloads, seed=0, days=8):
    """Hourly readings of workloads that are each busy in one of three shifts."""
    random = np.random.default_rng(seed)
    busy = np.arange(24 * days) % 24 // 8 == np.arange(workloads)[:, None] % 3
    cpu = (0.1 + busy) * random.uniform(0.9, 1.1, busy.shape)
    return Fleet.of({"cpu": cpu}, step_s=HOUR, cpu_request=2)


def last_day(fleet, hosts):
    names = np.random.default_rng(0).permutation(fleet.names).tolist()
    jobs = {
        "workload": names,
        "submitted_s": fleet.end_s - DAY,
        "run_s": DAY,
        "cpu": 2,
        "service": True,
    }
    scenario = SimulationInput.of(
        jobs, hosts, fleet=fleet, window_s=(fleet.end_s - DAY, fleet.end_s)
    )
    return Episode(scenario, DemandScenarios.from_past(fleet.window(0, fleet.steps - 24)))


def unserved(episode, policy, weights=None):
    predictions = Predictions()
    predictions.demand, predictions.policy_weights = episode.demand, weights
    return measure(episode.scenario, replay(episode.scenario, policy, predictions))[0]["unserved"]


def play(episode, choose):
    """The summed penalties and rewards."""
    env, done, amounts, rewards = PlacementEnv(lambda _: episode), False, np.zeros(4), 0
    observation, _ = env.reset()
    while not done:
        observation, reward, done, _, info = env.step(choose(observation))
        amounts, rewards = amounts + list(info["penalties"].values()), rewards + reward
    return Penalties(*amounts), rewards, env.engine.outcome()


def test_contention_and_excess_of_two_pairs():
    added = added_penalties(np.stack([A, B]), np.ones((2, 4), np.int32), np.full(2, 10.0), A, 0)
    assert added[:, :2].tolist() == [[74, 4], [24, 0]]


def test_tetris_lines_demand_up_with_free_room():
    jobs = {
        "run_s": [9] * 3,
        "cpu": [7, 2, 2],
        "memory": [1, 8, 1],
        "allowed": ["host-0", "host-1", ""],
    }
    spans = replay(SimulationInput.of(jobs, Hosts.of([10, 10], 10)), "tetris").spans
    assert spans.filter(job=2)["host"].item() == 1  # 18 on (8, 2) beats 15 on (3, 9)


def test_the_environment_passes_gymnasiums_checker():
    check_env(PlacementEnv(Episodes(shifts(12))), skip_render_check=True)


def test_rewards_add_up_to_the_penalties_of_the_replay():
    episode, random = last_day(shifts(12), Hosts.of([2] * 4)), np.random.default_rng(0)
    amounts, rewards, outcome = play(episode, lambda _: random.integers(3))
    fleet = episode.scenario.fleet
    use = fleet["cpu"][episode.scenario.usage.rows[outcome.spans["job"]], -24:] / 2
    hosts = [use[outcome.spans["host"].to_numpy() == host] for host in range(3)]
    load = np.array([own.sum(axis=0) for own in hosts])
    contention = ((load**2).sum() - (use**2).sum()) / 2
    expected = contention, (load - 1).clip(0).sum(), (1 - load).clip(0).sum(), 0
    assert amounts == pytest.approx(expected, rel=1e-4) and min(expected[:3]) > 0
    assert rewards == pytest.approx(-np.dot(expected, Penalties()), rel=1e-4)


def test_waiting_is_charged_by_the_hour_and_a_job_that_is_taken_back_is_not():
    jobs = {"run_s": [HOUR], "core": 2, "cpu_use": 0.5}
    episode = Episode(SimulationInput.of(jobs, Hosts.of(2), window_s=(0, 200 * HOUR)))
    wait, actions = 12, iter([0, 12, 12, 0, 0])
    amounts, _, outcome = play(episode, lambda _: next(actions, wait))
    assert outcome.jobs["started_s"].item() == 2 * HOUR
    assert amounts == pytest.approx((1 / 16, 0, 0.5, 2))


def test_observations_do_not_depend_on_the_future():
    fleet, seen = shifts(9), []
    other = Fleet.of(
        {"cpu": fleet["cpu"] * (np.arange(fleet.steps) < fleet.steps - 24)}, step_s=HOUR
    )
    for readings in (fleet, other):
        seen.append([])
        play(last_day(readings, Hosts.of([2] * 3)), lambda o: seen[-1].append(o["hosts"]) or 0)
    assert np.array_equal(*seen)


def test_training_learns_and_resumes_exactly(tmp_path):
    def train(name, iterations, fleet=None, **options):
        settings = TrainSettings(iterations=iterations, **options)
        return train_resumably(fleet or shifts(15), settings, tmp_path / name)

    whole, _ = train("whole.npz", 12)
    train("parts.npz", 5)
    parts, resumed_at = train("parts.npz", 12)
    assert resumed_at == 5
    assert all(np.array_equal(whole.weights[name], parts.weights[name]) for name in whole.weights)
    assert whole.curve[-1, 1] < 0.5 * whole.curve[0, 1]
    larger = last_day(shifts(120, seed=1), Hosts.of([6] * 10))
    assert unserved(larger, "deepplace", whole.weights) < 0.5 * unserved(larger, "tetris")
    assert train("parts.npz", 1)[1] == 0  # it is past what is wanted
    assert train("parts.npz", 2, shifts(15, seed=2))[1] == 0  # it is of other readings
    (tmp_path / "parts.npz").write_bytes(b"cut short")
    assert train("parts.npz", 1)[1] == 0


def test_the_shipped_weights_keep_shifts_apart():
    episode = last_day(shifts(60), Hosts.of([6] * 5))
    silent = {name: 0 * values for name, values in shipped_weights().items()}
    assert unserved(episode, "deepplace:shipped=true", silent) < 0.2 * unserved(episode, "tetris")


def test_placing_needs_no_extra():
    script = """
import sys
sys.modules.update(dict.fromkeys(["jax", "optax", "gymnasium"]))
from slackwater.cli.main import build_app
from slackwater.pipelines.step import STEPS
from slackwater.placement.replay.engine import SimulationInput, replay
from slackwater.placement.cluster.hosts import Hosts
build_app(), STEPS.all()
print(replay(SimulationInput.of({"run_s": [7]}, Hosts.of([1, 1])), "deepplace").jobs["ended_s"][0])
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "7.0\n", done.stderr
