"""A result folder appears whole or not at all, and replaces nothing but an earlier result."""

import ctypes
import json
import os
import platform
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mrmc import __version__
from mrmc.errors import SetupError

RUN_RECORD = "run.json"
FORMAT_VERSION = 1
# File browsers leave these in any folder that they show.
LITTER = {".DS_Store", "Thumbs.db"}
AT_FDCWD, RENAME_EXCHANGE = -100, 2


@contextmanager
def result_folder(path: str | os.PathLike[str], force: bool = False) -> Iterator[Path]:
    """Yield a hidden draft folder, which becomes `path` if the block succeeds."""
    target = Path(path).resolve()
    check_replaceable(target, force)
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".mrmc-draft-{os.urandom(6).hex()}")
    draft.mkdir()
    try:
        yield draft
        check_replaceable(target, force)
        if force and target.exists():
            _swap(draft, target)
        else:
            draft.rename(target)  # fails if another run has just filled it
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def check_replaceable(path: str | os.PathLike[str], force: bool) -> None:
    """Raise unless a result may be written to `path`."""
    target = Path(path)
    if target.resolve() == Path.cwd():
        raise SetupError(f"{target} is the current folder. Name a new folder for the result.")
    if not target.exists() or (target.is_dir() and not any(target.iterdir())):
        return
    try:
        record = json.loads((target / RUN_RECORD).read_bytes())
        written = set(record["files"]) if record["program"] == "mrmc" else set()
    except (OSError, ValueError, KeyError, TypeError):
        written = set()
    if not written:
        raise SetupError(f"{target} exists and is not an mrmc result. Name another folder.")
    if foreign := sorted(set(_files(target)) - written):
        raise SetupError(f"{target} holds {foreign[0]}, which mrmc did not write. Move it, or name another folder.")
    if not force:
        raise SetupError(f"{target} holds an earlier result. Add --force to replace it, or name another folder.")


def write_run_record(folder: Path, command: str, **facts: Any) -> None:
    """Write run.json. It lists the folder's files, so it comes last."""
    libraries = {name: sys.modules[name].__version__ for name in ("numpy", "numba", "scipy") if name in sys.modules}
    record: dict[str, Any] = {
        "program": "mrmc",
        "format": FORMAT_VERSION,
        "command": command,
        "versions": {"mrmc": __version__, "python": platform.python_version(), **libraries},
        **facts,
        "files": sorted({RUN_RECORD, *_files(folder)}),
    }
    (folder / RUN_RECORD).write_text(json.dumps(record, indent=2, default=_plain) + "\n")


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _files(folder: Path) -> list[str]:
    found = (path for path in folder.rglob("*") if path.name not in LITTER and not path.is_dir())
    return [path.relative_to(folder).as_posix() for path in found]


def _swap(draft: Path, target: Path) -> None:
    """In one step where the system can, so that even a killed run leaves a result at `target`."""
    exchange = getattr(ctypes.CDLL(None), "renameat2", None)
    if exchange and exchange(AT_FDCWD, bytes(draft), AT_FDCWD, bytes(target), RENAME_EXCHANGE) == 0:
        return
    earlier = target.rename(draft.with_name(draft.name.replace("draft", "earlier")))
    try:
        draft.rename(target)
    except BaseException:
        earlier.rename(target)
        raise
    earlier.rename(draft)
