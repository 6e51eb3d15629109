"""Slurm, set to favour those who have lately used least."""

from slackwater.placement.policies.orders.slurm import Slurm


class SlurmFair(Slurm):
    """A week of waiting weighs as much as fair share. With less, wide jobs starved on Mira."""

    preset = "PriorityWeightFairshare=10000,PriorityWeightAge=10000,PriorityWeightJobSize=0"


POLICY = SlurmFair
