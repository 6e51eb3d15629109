"""Shortest remaining processing time."""

from slackwater.placement.cluster.job import Job
from slackwater.placement.policies.orders._remaining import remaining_s
from slackwater.placement.policies.orders.sjf import Sjf


class Srpt(Sjf):
    """SJF on what is left. Cores are never taken away, so only elastic sizings tell them apart."""

    def size(self, job: Job) -> float:
        run_times = self.view.predictions.run_times(job).tolist()
        return remaining_s(job, run_times, self.view.now_s) * self.breadth(job)


POLICY = Srpt
