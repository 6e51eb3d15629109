"""Flexible sizing that knows how well each program scales."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
from pydantic import Field

from slackwater.placement.cluster.job import Job
from slackwater.placement.policies.base import Order, Resize
from slackwater.placement.policies.sizings.flexible import Flexible


class ScaleOut(Flexible):
    """A job competes only for components up to the knee of its completed scale-out curve.

    Past the knee, a component adds less than `efficiency` of what a core component does. Room
    that nobody competes for still goes to any job that it speeds up. A job that is seen to run
    at under half its predicted speed is sized as if it scaled linearly.
    """

    uses = ("performance",)

    def __init__(
        self, preempt: bool = True, efficiency: Annotated[float, Field(gt=0, lt=1)] = 0.7
    ) -> None:
        super().__init__(preempt)
        self.efficiency = efficiency

    def begin(self) -> None:
        super().begin()
        self._knee: dict[Job, int] = {}
        self._fastest: dict[Job, int] = {}
        self._aim = self._knee
        self._expected: dict[Job, list[float]] = {}  # speeds, from its cores up

    def started(self, job: Job) -> None:
        super().started(job)
        if job in self.stretchy:
            counts = np.arange(job.core, job.size + 1)
            speeds = np.array([self.view.predictions.speed(job, n) for n in counts.tolist()])
            price = self.efficiency * speeds[0] / job.core
            self._knee[job] = job.core + int((speeds - price * counts).argmax())
            self._fastest[job] = job.core + int(speeds.argmax())
            self._expected[job] = speeds.tolist()

    def ended(self, job: Job) -> None:
        super().ended(job)
        for facts in (self._knee, self._fastest, self._expected):
            facts.pop(job, None)

    def wanted(self, job: Job) -> int:
        return self._aim[job]

    def resizes(self, order: Order) -> Iterator[Resize]:
        self._aim = self._knee
        for job, speeds in self._expected.items():
            if job.speed < speeds[len(job.hosts) - job.core] / 2:
                self._knee[job] = self._fastest[job] = job.size
        if self.view.queued or self.short():
            for job, knee in self._knee.items():
                if len(job.hosts) > knee:
                    yield Resize(job, 0, knee)
        yield from super().resizes(order)
        self._aim = self._fastest
        yield from self.top_up(order)


POLICY = ScaleOut
