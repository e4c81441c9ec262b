"""Opening read files, and naming samples after them."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from xopen import xopen

from mrmc.errors import DataError, UsageError
from mrmc.reads.parser import Batch, parse

AnyPath = str | os.PathLike[str]
BLOCK_BYTES = 1 << 20
EXTENSIONS = re.compile(r"(\.(fastq|fq|fasta|fa|fna|fsa|fas|ffn|seq|txt))?(\.(gz|bgz|bz2|xz|zst))?$", re.IGNORECASE)


def read_batches(path: AnyPath) -> Iterator[Batch]:
    """The reads of a FASTA or FASTQ file, plain or compressed, whatever its extension."""
    return parse(_blocks(path), str(path))


def name_samples(paths: AnyPath | Iterable[AnyPath]) -> dict[str, Path]:
    """Each file under its sample's name: its own, less the extensions."""
    samples: dict[str, Path] = {}
    seen: dict[tuple[int, int], Path] = {}
    for path in map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths):
        if not path.exists() or path.is_dir():
            problem = "is a folder. Name the files in it" if path.is_dir() else "does not exist. Check the path"
            raise DataError(f"{path} {problem}.")
        status = path.stat()
        name, identity = sample_name(path.name), (status.st_dev, status.st_ino)
        if identity in seen:
            raise DataError(f"{seen[identity]} and {path} are the same file. Give it once.")
        if name in samples:
            raise DataError(f"{samples[name]} and {path} would both be the sample {name!r}. Rename one, or join them.")
        samples[name] = seen[identity] = path
    if not samples:
        raise UsageError("No read files were given.")
    return samples


def sample_name(file_name: str) -> str:
    return EXTENSIONS.sub("", file_name) or file_name


def _blocks(path: AnyPath) -> Iterator[bytes]:
    with Path(path).open("rb") as raw:
        try:
            # Given a file and no name, xopen goes by the content.
            with xopen(open(raw.fileno(), "rb", closefd=False), "rb", threads=0) as file:
                while block := file.read(BLOCK_BYTES):
                    yield block
        except Exception as error:  # each decompressor has errors of its own
            raise DataError(f"{path} is cut short or damaged ({error}). Copy or download it again.") from error
