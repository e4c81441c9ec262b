"""The edits of a batch of candidates at once, where the limit is too high for seeds to rule them out.

Each element of a SIMD vector runs the bit-vector aligner of edits.py for one target, whose bases are the rows. The
query's bases are the columns of all. A target is aligned inside the query if it is the shorter, and around it if it
is the longer. At equal lengths all four ends are free, which gives only a lower bound, but on both ways at once. Rows
past a target's end match anything, so that every alignment reaches the last column.

An alignment crosses every column, so the least of a column's values, each with the edits that are still *due* from
its cell, is a lower bound. Due are the indels that make up for more being left of the shorter sequence than of the
longer, or the seeds still ahead that the target lacks (as in A*PA, Groot Koerkamp and Ivanov 2024). Words of rows in
which every cell passes the limit are dropped (Ukkonen 1985).

Say that the limit is 150, and a target lacks 110 of the query's seeds, 15 of them before column 140. There 95 edits
are due, and only cells up to 55 matter. If the least is 25, they make a band of about 60 rows, where the limit alone
gives 300. The band narrows as the values grow, and the target is ruled out when none of it is left.
"""

import numpy as np

from mrmc.measures.edits import Stretch
from mrmc.measures.kmer_table import CELL_BITS, KmerTable, cell_of, row_at
from mrmc.measures.measure import Ratio, allowed
from mrmc.measures.postings import EXACT_TOTAL, LEAST, SLOT, STRAND, Scratch
from mrmc.native import simd
from mrmc.native.jit import inner, outlined
from mrmc.native.words import lowest_bit, signed, unsigned
from mrmc.reads.bases import AMBIGUOUS, BASE_CODE, BASES
from mrmc.texts import Texts

WORD = 32  # rows in an element, and columns between two choices of the band
BATCH = 8 * simd.LONG_WIDTH // WORD
# The work space is a table with a vector in each line. It starts with these lines.
ROW, OWN_SLOT, TARGET, LIMIT, BOUND, SEEDS_DUE = range(6)
TOP_STEP, FIRST_VP, LOWEST_DIAGONAL, HIGHEST_DIAGONAL = range(6, 10)  # which ends are free; past these, indels are due
SEED_ROWS, FIRST_WORD = 10, 11  # the rows in the table of k-mers of the seeds being passed
# Then each word of rows has a line of Eq for each base and for an ambiguous one, and these.
VP, VN, LINES_PER_WORD = range(AMBIGUOUS + 1, AMBIGUOUS + 4)
OFFSET = 1 << 30  # added to diagonals, since vectors are unsigned


