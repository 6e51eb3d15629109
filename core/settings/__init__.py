"""Settings: `slackwater.toml` in the home folder, overridden by options.

Each module here but `fields` declares the `Section` that is named after it.
"""

import importlib
import pkgutil
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from slackwater.core.errors import InputError
from slackwater.core.settings.fields import Section

FILE_NAME = "slackwater.toml"
S = TypeVar("S", bound=Section)


def section_name(section: type[Section]) -> str:
    return section.__module__.rpartition(".")[2]


def all_sections() -> dict[str, type[Section]]:
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    declared = [s for s in Section.__subclasses__() if s.__module__.startswith(f"{__name__}.")]
    return {section_name(section): section for section in sorted(declared, key=section_name)}


@dataclass(frozen=True)
class Settings:
    """What the user set, by section. `settings[ForecastSettings]` gives one, typed and checked."""

    given: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    @classmethod
    def read(cls, home: Path) -> "Settings":
        path = home / FILE_NAME
        if not path.is_file():
            return cls()
        try:
            given = tomllib.loads(path.read_text("utf-8-sig"))
        except ValueError as error:
            raise InputError.at(path, str(error)) from None
        try:
            return cls().merge(given)
        except InputError as error:
            raise InputError.at(path, str(error)) from None

    def merge(self, sections: Mapping[str, Any]) -> "Settings":
        """These settings, overridden by a mapping in the shape of slackwater.toml."""
        merged, known = self, all_sections() if sections else {}
        for name, values in sections.items():
            if name not in known or not isinstance(values, Mapping):
                raise InputError(
                    f"{name!r} is not a section of the settings; use {', '.join(known)}"
                )
            merged = merged.override(known[name], **values)
        return merged

    def override(self, section: type[Section], /, **options: Any) -> "Settings":
        """These settings with some of one section's replaced. None leaves a setting as it is."""
        name = section_name(section)
        chosen = {key: value for key, value in options.items() if value is not None}
        changed = Settings({**self.given, name: {**self.given.get(name, {}), **chosen}})
        changed[section]  # bad options are refused before any work starts
        return changed

    def __getitem__(self, section: type[S]) -> S:
        name = section_name(section)
        try:
            return section.model_validate(self.given.get(name, {}))
        except ValidationError as error:
            place, cause = section.explain(error)
            raise InputError(f"setting {'.'.join([name, *place])}: {cause}") from None
