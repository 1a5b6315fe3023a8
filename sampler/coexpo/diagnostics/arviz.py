"""arviz-stats' array interface, without the second that its xarray interface takes to import."""

import sys
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from typing import Any


def _load() -> Any:
    """Import the array module alone and leave no trace, so that a later `import arviz_stats` gets it all."""
    if "arviz_stats" in sys.modules:
        return import_module("arviz_stats.base.array").array_stats
    try:
        for package in ("arviz_stats", "arviz_stats.base"):
            spec = find_spec(package)
            if spec is None:
                raise ModuleNotFoundError(f"No module named {package!r}", name=package)
            sys.modules[package] = module_from_spec(spec)
        return import_module("arviz_stats.base.array").array_stats
    finally:
        for name in [name for name in list(sys.modules) if name.partition(".")[0] == "arviz_stats"]:
            del sys.modules[name]


array_stats = _load()
