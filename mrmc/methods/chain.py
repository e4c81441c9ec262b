"""Average and complete linkage by the nearest-neighbour chain (Murtagh 1983), over the graph of close pairs.

Step from a cluster to its nearest neighbour until two are each other's nearest, and merge those. A merged cluster
is never nearer than the nearer of its parts, so the rest of the chain stays valid, and the tree is the usual one.

Closeness is kept as a *margin*: the threshold less the distance. Under average linkage it is summed over pairs of
reads, exactly, in 128 bits. With a threshold of 5 and the distances ab 4, bc 1 and ac 8, the graph holds the margins
ab 1 and bc 4. The chain runs a, b, c, and b and c merge. Then a lists bc with a margin of 1, from one of two pairs.

- Complete linkage drops a neighbour with a pair missing, as that pair is far.
- Average linkage counts a missing pair as 0, which gives an upper bound. Only if that bound could win does
  `_shortfall` measure the far pairs. Here ac falls short by 3, so the margin is -2 and a stays alone.
"""

from typing import Any, NamedTuple

import numpy as np

from mrmc.measures.measure import Measure, Ratio, focus
from mrmc.measures.pairs import full_distance
from mrmc.measures.postings import Scratch, first_at_least
from mrmc.measures.search import NOBODY
from mrmc.methods.forest import root_of
from mrmc.methods.graph import Graph, scale_of, scaled
from mrmc.native import wide
from mrmc.native.jit import inner, kernel, outlined
from mrmc.native.wide import Wide
from mrmc.native.words import signed, unsigned
from mrmc.threads import watched

NEIGHBOUR, HIGH, LOW, KNOWN_PAIRS = range(4)  # columns of a cluster's list
# Doubles decide comparisons that differ by more than this share; integers decide the rest.
TOLERANCE = 1e-9


class Agglomeration(NamedTuple):
    """Arrays by representative, but for `children`, which is by node of the tree. Leaves are the first nodes."""

    parents: np.ndarray
    reads: np.ndarray
    sequences: np.ndarray
    node: np.ndarray
    row: np.ndarray  # where a neighbour is in the list being made
    children: np.ndarray
    abundance: np.ndarray
    bound: Ratio
    threshold: int  # the bound, on the scale
    scale: int
    is_average: bool


def agglomerate(measure: Measure, graph: Graph, bound: Ratio, abundance: np.ndarray, link: str) -> np.ndarray:
    """A row per merge: the representative kept, the one absorbed, and the height."""
    size, scale = measure.size, scale_of(measure)
    clusters = Agglomeration(
        parents=np.arange(size),
        reads=abundance.astype(np.int64),
        sequences=np.ones(size, np.int64),
        node=np.arange(size),
        row=np.full(size, NOBODY),
        children=np.empty((2 * size, 2), np.int64),
        abundance=abundance.astype(np.int64),
        bound=bound,
        threshold=scale * bound[0] // bound[1],
        scale=scale,
        is_average=link == "average",
    )
    merges, made = np.empty((size, 3), np.int64), np.zeros(1, np.int64)
    scratch = Scratch.sized(0, 0, measure.work_bytes())
    watched(lambda: _follow_chains(measure, scratch, graph, clusters, merges, made), "merges", lambda: made[0])
    return merges[: made[0]]


@kernel
def _follow_chains(
    measure: Measure, scratch: Scratch, graph: Graph, clusters: Agglomeration, merges: np.ndarray, made: np.ndarray
) -> None:
    size = len(clusters.parents)
    nothing, buffer = np.empty((0, 4), np.int64), np.empty((size, 4), np.int64)
    lists = [nothing for _ in range(size)]  # of merged clusters; a lone sequence's list is in the graph
    shortfalls = {signed(NOBODY): wide.of(0)}
    chain, stack, depth = np.empty(size + 1, np.int64), np.empty((size + 1, 2), np.int64), 0
    for start in range(size):
        while depth or clusters.parents[start] == start:
            if depth == 0:
                chain[0], depth = start, 1
            top = chain[depth - 1]
            neighbours = buffer[
                : _finish(clusters, buffer, _collect(graph, clusters, top, lists[top], top, buffer, 0), top)
            ]
            nearest, margin = _nearest(measure, scratch, graph, clusters, top, neighbours, shortfalls, stack)
            if nearest == NOBODY:  # only a chain's first cluster can have no neighbour
                lists[top], depth = nothing, 0
                break
            if depth == 1 or nearest != chain[depth - 2]:
                chain[depth] = nearest
                depth += 1
                continue
            kept, absorbed, depth = min(top, nearest), max(top, nearest), depth - 2
            merges[made[0], 0], merges[made[0], 1] = kept, absorbed
            merges[made[0], 2] = clusters.threshold - _whole_margin(clusters, margin, kept, absorbed)
            clusters.parents[absorbed] = kept
            count = _collect(graph, clusters, kept, lists[kept], kept, buffer, 0)
            count = _collect(graph, clusters, absorbed, lists[absorbed], kept, buffer, count)
            _join(clusters, kept, absorbed, size + made[0])
            lists[kept], lists[absorbed] = buffer[: _finish(clusters, buffer, count, kept)].copy(), nothing
            made[0] += 1


