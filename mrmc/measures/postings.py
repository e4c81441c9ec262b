"""An inverted index from tokens (k-mers or sketch values) to posting lists of slots, and the count filter on it.

A slot is a sequence's place in the index. Tokens are hashed to buckets and never compared: a collision can only
add candidates, so no pair is lost.

`probe` solves the T-occurrence problem by ScanCount (Li, Lu and Lu 2008, "Efficient merging and filtering
algorithms for approximate string searches"), on the shortest lists only. Say that a close sequence can lack at
most `spare` = 1 of the query's four tokens, whose lists are

    a: 7        b: 2 7        c: 2 5 9        d: 0 1 2 3 4 5 6 7 8 9

It must then be in one of any two lists, so a and b would do, and give the candidates 2 and 7. Each further list
asks for one more occurrence: of a, b and c it must be in two, which rules out 5 and 9. The long list d is not read.
Both candidates are known to lack one token. That is their LEAST, a lower bound on their edits.

Lists are not sorted by length, but counted by its bit length, and read up to a power of two.
"""

from typing import NamedTuple

import numpy as np

from mrmc.native.jit import inner, outlined
from mrmc.native.simd import prefetch
from mrmc.native.words import MIXER, bit_length, signed, unsigned

START, LENGTH, END_SLOT = range(3)  # columns of `lists`; END_SLOT is one past the last slot listed
SLOTS, ARENA_USED, BUCKETS_USED = range(3)  # cells of `usage`
SLOT, STRAND, LEAST, EXACT_TOTAL = range(4)  # columns of `candidates`; the last is 0 unless LEAST is the very edits
NO_FILTER = -1
TILE = 512  # `tiles` has room for a multiple of this many slots
LOOKAHEAD = 16
ALL_TOKENS = np.full(1, 255, np.uint8)
# Where even the shortest lists that must be read are long, these few more rule out many of their slots.
EXTRA_LISTS = 2


class Postings(NamedTuple):
    lists: np.ndarray  # a row per bucket
    arena: np.ndarray  # the lists, each in slot order, with room up to a power of two
    members: np.ndarray  # the sequence in each slot
    tiles: np.ndarray  # for a measure's own way of scanning every slot
    usage: np.ndarray
    wanted: np.ndarray  # a bit for each hash of a token that will be looked up, or ALL_TOKENS


