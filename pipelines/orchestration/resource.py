"""The one resource that every asset uses: a home, and settings that the launchpad can edit."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import dagster as dg

from slackwater.core.parallel import using_cluster
from slackwater.core.settings import all_sections
from slackwater.pipelines.orchestration.dead_runs import note_process
from slackwater.pipelines.runner import Runner
from slackwater.pipelines.saved_settings import save_settings
from slackwater.warehouse.home import Home
from slackwater.warehouse.trace import Trace

RESOURCE_KEY = "slackwater"
TRACE_PARTITIONS = dg.DynamicPartitionsDefinition(name="slackwater_traces")


@dataclass(frozen=True)
class Workspace:
    home: Home
    settings: Mapping[str, Any]

    def runner(self, trace: str) -> Runner:
        """The trace keeps what the launchpad gave, so that later runs give the same answer."""
        save_settings(self.home, Trace.open(self.home, trace).name, self.settings)
        return Runner(self.home.path, trace, self.settings)


def _settings_schema() -> dict[str, dg.Field]:
    """Values are checked by the settings model, so that `7d` means the same here as anywhere."""
    return {
        name: dg.Field(
            {
                key: dg.Field(Any, is_required=False, description=setting.description)
                for key, setting in section.model_fields.items()
            },
            is_required=False,
            description=f"Overrides [{name}] in slackwater.toml",
        )
        for name, section in all_sections().items()
    }


@dg.resource(
    description="The home folder, and settings that the trace then keeps for later runs.",
    config_schema={
        "home": dg.Field(str, is_required=False, description="Default: SLACKWATER_HOME"),
        "dask": dg.Field(str, is_required=False, description="A Dask scheduler to work on"),
        **_settings_schema(),
    },
)
def workspace(context: dg.InitResourceContext) -> Iterator[Workspace]:
    if context.instance and context.run and context.instance.has_run(context.run.run_id):
        note_process(context.instance, context.run.run_id)
    settings = dict(context.resource_config)
    with using_cluster(settings.pop("dask", None)):
        yield Workspace(Home(settings.pop("home", None)), settings)
