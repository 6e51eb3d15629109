"""Period detection on labelled series, on periods injected into real ones, and on noise.

Usage: python benchmarks/periods_accuracy.py FLEET.parquet CRANE_FOLDER [SEED]
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl
from fleets import read_fleet
from scipy.signal import lfilter

from slackwater.core.units import DAY, HOUR, MINUTE, WEEK, format_duration
from slackwater.features.periods.detect import periods_of

STEP_S = 300
WAVES = {
    "sine": lambda phase: np.sin(2 * np.pi * phase),
    "square": lambda phase: np.where(phase % 1 < 0.5, 1.0, -1.0),
}
BANDS = {"30 min to 6 h": (0, 6 * HOUR), "to 2 days": (6 * HOUR, 2 * DAY), "to 7": (2 * DAY, WEEK)}


def is_found(period_s, periods):
    return any(abs(found.period_s / period_s - 1) <= 0.02 for found in periods)


def crane(folder):
    for file, label, period_s, step_s, _ in pl.read_csv(folder / "labels.csv").iter_rows():
        series = pl.read_csv(folder / file, infer_schema_length=None)["value"].to_numpy()
        periods = periods_of(series.astype(float), 0, step_s)
        right = is_found(period_s, periods) if period_s else not periods
        found = ", ".join(f"{format_duration(p.period_s)} ({p.strength:.3f})" for p in periods)
        print(f"{file:12} {label:7} {'right' if right else 'WRONG'}  {found}")


def injections(cpu, wave, count, rng):
    """Real series plus a wave of one standard deviation, log-uniform from 30 minutes to 7 days.

    A series is drawn again if it is constant or has readings for under two cycles.
    """
    times_s = np.arange(cpu.shape[1]) * STEP_S
    for period_s in np.exp(rng.uniform(np.log(30 * MINUTE), np.log(WEEK), count)):
        while True:
            series = cpu[rng.integers(len(cpu))].astype(float)
            if np.isfinite(series).sum() * STEP_S >= 2 * period_s and np.nanstd(series) > 1e-9:
                break
        yield period_s, series + np.nanstd(series) * wave(times_s / period_s + rng.random())


def injected(cpu, count, rng):
    for name, wave in WAVES.items():
        cases = injections(cpu, wave, count, rng)
        periods_s, hits = np.array([(p, is_found(p, periods_of(x, 0, STEP_S))) for p, x in cases]).T
        bands = ", ".join(
            f"{band} {hits[(periods_s > low) & (periods_s <= high)].mean():.1%}"
            for band, (low, high) in BANDS.items()
        )
        print(f"{name}: {hits.mean():.1%} of {count} found ({bands})")


def red_noise(steps, rng):
    return lfilter([1], [1, 10 ** rng.uniform(-3, -0.3) - 1], rng.normal(size=steps))


def random_walk(steps, rng):
    return rng.normal(size=steps).cumsum()


def regime_switches(steps, rng):
    """Two levels or many, each held for a random time that averages an hour to five days."""
    regime = (rng.random(steps) < 1 / np.exp(rng.uniform(np.log(12), np.log(1440)))).cumsum()
    levels = regime % 2 if rng.random() < 0.5 else rng.random(regime[-1] + 1)[regime]
    return levels + rng.normal(size=steps) * 10 ** rng.uniform(-2.5, -0.5)


def false_alarms(count, rng):
    for noise in (red_noise, random_walk, regime_switches):
        rates = []
        for days in (4, 15, 30):
            draws = (noise(days * DAY // STEP_S, rng) for _ in range(count))
            rates.append(
                f"{days} days {np.mean([bool(periods_of(x, 0, STEP_S)) for x in draws]):.1%}"
            )
        print(f"{noise.__name__}, false alarms in {count} each: {', '.join(rates)}")


def false_weeks(count, rng):
    """A week needs less evidence once a day is found, so that case is counted apart."""
    day = np.sin(2 * np.pi * np.arange(15 * DAY // STEP_S) * STEP_S / DAY)
    noises = (red_noise(len(day), rng) for _ in range(count))
    weeks = [is_found(WEEK, periods_of(day + noise / noise.std(), 0, STEP_S)) for noise in noises]
    print(f"daily cycle in red noise, 15 days: a week is found in {np.mean(weeks):.1%} of {count}")


if __name__ == "__main__":
    generator = np.random.default_rng(int(sys.argv[3]) if len(sys.argv) > 3 else 7)
    crane(Path(sys.argv[2]))
    injected(read_fleet(sys.argv[1])["cpu"], 2000, generator)
    false_alarms(1000, generator)
    false_weeks(1000, generator)
