"""The `[serve]` section. Settings are stored, so they name the token and never hold it."""

from pydantic import Field

from slackwater.core.settings.fields import Duration, Quantity, Section
from slackwater.core.units import MIB, WEEK

TOKEN_VARIABLE = "SLACKWATER_TOKEN"


class ServeSettings(Section):
    address: str = Field(
        "127.0.0.1", min_length=1, description="Where to listen; any but loopback needs a token"
    )
    port: int = Field(8321, ge=0, le=65535, description="The port; 0 takes a free one")
    token_file: str | None = Field(
        None, description=f"A file that holds the bearer token; else it is in ${TOKEN_VARIABLE}"
    )
    cert_file: str | None = Field(None, description="A certificate with its key, to serve HTTPS")
    max_body: Quantity = Field(4 * MIB, ge=1, description="The largest request, in bytes")
    max_batch: int = Field(1000, ge=1, description="The most jobs or events in one request")
    max_series: int = Field(
        100, ge=0, description="The most workloads, and tenants, that one metric names"
    )
    kubeconfig: str | None = Field(
        None, description="Turns the extender on: a kubeconfig file, or in-cluster"
    )
    policy: str = Field("joint", description="The placement policy that the extender runs")
    cluster: str | None = Field(
        None, description="This cluster's name in the trace, if the trace has several"
    )
    max_slowdown: float = Field(
        1.2, ge=1, description="The extender parts measured pairs that slow each other more"
    )
    max_age: Duration = Field(
        2 * WEEK, gt=0, description="The extender stands aside once the readings are older"
    )
    slurm: bool = Field(False, description="Take events from squeue and sacct")
    slurm_interval: Duration = Field(10, ge=1, le=120, description="The time between two squeues")
