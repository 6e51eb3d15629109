"""What it takes for a plan to keep its risk, and where each constant came from."""

from dataclasses import dataclass
from typing import Annotated

from slackwater.core.parameters import Judged, T

Fleets = Annotated[T, "chosen on Bitbrains fastStorage and 177 VMs of Azure 2017"]


@dataclass(frozen=True)
class RiskParameters:
    # These three define an even and shallow risk.
    unevenness: Judged[float] = 3  # no host has more than this many times its share of the risk
    host_quantile: Judged[float] = 0.9  # on unseen days some host always has bad luck
    depth: Judged[float] = 0.15  # demand unserved is at most this share of the risk

    # Calibration
    folds: Fleets[int] = 4
    origins_in_history: Fleets[int] = 7  # origins lie this share of the history apart
    untested_margin: Judged[float] = 1.1  # the least, while the folds cover under a day
    drift: Judged[float] = 0.05  # how far load strays at least, in the time that they cover
    # Of the default's unserved demand, for a rule to win on a fixed count.
    clearly_less: Judged[float] = 0.8


RISK = RiskParameters()
