"""Which sequences hold each word of eight bases: the first step in finding parents and relatives."""

from typing import NamedTuple

import numpy as np

from mrmc.machine import require_memory
from mrmc.measures.kmers import kmers_of
from mrmc.native.jit import kernel
from mrmc.texts import Texts

WORD = 8
WORDS = 4**WORD
SEQUENCES_PER_STEP = 4096


class WordIndex(NamedTuple):
    """The sequences that hold word w are holders[starts[w]:starts[w + 1]], in ascending order."""

    starts: np.ndarray
    holders: np.ndarray

    @classmethod
    def of(cls, sequences: Texts) -> "WordIndex":
        require_memory(4 * sequences.lengths.sum(), "The index of words", "Use fewer or shorter sequences.")

        def post(places: np.ndarray, holders: np.ndarray) -> None:
            last = np.full(WORDS, -1)
            for first in range(0, sequences.size, SEQUENCES_PER_STEP):
                part = sequences.take(slice(first, first + SEQUENCES_PER_STEP))
                _post(*kmers_of(part, WORD), first, last, places, holders)

        starts = np.zeros(WORDS + 1, np.int64)
        post(starts[1:], np.empty(0, np.int32))  # with no room, it only counts
        index = cls(np.cumsum(starts), np.empty(starts.sum(), np.int32))
        post(index.starts[:-1].copy(), index.holders)
        return index


@kernel
def _post(
    words: np.ndarray, offsets: np.ndarray, first: int, last: np.ndarray, places: np.ndarray, holders: np.ndarray
) -> None:
    for i in range(len(offsets) - 1):
        for word in words[offsets[i] : offsets[i + 1]]:
            if last[word] != first + i:
                last[word] = first + i
                if len(holders):
                    holders[places[word]] = first + i
                places[word] += 1


@kernel
def count_shared(
    index: WordIndex, words: np.ndarray, counts: np.ndarray, leaders: np.ndarray, leads: np.ndarray
) -> None:
    """Add to `counts` the words that each of the first sequences holds, and note who leads after each word."""
    leader = lead = 0
    for step in range(len(words)):
        for place in range(index.starts[words[step]], index.starts[words[step] + 1]):
            holder = index.holders[np.uint64(place)]
            if holder >= len(counts):
                break
            counts[np.uint32(holder)] = count = counts[np.uint32(holder)] + 1
            if count >= lead and (count > lead or holder < leader):
                leader, lead = holder, count
        leaders[step], leads[step] = leader, lead


def race(index: WordIndex, words: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`count_shared`, which gives the leading sequence and its count for each prefix of `words`."""
    leaders, leads = np.empty(len(words), np.int64), np.empty(len(words), np.int64)
    count_shared(index, np.ascontiguousarray(words), counts, leaders, leads)
    return leaders, leads
