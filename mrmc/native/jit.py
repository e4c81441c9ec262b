"""The decorators that compile every kernel."""

from collections.abc import Callable
from typing import Any

import numba.extending

from mrmc.native.cache import KernelCache
from mrmc.native.frames import Function, with_room_for_calls
from mrmc.native.linking import LinkOnlyCompiler, ignoring_constants

# Numba's own stubs reject options that it takes, and count an intrinsic's typing context as an argument.
njit: Any = numba.njit
intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = numba.extending.intrinsic
INNER_OPTIONS: Any = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
INNER_OPTIONS["pipeline_class"] = LinkOnlyCompiler


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL, and is compiled once per machine."""
    dispatcher = njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    dispatcher._cache, compile_for = KernelCache(function), dispatcher.compile
    dispatcher.compile = with_room_for_calls(lambda signature: compile_for(signature))
    return dispatcher


def inner(function: Function) -> Function:
    """Compile a function that only kernels call. It counts no references, so it may not allocate."""
    return ignoring_constants(njit(forceinline=True, **INNER_OPTIONS)(function))


def outlined(function: Function) -> Function:
    """Like `inner`, for a long function: a call is cheaper than compiling a copy of it into each caller."""
    return ignoring_constants(njit(**INNER_OPTIONS)(function))
