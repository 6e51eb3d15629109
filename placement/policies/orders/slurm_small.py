"""Slurm, set to favour small jobs."""

from slackwater.placement.policies.orders.slurm import Slurm


class SlurmSmall(Slurm):
    """The smallest job leads one that needs the whole cluster by a week of waiting."""

    preset = "PriorityWeightJobSize=10000,PriorityFavorSmall=YES,PriorityWeightAge=10000"


POLICY = SlurmSmall
