"""The path from which the manual tells users to import a job and the positions of its demand."""

from slackwater.placement.cluster.job import CPU, GPU, MEMORY, SLOTS, Job

__all__ = ["CPU", "GPU", "MEMORY", "SLOTS", "Job"]
