"""Order hosts each quarter by `runway`, and by a straight line plus 20%, on years of real demand.

Usage: python benchmarks/runway.py READINGS.parquet [--cores 4] [--confidence 75%]

Every order is placed at the start of a quarter, arrives eight weeks later, and must last until the
next one does. Hosts are never given up. Hindsight buys, on the same days, just enough for all but
1% of each quarter's hours; the surplus is the capacity above that. The fleet and each tenant are
tried by themselves, as one pool each.
"""

import argparse
import math
import tempfile
from datetime import timedelta

import numpy as np
import polars as pl

import slackwater

WEEK_HOURS, FIRST_WEEK, QUARTER_WEEKS, LEAD_WEEKS = 168, 26, 13, 8
COVERED_MONTHS = 5  # the lead time and a quarter


def by_line(hourly: np.ndarray) -> float:
    """Through the last year's weekly peaks, to the end of what the order must cover."""
    peaks = hourly.reshape(-1, WEEK_HOURS).max(axis=1)[-52:]
    line = np.polyfit(np.arange(len(peaks)), peaks, 1)
    return 1.2 * np.polyval(line, len(peaks) + np.arange(LEAD_WEEKS + QUARTER_WEEKS)).max()


def by_runway(past: pl.DataFrame, args: argparse.Namespace) -> float:
    with tempfile.TemporaryDirectory() as home:
        slackwater.ingest(past, home=home, trace="past")
        made = slackwater.runway(
            f"{COVERED_MONTHS}mo", host=f"cpu={args.cores}", confidence=args.confidence, home=home
        )
    return args.cores * made.months["hosts_to_have"].max()


def score(name: str, total: pl.DataFrame, args: argparse.Namespace) -> dict[str, object]:
    hourly, start = total["cpu"].to_numpy(), total["time"][0]
    owned, rows = dict.fromkeys(("runway", "line", "hindsight"), 0), []
    last = len(hourly) // WEEK_HOURS - LEAD_WEEKS - QUARTER_WEEKS
    for week in range(FIRST_WEEK, last + 1, QUARTER_WEEKS):
        served = hourly[(week + LEAD_WEEKS) * WEEK_HOURS :][: QUARTER_WEEKS * WEEK_HOURS]
        wanted = {
            "runway": by_runway(total.filter(pl.col("time") < start + timedelta(weeks=week)), args),
            "line": by_line(hourly[: week * WEEK_HOURS]),
            "hindsight": np.quantile(served, 0.99),
        }
        owned = {
            by: max(owned[by], math.ceil(wanted[by] / args.cores) * args.cores) for by in owned
        }
        rows.append(
            {f"{by}: % short": 100 * np.mean(served > owned[by]) for by in ("runway", "line")}
            | {
                f"{by}: surplus": max(owned[by] - owned["hindsight"], 0)
                for by in ("runway", "line")
            }
        )
    means = pl.DataFrame(rows).mean().row(0, named=True)
    return {"series": name, **means, "ratio": means["runway: surplus"] / means["line: surplus"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("readings", help="hourly, with workload, time, cpu and tenant")
    parser.add_argument("--cores", type=int, default=4)
    parser.add_argument("--confidence")
    args = parser.parse_args()
    readings = pl.read_parquet(args.readings)
    parts = {"fleet": readings} | {
        tenant: rows
        for (tenant,), rows in sorted(readings.partition_by("tenant", as_dict=True).items())
    }
    totals = {
        name: rows.group_by("time").agg(pl.sum("cpu"), workload=pl.lit(name)).sort("time")
        for name, rows in parts.items()
    }
    with pl.Config(float_precision=2):
        print(pl.DataFrame([score(name, total, args) for name, total in totals.items()]))


if __name__ == "__main__":
    main()
