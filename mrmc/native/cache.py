"""The cache of compiled kernels, which makes a warm start quick."""

import hashlib
import os
import pickle
import sys
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numba
from llvmlite import binding
from numba.core import caching, serialize
from numba.core.runtime import _nrt_python  # type: ignore[attr-defined]

from mrmc.progress import log


def keep_compiled(dispatcher: Any) -> None:
    try:
        dispatcher._cache = _KernelCache(dispatcher.py_func)
    except RuntimeError:  # numba found no folder to write in
        _announce_unsaved("no folder can be written")


class _KernelCache(caching.FunctionCache):
    """numba's cache, in its usual folder, with three changes.

    A hit skips loading the compiler, which costs more than a small run does. An entry goes stale when
    any module that the kernel draws on changes. There is no index for simultaneous first runs to garble.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        stored = b""
        with suppress(OSError):
            stored = self._entry(sig, target_context.codegen()).read_bytes()
        # A power cut can leave an entry short, or with holes.
        if not stored or stored[:4] != _checksum(stored[4:]):
            _announce_compile()
            return None
        _link_runtime()
        return self._impl.rebuild(target_context, pickle.loads(stored[4:]))

    def save_overload(self, sig: Any, data: Any) -> None:
        if self._impl.check_cachable(data):
            *parts, environments = self._impl.reduce(data)
            # Restoring an environment imports the part of the compiler that made it, and most are empty.
            code = serialize.dumps((*parts, [each for each in environments if each.consts]))
            entry = self._entry(sig, data.codegen)
            draft = entry.with_suffix(f".{os.urandom(8).hex()}")
            try:
                self._impl.locator.ensure_cache_path()
                draft.write_bytes(_checksum(code) + code)
                draft.replace(entry)
            except OSError as error:
                with suppress(OSError):
                    draft.unlink()
                _announce_unsaved(error.strerror)

    def _entry(self, sig: Any, codegen: Any) -> Path:
        # A named tuple among the arguments may bring compiled methods of its own.
        owners = [self._py_func, *(kind.instance_class for kind in sig if hasattr(kind, "instance_class"))]
        modules = {name for owner in owners for name in _modules_used(owner.__module__, set())}
        sources = [source_digest(name) for name in sorted(modules)]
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


def _checksum(code: bytes) -> bytes:
    return zlib.crc32(code).to_bytes(4)


@cache
def source_digest(module: str) -> str:
    return hashlib.sha1(Path(str(sys.modules[module].__file__)).read_bytes()).hexdigest()


@cache
def _announce_compile() -> None:
    log.info("Compiling for this machine. That happens once; later runs start at once.")


@cache
def _announce_unsaved(cause: str) -> None:
    log.warning("Compiled code cannot be kept (%s), so every run compiles. Set NUMBA_CACHE_DIR to a folder.", cause)
