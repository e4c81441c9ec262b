"""The cache of compiled kernels, which makes a warm start quick."""

import hashlib
import os
import pickle
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from llvmlite import binding
from numba.core import caching, compiler, config, serialize
from numba.core.runtime import _nrt_python  # type: ignore[attr-defined]

from mrmc.progress import log


@cache
def _digest(*sources: Path) -> str:
    return hashlib.sha1(b"".join(source.read_bytes() for source in sources)).hexdigest()[:12]


# A kernel freezes the constants and functions of any module, so a change anywhere makes every entry stale.
PACKAGE = _digest(*sorted(Path(__file__).parents[1].rglob("*.py")))
# By kernel, as module.function: what to do, once, if it is not stored. That may store it.
before_compiling: dict[str, Callable[[], None]] = {}


class KernelCache(caching.NullCache):
    """In place of numba's own, from which it differs in four ways.

    A hit skips loading the compiler, which costs more than a small run does. Entries depend on the whole package's
    source. They are read from folders that cannot be written. There is no index for simultaneous first runs to garble.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._source = Path(function.__code__.co_filename)
        self._name = f"{self._source.stem}.{function.__name__}"
        # Taken now, since an upgrade may replace the file before the first call.
        self._version = PACKAGE + _digest(self._source)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        for entry in self._entries(sig, target_context.codegen()):
            with suppress(OSError):
                stored = entry.read_bytes()
                # A power cut can leave an entry short, or with holes.
                if stored[:4] == _checksum(stored[4:]):
                    _link_runtime()
                    return compiler.CompileResult._rebuild(target_context, *pickle.loads(stored[4:]))
        _announce_compile()
        if prepare := before_compiling.pop(self._name, None):
            prepare()
            return self.load_overload(sig, target_context)
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        if cres.library.has_dynamic_globals:  # addresses, which hold only in this process
            return
        *parts, environments = cres._reduce()
        # Restoring an environment imports the part of the compiler that made it, and most are empty.
        code = serialize.dumps((*parts, [each for each in environments if each.consts]))
        for entry in self._entries(sig, cres.codegen):
            draft = entry.with_suffix(f".{os.urandom(8).hex()}")
            try:
                entry.parent.mkdir(parents=True, exist_ok=True)
                draft.write_bytes(_checksum(code) + code)
                draft.replace(entry)
                for other in entry.parent.glob(f"{self._name}.*.nbc"):
                    if self._version not in other.name:
                        other.unlink(missing_ok=True)
                return
            except OSError as error:
                cause = error.strerror
                with suppress(OSError):
                    draft.unlink()
        _announce_unsaved(cause)

    def _entries(self, sig: Any, codegen: Any) -> Iterator[Path]:
        """Beside the source or in NUMBA_CACHE_DIR, and else in the user's cache."""
        key = repr((sig, codegen.magic_tuple(), numba.__version__, config.BOUNDSCHECK))  # type: ignore[attr-defined]
        home = self._source.parent
        own = f"{home.name}_{hashlib.sha1(bytes(home)).hexdigest()}"
        first = Path(config.CACHE_DIR, own) if config.CACHE_DIR else home / "__pycache__"  # type: ignore[attr-defined]
        name = f"{self._name}.{self._version}.{hashlib.sha1((key + sys.version).encode()).hexdigest()}.nbc"
        yield first / name
        from platformdirs import user_cache_path

        yield user_cache_path("numba") / own / name


@cache
def _link_runtime() -> None:
    """What `rtsys.initialize` does, but for compiling the functions of which each kernel has a copy."""
    for name, address in _nrt_python.c_helpers.items():
        binding.add_symbol(name if name.startswith("_") else f"NRT_{name}", address)


def _checksum(code: bytes) -> bytes:
    return zlib.crc32(code + b"mrmc").to_bytes(4)


@cache
def _announce_compile() -> None:
    log.info("Compiling for this machine. That happens once; later runs start at once.")


@cache
def _announce_unsaved(cause: str) -> None:
    log.warning("Compiled code cannot be kept (%s), so every run compiles. Set NUMBA_CACHE_DIR to a folder.", cause)
