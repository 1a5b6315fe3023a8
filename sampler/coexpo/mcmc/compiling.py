"""Compiling the kernels, once for each install."""

import sys
import zlib
from importlib.metadata import version
from pathlib import Path

import numpy as np
from filelock import FileLock

from coexpo.families import FAMILIES
from coexpo.families.likelihood import expand, likelihood_alone
from coexpo.mcmc.transition import run
from coexpo.numerics.jit import cache_folder
from coexpo.priors.base import sweep_alone
from coexpo.priors.samplers import SAMPLERS


def _marker() -> Path:
    """Kernels are for one kind of processor, and a home may be shared by several."""
    processor = zlib.crc32(repr(np.show_config(mode="dicts")["SIMD Extensions"]).encode())
    return cache_folder() / f"{sys.implementation.cache_tag}-numba-{version('numba')}-{processor:08x}.done"


def compiled() -> bool:
    """Whether the kernels are in the cache, so that a fit starts at once."""
    return _marker().exists()


def compile_all() -> None:
    """Fill the cache if it is not full. A process that finds another one doing so waits for it."""
    if compiled():
        return
    try:
        cache_folder().mkdir(parents=True, exist_ok=True)
    except OSError as error:
        remedy = "Set NUMBA_CACHE_DIR to a folder that you can write to."
        raise OSError(error.errno, f"Cannot keep compiled kernels in {cache_folder()}. {remedy}") from error
    with FileLock(cache_folder() / "lock"):
        own = [kernel for family in FAMILIES.values() for kernel in family.kernels]
        for kernel in (run, expand, likelihood_alone, sweep_alone, *own, *(sampler.sweep for sampler in SAMPLERS)):
            _ = kernel.dispatcher
        _marker().touch()
