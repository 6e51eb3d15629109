"""Dominant Resource Fairness for heterogeneous hosts."""

from slackwater.placement.policies.orders._fair import Fair


class Drfh(Fair):
    """Each task adds its largest part of any of the cluster's resources."""

    rule = "drfh"


POLICY = Drfh
