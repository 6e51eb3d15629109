"""Task Share Fairness."""

from slackwater.placement.policies.orders._fair import Fair


class Tsf(Fair):
    """A share is a part of the tasks that the tenant could run alone, were every host allowed."""

    rule = "tsf"


POLICY = Tsf
