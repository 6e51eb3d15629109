"""The settings that a trace keeps. They win over slackwater.toml, and options win over them."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from slackwater.core.errors import InputError
from slackwater.core.settings import Settings, all_sections
from slackwater.warehouse.home import Home

# These describe one source or one process, and would be wrong for the next.
NOT_SAVED = ("ingest", "prometheus", "serve")
Sections = dict[str, dict[str, Any]]


def saved_settings(home: Home, trace: str) -> Sections:
    return home.manifest().settings.get(trace, {})


def save_settings(
    home: Home, trace: str, given: Mapping[str, Any], forget: Iterable[str] = ()
) -> None:
    """Add to what the trace keeps, less the `section.key`s to forget. A bad value saves nothing."""

    def changed(old: Sections) -> Sections:
        merged = Settings(old).merge({k: v for k, v in given.items() if k not in NOT_SAVED}).given
        new: Sections = json.loads(json.dumps(merged, default=str))
        if given.get("plan", {}).get("risk") and not given["plan"].get("hosts"):
            new["plan"].pop("hosts", None)  # a fixed count would go on overriding the risk
        for place in forget:
            section, _, key = place.partition(".")
            if new.get(section, {}).pop(key, None) is None:
                raise InputError(f"the trace {trace} keeps no setting {place}")
        return {name: values for name, values in new.items() if values}

    if changed(old := saved_settings(home, trace)) != old:
        with home.draft() as draft, home.commit(draft) as manifest:
            manifest.settings[trace] = changed(manifest.settings.get(trace, {}))


def overridden(saved: Sections, used: Settings) -> Iterator[str]:
    """Each saved `section.key` that has another value in these settings."""
    for name, values in saved.items():
        section = all_sections()[name]
        kept = Settings({**used.given, name: {**used.given[name], **values}})[section]
        yield from (f"{name}.{k}" for k in values if getattr(kept, k) != getattr(used[section], k))