@inner
def _join(clusters: Agglomeration, kept: int, absorbed: int, node: int) -> None:
    clusters.children[node, 0], clusters.children[node, 1] = clusters.node[kept], clusters.node[absorbed]
    clusters.node[kept] = node
    clusters.reads[kept] += clusters.reads[absorbed]
    clusters.sequences[kept] += clusters.sequences[absorbed]


@outlined
def _collect(
    graph: Graph, clusters: Agglomeration, part: int, listed: np.ndarray, owner: int, out: np.ndarray, count: int
) -> int:
    """Add the neighbours of `part` to out[:count], a row for each cluster that they now belong to."""
    if clusters.sequences[part] == 1:
        for edge in range(unsigned(graph.offsets[part]), unsigned(graph.offsets[part + 1])):
            other, margin = graph.neighbours[edge], wide.of(clusters.threshold - graph.distances[edge])
            if clusters.is_average:
                margin = _weighted(clusters, margin, part, other)
            count = _add_to(clusters, root_of(clusters.parents, other), margin, signed(1), owner, out, count)
    for entry in range(len(listed)):
        other, margin = root_of(clusters.parents, listed[entry, NEIGHBOUR]), (listed[entry, HIGH], listed[entry, LOW])
        count = _add_to(clusters, other, margin, listed[entry, KNOWN_PAIRS], owner, out, count)
    return count


@inner
def _add_to(
    clusters: Agglomeration, other: int, margin: Wide, pairs: int, owner: int, out: np.ndarray, count: int
) -> int:
    if other == owner:
        return count
    row = unsigned(clusters.row[unsigned(other)])
    if signed(row) == NOBODY:
        clusters.row[unsigned(other)], row = count, unsigned(count)
        count += 1
    else:
        before = out[row, HIGH], out[row, LOW]
        margin = wide.add(margin, before) if clusters.is_average else wide.of(min(margin[1], before[1]))
        pairs += out[row, KNOWN_PAIRS]
    out[row, NEIGHBOUR], out[row, HIGH], out[row, LOW], out[row, KNOWN_PAIRS] = other, margin[0], margin[1], pairs
    return count


@outlined
def _finish(clusters: Agglomeration, out: np.ndarray, count: int, owner: int) -> int:
    """Finish a list. Under complete linkage, one far pair rules a neighbour out for good."""
    kept = 0
    for row in range(count):
        clusters.row[unsigned(out[row, NEIGHBOUR])] = NOBODY
        if not clusters.is_average and _all_known(clusters, out, row, owner):
            for column in range(4):
                out[kept, column] = out[row, column]
            kept += 1
    return count if clusters.is_average else kept


@inner
def _all_known(clusters: Agglomeration, neighbours: np.ndarray, row: int, owner: int) -> bool:
    return neighbours[row, KNOWN_PAIRS] == clusters.sequences[owner] * clusters.sequences[neighbours[row, NEIGHBOUR]]


