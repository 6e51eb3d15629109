"""Small fleets with known answers, on an hourly grid so that they plan quickly."""

import numpy as np
from bundles import bundle_of

from slackwater.core.fleet import Fleet
from slackwater.core.hosts import parse_host
from slackwater.core.units import DAY, HOUR
from slackwater.placement.pack import frames
from slackwater.placement.pack.planner import make_plan
from slackwater.placement.pack.spec import PlanSpec

HOURS = 10 * 24


def fleet_of(cpu, memory=None, **attributes):
    """`cpu` has a series, or one constant level, for each workload."""

    def rows(values):
        values = np.asarray(values, float)
        return values if values.ndim == 2 else np.repeat(values[:, None], HOURS, axis=1)

    series = {"cpu": rows(cpu)} | ({} if memory is None else {"memory": rows(memory)})
    return Fleet.of(series, step_s=HOUR, **attributes)


def spec(*hosts, **options):
    return PlanSpec([parse_host(host) for host in hosts], **{"horizon_s": 2 * DAY} | options)


def planned(fleet, *hosts, **options):
    return make_plan(bundle_of(fleet), spec(*hosts, **options))


def host_of(plan):
    return dict(frames.placement(plan).select("workload", "host").iter_rows())


def pulse(phase, hours=HOURS):
    """1 core, and 6 for eight hours of each day."""
    return np.where((np.arange(hours) - phase) % 24 < 8, 6.0, 1.0)


def noisy(count, seed=0, hours=HOURS):
    random = np.random.default_rng(seed)
    return random.gamma(2, 0.5, (count, hours)) * random.uniform(0.3, 2, (count, 1))
