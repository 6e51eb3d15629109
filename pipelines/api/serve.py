from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from slackwater.core.settings import Settings
from slackwater.core.settings.serve import ServeSettings
from slackwater.pipelines.api._bundle import bundle_folder
from slackwater.warehouse.home import Home

if TYPE_CHECKING:
    from slackwater.serving.server import Server


def serve(
    *,
    bundle: Path | str | None = None,
    home: Path | str | None = None,
    trace: str | None = None,
    events: Path | str | None = None,
    settings: Mapping[str, Any] | None = None,
    **options: Any,
) -> "Server":
    """Start the HTTP service in this process, from an exported bundle or from a home's own.

    It answers at `.url` until `.stop()`, or the end of a `with` block. `events` is the journal's
    file, by default beside the bundle. `options` are the `[serve]` settings, such as port.
    """
    from slackwater.pipelines.fitting import FittedBundle
    from slackwater.serving.guard import read_token
    from slackwater.serving.server import Server

    chosen = serve_settings(home, settings, options)
    read_token(chosen)  # before a home's bundle is built, which takes long
    journal = Path(events).expanduser() if events else None
    folder = bundle_folder(bundle, home, trace, journal)
    return Server(folder, journal, None if bundle else Home(home), FittedBundle, chosen)


def serve_settings(
    home: Path | str | None, settings: Mapping[str, Any] | None, options: Mapping[str, Any]
) -> ServeSettings:
    plain = {name: str(v) if isinstance(v, Path) else v for name, v in options.items()}
    given = Settings.read(Home(home).path).merge(settings or {})
    return given.override(ServeSettings, **plain)[ServeSettings]
