"""Percent identity: edits over the shorter length, with a pigeonhole filter that loses no pair.

The index holds every k-mer of its sequences. A query is cut into seeds of that length; an edit changes
at most one, so a close sequence holds all but a few. Each class of sequences has its own k.
"""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from mrmc.measures import lower_bound
from mrmc.measures.edits import PADDING, Stretch, fewest_edits
from mrmc.measures.length_classes import (
    LEAST_VARIETY,
    LONGEST,
    MOST_VARIETY,
    SEED_LENGTH,
    SHORTEST,
    Classes,
    length_classes,
)
from mrmc.measures.measure import ROUND_TOTAL, TOO_FAR, Ratio, allowed, bound_of
from mrmc.measures.postings import (
    LEAST,
    LOOKAHEAD,
    SLOT,
    Postings,
    Scratch,
    bucket_of,
    is_wanted,
    length_from,
    nominate,
    post_all,
    prefetch_list,
    probe,
)
from mrmc.native import simd
from mrmc.native.jit import inner
from mrmc.native.words import MIXER, signed, unsigned
from mrmc.reads.bases import is_base, write_reverse_complement
from mrmc.texts import Texts, append_text

# Reading an index list this long costs about as much as one comparison that it may save.
CHEAP_LIST = 64
WIDE_BAND = 128  # so much longer than the query, a target is first searched for the region to align
ALIGNING = 3 + 8  # scratch space, in units of `room`: three sequences, and an integer per base


