from collections.abc import Mapping
from dataclasses import asdict

import numpy as np
import polars as pl

from slackwater.core.errors import InputError, NotApplicable
from slackwater.core.progress import track
from slackwater.core.settings.allocate import AllocateSettings
from slackwater.core.tables.inputs import HOSTS, WORKLOADS
from slackwater.core.tables.performance import ALLOCATIONS
from slackwater.pipelines.step import Context, Output, Step
from slackwater.pipelines.steps import completions
from slackwater.predictors.completion.configurations import host_prices, node_prices
from slackwater.predictors.completion.matrix import INTERFERENCE
from slackwater.predictors.completion.performance import Allocation, PerformanceModel
from slackwater.predictors.completion.row import Row


def prices_for(row: Row, settings: AllocateSettings, hosts: pl.DataFrame) -> Mapping[str, float]:
    """Those of the settings, or else of the hosts if these name any of the row's machines."""
    from_hosts = host_prices(hosts)
    return settings.prices or (from_hosts if node_prices(row, from_hosts) else {})


def allocation_rows(
    workload: str, target: float, allocation: Allocation, count: int, given: bool = True
) -> list[dict]:
    shared = {"workload": workload, "target": target, "target_given": given}
    shared |= {name: getattr(allocation, name) for name in ("unit", "fallback", "calibrated")}
    return [shared | asdict(choice) for choice in allocation.choices[:count]]


def _aimed(workloads: pl.DataFrame) -> pl.DataFrame:
    aimed = workloads.filter(pl.col("target") > 0).sort("submitted", maintain_order=True)
    return aimed.select("workload", "name", "target")


def _targets(aimed: pl.DataFrame) -> dict[str, float]:
    """By workload, and by program name, which takes the target of its latest run."""
    return dict(aimed.select("name", "target").rows() + aimed.select("workload", "target").rows())


def _sized(model: PerformanceModel) -> list[str]:
    sized = [matrix for axis, matrix in model.matrices.items() if axis != INTERFERENCE]
    return sorted({n for m in sized for n in m.take(np.isfinite(m.values).any(axis=1)).workloads})


def compute(context: Context) -> Output:
    settings, hosts = context.settings[AllocateSettings], context.table(HOSTS)
    model = completions.stored_model(context.result(completions.STEP))
    if not (names := _sized(model)):
        raise NotApplicable("allocation needs platform, scale_up or scale_out measurements")
    if unknown := sorted(settings.targets.keys() - set(names)):
        raise InputError(f"setting allocate.targets: {unknown[0]!r} has no measurements of size")
    targets, rows = _targets(context.table(WORKLOADS)) | settings.targets, []
    for name in track(names, "Allocating"):
        options = model.options(name)
        usual = float(np.median(np.exp(options.row.centre)))
        target = targets.get(name) or (options.row.scale / usual if options.row.scale else usual)
        prices = prices_for(options.row, settings, hosts)
        allocation = options.allocate(target, prices, settings.confidence, not settings.service)
        rows += allocation_rows(name, target, allocation, 1, name in targets)
    table = pl.DataFrame(rows, infer_schema_length=None)
    return Output({ALLOCATIONS: table}, {"workloads": len(table), "met": table["meets"].sum()})


STEP = Step(
    "allocations",
    "The cheapest configuration that meets each measured workload's performance target.",
    "placement",
    compute,
    writes=(ALLOCATIONS,),
    reads=(WORKLOADS, HOSTS),
    input_filters={WORKLOADS: _aimed},
    settings=(AllocateSettings,),
    deps=(completions.STEP,),
)
