"""The options of slurm.conf that decide who goes next, read and written as Slurm spells them."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from slackwater.core.errors import InputError
from slackwater.core.hosts import split_labels
from slackwater.core.units import DAY, HOUR, MINUTE, WEEK, parse_duration

_TIME = re.compile(r"(?:(\d{1,5})-)?(\d{1,9})(?::(\d\d?))?(?::(\d\d?))?")
FLAGS = frozenset({"NO_FAIR_TREE", "SMALL_RELATIVE_TO_TIME"})
_IN_PARAMETERS = ("bf_max_job_test", "bf_max_job_user", "bf_window")
_OF_PARTITIONS = ("PriorityJobFactor", "PriorityTier")
# Options that change who goes next and are not replayed, unless they have one of the values below.
_LEFT_OUT = (
    *("PriorityWeightAssoc", "PriorityWeightTRES", "PriorityUsageResetPeriod", "PreemptType"),
    *("PrioritySiteFactorPlugin", "TRESBillingWeights"),
)
_UNSET = ("", "0", "(null)", "none", "preempt/none", "site_factor/none")


def _seconds(text: str) -> int:
    """minutes, minutes:seconds, hours:minutes:seconds or days-hours[:minutes[:seconds]]."""
    if not (match := _TIME.fullmatch(text)):
        return parse_duration(text)
    days, *parts = match.groups()
    units = (HOUR, MINUTE, 1) if days or parts[2] else (MINUTE, 1, 0)
    return int(days or 0) * DAY + sum(int(n or 0) * u for n, u in zip(parts, units, strict=True))


def _by_name(text: str) -> dict[str, str]:
    return dict(item.rpartition("=")[::2] for item in sorted(split_labels(text)))


def _flags(text: str) -> frozenset[str]:
    flags = split_labels(text.upper())
    if unknown := flags - FLAGS:
        raise ValueError(f"{min(unknown)} is not replayed; only {' and '.join(sorted(FLAGS))} are")
    return flags


Time = Annotated[int, BeforeValidator(_seconds)]
Weight = Annotated[int, Field(ge=0, lt=2**32)]
ByName = Annotated[dict[Annotated[str, Field(min_length=1)], Weight], BeforeValidator(_by_name)]


class SlurmConf(BaseModel):
    """The defaults are Slurm's own. `QOS` and `Fairshare` are set with sacctmgr, by name."""

    model_config = ConfigDict(frozen=True)

    SchedulerType: Literal["sched/backfill", "sched/builtin"] = "sched/backfill"
    PriorityType: Literal["priority/multifactor", "priority/basic"] = "priority/multifactor"
    PriorityWeightAge: Weight = 0
    PriorityWeightFairshare: Weight = 0
    PriorityWeightJobSize: Weight = 0
    PriorityWeightPartition: Weight = 0
    PriorityWeightQOS: Weight = 0
    PriorityFavorSmall: bool = False
    PriorityMaxAge: Time = WEEK
    PriorityDecayHalfLife: Time = WEEK
    PriorityCalcPeriod: Annotated[Time, Field(gt=0)] = 5 * MINUTE
    PriorityFlags: Annotated[frozenset[str], BeforeValidator(_flags)] = frozenset()
    FairShareDampeningFactor: Annotated[int, Field(ge=1, le=65533)] = 1
    bf_max_job_test: Annotated[int, Field(ge=1, le=1_000_000)] = 500
    bf_max_job_user: Annotated[int, Field(ge=0, le=1_000_000)] = 0
    bf_window: Annotated[int, Field(ge=1, le=43_200)] = 1440  # minutes
    PriorityJobFactor: ByName = {}
    PriorityTier: ByName = {}
    QOS: ByName = {}
    Fairshare: ByName = {}

    @classmethod
    def of(cls, options: Mapping[str, str]) -> "SlurmConf":
        """As in slurm.conf, the case of a name does not matter. The last of its values stands."""
        names = {name.lower(): name for name in cls.model_fields}
        for name in options:
            if name.lower() not in names:
                known = ", ".join(cls.model_fields)
                raise InputError(f"policy 'slurm' has no option {name!r}; it has {known}")
        try:
            return cls.model_validate({names[key.lower()]: v for key, v in options.items()})
        except ValidationError as error:
            fault = error.errors()[0]
            cause = fault["msg"].removeprefix("Value error, ")
            raise InputError(f"policy 'slurm': {fault['loc'][0]}: {cause}") from None

    def lines(self, current: "SlurmConf | None" = None) -> list[str]:
        """What to change in `current`, or else all that slurm.conf needs to schedule like this.

        A line that holds more than we know of is given as a comment on what to set within it.
        """
        own, other = dict(self), dict(current or SlurmConf())
        changed = [name for name in own if own[name] != other[name]]
        if not current:  # the site's file may set any of these
            weights = [name for name in own if name.startswith("PriorityWeight")]
            weights *= self.PriorityType == "priority/multifactor"
            changed = list(dict.fromkeys(["SchedulerType", "PriorityType", *weights, *changed]))
        lines = []
        for name in changed:
            if name in _IN_PARAMETERS:
                lines.append(f"# In SchedulerParameters: {name}={own[name]}")
            elif name in _OF_PARTITIONS:
                each = dict.fromkeys(other[name], 1) | own[name]
                lines += [f"# On the line PartitionName={p}: {name}={n}" for p, n in each.items()]
            elif name in ("QOS", "Fairshare"):
                what, field = ("qos", "Priority") if name == "QOS" else ("account", name)
                each = own[name].items()
                lines += [f"# sacctmgr modify {what} {key} set {field}={n}" for key, n in each]
            else:
                lines.append(f"{name}={_written(name, own[name])}")
        return lines


