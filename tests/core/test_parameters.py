from dataclasses import fields, is_dataclass
from importlib import import_module
from pathlib import Path
from typing import get_args

import pytest

ROOT = Path(__file__).parents[2]
FOLDERS = ("core", "warehouse", "features", "predictors", "placement", "pipelines")
FILES = [
    path.relative_to(ROOT)
    for folder in FOLDERS
    for path in sorted((ROOT / folder).rglob("parameters.py"))
    if path != ROOT / "core" / "parameters.py"
]
CODE = "".join(path.read_text() for folder in FOLDERS for path in (ROOT / folder).rglob("*.py"))


@pytest.mark.parametrize("file", FILES, ids=str)
def test_every_parameter_has_a_source_and_a_use(file):
    module = import_module(".".join(("slackwater", *file.with_suffix("").parts)))
    objects = {n: v for n, v in vars(module).items() if n.isupper() and is_dataclass(v)}
    assert objects
    for name, parameters in objects.items():
        assert parameters.__dataclass_params__.frozen
        for field in fields(parameters):
            assert isinstance(get_args(field.type)[-1], str), field.name
            assert f"{name}.{field.name}" in CODE
