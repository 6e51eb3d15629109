"""The limit of what predictions of usage can be worth."""

from slackwater.placement.policies.placements.joint import Joint


class Oracle(Joint):
    """`joint` on the readings that are still to come. No real scheduler can do this."""

    sees_future = True


POLICY = Oracle
