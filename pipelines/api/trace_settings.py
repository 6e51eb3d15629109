from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from slackwater.core.errors import InputError
from slackwater.pipelines.saved_settings import NOT_SAVED, save_settings, saved_settings
from slackwater.warehouse.home import Home
from slackwater.warehouse.trace import Trace


def trace_settings(
    save: Mapping[str, Any] | None = None,
    *,
    forget: Iterable[str] = (),
    home: Path | str | None = None,
    trace: str | None = None,
) -> dict[str, dict[str, Any]]:
    """The settings that a trace keeps, after adding those in `save` and dropping some.

    They are written as in `trace_settings({"plan": {"risk": "2%"}}, forget=["plan.host"])`.
    """
    folder = Home(home)
    name = Trace.open(folder, trace).name
    if refused := [section for section in save or {} if section in NOT_SAVED]:
        raise InputError(f"a trace does not keep [{refused[0]}]; put that in slackwater.toml")
    save_settings(folder, name, save or {}, list(forget))
    return saved_settings(folder, name)
