from slackwater.bundle.as_of import TraceInputs
from slackwater.features.arrivals.targets import TARGETS
from slackwater.pipelines.fitting import FittedBundle


def bundle_of(fleet=None, **tables):
    return FittedBundle(TraceInputs(fleet=fleet, **tables))


def train(workloads):
    return bundle_of(workloads=workloads).predictor(TARGETS)
