"""An index of sampled k-mers: which sequences share each one, and where."""

from typing import NamedTuple

import numpy as np

from mrmc.errors import DataError
from mrmc.machine import require_memory
from mrmc.native.jit import inner, kernel
from mrmc.reads.distinct import LOW_HALF, MIXER
from mrmc.reads.letters import AMBIGUOUS, BASE_CODE
from mrmc.texts import Texts
from mrmc.threads import in_parallel

K = 19
# A seed is compared with this many of the sequences that hold it, the best-ranked ones, so that
# the work grows with the number of reads and not with its square.
MOST_HOLDERS = 12
MOST_SEEDS = 2**31 - 1
BYTES_PER_SEED = 32
BASES_PER_TASK = 1 << 21
# The columns of Seeds.table. A place is twice the position, plus one on the reverse strand.
OWNER, PLACE, FIRST_HOLDER, COPIES = range(4)


class Seeds(NamedTuple):
    table: np.ndarray  # a row per seed, sequence after sequence
    offsets: np.ndarray  # where each sequence's rows start
    holders: np.ndarray  # owner << 32 | place, with those of equal k-mers side by side
    stride: int  # one k-mer in this many is a seed


def index_seeds(sequences: Texts) -> Seeds:
    stride = int(np.clip(np.sqrt(np.median(sequences.lengths)) / 3, 4, 16))
    bases = int(sequences.lengths.sum())
    advice = "Bin a part of the reads, or assemble them and bin the contigs."
    if bases / stride > 0.9 * MOST_SEEDS:
        raise DataError(f"{bases:,} bases are more than one run can index. {advice}")
    require_memory(bases / stride * BYTES_PER_SEED, f"Finding overlaps among {bases:,} bases", advice)

    parts = even_slices(sequences.lengths)
    found = dict(enumerate(in_parallel(lambda part: _sample(sequences.take(part), stride), parts)))
    offsets = np.concatenate([[0], *(counts for _, counts in found.values())]).cumsum()
    table, holders = np.empty((offsets[-1], 4), np.int32), np.empty(offsets[-1] + MOST_HOLDERS, np.int64)
    keys = holders[: offsets[-1]]

    def enter(number: int) -> None:
        _enter(found.pop(number)[0], parts[number].start, parts[number].stop, offsets, table, keys)

    list(in_parallel(enter, range(len(parts))))
    keys.sort()
    # Cut between k-mers, so that each task has whole lists.
    cuts = [*np.searchsorted(keys, keys[:: 1 << 18] & ~LOW_HALF).tolist(), len(keys)]
    list(in_parallel(lambda i: _list_holders(keys, cuts[i], cuts[i + 1], table), range(len(cuts) - 1)))
    return Seeds(table, offsets, holders, stride)


def even_slices(lengths: np.ndarray, bases: int = BASES_PER_TASK) -> list[slice]:
    """Consecutive items, about `bases` at a time."""
    cuts = [*np.flatnonzero(np.diff(np.cumsum(lengths) // bases, prepend=-1)).tolist(), len(lengths)]
    return [slice(cuts[i], cuts[i + 1]) for i in range(len(cuts) - 1)]


@kernel
def _sample(sequences: Texts, stride: int) -> tuple[np.ndarray, np.ndarray]:
    """Each seed as hash << 32 | place, and the number in each sequence."""
    seeds = np.empty(sequences.lengths.sum() + 1, np.int64)
    counts = np.empty(len(sequences.lengths), np.int64)
    end = 0
    for i in range(len(counts)):
        start = sequences.starts[i]
        counts[i] = _sample_one(sequences.data[start : start + sequences.lengths[i]], stride, seeds[end:])
        end += counts[i]
    return seeds[:end].copy(), counts


@inner
def _sample_one(letters: np.ndarray, stride: int, seeds: np.ndarray) -> np.int64:
    limit = np.uint64((1 << 62) // stride) << np.uint64(2)
    forward = backward = np.int64(0)
    count, ready = np.uint64(0), K - 1
    for position in range(len(letters)):
        base = np.int64(BASE_CODE[letters[position]])
        if base == AMBIGUOUS:
            ready = position + K
        forward = (forward << 2 | base & 3) & ((1 << 2 * K) - 1)
        backward = backward >> 2 | (~base & 3) << 2 * (K - 1)
        # The constant keeps poly-A and poly-G, which instruments make up, from being seeds.
        digest = np.uint64(min(forward, backward) ^ 0x1B1B1B1B1B) * MIXER
        seeds[count] = np.int64(digest >> np.uint64(26)) << 32 | 2 * (position - K + 1) + (backward < forward)
        count += np.uint64((digest < limit) & (position >= ready))
    return np.int64(count)


@kernel
def _enter(found: np.ndarray, first: int, stop: int, offsets: np.ndarray, table: np.ndarray, keys: np.ndarray) -> None:
    for owner in range(first, stop):
        for seed in range(offsets[owner], offsets[owner + 1]):
            packed = found[seed - offsets[first]]
            table[seed, OWNER], table[seed, PLACE] = owner, packed & LOW_HALF
            table[seed, FIRST_HOLDER], table[seed, COPIES] = 0, 1
            keys[seed] = packed & ~LOW_HALF | seed


@kernel
def _list_holders(keys: np.ndarray, start: int, stop: int, table: np.ndarray) -> None:
    """Turn sorted keys (hash << 32 | seed) into holders, and point each seed to its list."""
    while start < stop:
        end = start + 1
        while end < stop and keys[end] >> 32 == keys[start] >> 32:
            end += 1
        if end - start > 1:
            for entry in range(start, end):
                seed = keys[entry] & LOW_HALF
                table[seed, FIRST_HOLDER], table[seed, COPIES] = start, end - start
                keys[entry] = np.int64(table[seed, OWNER]) << 32 | table[seed, PLACE]
        start = end
