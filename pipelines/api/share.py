import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.progress import progress_bars
from slackwater.core.settings.share import ShareSettings
from slackwater.core.tables.shares import SHARES
from slackwater.pipelines.runner import HomePath, Runner
from slackwater.pipelines.share_inputs import Source, read_inputs
from slackwater.pipelines.steps.shares import STEP
from slackwater.placement.shares.allocation import allocate


def share(
    tenants: Source | None = None,
    hosts: Source | None = None,
    policy: str | None = None,
    *,
    home: HomePath = None,
    trace: str | None = None,
) -> pl.DataFrame:
    """Each tenant's fair number of tasks, under tsf (the default), drf, drfh, cdrf or cmmf.

    Give both tables, as files or frames, and no home is touched. Give neither, and a trace's
    hosts are shared among its tenants, each with the task that it submits most often.
    """
    if tenants is None and hosts is None:
        runner = Runner(home, trace).configure(ShareSettings, policy=policy)
        return runner.result(STEP).table(SHARES)
    if tenants is None or hosts is None:
        raise InputError("give both the tenants and the hosts, or neither to use a trace")
    tenant_rows, host_rows, resources = read_inputs(tenants, hosts)
    with progress_bars():
        return allocate(tenant_rows, host_rows, policy or "tsf", resources)
