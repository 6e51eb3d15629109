"""The exact fewest hosts for a small problem, by a set-partitioning MILP.

A pattern is a set of workloads that one host can hold within its share of the risk. The MILP
picks the fewest patterns that hold each workload once and keep the risk across the fleet: the
very test that a policy's packing must pass, on the same scenarios.
"""

import numba
import numpy as np

from slackwater.core.errors import InputError
from slackwater.placement.pack.parameters import RISK
from slackwater.placement.pack.problem import Problem
from slackwater.placement.policies.footprint import FULL

MAX_WORKLOADS = 20
COLUMNS = (150, 1000, 5000)  # patterns given to the solver, the most promising first
ROUNDING = 1e-3
MAX_NODES = 2000


def fewest_hosts(problem: Problem, known: int | None = None) -> int | None:
    """The optimum on the first host type, or None if it could not be proved within the limits.

    `known` is a count that some packing is known to hold on, which saves finding it again.
    """
    if len(problem) > MAX_WORKLOADS:
        raise InputError(f"the optimum takes at most {MAX_WORKLOADS} workloads, not {len(problem)}")
    matrix, slack = _columns(problem)
    best = known or len(problem)
    while best > 1 and (enough := _enough(matrix, slack, best - 1)) is not False:
        if enough is None:
            return None
        best -= 1
    return best


def _enough(matrix: np.ndarray, slack: np.ndarray, hosts: int) -> bool | None:
    """Whether so many patterns can hold every workload with a total slack of at most 0."""
    bound, reduced = _relaxation(matrix, slack, hosts)
    # A partition's slack is the bound plus its patterns' reduced costs, so few patterns matter.
    useful = np.flatnonzero(reduced <= ROUNDING - bound)
    useful = useful[np.argsort(reduced[useful], kind="stable")]
    if bound > ROUNDING or not len(useful):
        return False
    for most in COLUMNS:
        least, finished = _partition(matrix[:, useful[:most]], slack[useful[:most]], hosts)
        if least <= 0 or (finished and len(useful) <= most):
            return least <= 0
    return None


def _columns(problem: Problem) -> tuple[np.ndarray, np.ndarray]:
    """Workloads x patterns, and by how much each pattern is over the risk, in units of it."""
    avoided = np.zeros(len(problem), int)
    for rows in problem.anti_affinity:
        avoided[rows] |= sum(1 << row for row in rows)
    risk = problem.spec.risk
    masks, overloads = _patterns(
        np.ascontiguousarray(problem.scenarios / np.float32(problem.cpu[0])),
        problem.demand.weights,
        RISK.unevenness * risk,
        np.ascontiguousarray(problem.need(False) / np.maximum(problem.room[0], 1e-9)),
        avoided,
    )
    matrix = np.stack([(masks >> row & 1).astype(np.float32) for row in range(len(problem))])
    return matrix, overloads / risk - 1


@numba.njit(cache=True, fastmath=True)
def _patterns(
    fill: np.ndarray, weights: np.ndarray, limit: float, need: np.ndarray, avoided: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Every pattern as a bit mask, with its overload. No superset of a failure is tried."""
    count, steps = fill.shape
    masks, overloads, found = np.zeros(1 << count, np.int64), np.zeros(1 << count), 0
    load, taken = np.zeros((count + 1, steps), np.float32), np.zeros((count + 1, need.shape[1]))
    chosen, mask, depth, row = np.zeros(count, np.int64), 0, 0, 0
    while row < count or depth:
        if row == count:
            depth -= 1
            mask ^= 1 << chosen[depth]
            row = chosen[depth] + 1
            continue
        fits, overload = not mask & avoided[row], np.float32(0)
        for r in range(need.shape[1]):
            taken[depth + 1, r] = taken[depth, r] + need[row, r]
            fits &= taken[depth + 1, r] <= FULL
        before, after, mine = load[depth], load[depth + 1], fill[row]
        for s in range(steps):
            after[s] = before[s] + mine[s]
            overload += weights[s] * np.float32(after[s] > np.float32(FULL))
        if fits and overload <= limit:
            mask |= 1 << row
            masks[found], overloads[found], chosen[depth] = mask, overload, row
            found, depth = found + 1, depth + 1
        row += 1
    return masks[:found], overloads[:found]


def _relaxation(matrix: np.ndarray, slack: np.ndarray, hosts: int) -> tuple[float, np.ndarray]:
    """A linear bound on the slack, by column generation, and each pattern's reduced cost."""
    from scipy.optimize import linprog

    wanted = np.r_[np.ones(len(matrix)), hosts]
    # Dear stand-ins for each workload and for the count keep the first rounds feasible.
    stand_ins, dear = np.eye(len(wanted)), np.full(len(wanted), 100.0)
    columns = np.zeros(0, int)
    while True:
        known = np.vstack([matrix[:, columns], np.ones(len(columns))])
        solved = linprog(
            np.r_[dear, slack[columns]], A_eq=np.hstack([stand_ins, known]), b_eq=wanted
        )
        duals = solved.eqlin.marginals
        reduced = slack - duals[:-1].astype(np.float32) @ matrix - duals[-1]
        most = min(COLUMNS[0], len(reduced))
        better = np.argpartition(reduced, most - 1)[:most]
        better = np.setdiff1d(better[reduced[better] < -ROUNDING / hosts], columns)
        if not len(better):
            return solved.fun + hosts * min(reduced.min(), 0), reduced
        columns = np.r_[columns, better]


def _partition(matrix: np.ndarray, slack: np.ndarray, hosts: int) -> tuple[float, bool]:
    """The least slack found for so many of these patterns, and whether the search finished."""
    from scipy.optimize import Bounds, LinearConstraint, milp

    ones = np.ones(len(slack))
    solved = milp(
        slack,
        constraints=[LinearConstraint(matrix, 1, 1), LinearConstraint(ones, hosts, hosts)],
        integrality=ones,
        bounds=Bounds(0, 1),
        options={"node_limit": MAX_NODES, "presolve": False},
    )
    return np.inf if solved.x is None else solved.fun, solved.status in (0, 2)
