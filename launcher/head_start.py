"""A first run compiles on two cores: the search in its own process, and reading and writing in a second one.

numba compiles one kernel at a time, and only once it is called. So each side calls its kernels on two made-up reads.
"""

import os
import subprocess
import sys
from fractions import Fraction

import numpy as np

from mrmc.launcher.supervisor import die_with
from mrmc.native.cache import before_compiling
from mrmc.texts import Texts
from mrmc.threads import thread_count

FIRST_KERNEL = "scanner.scan"


def share_compiling(threads: int | None) -> None:
    """Call this before a run that searches by identity. It does nothing once the kernels are stored."""
    if (threads or thread_count()) > 1:
        before_compiling[FIRST_KERNEL] = _compile_side_by_side


def _compile_side_by_side() -> None:
    from mrmc.measures.identity import Identity
    from mrmc.measures.search import Index

    command = [sys.executable, "-P", "-m", __name__, str(os.getpid())]
    # Whatever the other process fails to store is compiled here later, with the usual messages.
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
        Index(Identity.of(Texts.of(["ACGT"]), Fraction(1), Fraction(1), True), (0, 1)).admit(np.arange(1))


def _compile_reading_and_writing() -> None:
    from mrmc.output.tsv import Column, join_rows
    from mrmc.reads.parser import parse
    from mrmc.reads.pool import pool_batches

    reads, distinct = pool_batches([""], ((0, batch) for batch in parse([b">a\nACGG\n>b\nTTGA\n"], "")), True)
    join_rows([Column.of_ids(reads.ids).cells, distinct.as_commonly_read(np.arange(2))])


if __name__ == "__main__":
    die_with(int(sys.argv[1]))
    _compile_reading_and_writing()