class Scratch(NamedTuple):
    """One thread's working memory."""

    buckets: np.ndarray  # of the query's tokens
    counts: np.ndarray  # of shared tokens per slot, above baseline[0], which rises so that no query clears them
    baseline: np.ndarray
    by_size: np.ndarray  # how many of the query's lists have a length of each bit length
    by_slot: np.ndarray  # a vector of counts, for reading them one by one
    candidates: np.ndarray
    work: np.ndarray  # the measure's own
    words: np.ndarray  # the same, as 64-bit integers

    @classmethod
    def sized(cls, tokens: int, slots: int, work_bytes: int) -> "Scratch":
        words = np.zeros(-(-work_bytes // 8), np.int64)
        return cls(
            np.empty(tokens, np.uint64),
            np.zeros(slots, np.int32),
            np.zeros(1, np.int64),
            np.zeros(33, np.int64),
            np.zeros(64, np.uint16),
            np.empty((3 * slots + 1, 4), np.int32),  # both strands, and one probe not yet filtered
            words.view(np.uint8),
            words,
        )


@inner
def bucket_of(index: Postings, token: int) -> int:
    return (token * MIXER >> unsigned(32)) * unsigned(len(index.lists)) >> unsigned(32)


@inner
def wanted_bit(wanted: np.ndarray, token: int) -> int:
    return signed((token * MIXER >> unsigned(32)) * unsigned(8 * len(wanted)) >> unsigned(32))


@inner
def is_wanted(wanted: np.ndarray, token: int) -> int:
    bit = wanted_bit(wanted, token)
    return signed(wanted[unsigned(bit >> 3)]) >> (bit & 7) & 1


@inner
def prefetch_list(index: Postings, bucket: int) -> None:
    prefetch(index.lists, 3 * signed(bucket))


@inner
def post_all(index: Postings, scratch: Scratch, tokens: int, slot: int) -> None:
    """Post the tokens in `scratch.buckets`. Prefetch each one's row of `lists`, then its posting list."""
    for token in range(tokens + 2 * LOOKAHEAD):
        if token < tokens:
            prefetch_list(index, scratch.buckets[token])
        if 0 <= token - LOOKAHEAD < tokens:
            bucket = scratch.buckets[token - LOOKAHEAD]
            prefetch(index.arena, signed(index.lists[bucket, START] + index.lists[bucket, LENGTH]) - 1)
        if token >= 2 * LOOKAHEAD:
            _post(index, scratch.buckets[token - 2 * LOOKAHEAD], slot)


@inner
def _post(index: Postings, bucket: int, slot: int) -> None:
    lists, arena = index.lists, index.arena
    start, length = signed(lists[bucket, START]), signed(lists[bucket, LENGTH])
    if lists[bucket, END_SLOT] > slot:
        return
    if length & (length - 1) == 0:
        moved = index.usage[ARENA_USED]
        for offset in range(length):
            arena[moved + offset] = arena[start + offset]
        lists[bucket, START] = start = moved
        index.usage[ARENA_USED] += max(1, 2 * length)
        index.usage[BUCKETS_USED] += length == 0
    arena[start + length] = slot
    lists[bucket, LENGTH], lists[bucket, END_SLOT] = length + 1, slot + 1


@inner
def length_from(index: Postings, bucket: int, slot: int) -> int:
    """The length of a list; 0 if it has nothing in `slot` or later."""
    return signed(index.lists[bucket, LENGTH]) * (index.lists[bucket, END_SLOT] > slot)


@outlined
def probe(
    index: Postings,
    scratch: Scratch,
    tokens: int,
    spare: int,
    window: tuple[int, int],
    cheap: int,
    budget: int,
    found: int,
) -> int:
    """Append the slots of the window that may lack no more than `spare` of the tokens in `scratch.buckets`.

    Lists of up to `cheap` entries are all read, and longer ones only as needed.
    LEAST is how many tokens a candidate is known to lack. Returns the new number of candidates, or
    NO_FILTER if the lists are longer than `budget`.
    """
    arena, counts, by_size, candidates = index.arena, scratch.counts, scratch.by_size, scratch.candidates
    for size in range(len(by_size)):
        by_size[size] = 0
    for bucket in scratch.buckets[:tokens]:
        by_size[unsigned(bit_length(length_from(index, bucket, window[0])))] += 1
        prefetch(arena, signed(index.lists[bucket, START]))
    if by_size[0] > spare:
        return found
    size, used, cost = 0, by_size[0], 0
    while used < tokens and (used <= spare + EXTRA_LISTS * (cheap < 1 << size < window[1] // 4) or 2 << size <= cheap):
        size += 1
        used += by_size[size]
        cost += by_size[size] << size - 1
    if cost > budget:
        return NO_FILTER

    if scratch.baseline[0] > 1 << 30:
        scratch.baseline[0] = 0
        for slot in range(len(counts)):
            counts[slot] = 0
    baseline = scratch.baseline[0] = scratch.baseline[0] + len(scratch.buckets)
    first, enough, copies = found, baseline + used - spare, 0
    for token in range(tokens):
        bucket, copies = scratch.buckets[token], copies + 1
        if token + 1 < tokens and scratch.buckets[token + 1] == bucket:  # a repeat's list is read once
            continue
        if 0 < length_from(index, bucket, window[0]) < 1 << size:
            start, stop = _within(index, bucket, window)
            for entry in range(unsigned(start), unsigned(stop)):
                slot = unsigned(arena[entry])
                counts[slot] = count = max(counts[slot], baseline) + copies
                if unsigned(count - enough) < unsigned(copies):  # it has just reached enough
                    candidates[unsigned(found), SLOT] = slot
                    found += 1
        copies = 0
    if used <= spare:  # no slot is ruled out, but the counts tell which to try first
        found = list_all(scratch, window, first)
    for row in range(unsigned(first), unsigned(found)):
        candidates[row, STRAND] = candidates[row, EXACT_TOTAL] = 0
        candidates[row, LEAST] = baseline + used - max(counts[unsigned(candidates[row, SLOT])], baseline)
    return found


@inner
def list_all(scratch: Scratch, window: tuple[int, int], found: int) -> int:
    for slot in range(window[0], window[1]):
        found = nominate(scratch, found, slot, 0, 0)
    return found


@inner
def nominate(scratch: Scratch, found: int, slot: int, strand: int, least: int) -> int:
    candidates, row = scratch.candidates, unsigned(found)
    candidates[row, SLOT], candidates[row, STRAND] = slot, strand
    candidates[row, LEAST], candidates[row, EXACT_TOTAL] = least, 0
    return found + 1


@inner
def first_at_least(ascending: np.ndarray, start: int, stop: int, value: int) -> int:
    length = stop - start
    while length > 1:
        half = length >> 1
        start += half * (ascending[unsigned(start + half - 1)] < value)
        length -= half
    return start + (length and ascending[start] < value)


@inner
def _within(index: Postings, bucket: int, window: tuple[int, int]) -> tuple[int, int]:
    start = signed(index.lists[bucket, START])
    stop = start + signed(index.lists[bucket, LENGTH])
    if index.lists[bucket, END_SLOT] > window[1]:
        stop = first_at_least(index.arena, start, stop, window[1])
    return first_at_least(index.arena, start, stop, window[0]) if window[0] else start, stop
