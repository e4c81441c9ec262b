"""Average and complete linkage of sketches where many pairs are close, as in the paper's shotgun experiment.

This is the nearest-neighbour chain of chain.py, with the same merges, but over the whole similarity matrix, which is
never stored. A cluster's row is computed from its members' sketches when the chain comes to it. It holds, for each
other cluster, the agreeing positions: their sum over pairs of reads (average), or the fewest (complete).

A merge combines two rows, and two columns of every row. The columns are left until a row is next read, when it
replays the merges that it has missed. For average linkage of a, b, c and d, after b took in c:

                       a   b   c   d
    a, as computed     -   4   6   3
    a, up to date      -  10   -   3      so a's nearest is bc, with 10 / 2 against 3 / 1

Rows are cached. When the cache is full, the smallest cluster loses its row, which is the quickest to compute again.
"""

from typing import NamedTuple

import numpy as np

from mrmc.machine import require_memory
from mrmc.measures.agreements import AgreementIndex, count_agreements
from mrmc.measures.measure import Ratio
from mrmc.measures.search import NOBODY
from mrmc.measures.sketch import SketchPositions
from mrmc.methods.graph import estimate_pairs
from mrmc.native import wide
from mrmc.native.jit import inner, kernel, outlined
from mrmc.native.words import signed, unsigned
from mrmc.parameters import THRESHOLD_STEPS
from mrmc.threads import watched

SAMPLE = 500
# A close pair costs the graph about as much as this many pairs cost the matrix.
PAIRS_PER_CLOSE_PAIR = 500
SEQUENCES_PER_ROW = 64
COLUMNS_PER_BLOCK = 128
# Floats rule out the columns that fall short by more than this share; integers compare the rest.
TOLERANCE = 1e-5
KEPT, ABSORBED, AGREEMENTS, PAIRS = range(4)  # columns of `merges`
ADVICE = "Use the method greedy, or raise the cutoff."


class Matrix(NamedTuple):
    """Arrays are by sequence. A cluster's values are at its representative."""

    agreements: AgreementIndex
    is_average: bool
    abundance: np.ndarray
    weights: np.ndarray  # reads, or 1 under complete linkage
    inverses: np.ndarray  # of the weights; 0 where there is no cluster to merge with
    sizes: np.ndarray
    next_member: np.ndarray  # a ring through each cluster
    slot: np.ndarray  # in the cache
    merges: np.ndarray
    made: np.ndarray  # one cell: the number of merges


class RowCache(NamedTuple):
    """Arrays are by slot."""

    rows: np.ndarray
    owner: np.ndarray
    replayed: np.ndarray  # how many merges a row has seen
    priority: np.ndarray  # 0 if free, else its cluster's size, or more than any size while on the chain


def suits_matrix(measure: SketchPositions, bound: Ratio, abundance: np.ndarray) -> bool:
    """Whether the matrix is quicker than the graph, and its sums fit in 64 bits."""
    if measure.size <= SAMPLE or int(abundance.sum()) ** 2 * measure.common_total >= 2**63:
        return False
    return estimate_pairs(measure, bound, SAMPLE) * PAIRS_PER_CLOSE_PAIR > measure.size**2 / 2


def agglomerate_matrix(measure: SketchPositions, bound: Ratio, abundance: np.ndarray, link: str) -> np.ndarray:
    """A row per merge: the representative kept, the one absorbed, and the height."""
    size, slots, positions = measure.size, 2 + measure.size // SEQUENCES_PER_ROW, measure.common_total
    require_memory(8 * size * (slots + positions), f"Linkage of {size:,} sequences with many close pairs", ADVICE)
    index, is_average = AgreementIndex.of(measure), link == "average"
    weights = abundance.astype(np.int64) if is_average else np.ones(size, np.int64)
    matrix = Matrix(
        index,
        is_average,
        abundance=weights.astype(np.int32),
        weights=weights,
        inverses=(1 / weights).astype(np.float32),
        sizes=np.ones(size, np.int64),
        next_member=np.arange(size),
        slot=np.full(size, NOBODY),
        merges=np.empty((4, size), np.int64),
        made=np.zeros(1, np.int64),
    )
    cache = RowCache(np.empty((slots, size), np.int64), *np.zeros((3, slots), np.int64))
    cutoff = positions * (bound[1] - bound[0]), bound[1]
    watched(lambda: _follow_chains(matrix, cache, cutoff, index.new_counts()), "merges", lambda: matrix.made[0])
    kept, absorbed, agreements, pairs = matrix.merges[:, : matrix.made[0]]
    heights = positions * THRESHOLD_STEPS - agreements.astype(object) * THRESHOLD_STEPS // pairs
    return np.column_stack([kept, absorbed, heights.astype(np.int64)])


