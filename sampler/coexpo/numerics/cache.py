"""Where compiled kernels are kept."""

import hashlib
import os
from functools import cache
from pathlib import Path

import platformdirs

_COMPILED_PACKAGES = ("numerics", "families", "priors", "mcmc")


@cache
def cache_folder() -> Path:
    """A folder named for the sources, because Numba keeps a stale caller when a callee in another file changes."""
    library = Path(__file__).parents[1]
    digest = hashlib.sha256(os.fsencode(library))
    for package in _COMPILED_PACKAGES:
        for source in sorted((library / package).glob("*.py")):
            digest.update(source.read_bytes())
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("coexpo")
    return Path(root, f"kernels-{digest.hexdigest()[:16]}")
