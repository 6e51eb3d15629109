"""Write tables.md and settings.md from the declarations: `uv run python docs/make_reference.py`."""

import json
from collections.abc import Iterator
from pathlib import Path

from slackwater.core.settings import all_sections
from slackwater.core.tables import all_tables


def _row(*cells: object) -> str:
    return "| " + " | ".join(str(cell).replace("|", "\\|") for cell in cells) + " |"


def tables() -> Iterator[str]:
    yield "# Tables\n"
    yield "Generated from `core/tables/`. Every view also has `trace`, and every view of"
    yield "results has `result_id` and `latest`. Key columns are in bold."
    for name, table in sorted(all_tables().items()):
        yield f"\n## {name}\n\n{table.description}\n"
        yield "| Column | Type | Unit | Meaning |\n|---|---|---|---|"
        for column in table.columns:
            shown = f"**{column.name}**" if column.name in table.key else column.name
            yield _row(shown, column.sql_type, column.unit, column.description)


def settings() -> Iterator[str]:
    yield "# Settings\n"
    yield "Generated from `core/settings/`. Put them in `slackwater.toml` in the home, pass them as"
    yield "`--set section.key=value`, or edit them in Dagster's launchpad. Options win over what a"
    yield "[trace keeps](dagster.md#a-trace-keeps-its-settings), and that wins over the file."
    yield "Durations are written like `7d` or `6mo`, or in the file as a number of seconds."
    for name, section in all_sections().items():
        yield f"\n## [{name}]\n\n| Key | Default | Meaning |\n|---|---|---|"
        for key, field in section.model_fields.items():
            default = field.get_default(call_default_factory=True)
            shown = "" if default in (None, (), {}) else f"`{json.dumps(default, default=str)}`"
            yield _row(key, shown, field.description)


def pages() -> dict[Path, str]:
    folder = Path(__file__).parent
    return {folder / f"{page.__name__}.md": "\n".join(page()) + "\n" for page in (tables, settings)}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
