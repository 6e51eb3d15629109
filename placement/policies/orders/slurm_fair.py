"""Slurm, set to favour those who have lately used least."""

from slackwater.placement.policies.orders.slurm import Slurm


class SlurmFair(Slurm):
    """Fair share outweighs a week of waiting ten times."""

    preset = "PriorityWeightFairshare=10000,PriorityWeightAge=1000,PriorityWeightJobSize=0"


POLICY = SlurmFair
