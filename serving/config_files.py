"""The files that connect the service to a scheduler, Prometheus and Grafana."""

import json
from pathlib import Path

from slackwater.core.errors import InputError
from slackwater.serving.dashboard import dashboard
from slackwater.serving.openapi import TEMPLATES

_RENDERED = ("scheduler.yaml", "rbac.yaml", "job_submit.lua", "alerts.yml")


def _lua_string(text: str) -> str:
    plain = (
        chr(c) if c > 31 and c < 127 and c not in b'"\\' else f"\\{c:03}" for c in text.encode()
    )
    return f'"{"".join(plain)}"'


TEMPLATES.filters["lua"] = _lua_string


def config_files(url: str) -> dict[str, str]:
    files = {name: TEMPLATES.get_template(name).render(url=url) for name in _RENDERED}
    return files | {"dashboard.json": json.dumps(dashboard(), indent=2) + "\n"}


def write_config_files(folder: Path, url: str) -> list[Path]:
    """A file that differs is refused: it may be a site's own job_submit.lua, or an edited one."""
    files = {folder / name: text.encode() for name, text in config_files(url).items()}
    try:
        for path, content in files.items():
            if path.exists() and path.read_bytes() != content:
                raise InputError.at(path, "is there already, and differs; name another folder")
        folder.mkdir(parents=True, exist_ok=True)
        for path, content in files.items():
            path.write_bytes(content)
    except OSError as error:
        raise InputError.at(folder, f"cannot be written ({error.strerror})") from None
    return list(files)