class Identity(NamedTuple):
    """`sequences` are in rank order. The `threshold` given to `of` only tunes the filter."""

    sequences: Texts
    classes: Classes
    coverage: Ratio
    strands: int
    room: int  # for one padded sequence in the scratch space, which holds the query's two strands and a target
    common_total: int = ROUND_TOTAL
    joins_closest: bool = True

    @classmethod
    def of(cls, sequences: Texts, threshold: Fraction, coverage: Fraction, both_strands: bool) -> "Identity":
        room = (int(sequences.lengths.max(initial=0)) + PADDING + 7) // 8 * 8
        classes = cls.classes_for(sequences, bound_of(threshold))
        return cls(sequences, classes, coverage.as_integer_ratio(), 1 + both_strands, room)

    @staticmethod
    def classes_for(sequences: Texts, bound: Ratio) -> Classes:
        return length_classes(sequences, bound)

    @property
    def size(self) -> int:
        return self.sequences.size

    def token_counts(self, members: np.ndarray) -> np.ndarray:
        return self.sequences.lengths[members]

    def tile_bytes(self) -> int:
        return 0

    def work_bytes(self) -> int:
        return ALIGNING * self.room + lower_bound.TABLE_BYTES

    @inner
    def enter(self, index: Postings, scratch: Scratch, sequence: int, slot: int) -> None:
        start, length = self.sequences.starts[sequence], self.sequences.lengths[sequence]
        group = signed(self.classes.of_sequence[sequence])
        k = self.classes.table[group, SEED_LENGTH]
        tokens = 0
        for offset in range(length - k + 1):
            token = token_at(self.sequences.data, start + offset, k)
            scratch.buckets[unsigned(tokens)] = _bucket(index, token, group)
            tokens += is_wanted(index.wanted, token)
        post_all(index, scratch, tokens, slot)

    @inner
    def focus(self, scratch: Scratch, query: int) -> None:
        """Copy each strand of the query, with ambiguous bases set to zero."""
        bases, start, length = self.sequences.data, self.sequences.starts[query], self.sequences.lengths[query]
        for offset in range(0, length, simd.WIDTH):
            block = simd.load(bases, start + offset)
            simd.store(scratch.work, offset, simd.and_(block, is_base(block)))
        _pad(scratch.work, length, 0)
        _prefetch_sequence(self.sequences, min(query + 1, len(self.sequences.starts) - 1))
        lower_bound.start_query(scratch.work[ALIGNING * self.room :])
        if self.strands == 2:
            write_reverse_complement(scratch.work, 0, length, scratch.work, self.room)
            _pad(scratch.work, self.room + length, 0)

    @inner
    def gather(self, index: Postings, scratch: Scratch, query: int, window: Ratio, bound: Ratio) -> int:
        length, variety, found = self.sequences.lengths[query], self.classes.variety[query], 0
        for group in range(len(self.classes.table)):
            own = self.classes.table[unsigned(group)]
            shortest, longest, k = own[SHORTEST], own[LONGEST], own[SEED_LENGTH]
            shortest = max(shortest, -(-length * self.coverage[0] // self.coverage[1]))
            if shortest > longest or length * self.coverage[1] < shortest * self.coverage[0]:
                continue
            edits = allowed(min(length, longest), bound)
            fewer, more = max(0, length - shortest) + edits, max(0, longest - length) + edits
            if own[MOST_VARIETY] < variety - fewer or own[LEAST_VARIETY] > variety + more:
                continue
            margin, seeds, outside = _layout(length, shortest, k, edits)
            spare, cheap = edits + outside, max(CHEAP_LIST, 4 * edits)
            for strand in range(self.strands):
                if _too_few_indexed(index, scratch, strand * self.room + margin, seeds, k, group, spare, window[0]):
                    continue
                listed = probe(index, scratch, seeds, spare, window, cheap, seeds * len(index.arena), found)
                for row in range(unsigned(found), unsigned(listed)):
                    slot, least = unsigned(scratch.candidates[row, SLOT]), signed(scratch.candidates[row, LEAST])
                    target = unsigned(index.members[slot])
                    other = self.sequences.lengths[target]
                    if outside:
                        least -= seeds_outside(length, other, k, edits)
                    if least <= edits and other >= shortest and self.classes.of_sequence[target] == group:
                        found = nominate(scratch, found, signed(slot), strand, max(0, least))
                        _prefetch_sequence(self.sequences, signed(target))
        return found

    @inner
    def prefilter(self, index: Postings, scratch: Scratch, query: int, rows: Ratio, bound: Ratio) -> int:
        return rows[1]

    @inner
    def distance(self, scratch: Scratch, query: int, target: int, strand: int, least: int, bound: Ratio) -> Ratio:
        ours = strand * self.room, self.sequences.lengths[query]
        theirs = 2 * self.room, self.sequences.lengths[target]
        shorter, longer = (ours, theirs) if ours[1] <= theirs[1] else (theirs, ours)
        total = shorter[1]
        if least * bound[1] > total * bound[0]:
            return TOO_FAR, total
        limit = allowed(total, bound)
        if not is_covered(self, total, longer[1]):
            return total if limit == total else TOO_FAR, total
        start, ways = self.sequences.starts[target], 1 + (total == longer[1])
        if theirs[1] > ours[1] + WIDE_BAND:
            start, length = _region(self, scratch, ours, target, strand, limit)
            if not length:
                return TOO_FAR, total
            longer = theirs = theirs[0], length
        elif least or strand:  # likely no hit: the filter has seen edits, or this is the rarer strand
            least = max(least, _lower_bound(self, scratch, ours, target, strand, limit))
            if least > limit:
                return TOO_FAR, total
        bases, work, fewest = scratch.work, scratch.words[3 * self.room >> 3 :], TOO_FAR
        _pad(bases, append_text(self.sequences.data, start, theirs[1], bases, theirs[0]), 1)
        for _ in range(ways):
            edits = fewest_edits(bases, shorter, longer, least, limit, work) if least <= limit else TOO_FAR
            if edits != TOO_FAR:
                fewest, limit = edits, edits - 1
            shorter, longer = longer, shorter
        return fewest, total


@inner
def is_covered(measure: Identity, length: int, other: int) -> bool:
    return min(length, other) * measure.coverage[1] >= max(length, other) * measure.coverage[0]


@inner
def _too_few_indexed(
    index: Postings, scratch: Scratch, start: int, seeds: int, k: int, group: int, spare: int, since: int
) -> bool:
    """List the query's seeds in `scratch.buckets`, stopping as soon as more than `spare` are in no sequence."""
    lag = min(spare + 1, LOOKAHEAD)  # between prefetching a list's row and reading it
    for seed in range(seeds + lag):
        if seed < seeds:
            bucket = _bucket(index, token_at(scratch.work, start + seed * k, k), group)
            scratch.buckets[unsigned(seed)] = bucket
            prefetch_list(index, bucket)
        if seed >= lag:
            spare -= length_from(index, scratch.buckets[unsigned(seed - lag)], since) == 0
            if spare < 0:
                return True
    return False


@inner
def _lower_bound(measure: Identity, scratch: Scratch, query: Stretch, target: int, strand: int, limit: int) -> int:
    table = scratch.work[ALIGNING * measure.room :]
    start, length = measure.sequences.starts[target], measure.sequences.lengths[target]
    overhang = length - query[1] + limit if length >= query[1] else 0  # may lie outside the alignment, at either end
    lower_bound.mark_query(table, strand, scratch.work, query[0], query[1])
    return lower_bound.least_edits(table, measure.sequences.data, start + overhang, start + length - overhang, limit)


@inner
def _region(measure: Identity, scratch: Scratch, query: Stretch, target: int, strand: int, limit: int) -> Stretch:
    table, start = scratch.work[ALIGNING * measure.room :], measure.sequences.starts[target]
    lower_bound.mark_query(table, strand, scratch.work, query[0], query[1])
    stop = start + measure.sequences.lengths[target]
    return lower_bound.region(table, measure.sequences.data, start, stop, query[1], limit)


@inner
def _prefetch_sequence(sequences: Texts, sequence: int) -> None:
    """Sequences that are neighbours in rank lie far apart in memory, so the processor cannot foresee this read."""
    for line in range(4):
        simd.prefetch(sequences.data, sequences.starts[unsigned(sequence)] + 64 * line)


@inner
def _pad(bases: np.ndarray, start: int, filler: int) -> None:
    for offset in range(0, PADDING, simd.WIDTH):
        simd.store(bases, start + offset, simd.splat(bases, filler))


@inner
def _layout(length: int, shortest: int, k: int, edits: int) -> tuple[int, int, int]:
    """Where the query's seeds start, their number, and how many may lie outside an alignment.

    If the ends that may overhang are short, it is sharper to leave both out than to excuse a seed or two.
    """
    seeds, outside, overhang = length // k, seeds_outside(length, shortest, k, edits), length - shortest + edits
    inside = (length - 2 * overhang) // k
    if outside and inside >= seeds - outside - 1 and inside > edits:
        return overhang, inside, 0
    return 0, seeds, outside


@inner
def seeds_outside(length: int, other: int, k: int, edits: int) -> int:
    """How many of the query's seeds may lie outside the stretch that a sequence of length `other` turns into."""
    return 0 if other > length else length // k - ((other - edits + 1) // k - 1)


@inner
def _bucket(index: Postings, token: int, group: int) -> int:
    """A k-mer's lists for all classes lie side by side, since a query looks them up one after another."""
    return min(bucket_of(index, token) + unsigned(group), unsigned(len(index.lists) - 1))


@inner
def token_at(bases: np.ndarray, position: int, k: int) -> int:
    """A digest of the k bases at a position (k at most 16)."""
    head = simd.load_word(bases, position) << unsigned(8 * max(0, 8 - k))
    tail = simd.load_word(bases, position + k - 8) if k > 8 else unsigned(0)
    mixed = head * MIXER
    return (mixed ^ mixed >> unsigned(29)) + tail