@kernel
def _follow_chains(matrix: Matrix, cache: RowCache, cutoff: Ratio, counts: np.ndarray) -> None:
    """`cutoff` is the fewest agreeing positions at which clusters merge."""
    size = len(matrix.sizes)
    chain, depth = np.empty(size + 1, np.int64), 0
    for start in range(size):
        while depth or matrix.inverses[start]:
            if depth == 0:
                chain[0], depth = start, 1
            top = chain[depth - 1]
            row = cache.rows[_fetch(matrix, cache, top, size + depth, counts)]
            nearest = _nearest(matrix, top, row, cutoff)
            if nearest == NOBODY:
                _retire(matrix, cache, top)
                depth = 0
            elif depth == 1 or nearest != chain[depth - 2]:
                chain[depth] = nearest
                depth += 1
            else:
                _fetch(matrix, cache, nearest, size + depth - 1, counts)
                _merge(matrix, cache, min(top, nearest), max(top, nearest))
                depth -= 2


@outlined
def _fetch(matrix: Matrix, cache: RowCache, cluster: int, priority: int, counts: np.ndarray) -> int:
    """The slot of a cluster's row, brought up to date."""
    slot = matrix.slot[cluster]
    if slot == NOBODY:
        slot = 0
        for other in range(len(cache.priority)):
            slot = other if cache.priority[other] < cache.priority[slot] else slot
            if cache.priority[slot] == 0:
                break
        if cache.priority[slot]:
            matrix.slot[cache.owner[slot]] = NOBODY
        matrix.slot[cluster], cache.owner[slot], cache.replayed[slot] = slot, cluster, 0
        _compute_row(matrix, cluster, cache.rows[slot], counts)
    row = cache.rows[slot]
    for merge in range(unsigned(cache.replayed[slot]), unsigned(matrix.made[0])):
        kept, absorbed = unsigned(matrix.merges[KEPT, merge]), unsigned(matrix.merges[ABSORBED, merge])
        row[kept] = _combined(matrix, row[kept], row[absorbed])
    cache.replayed[slot], cache.priority[slot] = matrix.made[0], priority
    return slot


@inner
def _compute_row(matrix: Matrix, cluster: int, row: np.ndarray, counts: np.ndarray) -> None:
    """A cluster against single sequences."""
    member = cluster
    for turn in range(matrix.sizes[cluster]):
        count_agreements(matrix.agreements, member, counts)
        copies, member = matrix.abundance[member], matrix.next_member[member]
        for column in range(len(row)):
            value = signed(counts[column]) * copies * matrix.abundance[column]
            row[column] = _combined(matrix, row[column], value) if turn else value


@inner
def _combined(matrix: Matrix, one: int, other: int) -> int:
    return one + other if matrix.is_average else min(one, other)


@outlined
def _nearest(matrix: Matrix, cluster: int, row: np.ndarray, cutoff: Ratio) -> int:
    """The most similar cluster that reaches the cutoff, and of equal ones the best-ranked."""
    own, matrix.inverses[cluster] = matrix.inverses[cluster], 0
    # The value to beat, as a fraction: row[other] / weights[other].
    best, value, weight = NOBODY, cutoff[0] * matrix.weights[cluster], cutoff[1]
    floor = np.float32(value / weight * (1 - TOLERANCE))
    for start in range(0, len(row), COLUMNS_PER_BLOCK):
        block, inverses, is_promising = row[start : start + COLUMNS_PER_BLOCK], matrix.inverses[start:], False
        for column in range(len(block)):  # no branch, so that it is vectorised
            is_promising |= np.float32(block[column]) * inverses[column] > floor
        for column in range(len(block) if is_promising else 0):
            if np.float32(block[column]) * inverses[column] > floor:
                ours = wide.multiply(wide.of(block[column]), wide.of(weight))
                theirs = wide.multiply(wide.of(value), wide.of(matrix.weights[start + column]))
                if wide.sign(wide.subtract(ours, theirs)) >= (best != NOBODY):
                    best, value, weight = start + column, block[column], matrix.weights[start + column]
                    floor = np.float32(value / weight * (1 - TOLERANCE))
    matrix.inverses[cluster] = own
    return best


@inner
def _merge(matrix: Matrix, cache: RowCache, kept: int, absorbed: int) -> None:
    ours, theirs = cache.rows[matrix.slot[kept]], cache.rows[matrix.slot[absorbed]]
    merge, weights, ring = matrix.merges[:, matrix.made[0]], matrix.weights, matrix.next_member
    merge[KEPT], merge[ABSORBED] = kept, absorbed
    merge[AGREEMENTS], merge[PAIRS] = ours[absorbed], weights[kept] * weights[absorbed]
    matrix.made[0] += 1
    for column in range(len(ours)):
        ours[column] = _combined(matrix, ours[column], theirs[column])
    weights[kept] = _combined(matrix, weights[kept], weights[absorbed])
    matrix.inverses[kept] = 1 / weights[kept]
    matrix.sizes[kept] += matrix.sizes[absorbed]
    ring[kept], ring[absorbed] = ring[absorbed], ring[kept]
    cache.priority[matrix.slot[kept]] = matrix.sizes[kept]
    _retire(matrix, cache, absorbed)


@inner
def _retire(matrix: Matrix, cache: RowCache, cluster: int) -> None:
    matrix.inverses[cluster] = cache.priority[matrix.slot[cluster]] = 0
