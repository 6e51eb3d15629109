"""Every table's declaration, one module for each subject."""

import importlib
import pkgutil
from functools import cache

from slackwater.core.schema import Table


@cache
def all_tables() -> dict[str, Table]:
    """Every `Table` that a module of this package declares, by name."""
    modules = [
        importlib.import_module(f"{__name__}.{module.name}")
        for module in pkgutil.iter_modules(__path__)
    ]
    found = [item for module in modules for item in vars(module).values()]
    return {table.name: table for table in found if isinstance(table, Table)}
