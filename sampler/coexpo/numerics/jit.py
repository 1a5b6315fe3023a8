"""How functions are compiled. Numba is imported on first use, so a module may hold kernels and still load quickly.

Compiled code allocates nothing, so it runs without reference counting, which would otherwise cost more than the
arithmetic of a small model. Its callers hand it scratch space.
"""

import hashlib
import os
import warnings
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Any, TypeVar, cast, get_args, get_origin, get_type_hints

import numpy as np
import platformdirs

Function = TypeVar("Function", bound=Callable[..., Any])

LIBRARY = Path(__file__).parents[1]
COMPILED_PACKAGES = ("numerics", "families", "priors", "mcmc")
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "fastmath": {"contract"}}


@cache
def cache_folder() -> Path:
    """A folder named for the sources, because Numba keeps a stale caller when a callee in another file changes."""
    digest = hashlib.sha256(os.fsencode(LIBRARY))
    for package in COMPILED_PACKAGES:
        for source in sorted((LIBRARY / package).rglob("*.py")):
            digest.update(source.read_bytes())
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("coexpo")
    return Path(root, f"kernels-{digest.hexdigest()[:16]}")


class Helper:
    """A function that compiled code calls compiled, and that Python calls as it is written."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        self.function, self.options = function, _OPTIONS | options

    @cached_property
    def _numba_type_(self) -> Any:
        import numba

        self._dispatcher = numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **self.options)(self.function)
        return numba.typeof(self._dispatcher)

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments)


def helper(function: Function) -> Function:
    return cast(Function, Helper(function))


def inlined(function: Function) -> Function:
    """A helper that is merged into its callers, so that their loops vectorise."""
    return cast(Function, Helper(function, forceinline=True))


def summing(function: Function) -> Function:
    """A helper whose sums may be reordered, which vectorises them.

    A loop that sums must not also store: LLVM would choose its order by the arrays' addresses, and draws would differ.
    """
    return cast(Function, Helper(function, fastmath={"contract", "reassoc"}))


class Compiled:
    """Decorates a function to be compiled for the types in its annotations, or loaded from the cache, on first use.

    Python calls it, or passes its `pointer` to another. The chain's loop takes its likelihood and its prior that way,
    and so is compiled once for all of them.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    @cached_property
    def signature(self) -> Any:
        *arguments, result = map(_numba_type, get_type_hints(self.function, include_extras=True).values())
        return result(*arguments)

    @cached_property
    def dispatcher(self) -> Any:
        import numba

        with numba.core.compiler_lock.global_compiler_lock, warnings.catch_warnings():
            warnings.simplefilter("ignore", numba.NumbaExperimentalFeatureWarning)
            others, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(cache_folder())
            try:
                return numba.njit(self.signature, cache=True, nogil=True, **_OPTIONS)(self.function)
            finally:
                numba.config.CACHE_DIR = others

    @cached_property
    def pointer(self) -> Any:
        """With its address and type worked out once, which takes Numba longer than a small model's whole pass."""
        import numba

        pointer = numba.types.CompileResultWAP(self.dispatcher.get_compile_result(self.signature))
        pointer._numba_type_ = numba.typeof(pointer)
        return pointer

    def __call__(self, *arguments: Any) -> Any:
        return self.dispatcher(*arguments)


def _numba_type(annotation: Any) -> Any:
    """Of a scalar, a generator, an array that states its dimensions, a function, or a named tuple of these."""
    from numba import types

    if get_origin(annotation) is Annotated:
        _, scalar, dimensions = get_args(annotation)
        return types.Array(getattr(types, scalar), dimensions, "C")
    if get_origin(annotation) is Callable:
        arguments, result = get_args(annotation)
        return types.FunctionType(_numba_type(result)(*map(_numba_type, arguments)))
    if annotation is np.random.Generator:
        return types.NumPyRandomGeneratorType("NumPyRandomGeneratorType")
    scalars = {float: types.float64, int: types.int64, bool: types.boolean, None: types.none, type(None): types.none}
    if annotation in scalars:
        return scalars[annotation]
    fields = get_type_hints(annotation, include_extras=True).values()
    return types.BaseTuple.from_types(list(map(_numba_type, fields)), annotation)
