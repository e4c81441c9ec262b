"""The seven UDFs as STREAM commands. Pig's serializer escapes nothing, so fields are taken as they come."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Any, BinaryIO

from mrmc.reads.files import BLOCK_BYTES
from mrmc.reads.parser import parse
from mrmc.udfs.sketching import read_rows

ROWS_PER_BLOCK = 256
# How many of its first arguments a UDF wants as bags. Here each is the whole of the task's input.
BAGS = {"CalculatePairwiseSimilarity": 2, "AgglomerativeHierarchicalClustering": 1, "GreedyClustering": 1}


def stream(udf: Callable[..., Iterable[Any]], file: BinaryIO, arguments: list[str]) -> Iterator[bytes]:
    rows = iter(_results(udf, file, arguments))
    while block := list(islice(rows, ROWS_PER_BLOCK)):
        yield "".join("\t".join(map(str, row)) + "\n" for row in block).encode()


def _results(udf: Callable[..., Iterable[Any]], file: BinaryIO, arguments: list[str]) -> Iterable[Any]:
    if udf.__name__ == "FastaStorage":
        return read_rows(parse(iter(partial(file.read, BLOCK_BYTES), b""), "The streamed text"))
    rows = (line.decode(errors="replace").removesuffix("\n").split("\t") for line in file)
    if udf.__name__ in BAGS:
        return udf(*[list(rows)] * BAGS[udf.__name__], *arguments)
    # Fields after the value and its id pass through.
    return ((*result, *row[2:]) for row in rows for result in udf(*row[:2], *arguments))
