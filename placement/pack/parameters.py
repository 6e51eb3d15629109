"""What it takes for a plan to keep its risk, and where each constant came from."""

from dataclasses import dataclass


@dataclass(frozen=True)
class RiskParameters:
    # These three define an even and shallow risk, and are judgements.
    unevenness: float = 3  # no host has more than this many times its share of the risk
    host_quantile: float = 0.9  # on unseen days some host always has bad luck, so for these only
    depth: float = 0.15  # demand unserved is at most this share of the risk
    # The rest of the calibration. Its folds were chosen on the Bitbrains and Azure fleets.
    folds: int = 4
    origins_in_history: int = 7  # origins lie this share of the history apart
    untested_margin: float = 1.1  # the least, while the folds cover under a day; a judgement
    drift: float = 0.05  # how far load strays at least, in the time that they cover; a judgement
    clearly_less: float = (
        0.8  # of the default's unserved demand, for a rule to win on a fixed count
    )


RISK = RiskParameters()
