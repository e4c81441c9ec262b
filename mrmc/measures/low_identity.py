"""Identity at a low threshold, where seeds are short and most sequences hold many of them.

The seeds that each indexed sequence lacks are counted in a table of bits, 64 sequences at a time. Those that may be
close are then aligned in batches, fewest lacked first: the best hit comes early, and a batch fails at one time.
"""

from fractions import Fraction

import numpy as np

from mrmc.measures import inter_sequence, kmer_table
from mrmc.measures.identity import Identity, is_covered, seeds_outside
from mrmc.measures.kmer_table import KmerTable, cell_of, row_at, seed_count_of
from mrmc.measures.length_classes import SEED_LENGTH, Classes
from mrmc.measures.measure import Ratio, allowed
from mrmc.measures.postings import LEAST, SLOT, STRAND, Postings, Scratch, nominate
from mrmc.native import simd
from mrmc.native.jit import inner, outlined
from mrmc.native.words import bit_length, lowest_bit, signed, unsigned
from mrmc.texts import Texts

# At a higher threshold, or with fewer edits or candidates, posting lists and single alignments are quicker.
THRESHOLDS_BELOW, FEWEST_EDITS, SMALLEST_BATCH = Fraction("0.95"), 13, 3
LONGEST = 1 << 17  # seeds are counted in 16 bits
KMERS_PER_BASE = 10  # so a sequence holds at most a tenth of all k-mers
SLOTS_AT_ONCE, SEEDS_BETWEEN_CHECKS = 64, 8


class LowIdentity(Identity):
    """The same measure with another index and filter. All its sequences are of one class."""

    @staticmethod
    def suits(sequences: Texts, threshold: Fraction) -> bool:
        is_low = threshold < THRESHOLDS_BELOW and _typical_length(sequences) * (1 - threshold) >= FEWEST_EDITS
        return is_low and sequences.lengths.max() <= LONGEST

    @staticmethod
    def classes_for(sequences: Texts, bound: Ratio) -> Classes:
        k = next((k for k in (5, 6, 7) if 4**k >= KMERS_PER_BASE * _typical_length(sequences)), 8)
        return Classes(np.array([[0, LONGEST, 0, 0, k]]), np.zeros(0, np.int16), np.zeros(0, np.int32))

    def token_counts(self, members: np.ndarray) -> np.ndarray:
        return self.sequences.lengths[members] // self.classes.table[0, SEED_LENGTH]

    def tile_bytes(self) -> int:
        return kmer_table.slot_bytes(int(self.classes.table[0, SEED_LENGTH]))

    def work_bytes(self) -> int:
        return super().work_bytes() + inter_sequence.work_bytes(self.room)

    @inner
    def enter(self, index: Postings, scratch: Scratch, sequence: int, slot: int) -> None:
        start, length = self.sequences.starts[sequence], self.sequences.lengths[sequence]
        kmer_table.add_sequence(_table(self, index), slot, self.sequences.data, start, length)

    @inner
    def gather(self, index: Postings, scratch: Scratch, query: int, window: Ratio, bound: Ratio) -> int:
        length, found = self.sequences.lengths[query], 0
        unsorted = len(scratch.candidates) - (window[1] - window[0])
        for strand in range(self.strands):
            stop = _scan(self, index, scratch, strand, length, window, bound, unsorted)
            found = _sort_by_least(scratch, (unsorted, stop), allowed(length, bound), found)
        return found

    @inner
    def prefilter(self, index: Postings, scratch: Scratch, query: int, rows: Ratio, bound: Ratio) -> int:
        length = self.sequences.lengths[query]
        if rows[1] - rows[0] < SMALLEST_BATCH or allowed(length, bound) < FEWEST_EDITS:
            return rows[1]
        if scratch.candidates[rows[0], LEAST] < FEWEST_EDITS // 2:  # likely a hit, after which few are left
            return rows[0] + 1
        bases = scratch.candidates[rows[0], STRAND] * self.room, length
        table, room = _table(self, index), scratch.work[len(scratch.work) - _batch_bytes(self.room) :]
        return inter_sequence.raise_bounds(self.sequences, index.members, table, scratch, bases, rows, bound, room)


