"""Constrained Dominant Resource Fairness."""

from slackwater.placement.policies.orders._fair import Fair


class Cdrf(Fair):
    """A share is a part of the tasks that the tenant could run alone on the hosts it declares."""

    rule = "cdrf"


POLICY = Cdrf
