"""The constants of groups and of labels."""

from dataclasses import dataclass

from slackwater.core.parameters import Judged


@dataclass(frozen=True)
class GroupParameters:
    min_correlation: Judged[float] = 0.7
    min_hours: Judged[int] = 48
    trend_days: Judged[int] = 2
    # Residuals are winsorised at this many standard deviations, or one spike would make a group.
    cap: Judged[float] = 4.0


@dataclass(frozen=True)
class LabelParameters:
    idle_share: Judged[float] = 0.95  # of the time
    idle_p99: Judged[float] = 0.1  # an idle workload's P99 stays under this share of its request
    # One whose cycle takes it this high is a scheduled job, however long it rests in between.
    scheduled_peak: Judged[float] = 0.5
    # A trend's whole change, against the mean and against the standard deviation. A pure ramp spans
    # 3.5 deviations, and a single level shift no more than about 2.
    trend_change: Judged[float] = 0.2
    trend_deviations: Judged[float] = 2.5
    # Coefficients of variation. Under the first, even a clear cycle is too small to matter.
    faint_variation: Judged[float] = 0.05
    bursty_variation: Judged[float] = 0.5


GROUPING, LABELLING = GroupParameters(), LabelParameters()
