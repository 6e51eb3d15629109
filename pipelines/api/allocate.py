import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.progress import progress_bars
from slackwater.core.rates import names_a_rate
from slackwater.core.settings import Settings
from slackwater.core.settings.allocate import AllocateSettings
from slackwater.core.tables.inputs import HOSTS
from slackwater.core.tables.performance import ALLOCATIONS
from slackwater.core.units import SECONDS
from slackwater.pipelines.api._matrix import MatrixSource, open_trace, read_measurements
from slackwater.pipelines.steps import completions
from slackwater.pipelines.steps.allocations import allocation_rows, prices_for
from slackwater.predictors.completion.cells import with_every_workload
from slackwater.predictors.completion.completer import Completer
from slackwater.predictors.completion.interference import learnable
from slackwater.predictors.completion.matrix import unknown_workload
from slackwater.predictors.completion.performance import PerformanceModel
from slackwater.reports.text.completion import assumptions
from slackwater.warehouse.parsing.user_table import read_table_file

_TIME_UNITS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "seconds": 1, "minutes": 60} | SECONDS


def allocate(
    workload: str,
    target: float | str,
    *,
    matrix: "MatrixSource | None" = None,
    probes: Mapping[str, float] | None = None,
    beside: Sequence[str] = (),
    prices: Mapping[str, float] | None = None,
    hosts: Path | str | None = None,
    confidence: float | str | None = None,
    service: bool | None = None,
    count: int = 1,
    new: bool = False,
    home: Path | str | None = None,
    trace: str | None = None,
    **reading: str | None,
) -> pl.DataFrame:
    """The `count` cheapest configurations that meet the target; then the nearest that do not.

    `probes` are fresh measurements by setting, and `beside` names co-runners. Prices come from
    `prices`, a `hosts` file or the trace's hosts. The column `note` says what was assumed, and
    `next_probe` what to measure for a cheaper answer. A `new` workload needs no probes yet.
    """
    if count < 1:
        raise InputError(f"the count of configurations must be at least 1, not {count}")
    runner = open_trace(home, trace) if matrix is None else None
    given = {"prices": prices, "confidence": confidence, "service": service}
    chosen = (runner.settings if runner else Settings()).override(AllocateSettings, **given)
    settings, machines = chosen[AllocateSettings], HOSTS.empty()
    if hosts:
        machines = read_table_file(Path(hosts), HOSTS)
    elif runner:
        machines = runner.trace.table(HOSTS)
    if runner:
        model = completions.stored_model(runner.result(completions.STEP))
    else:
        assert matrix is not None
        model = _fit(read_measurements(matrix, **reading))
    known = {name for found in model.matrices.values() for name in found.workloads}
    if workload not in known and not probes and not new:
        raise unknown_workload(
            workload, known, "give some with --probe SETTING=VALUE, or ask with --new"
        )
    options = model.options(workload, probes, beside)
    limit, priced = _in_unit(target, options.unit), prices_for(options.row, settings, machines)
    allocation = options.allocate(limit, priced, settings.confidence, not settings.service)
    rows = pl.DataFrame(allocation_rows(workload, limit, allocation, count))
    probe = options.next_probe(limit, priced, settings.confidence, not settings.service)
    return (
        ALLOCATIONS.conform(rows)
        .drop("target_given")
        .with_columns(
            note=pl.lit(assumptions(allocation, bool(priced)), pl.String),
            next_probe=pl.lit(probe and probe.setting, pl.String),
            next_saving=pl.lit(probe and probe.saving, pl.Float64),
        )
    )


def _fit(measurements: pl.DataFrame) -> PerformanceModel:
    matrices = with_every_workload(measurements)
    with progress_bars():
        completers = {axis: Completer.fit(learnable(found)) for axis, found in matrices.items()}
    return PerformanceModel(matrices, completers)


def _in_unit(target: float | str, unit: str | None) -> float:
    """A bare number is in the measurements' unit; `10m` is converted if theirs is one of time."""
    match = re.fullmatch(r"\s*((?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)\s*(.*?)\s*", str(target))
    if not match:
        raise InputError(f"the target {target!r} is not a number above zero, like 600 or 10m")
    amount, suffix = float(match[1]), match[2]
    if suffix.lower() in ("", (unit or "").lower()):
        return amount
    theirs = None if names_a_rate(unit) else (unit or "").partition("_per_")[0]
    if suffix not in _TIME_UNITS or theirs is None or theirs not in _TIME_UNITS:
        raise InputError(
            f"the target {target!r} cannot be converted to the measurements' unit "
            f"({unit or 'not stated'}); give a bare number"
        )
    return amount * _TIME_UNITS[suffix] / _TIME_UNITS[theirs]
