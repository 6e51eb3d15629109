"""DeepPlace's backtest in words, for the terminal and the report alike."""

import polars as pl

from slackwater.core.units import format_share


def by_policy(scores: pl.DataFrame) -> pl.DataFrame:
    return scores.pivot("metric", index="model", values="value").rename({"model": "policy"})


def verdict(backtest: pl.DataFrame) -> str:
    unserved = dict(backtest.select("policy", "unserved").rows())
    ours = unserved.pop("deepplace")
    rival = min(unserved, key=unserved.__getitem__)
    told = f"On unseen days the trained network leaves {format_share(ours)} of demand unserved"
    if unserved[rival] == ours:
        return f"{told}, and so does {rival}."
    if unserved[rival] < ours:
        return f"{told}. {rival} does better, with {format_share(unserved[rival])}: prefer it."
    return f"{told}, and the best of the others, {rival}, {format_share(unserved[rival])}."
