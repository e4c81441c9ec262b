"""Identity in a dense component: thousands of variants of one sequence, of which nearly every pair is close.

No filter helps there. One sequence is aligned with 32 at once, by Hyyrö's diagonal form of the bit vectors that
edits.py explains, over a fixed band of 64 diagonals. Where the band is too narrow, the usual comparison decides.
"""

from typing import NamedTuple

import numpy as np

from mrmc.measures.edits import column_minimum
from mrmc.measures.identity import Identity
from mrmc.measures.measure import Ratio, allowed, focus
from mrmc.measures.pairs import full_distance, measure_pairs
from mrmc.measures.postings import Scratch
from mrmc.measures.search import MINUS_STRAND
from mrmc.native import simd
from mrmc.native.jit import inner, kernel
from mrmc.native.words import signed, unsigned
from mrmc.reads.bases import AMBIGUOUS, BASE_CODE, composition, reverse_complemented
from mrmc.reads.rank import rank_order
from mrmc.texts import Texts, shared_prefix
from mrmc.threads import over_slices

# The band's diagonals on either side of the main one. A longer text needs more above.
BELOW, ABOVE = 28, 35
TEXTS_AT_ONCE = 32  # each step waits for the last, so it takes this many to keep the processor busy
COLUMNS_PER_STATE = 16
UNSURE, UNLISTED = 254, 255  # in place of edits
ROWS_PER_SLICE = 128
# Facts about a sequence, after its counts of A, C, G and T. COVERING is the least length that covers it.
LENGTH, LIMIT, COVERING = range(4, 7)

State = tuple[simd.Vector, simd.Vector, simd.Vector]


