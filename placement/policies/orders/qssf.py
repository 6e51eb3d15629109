"""Quasi-shortest service first (Hu et al., SC 2021), as we read it, on our own predictions."""

from statistics import fmean

from slackwater.placement.cluster.job import Job
from slackwater.placement.policies.orders._sized import devices
from slackwater.placement.policies.orders.sjf import Sjf


class Qssf(Sjf):
    """The job with the least expected GPU time goes next, or core time if it has no GPU."""

    def __init__(self) -> None:
        super().__init__()

    def size(self, job: Job) -> float:
        return fmean(self.view.predictions.run_times(job).tolist()) * devices(job)


POLICY = Qssf
