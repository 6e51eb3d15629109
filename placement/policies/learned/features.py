"""What the network sees of each host: its load over time, with and without the newcomer."""

import numba
import numpy as np

from slackwater.placement.cluster.job import CPU, SLOTS, Job
from slackwater.placement.policies.placements._predicted import Predicted

# Amounts are shares of the host's cores, so that one network serves hosts of any size.
FEATURES = (
    "mean load",
    "deviation of the load",
    "peak load",
    "peak load with the newcomer",
    "mean load while the newcomer is busy",
    "root of the part of the newcomer's demand that would lie above 40%",
    "the same above 60%",
    "the same above 80%",
    "the same above 100%",
    "the newcomer's mean",
    "the newcomer's peak",
    "log(1 + the newcomer's request)",
    "log(1 + the requests on the host)",
    "1 if the host is empty",
)
HIGHEST = 4.0
_IDLE = 1e-6  # a newcomer that has never been busy is taken to use this much


@numba.njit(cache=True, fastmath=True)
def _describe(
    curves: np.ndarray,
    flat: np.ndarray,
    cores: np.ndarray,
    hosts: np.ndarray,
    use: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    found = np.zeros((len(hosts), len(FEATURES)), np.float32)
    zero, low, middle, high, full = np.array([0, 0.4, 0.6, 0.8, 1], np.float32)
    for row, host in enumerate(hosts):
        scale, base, curve = np.float32(1 / cores[host]), np.float32(flat[host]), curves[host]
        mean = square = peak = after = met = own = own_peak = zero
        over_low = over_middle = over_high = over_full = zero
        for step in range(len(weights)):
            load, added, weight = (curve[step] + base) * scale, use[step] * scale, weights[step]
            mean += weight * load
            square += weight * load * load
            met += weight * load * added
            own += weight * added
            peak, after, own_peak = max(peak, load), max(after, load + added), max(own_peak, added)
            over_low += weight * min(max(load + added - low, zero), added)
            over_middle += weight * min(max(load + added - middle, zero), added)
            over_high += weight * min(max(load + added - high, zero), added)
            over_full += weight * min(max(load + added - full, zero), added)
        spread = np.sqrt(max(square - mean * mean, zero))
        for column, value in enumerate((mean, spread, peak, after, met / own)):
            found[row, column] = value
        for column, value in enumerate((over_low, over_middle, over_high, over_full)):
            found[row, 5 + column] = np.sqrt(value / own)
        found[row, 9], found[row, 10] = own, own_peak
    return found


class Observing(Predicted):
    """Describes each host's load over the scenarios to a network."""

    def features(self, job: Job, hosts: np.ndarray) -> np.ndarray:
        """Hosts x `FEATURES`, each between 0 and `HIGHEST`."""
        use = np.full(len(self.model.weights), _IDLE, np.float32)
        use += self.size_of(job)
        found = _describe(self.curves, self.flat, self.cores, hosts, use, self.model.weights)
        used, cores = self.view.cluster.used[hosts], self.cores[hosts]
        found[:, -3] = np.log1p(job.demand[CPU] / cores)
        found[:, -2] = np.log1p(used[:, CPU] / cores)
        found[:, -1] = used[:, SLOTS] == 0
        return found.clip(0, HIGHEST, out=found)