def _typical_length(sequences: Texts) -> float:
    """Of the sequence that a base is in, since time goes by the base."""
    return np.square(sequences.lengths, dtype=float).sum() / max(1, sequences.lengths.sum())


_batch_bytes = inner(inter_sequence.work_bytes)


@inner
def _table(measure: Identity, index: Postings) -> KmerTable:
    return KmerTable(index.tiles.view(np.uint16), measure.classes.table[0, SEED_LENGTH])


@outlined
def _scan(
    measure: Identity,
    index: Postings,
    scratch: Scratch,
    strand: int,
    length: int,
    window: Ratio,
    bound: Ratio,
    found: int,
) -> int:
    """Append the slots of the window that hold enough of one strand's seeds."""
    table, edits = _table(measure, index), allowed(length, bound)
    rows = scratch.buckets[: length // table.k]
    for seed in range(len(rows)):
        rows[seed] = row_at(table, scratch.work, strand * measure.room + seed * table.k)
    for first in range(window[0] // SLOTS_AT_ONCE * SLOTS_AT_ONCE, window[1], SLOTS_AT_ONCE):
        passing = -1 << max(0, window[0] - first)
        if window[1] - first < SLOTS_AT_ONCE:
            passing &= ~(-1 << window[1] - first)
        passing = _count_lacked(table, rows, first, edits, passing, scratch.by_slot)
        while passing:
            element, passing = unsigned(lowest_bit(passing)), passing & passing - 1
            other = measure.sequences.lengths[unsigned(index.members[unsigned(first) + element])]
            least = max(0, scratch.by_slot[element] - seeds_outside(length, other, table.k, edits))
            if least * bound[1] <= min(length, other) * bound[0] and is_covered(measure, length, other):
                found = nominate(scratch, found, first + signed(element), strand, least)
    return found


@inner
def _count_lacked(table: KmerTable, rows: np.ndarray, first: int, edits: int, passing: int, by_slot: np.ndarray) -> int:
    """Count for the slots from `first`, and clear the bits of `passing` of those that lack too many."""
    covered, cell = simd.load_long(table.cells, seed_count_of(table, first)), cell_of(table, first)
    outside = simd.excess(simd.splat(covered, len(rows) + edits // table.k + 2), covered)  # `seeds_outside`, or more
    spare, lacked = simd.add(outside, simd.splat(covered, min(len(rows), edits))), simd.splat(covered, 0)
    for checked in range(0, len(rows), SEEDS_BETWEEN_CHECKS):
        for row in rows[checked : checked + SEEDS_BETWEEN_CHECKS]:
            lacked = simd.subtract(lacked, simd.mask(lacked, ~simd.load_word(table.cells, cell + signed(row))))
        passing &= simd.bits(simd.at_most(lacked, spare))
        if not passing:
            break
    simd.store(by_slot, 0, lacked)
    return passing


@inner
def _sort_by_least(scratch: Scratch, rows: Ratio, most: int, found: int) -> int:
    """Append these rows of candidates, nearly in order of LEAST, by a counting sort."""
    candidates, starts = scratch.candidates, scratch.by_size
    shift = bit_length(most // len(starts))
    for rank in range(len(starts)):
        starts[rank] = 0
    for row in range(unsigned(rows[0]), unsigned(rows[1])):
        starts[unsigned(candidates[row, LEAST] >> shift)] += 1
    for rank in range(len(starts)):
        starts[rank], found = found, found + starts[rank]
    for row in range(unsigned(rows[0]), unsigned(rows[1])):
        rank = unsigned(candidates[row, LEAST] >> shift)
        starts[rank] = nominate(
            scratch, starts[rank], candidates[row, SLOT], candidates[row, STRAND], candidates[row, LEAST]
        )
    return found
