"""The decorators that compile every kernel, and the cache that makes a warm start quick."""

import hashlib
import os
import pickle
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

import numba.extending
from llvmlite import binding
from numba.core import caching, serialize
from numba.core.runtime import _nrt_python

from mrmc.progress import log

Function = TypeVar("Function", bound=Callable[..., Any])
# Numba's own stubs reject options that it takes, and count an intrinsic's typing context as an argument.
njit: Any = numba.njit
intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = numba.extending.intrinsic
INNER_OPTIONS: Any = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL, and is compiled once per machine."""
    dispatcher = njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    dispatcher._cache = _KernelCache(function)
    return dispatcher


def inner(function: Function) -> Function:
    """Compile a function that only kernels call. It counts no references, so it may not allocate."""
    return njit(forceinline=True, **INNER_OPTIONS)(function)


def outlined(function: Function) -> Function:
    """Like `inner`, for a long function: a call is cheaper than compiling a copy of it into each caller."""
    return njit(**INNER_OPTIONS)(function)


class _KernelCache(caching.FunctionCache):
    """numba's cache, in its usual folder, with three changes.

    A hit skips loading the compiler, which costs more than a small run does. An entry goes stale when
    any module that the kernel draws on changes. There is no index for simultaneous first runs to garble.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        entry = self._entry(sig, target_context.codegen())
        if not entry.exists():
            _announce_compile()
            return None
        _link_runtime()
        return self._impl.rebuild(target_context, pickle.loads(entry.read_bytes()))

    def save_overload(self, sig: Any, data: Any) -> None:
        if self._impl.check_cachable(data):
            self._impl.locator.ensure_cache_path()
            entry = self._entry(sig, data.codegen)
            draft = entry.with_suffix(f".{os.urandom(8).hex()}")
            *code, environments = self._impl.reduce(data)
            # Restoring an environment imports the part of the compiler that made it, and most are empty.
            draft.write_bytes(serialize.dumps((*code, [each for each in environments if each.consts])))
            draft.replace(entry)

    def _entry(self, sig: Any, codegen: Any) -> Path:
        # A named tuple among the arguments may bring compiled methods of its own.
        owners = [self._py_func, *(kind.instance_class for kind in sig if hasattr(kind, "instance_class"))]
        modules = {name for owner in owners for name in _modules_used(owner.__module__, set())}
        sources = [_digest(name) for name in sorted(modules)]
        key = repr((sig, codegen.magic_tuple(), numba.__version__, sources))
        return Path(self.cache_path, f"{self._impl.filename_base}.{hashlib.sha1(key.encode()).hexdigest()}.nbc")


def _modules_used(name: str, found: set[str]) -> set[str]:
    """A module, and those of ours that it imports from, directly or not."""
    found.add(name)
    for value in list(vars(sys.modules[name]).values()):
        home = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
        if isinstance(home, str) and home.startswith("mrmc.") and home not in found:
            _modules_used(home, found)
    return found


@cache
def _link_runtime() -> None:
    """What `rtsys.initialize` does, but for compiling the functions of which each kernel has a copy."""
    for name, address in _nrt_python.c_helpers.items():
        binding.add_symbol(name if name.startswith("_") else f"NRT_{name}", address)


@cache
def _digest(module: str) -> str:
    return hashlib.sha1(Path(str(sys.modules[module].__file__)).read_bytes()).hexdigest()


@cache
def _announce_compile() -> None:
    log.info("Compiling for this machine. That happens once; later runs start at once.")