@kernel
def _nearest(
    measure: Measure,
    scratch: Scratch,
    graph: Graph,
    clusters: Agglomeration,
    owner: int,
    neighbours: np.ndarray,
    shortfalls: Any,
    stack: np.ndarray,
) -> tuple[int, Wide]:
    """The closest cluster within the threshold, and its margin."""
    likeliest, upper_bound = NOBODY, (signed(NOBODY), wide.of(0))
    for row in range(len(neighbours)):
        candidate = neighbours[row, NEIGHBOUR], (neighbours[row, HIGH], neighbours[row, LOW])
        if _beats(clusters, candidate, upper_bound):
            likeliest, upper_bound = row, candidate
    if likeliest == NOBODY or _all_known(clusters, neighbours, likeliest, owner):
        return upper_bound
    best = signed(NOBODY), wide.of(0)
    for turn in range(len(neighbours)):
        row = (likeliest + turn) % len(neighbours)
        other, margin = neighbours[row, NEIGHBOUR], (neighbours[row, HIGH], neighbours[row, LOW])
        if _beats(clusters, (other, margin), best):
            if not _all_known(clusters, neighbours, row, owner):
                margin = wide.subtract(
                    margin, _shortfall(measure, scratch, graph, clusters, owner, other, shortfalls, stack)
                )
            if _beats(clusters, (other, margin), best):
                best = other, margin
    return best


@inner
def _beats(clusters: Agglomeration, candidate: tuple[int, Wide], best: tuple[int, Wide]) -> bool:
    if best[0] == NOBODY or wide.sign(candidate[1]) < 0:
        return wide.sign(candidate[1]) >= 0
    ours, theirs = (clusters.reads[unsigned(candidate[0])], clusters.reads[best[0]]) if clusters.is_average else (1, 1)
    left, right = wide.approximately(candidate[1]) * theirs, wide.approximately(best[1]) * ours
    if abs(left - right) > TOLERANCE * right:
        return left > right
    lead = wide.sign(wide.subtract(wide.multiply(candidate[1], wide.of(theirs)), wide.multiply(best[1], wide.of(ours))))
    return lead > 0 or (lead == 0 and candidate[0] < best[0])


@kernel
def _shortfall(
    measure: Measure,
    scratch: Scratch,
    graph: Graph,
    clusters: Agglomeration,
    one: int,
    other: int,
    known: Any,
    stack: np.ndarray,
) -> Wide:
    """By how much the far pairs between two clusters pass the threshold, in all.

    Splitting the younger of two nodes meets every pair of their parts that was worked out before, so
    no two sequences are measured twice.
    """
    if clusters.sequences[one] > clusters.sequences[other]:
        one, other = other, one
    leaves, total, focused = len(clusters.parents), wide.of(0), NOBODY
    stack[0, 0], stack[0, 1], depth = clusters.node[one], clusters.node[other], 1
    while depth:
        depth -= 1
        a, b = stack[depth, 0], stack[depth, 1]
        if max(a, b) < leaves:
            edge = first_at_least(graph.neighbours, graph.offsets[a], graph.offsets[a + 1], b)
            if edge == graph.offsets[a + 1] or graph.neighbours[edge] != b:
                if focused != a:
                    focus(measure, scratch, focused := a)
                edits, length, _ = full_distance(measure, scratch, a, b)
                excess = scaled(edits, length, clusters.scale, clusters.bound) - clusters.threshold
                total = wide.add(total, _weighted(clusters, wide.of(excess), a, b))
        elif _key(a, b) in known:
            total = wide.add(total, known.pop(_key(a, b)))
        else:
            for child in clusters.children[max(a, b)]:
                stack[depth, 0], stack[depth, 1] = (child, b) if a > b else (a, child)
                depth += 1
    known[_key(clusters.node[one], clusters.node[other])] = total
    return total


@inner
def _key(a: int, b: int) -> int:
    return min(a, b) << 32 | max(a, b)


@inner
def _weighted(clusters: Agglomeration, amount: Wide, a: int, b: int) -> Wide:
    return wide.multiply(
        amount, wide.multiply(wide.of(clusters.abundance[unsigned(a)]), wide.of(clusters.abundance[unsigned(b)]))
    )


@inner
def _whole_margin(clusters: Agglomeration, margin: Wide, a: int, b: int) -> int:
    """The margin per pair of reads, rounded down."""
    if not clusters.is_average:
        return margin[1]
    pairs = wide.multiply(wide.of(clusters.reads[a]), wide.of(clusters.reads[b]))
    nearest = signed(wide.approximately(margin) / wide.approximately(pairs) + 0.5)
    return nearest - (wide.sign(wide.subtract(margin, wide.multiply(pairs, wide.of(nearest)))) < 0)
