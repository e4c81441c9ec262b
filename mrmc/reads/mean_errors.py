"""For each base of each distinct sequence, the mean over its reads of the error probability that their qualities give.

A mean is kept as a Phred score in 256ths, which is fine enough that a later batch can add to it.
"""

import numpy as np

from mrmc.native.jit import inner, kernel
from mrmc.native.words import unsigned
from mrmc.reads.distinct import grown
from mrmc.reads.qualities import PHRED_ZERO
from mrmc.texts import Texts

STEPS = 256
DECAY = np.log(10) / 10 / STEPS
# By the two bytes of a score.
COARSE, FINE = np.exp(-DECAY * STEPS * (np.arange(256) - PHRED_ZERO)), np.exp(-DECAY * np.arange(STEPS))
RECORDS, READS, START = range(3)  # columns of a table with a row per distinct sequence


def as_scores(qualities: Texts) -> Texts:
    packed = qualities.compact()
    return packed._replace(data=packed.data * np.uint16(STEPS))


class ErrorSums:
    """Most sequences are seen once, and keep just their scores. One that is seen again moves to sums."""

    def __init__(self) -> None:
        self._table, self._used = np.zeros((0, 3), np.int64), np.zeros(2, np.int64)
        self._singles, self._sums = np.empty(0, np.uint16), np.empty(0)

    def add(self, numbers: np.ndarray, scores: Texts, is_backwards: np.ndarray, sizes: np.ndarray) -> None:
        """`numbers` are those that a Dereplicator gave, and `sizes` the reads that each record stands for."""
        if (most := numbers.max(initial=0) + 1) > len(self._table):
            self._table = np.concatenate([self._table, np.zeros((most, 3), np.int64)])
        (singles, sums), bases = self._used.tolist(), scores.lengths.sum()
        self._singles, self._sums = (
            grown(self._singles, singles, singles + bases),
            grown(self._sums, sums, sums + bases),
        )
        _add(numbers, scores, is_backwards, sizes.astype(np.int64), self._table, self._singles, self._sums, self._used)

    def means(self, numbers: np.ndarray, lengths: np.ndarray, is_backwards: np.ndarray) -> np.ndarray:
        """The scores of these sequences, end to end."""
        means = np.empty(lengths.sum(), np.uint16)
        _divide(self._table[numbers], lengths, is_backwards, self._singles, self._sums, means)
        return means


@inner
def error_of(score: int) -> float:
    return COARSE[unsigned(score >> 8)] * FINE[unsigned(score & 255)]


@kernel
def _add(
    numbers: np.ndarray,
    scores: Texts,
    is_backwards: np.ndarray,
    sizes: np.ndarray,
    table: np.ndarray,
    singles: np.ndarray,
    sums: np.ndarray,
    used: np.ndarray,
) -> None:
    for i, number in enumerate(numbers):
        if number < 0:
            continue
        length, records, earlier = scores.lengths[i], table[number, RECORDS], table[number, START]
        first, step = (scores.starts[i] + length - 1, -1) if is_backwards[i] else (scores.starts[i], 1)
        if records < 2:
            table[number, START] = used[records]
            used[records] += length
        start, reads = table[number, START], table[number, READS]
        table[number, RECORDS], table[number, READS] = records + 1, reads + sizes[i]
        if records == 0:
            for at in range(length):
                singles[unsigned(start + at)] = scores.data[unsigned(first + step * at)]
            continue
        for at in range(length):
            so_far = sums[unsigned(start + at)] if records > 1 else reads * error_of(singles[unsigned(earlier + at)])
            sums[unsigned(start + at)] = so_far + sizes[i] * error_of(scores.data[unsigned(first + step * at)])


@kernel
def _divide(
    table: np.ndarray,
    lengths: np.ndarray,
    is_backwards: np.ndarray,
    singles: np.ndarray,
    sums: np.ndarray,
    means: np.ndarray,
) -> None:
    written = 0
    for i, length in enumerate(lengths):
        first, step = (table[i, START] + length - 1, -1) if is_backwards[i] else (table[i, START], 1)
        own, reads = means[written : written + length], table[i, READS]
        if table[i, RECORDS] == 1:
            for at in range(length):
                own[at] = singles[unsigned(first + step * at)]
        else:
            for at in range(length):
                own[at] = PHRED_ZERO * STEPS - np.log(sums[unsigned(first + step * at)] / reads) / DECAY + 0.5
        written += length
