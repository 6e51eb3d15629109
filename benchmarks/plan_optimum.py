"""How often each policy's uncalibrated host count equals the exact optimum on small cases.

Usage: python benchmarks/plan_optimum.py FLEET.parquet [--cases 100] [--policy joint]
"""

import argparse

import numpy as np
from fleets import bundle_of, read_fleet

from slackwater.placement.pack.comparison import COMPARED
from slackwater.placement.pack.small_cases import against_optimum, distances, small_cases


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fleet")
    parser.add_argument("--cases", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--policy", nargs="+", default=COMPARED)
    args = parser.parse_args()

    sizes = np.random.default_rng(args.seed).integers(12, 21, args.cases).tolist()
    cases = small_cases(bundle_of(read_fleet(args.fleet)), 0.01, sizes, args.seed)
    solved = [counts for case in cases if (counts := distances(case, args.policy))]
    optima = [counts["optimum"] for counts in solved]
    print(f"{len(solved)} of {args.cases} optima proved, from {min(optima)} to {max(optima)} hosts")
    for policy in args.policy:
        found = against_optimum(solved, policy)
        equal = round(found["optimal"] * len(solved))
        print(f"{policy:13} equal in {equal:3}; {found['ratio']:.3f} of the optimum's hosts")


if __name__ == "__main__":
    main()
