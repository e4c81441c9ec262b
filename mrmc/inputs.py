"""Opening a user's file, whatever its compression."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from xopen import xopen

from mrmc.errors import DataError, MrmcError

AnyPath = str | os.PathLike[str]


def require_file(path: AnyPath) -> Path:
    """A pipe counts as a file."""
    if (path := Path(path)).is_dir():
        raise DataError(f"{path} is a folder. Name the files in it.")
    if not path.exists():
        raise DataError(f"{path} does not exist. Check the path.")
    return path


@contextmanager
def opened(path: AnyPath) -> Iterator[io.BufferedReader]:
    """The bytes of a file, uncompressed. Whatever goes wrong while they are parsed is reported against the file."""
    with require_file(path).open("rb") as raw:
        try:
            # Given a file and no name, xopen goes by the content.
            with xopen(open(raw.fileno(), "rb", closefd=False), "rb", threads=0) as file:
                yield io.BufferedReader(file)  # type: ignore[arg-type]
        except (MrmcError, MemoryError):
            raise
        except UnicodeDecodeError as error:
            raise DataError(
                f"{path} is not UTF-8 text: it may be UTF-16, a Windows code page or no table at all. "
                'Save it as "CSV UTF-8" or as .xlsx.'
            ) from error
        except Exception as error:  # each decompressor and parser has errors of its own
            raise DataError(f"{path} is cut short or damaged ({error}). Copy or download it again.") from error