def _written(name: str, value: Any) -> str:
    if name == "PriorityCalcPeriod":
        return str(-(-value // MINUTE))
    if name in ("PriorityMaxAge", "PriorityDecayHalfLife"):
        days, rest = divmod(value, DAY)
        return f"{days}-{rest // HOUR:02}:{rest % HOUR // MINUTE:02}:{rest % MINUTE:02}"
    if isinstance(value, bool):
        return "YES" if value else "NO"
    return ",".join(sorted(value)) or '""' if isinstance(value, frozenset) else str(value)


def read_slurm_conf(text: str) -> tuple[dict[str, str], list[str]]:
    """The options in slurm.conf or `scontrol show config`, and those that are not replayed."""
    stated: dict[str, str] = {}
    partitions: dict[str, dict[str, str]] = {}
    for line in re.sub(r"\\\s*\n", " ", re.sub(r"(?<!\\)#.*", "", text)).splitlines():
        pairs = re.findall(r'(\w+)\s*=\s*("[^"]*"|\S*)', line)
        fields = {key.lower(): value.strip('"') for key, value in pairs}
        if "partitionname" in fields:
            inherited = partitions.get("DEFAULT", {})
            partitions[fields["partitionname"]] = inherited | fields
        stated |= fields | ({"include": "yes"} if line.lower().startswith("include ") else {})
    if not stated.keys() & {"clustername", "schedulertype", "prioritytype", "priorityweightage"}:
        raise InputError("it is not a slurm.conf, nor the output of `scontrol show config`")
    for item in stated.get("schedulerparameters", "").lower().split(","):
        stated.setdefault(*item.partition("=")[::2])
    partitions.pop("DEFAULT", None)
    flags = set(stated.get("priorityflags", "").upper().split(",")) - {"", "(NULL)"}
    stated["priorityflags"] = "|".join(sorted(flags & FLAGS))
    for name in map(str.lower, _OF_PARTITIONS):  # `Priority` is the old name of both
        each = {p: own.get(name, own.get("priority", "1")) for p, own in partitions.items()}
        stated[name] = "|".join(f"{partition}={n}" for partition, n in each.items())
    names = [name for name in SlurmConf.model_fields if name not in ("QOS", "Fairshare")]
    options = {name: stated[name.lower()] for name in names if stated.get(name.lower())}
    left_out = [
        n for n in (*_LEFT_OUT, "Include") if stated.get(n.lower(), "").lower() not in _UNSET
    ]
    SlurmConf.of(options)
    return options, left_out + sorted(flags - FLAGS)