class DenseComponent(NamedTuple):
    members: np.ndarray  # ascending
    lengths: np.ndarray
    by_length: np.ndarray  # each one's row and column in `edits`
    edits: np.ndarray  # exact, or UNLISTED

    @staticmethod
    def suits(measure: Identity, members: np.ndarray, bound: Ratio) -> bool:
        lengths = measure.sequences.lengths[members]
        return bool(lengths.max() * bound[0] // bound[1] + np.subtract(*np.percentile(lengths, [90, 10])) <= BELOW)

    @classmethod
    def of(cls, measure: Identity, members: np.ndarray, bound: Ratio, keep_far: bool) -> "DenseComponent":
        """It lists the close pairs, and with `keep_far` the far ones whose edits came for free."""
        is_minus = measure_pairs(measure, members, np.full_like(members, members[0]))[:, MINUS_STRAND] == 1
        sequences = reverse_complemented(measure.sequences.take(members), is_minus)
        order = rank_order(sequences, np.ones_like(members))[::-1]
        sequences = sequences.take(order).compact()
        codes = sequences._replace(data=BASE_CODE[sequences.data])
        banded, facts = _banded_edits(codes), _facts(measure, sequences, bound)
        edits, rows = np.empty_like(banded), members[order]

        def settle(part: slice) -> None:
            np.minimum(banded[part], banded[:, part].T, out=edits[part])
            _screen(facts, part.start, measure.strands, keep_far, edits[part])
            _realign(measure, Scratch.sized(0, 0, measure.work_bytes()), rows, part.start, bound, edits[part])

        over_slices(settle, len(members), ROWS_PER_SLICE)
        np.fill_diagonal(edits, UNLISTED)
        return cls(members, measure.sequences.lengths[members], np.argsort(order), edits)

    def degrees(self) -> np.ndarray:
        def count(part: slice) -> list[int]:
            return [int(np.count_nonzero(row)) for row in self.edits[part] != UNLISTED]

        return np.concatenate(over_slices(count, len(self.members), ROWS_PER_SLICE))[self.by_length]


def _banded_edits(codes: Texts) -> np.ndarray:
    edits = np.full((codes.size, codes.size), UNSURE, np.uint8)

    def align(part: slice) -> None:
        longest = int(codes.lengths[part.stop - 1])
        matches = simd.aligned_zeros(longest, AMBIGUOUS + 1, TEXTS_AT_ONCE)
        states = simd.aligned_zeros(longest // COLUMNS_PER_STATE + 2, 3, TEXTS_AT_ONCE)
        _align(codes, part.start, part.stop, matches, states, edits)

    over_slices(align, codes.size, 2 * TEXTS_AT_ONCE, "variants")
    return edits


def _facts(measure: Identity, sequences: Texts, bound: Ratio) -> np.ndarray:
    """A row for each of LENGTH, LIMIT and so on."""
    lengths = sequences.lengths
    covering = -(-lengths * measure.coverage[0] // measure.coverage[1])
    return np.array([*composition(sequences), lengths, lengths * bound[0] // bound[1], covering], np.int32)


@kernel
def _align(codes: Texts, start: int, stop: int, matches: np.ndarray, states: np.ndarray, edits: np.ndarray) -> None:
    """Fill some rows of `edits`, each with the sequences that are no longer than its own.

    They ascend in length and then follow the alphabet, so neighbours share a prefix, whose columns are reused.
    """
    one_column = np.empty((2, 1), np.int64)
    for first in range(start, stop, TEXTS_AT_ONCE):
        texts = min(TEXTS_AT_ONCE, stop - first)
        longest = codes.lengths[first + texts - 1]
        for element in range(texts):
            _mark_matches(codes, first + element, matches, element)
        last_start = last_length = 0
        for pattern in range(len(edits)):
            begin, length = codes.starts[pattern], codes.lengths[pattern]
            if length > longest:
                break
            shared = shared_prefix(codes.data, last_start, codes.data, begin, last_length)
            _sweep(codes.data[begin : begin + length], shared // COLUMNS_PER_STATE, matches, states)
            last_start, last_length, ends = begin, length, states[-(-length // COLUMNS_PER_STATE)]
            for element in range(texts):
                if length <= codes.lengths[first + element]:
                    one_column[0, 0], one_column[1, 0] = ends[0, element], ends[1, element]
                    fewest = column_minimum(
                        one_column[0], one_column[1], length - signed(ends[2, element]), 0, BELOW + ABOVE
                    )
                    edits[first + element, pattern] = min(UNSURE, fewest)


@inner
def _mark_matches(codes: Texts, text: int, matches: np.ndarray, element: int) -> None:
    """Bit i of matches[column, base] says whether the text has that base on the band's diagonal i."""
    for base in range(AMBIGUOUS):
        window = unsigned(0)
        for position in range(len(matches) + ABOVE):
            is_match = position < codes.lengths[text] and codes.data[codes.starts[text] + position] == base
            window = window >> unsigned(1) | unsigned(is_match) << unsigned(BELOW + ABOVE)
            if position >= ABOVE:
                matches[position - ABOVE, base, element] = window


@inner
def _sweep(pattern: np.ndarray, known: int, matches: np.ndarray, states: np.ndarray) -> None:
    """Fill the states after `known`: a column's VP and VN, and the number of D0 bits on the lowest diagonal."""
    half = TEXTS_AT_ONCE // 2
    low, high = _load(states, known, 0), _load(states, known, half)
    for state in range(known, -(-len(pattern) // COLUMNS_PER_STATE)):
        for column in range(state * COLUMNS_PER_STATE, min(len(pattern), (state + 1) * COLUMNS_PER_STATE)):
            position = (column * (AMBIGUOUS + 1) + pattern[unsigned(column)]) * TEXTS_AT_ONCE
            low, high = (
                _step(low, simd.load_long(matches, position)),
                _step(high, simd.load_long(matches, position + half)),
            )
        _store(states, state + 1, 0, low)
        _store(states, state + 1, half, high)


@inner
def _load(states: np.ndarray, state: int, element: int) -> State:
    vp, vn, free_steps = states[state, 0], states[state, 1], states[state, 2]
    return simd.load_long(vp, element), simd.load_long(vn, element), simd.load_long(free_steps, element)


@inner
def _store(states: np.ndarray, state: int, element: int, fields: State) -> None:
    for field in range(3):
        simd.store(states[state, field], element, fields[field])


@inner
def _step(state: State, eq: simd.Vector) -> State:
    """The band moves down a row with each column, so D0 is shifted in place of HP and HN."""
    (vp, vn, free_steps), one = state, simd.splat(eq, 1)
    d0 = simd.or_(simd.xor(simd.add(simd.and_(eq, vp), vp), vp), simd.or_(eq, vn))
    not_hp, hn, shifted = simd.and_not(simd.or_(d0, vp), vn), simd.and_(vp, d0), simd.shift_right(d0, one)
    vp, vn = simd.or_(hn, simd.and_not(not_hp, shifted)), simd.and_not(shifted, not_hp)
    return vp, vn, simd.add(free_steps, simd.and_(d0, one))


@kernel
def _screen(facts: np.ndarray, start: int, strands: int, keep_far: bool, edits: np.ndarray) -> None:
    """In some rows, keep the banded edits that are exact and wanted, and mark those that may hide a close pair."""
    lengths, limits, covering = facts[LENGTH], facts[LIMIT], facts[COVERING]
    for one, row in enumerate(edits, start):
        for other in range(unsigned(len(row))):
            # A banded result above this shows only that the pair has more edits than this.
            exact_up_to = min(BELOW, ABOVE - abs(lengths[one] - lengths[other]))
            if strands == 2:
                exact_up_to = min(exact_up_to, _fewest_on_minus_strand(facts, one, other) - 1)
            if min(lengths[one], lengths[other]) < max(covering[one], covering[other]):
                exact_up_to = -1
            limit = min(limits[one], limits[other])
            if row[other] > (exact_up_to if keep_far else min(exact_up_to, limit)):
                row[other] = UNLISTED if exact_up_to >= limit else UNSURE


@inner
def _fewest_on_minus_strand(facts: np.ndarray, one: int, other: int) -> int:
    """A lower bound on the edits against the reverse complement: each surplus base of the shorter costs one."""
    ours = theirs = 0
    for base in range(4):
        excess = facts[base, one] - facts[3 - base, other]
        ours, theirs = ours + max(0, excess), theirs + max(0, -excess)
    return min(ours, theirs)


@kernel
def _realign(
    measure: Identity, scratch: Scratch, sequences: np.ndarray, start: int, bound: Ratio, edits: np.ndarray
) -> None:
    for one, row in enumerate(edits, start):
        focus(measure, scratch, sequences[one])
        for other in range(unsigned(len(row))):
            if row[other] == UNSURE:
                exact, total, _ = full_distance(measure, scratch, sequences[one], sequences[other])
                row[other] = exact if exact <= allowed(total, bound) else UNLISTED
