"""How functions are compiled with Numba.

Compiled code allocates nothing, so it runs without reference counting, which would otherwise cost more than the
arithmetic of a small model. Its callers hand it scratch space.
"""

import warnings
from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

import numba
from numba import types
from numba.core.errors import NumbaExperimentalFeatureWarning

from coexpo.numerics.cache import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])

VECTOR, MATRIX = types.float64[::1], types.float64[:, ::1]
INDICES, INDEX_MATRIX = types.int64[::1], types.int64[:, ::1]
GENERATOR = types.NumPyRandomGeneratorType("NumPyRandomGeneratorType")

_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "fastmath": {"contract"}}
_INNER = _OPTIONS | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def helper(function: Function) -> Function:
    """Compile a function that only other compiled functions call."""
    return numba.njit(**_INNER)(function)


def inlined(function: Function) -> Function:
    """A helper that is merged into its callers, so that their loops vectorise."""
    return numba.njit(**_INNER, forceinline=True)(function)


def summing(function: Function) -> Function:
    """A helper whose sums may be reordered, which vectorises them.

    A loop that sums must not also store: LLVM would choose its order by the arrays' addresses, and draws would differ.
    """
    return numba.njit(**_INNER | {"fastmath": {"contract", "reassoc"}})(function)


def interpreted(function: Function) -> Function:
    """A helper as Python can call it."""
    return function.py_func  # type: ignore[attr-defined]


class Kernel:
    """A function with one signature, compiled or loaded from the cache on first use.

    Python calls it, or passes its `pointer` to another kernel. The chain's loop takes its likelihood
    and its prior that way, and so is compiled once for all of them.
    """

    def __init__(self, function: Callable[..., Any], signature: Any) -> None:
        self.function, self.signature = function, signature

    @cached_property
    def compiled(self) -> Any:
        with numba.core.compiler_lock.global_compiler_lock, warnings.catch_warnings():
            warnings.simplefilter("ignore", NumbaExperimentalFeatureWarning)
            others, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(cache_folder())
            try:
                return numba.njit(self.signature, cache=True, nogil=True, **_OPTIONS)(self.function)
            finally:
                numba.config.CACHE_DIR = others

    @cached_property
    def pointer(self) -> Any:
        """With its address and type worked out once, which takes Numba longer than a small model's whole pass."""
        pointer = types.CompileResultWAP(self.compiled.get_compile_result(self.signature))
        pointer._numba_type_ = numba.typeof(pointer)
        return pointer

    def __call__(self, *arguments: Any) -> Any:
        return self.compiled(*arguments)


def kernel(signature: Any) -> Callable[[Callable[..., Any]], Kernel]:
    return lambda function: Kernel(function, signature)


def record(cls: type, *fields: Any) -> Any:
    """The Numba type of a named tuple."""
    return types.BaseTuple.from_types(fields, cls)