def work_bytes(longest: int) -> int:
    return (FIRST_WORD + LINES_PER_WORD * (2 * longest // WORD + 2) + 1) * simd.LONG_WIDTH


@outlined
def raise_bounds(
    sequences: Texts,
    members: np.ndarray,
    table: KmerTable,
    scratch: Scratch,
    query: Stretch,
    rows: Ratio,
    bound: Ratio,
    room: np.ndarray,
) -> int:
    """Raise LEAST for a batch of candidates on one strand, from the first of `rows`. Returns the row after them.

    LEAST must so far count only the query's seeds that a candidate lacks in `table`.
    """
    work = room[-signed(room.ctypes.data) % simd.LONG_WIDTH :][: len(room) - simd.LONG_WIDTH].view(np.uint32)  # aligned
    candidates, row, count, below, above = scratch.candidates, rows[0], 0, 0, 0
    while row < rows[1] and count < BATCH and candidates[row, STRAND] == candidates[rows[0], STRAND]:
        slot, own = unsigned(candidates[row, SLOT]), work[count:]
        length = sequences.lengths[unsigned(members[slot])]
        limit, last = allowed(min(query[1], length), bound), length - query[1]  # both end on the diagonal `last`
        if candidates[row, LEAST] <= limit:
            own[ROW * BATCH], own[OWN_SLOT * BATCH] = row, slot
            own[TARGET * BATCH], own[LIMIT * BATCH] = members[slot], limit
            own[SEEDS_DUE * BATCH] = own[BOUND * BATCH] = candidates[row, LEAST]
            own[TOP_STEP * BATCH], own[FIRST_VP * BATCH] = last > 0, -1 if last < 0 else 0
            own[LOWEST_DIAGONAL * BATCH] = OFFSET + last if last < 0 else 0
            own[HIGHEST_DIAGONAL * BATCH] = OFFSET + last if last > 0 else 2 * OFFSET
            below, above, count = max(below, limit - min(0, last)), max(above, limit + max(0, last)), count + 1
        row += 1
    if count:
        _align(scratch.work, query, sequences, table, work, count, (below, above))
    for element in range(count):
        own = work[element:]
        candidate, length = candidates[own[ROW * BATCH]], sequences.lengths[own[TARGET * BATCH]]
        candidate[LEAST] = min(signed(own[BOUND * BATCH]), signed(own[LIMIT * BATCH]) + 1)
        candidate[EXACT_TOTAL] = 0 if length == query[1] else min(length, query[1])
    return row


@inner
def _align(
    bases: np.ndarray, query: Stretch, targets: Texts, table: KmerTable, work: np.ndarray, count: int, band: Ratio
) -> None:
    """Raise the line BOUND for `count` targets, within the band's diagonals below and above the main one.

    A bound past its limit shows only that the edits are too.
    """
    (start, length), (below, above) = query, band
    edge, edge_step = simd.splat(_line(work, LIMIT), 0), _line(work, TOP_STEP)  # the value just above the word `first`
    in_play, first, stop, marked, seed = (1 << count) - 1, 0, 0, 0, 0
    for block in range(-(-length // WORD) + 1):
        column = min(block * WORD, length)
        passed = min(-(-(column + WORD) // table.k), length // table.k)
        _pass_seeds(table, bases, (start + seed * table.k, passed - seed), work, in_play)
        seed = passed
        # Scan this column for the words that are still of use, and add words below while they are.
        word, needed, most = first, 0, (column + above) // WORD + 2
        value, lowest = edge, simd.splat(edge, OFFSET)
        while word < most and (word < max(stop, needed) or column == 0):
            if word == marked:
                _mark_matches(targets, work, word, in_play)
                marked += 1
            if word >= stop:  # a word that joins the band later starts from an overestimate
                _set(work, word, VP, _line(work, FIRST_VP) if column == 0 else simd.splat(edge, -1))
                _set(work, word, VN, simd.splat(edge, 0))
            top, (value, least) = value, _scan_word(work, word, column, value, 1 if column == length else 8)
            if WORD * (word + 1) >= column - below:
                lowest = simd.minimum(lowest, least)
                if in_play & simd.bits(simd.at_most(least, _line(work, LIMIT))):
                    if not needed and word > first:
                        first, edge, edge_step = word, top, simd.splat(edge, 1)
                    needed = word + 2  # its diagonals run into the next word
            word += 1
        simd.store(work, BOUND * BATCH, simd.maximum(lowest, _line(work, BOUND)))
        in_play, stop = in_play & simd.bits(simd.at_most(lowest, _line(work, LIMIT))), min(needed, most)
        if not in_play:
            return
        for position in range(start + column, start + min(length, column + WORD)):
            _next_column(work, signed(BASE_CODE[bases[unsigned(position)]]), first, stop, edge_step)
            edge = simd.add(edge, edge_step)


@inner
def _pass_seeds(table: KmerTable, bases: np.ndarray, seeds: Stretch, work: np.ndarray, in_play: int) -> None:
    """For each of these seeds that a target lacks, one edit less is due."""
    rows, due = work[SEED_ROWS * BATCH :], _line(work, SEEDS_DUE)
    for seed in range(unsigned(seeds[1])):
        rows[seed] = row_at(table, bases, seeds[0] + signed(seed) * table.k)
    in_play &= ~simd.bits(simd.equal(due, simd.splat(due, 0)))
    while in_play:
        own, in_play, held = work[unsigned(lowest_bit(in_play)) :], in_play & in_play - 1, 0
        slot = signed(own[OWN_SLOT * BATCH])
        cell, bit = unsigned(cell_of(table, slot)), slot % CELL_BITS
        for seed in range(unsigned(seeds[1])):
            held += table.cells[cell + rows[seed]] & 1 << bit
        own[SEEDS_DUE * BATCH] = max(0, signed(own[SEEDS_DUE * BATCH]) - seeds[1] + (held >> bit))


@inner
def _mark_matches(targets: Texts, work: np.ndarray, word: int, in_play: int) -> None:
    lines = work[(FIRST_WORD + word * LINES_PER_WORD) * BATCH :]
    while in_play:
        element, in_play = unsigned(lowest_bit(in_play)), in_play & in_play - 1
        target = work[unsigned(TARGET * BATCH) + element]
        left = max(0, targets.lengths[target] - WORD * word)
        bases = simd.load(targets.data, targets.starts[target] + targets.lengths[target] - left)
        lines[unsigned(AMBIGUOUS * BATCH) + element] = past_end = -1 << min(WORD, left)
        for base in range(AMBIGUOUS):
            matches = simd.bits(simd.equal(bases, simd.splat(bases, BASES[base])))
            lines[unsigned(base * BATCH) + element] = matches | past_end


@inner
def _next_column(work: np.ndarray, base: int, first: int, stop: int, top_step: simd.Vector) -> None:
    """Each word takes the last HP and HN bits of the one above. HP is held inverted, which saves operations."""
    one, last = simd.splat(top_step, 1), simd.splat(top_step, WORD - 1)
    not_hp, hn = simd.subtract(top_step, one), simd.splat(one, 0)
    for word in range(first, stop):
        not_hp_carry, hn_carry = simd.shift_right(not_hp, last), simd.shift_right(hn, last)
        eq, vp, vn = simd.or_(_get(work, word, base), hn_carry), _get(work, word, VP), _get(work, word, VN)
        d0 = simd.or_(simd.xor(simd.add(simd.and_(eq, vp), vp), vp), simd.or_(eq, vn))
        not_hp, hn = simd.and_not(simd.or_(d0, vp), vn), simd.and_(vp, d0)
        not_hp_above = simd.or_(simd.add(not_hp, not_hp), not_hp_carry)
        _set(work, word, VP, simd.or_(simd.or_(simd.add(hn, hn), hn_carry), simd.and_not(not_hp_above, d0)))
        _set(work, word, VN, simd.and_not(d0, not_hp_above))


@inner
def _scan_word(
    work: np.ndarray, word: int, column: int, value: simd.Vector, rows: int
) -> tuple[simd.Vector, simd.Vector]:
    """From the value above a word, its last value and its bound, which is exact if it takes `rows` 1 at a time."""
    step, chosen, least = simd.splat(value, rows), simd.splat(value, (1 << rows) - 1), simd.splat(value, OFFSET)
    vp, vn, diagonal = _get(work, word, VP), _get(work, word, VN), simd.splat(value, OFFSET + WORD * word - column)
    low, high = _line(work, LOWEST_DIAGONAL), _line(work, HIGHEST_DIAGONAL)
    all_but_last, to_last = simd.splat(value, (1 << rows - 1) - 1), simd.splat(value, rows - 1)
    for _ in range(WORD // rows):
        indels_due = simd.add(simd.excess(diagonal, high), simd.excess(low, simd.add(diagonal, to_last)))
        lowest = simd.excess(value, _count(vn, all_but_last))  # as if the VN came first
        least = simd.minimum(least, simd.add(lowest, simd.maximum(indels_due, _line(work, SEEDS_DUE))))
        value = simd.subtract(simd.add(value, _count(vp, chosen)), _count(vn, chosen))
        diagonal = simd.add(diagonal, step)
        vp, vn = simd.shift_right(vp, step), simd.shift_right(vn, step)
    return value, least


@inner
def _count(bits: simd.Vector, chosen: simd.Vector) -> simd.Vector:
    return simd.count_by_byte(simd.and_(bits, chosen))


@inner
def _line(work: np.ndarray, line: int) -> simd.Vector:
    return simd.load_long(work, line * BATCH)


@inner
def _get(work: np.ndarray, word: int, line: int) -> simd.Vector:
    return _line(work, FIRST_WORD + word * LINES_PER_WORD + line)


@inner
def _set(work: np.ndarray, word: int, line: int, vector: simd.Vector) -> None:
    simd.store(work, (FIRST_WORD + word * LINES_PER_WORD + line) * BATCH, vector)
