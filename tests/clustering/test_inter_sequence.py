import random
from fractions import Fraction

import numpy as np
import oracles
import pytest

from mrmc.measures.low_identity import LowIdentity
from mrmc.measures.measure import focus, gather, prefilter
from mrmc.measures.postings import EXACT_TOTAL, LEAST, SLOT, STRAND, TILE
from mrmc.measures.search import Index
from mrmc.native.jit import njit
from mrmc.texts import Texts


@njit
def candidates_of(measure, postings, scratch, query, window, bound):
    focus(measure, scratch, query)
    row, found = 0, gather(measure, postings, scratch, query, window, bound)
    while row < found:
        row = prefilter(measure, postings, scratch, query, (row, found), bound)
    return scratch.candidates[:found].copy()


def relatives(rng, count, length):
    """Among them equal lengths, staggered ends, and long gaps that carry an alignment to the edge of its band."""
    reads = oracles.community(rng, count, length, 0.15)
    reads += [oracles.mutated(rng, read + read[:30], length // 8)[3 : 3 + len(read)] or "A" for read in reads[:20]]
    for read in reads[:20]:
        cut, gap = rng.randrange(len(read)), rng.randint(1, 1 + length // 5)
        stretch = "".join(rng.choices("ACGT", k=gap))
        reads += [read[:cut] + read[cut + gap :] + stretch[1:] or "A", read[gap // 2 : cut] + stretch + read[cut:]]
    return reads


def check(reads, queries, window, percent):
    """Returns how many candidates came with their very edits."""
    threshold, exact = Fraction(100 - percent, 100), 0
    index = Index(LowIdentity.of(Texts.of(reads), threshold, Fraction(0), True), (percent, 100))
    for part in np.array_split(np.arange(len(reads)), 3):
        index.add(part)
    for query in queries:
        rows = candidates_of(index.measure, index._postings, index._scratch(), query, window, index.bound).tolist()
        found = {(row[SLOT], row[STRAND]): row for row in rows}
        assert len(found) == len(rows)
        assert all(slot in range(*window) for slot, _ in found)
        for strand, bases in enumerate([reads[query], oracles.reverse_complement(reads[query])]):
            for slot in range(*window):
                shorter = min(len(bases), len(reads[slot]))
                edits = shorter * (1 - oracles.identity(bases, reads[slot], False, Fraction(0)))
                limit, row = shorter * percent // 100, found.get((slot, strand))
                assert row[LEAST] <= edits if row else edits > limit
                if row and row[EXACT_TOTAL]:
                    assert (row[LEAST], row[EXACT_TOTAL]) == (min(edits, limit + 1), shorter)
                    exact += edits <= limit
    return exact


@pytest.mark.parametrize("length", [64, 130, 420, 1100])
@pytest.mark.parametrize("percent", [10, 20, 40, 99])
def test_no_close_target_is_lost_and_exact_edits_are_edlib_s(length, percent):
    rng = random.Random(f"{length} {percent}")
    reads = relatives(rng, 50, length)
    exact = check(reads, rng.sample(range(20), 6), (0, len(reads)), percent)
    assert exact or length * percent < 4000


def test_a_window_may_cross_tiles():
    rng = random.Random(1)
    reads = relatives(rng, 2 * TILE + 70, 150)
    assert check(reads, [0, 1], (TILE - 37, 2 * TILE + 5), 20)
