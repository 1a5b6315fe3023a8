"""Compiling the kernels, once for each install."""

import sys
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock

from coexpo.numerics.cache import cache_folder


def _marker() -> Path:
    return cache_folder() / f"{sys.implementation.cache_tag}-numba-{version('numba')}.done"


def compiled() -> bool:
    """Whether the kernels are in the cache, so that a fit starts at once."""
    return _marker().exists()


def compile_all() -> None:
    """Fill the cache if it is not full. A process that finds another one doing so waits for it."""
    if compiled():
        return
    from coexpo.families import FAMILIES, likelihood
    from coexpo.mcmc import transition
    from coexpo.priors import PRIORS

    try:
        cache_folder().mkdir(parents=True, exist_ok=True)
    except OSError as error:
        remedy = "Set NUMBA_CACHE_DIR to a folder that you can write to."
        raise OSError(error.errno, f"Cannot keep compiled kernels in {cache_folder()}. {remedy}") from error
    with FileLock(cache_folder() / "lock"):
        for kernel in (
            transition.run,
            likelihood.expand,
            *(f.terms for f in FAMILIES.values()),
            *(p.sweep for p in PRIORS),
        ):
            _ = kernel.compiled
        _marker().touch()
