"""Every pair within a bound, as a graph, for the methods that need them all."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mrmc.machine import available_memory, require_memory
from mrmc.measures.dense_component import UNLISTED, DenseComponent
from mrmc.measures.identity import Identity
from mrmc.measures.measure import Measure, Ratio
from mrmc.measures.pairs import measure_pairs
from mrmc.measures.search import EDITS, TOTAL, ClosePairs, Index
from mrmc.methods.connected_components import components
from mrmc.native.jit import inner, kernel
from mrmc.native.words import signed, unsigned
from mrmc.parameters import THRESHOLD_STEPS
from mrmc.progress import Progress
from mrmc.threads import in_parallel, over_slices, thread_count

QUERIES_PER_SLICE = 128
PARTS_AT_ONCE, ROWS_TOGETHER = 64, 256
SAMPLE = 1000
DENSE_COMPONENT = 100  # the fewest sequences in a component that is worth aligning all against all
DENSE_SHARE, PAIRS_SAMPLED = 1 / 6, 200  # and the share of its pairs that are then close
FAR_PAIRS_WANTED = 1 / 10  # lowers the bar, as measuring far pairs one by one takes a hundred times as long
BYTES_PER_PAIR = 32
ADVICE = "Use the method greedy, or single linkage without a tree: they keep no pairs. Or raise the threshold."


class Graph(NamedTuple):
    """Sequence i's neighbours are at offsets[i]:offsets[i + 1], ascending. Distances are on the measure's scale."""

    offsets: np.ndarray
    neighbours: np.ndarray
    distances: np.ndarray


Part = tuple[np.ndarray, Graph]  # some sequences, and a row for each


def scale_of(measure: Measure) -> int:
    """The fixed-point scale: the integer that stands for a distance of 1. Every threshold is whole on it."""
    return measure.common_total * THRESHOLD_STEPS


@inner
def scaled(edits: int, total: int, scale: int, bound: Ratio) -> int:
    """Exact where `total` divides the scale. Elsewhere it is rounded down, but a far pair stays far."""
    distance = edits * signed(np.uint32(scale) // np.uint32(total))
    if edits * bound[1] > total * bound[0] and distance * bound[1] <= scale * bound[0]:
        return scale * bound[0] // bound[1] + 1
    return distance


def within_graph(measure: Measure, bound: Ratio, keep_far: bool = False, groups: np.ndarray | None = None) -> Graph:
    """With `keep_far`, far pairs are listed too where their distance came for free. `groups` are for `components`."""
    expected = estimate_pairs(measure, bound, SAMPLE) if measure.size > 2 * SAMPLE else 0
    _require_room(expected)
    dense: list[DenseComponent] = []
    enough = DENSE_COMPONENT * measure.size * (FAR_PAIRS_WANTED if keep_far else 1)
    if isinstance(measure, Identity) and expected > enough:
        members = _dense_members(measure, bound, keep_far, components(measure, bound, groups))
        dense = [DenseComponent.of(measure, each, bound, keep_far) for each in members]
    degrees, is_left = np.zeros(measure.size, np.int64), np.ones(measure.size, bool)
    for component in dense:
        degrees[component.members], is_left[component.members] = component.degrees(), False
    graph = _symmetric(_earlier_neighbours(measure, np.flatnonzero(is_left), bound, degrees.sum() // 2), degrees)
    while dense:
        _write_dense(dense.pop(), scale_of(measure), bound, graph)
    return graph


def _dense_members(measure: Identity, bound: Ratio, keep_far: bool, component: np.ndarray) -> Iterator[np.ndarray]:
    """Of each connected component in which, by a sample, many pairs are close."""
    rng, spare_bytes = np.random.default_rng(0), available_memory() / 2
    for root in np.flatnonzero(np.bincount(component) >= DENSE_COMPONENT):
        members = np.flatnonzero(component == root)
        if DenseComponent.suits(measure, members, bound):
            hits = measure_pairs(measure, *rng.choice(members, (2, PAIRS_SAMPLED))).astype(np.int64)
            share = np.mean(hits[:, EDITS] * bound[1] <= hits[:, TOTAL] * bound[0])
            needed = BYTES_PER_PAIR * len(members) ** 2 / 2
            if share > DENSE_SHARE or (keep_far and share > DENSE_SHARE * FAR_PAIRS_WANTED and needed < spare_bytes):
                spare_bytes -= needed
                yield members


def _earlier_neighbours(measure: Measure, members: np.ndarray, bound: Ratio, pairs: int) -> list[Part]:
    """Among these sequences. `pairs` others need room too."""
    index, everyone, parts, checked = Index(measure, bound), np.arange(measure.size), [], 0
    progress = Progress("pairs of sequences", len(members))
    index.add(members)

    def search(start: int) -> Part:
        close = index.close_pairs(sources := members[start : start + QUERIES_PER_SLICE], everyone)
        return sources, Graph(np.cumsum([0, *close.counts]), close.targets, _scale_all(close, scale_of(measure), bound))

    _require_room(pairs)
    for sources, part in in_parallel(search, range(0, len(members), QUERIES_PER_SLICE)):
        parts.append((sources, part))
        progress.advance(len(sources))
        pairs += len(part.neighbours)
        if pairs > 1.25 * checked:  # in case the sample misled
            _require_room(checked := pairs)
    return parts


def estimate_pairs(measure: Measure, bound: Ratio, sample_size: int) -> float:
    sample = np.sort(np.random.default_rng(0).choice(measure.size, sample_size, replace=False))
    index = Index(measure, bound)
    index.add(sample)
    return index.close_pairs(sample, np.arange(measure.size)).counts.sum() * (measure.size / sample_size) ** 2


def _require_room(pairs: float) -> None:
    require_memory(pairs * BYTES_PER_PAIR, f"Holding about {pairs:,.0f} close pairs", ADVICE)


def _symmetric(parts: list[Part], reserved: np.ndarray) -> Graph:
    """From each sequence's earlier neighbours in any order; `parts` is emptied to make room.

    A sequence with no part in them gets a row of the `reserved` length, which is left to be filled.
    """
    size, earlier, later = len(reserved), reserved.copy(), np.zeros_like(reserved)
    for sources, part in parts:
        earlier[sources] = np.diff(part.offsets)
        np.add.at(later, part.neighbours, 1)
    offsets = np.concatenate([[0], np.cumsum(earlier + later)])
    graph = Graph(offsets, np.empty(offsets[-1], np.int32), np.empty(offsets[-1], np.int32))
    # Transposing the edges sorts them: once for the later neighbours, and again for the earlier ones.
    ends = offsets[:-1] + earlier
    while parts:
        _transpose_all([(part, sources, part.offsets) for sources, part in parts[:PARTS_AT_ONCE]], graph, ends)
        del parts[:PARTS_AT_ONCE]
    _transpose_all([(graph, np.arange(size), offsets[:-1] + earlier)], graph, offsets[:-1].copy())
    return graph


def _transpose_all(parts: list[tuple[Graph, np.ndarray, np.ndarray]], graph: Graph, ends: np.ndarray) -> None:
    """Every thread reads all the edges, and fills the rows that it owns."""
    threads = thread_count()
    owners = np.arange(len(ends) // ROWS_TOGETHER + 1) % threads

    def fill(thread: int) -> None:
        is_ours = owners == thread
        for part, sources, starts in parts:
            _transpose(part, sources, starts, is_ours, graph, ends)

    list(in_parallel(fill, range(threads)))


def _write_dense(component: DenseComponent, scale: int, bound: Ratio, graph: Graph) -> None:
    def write(part: slice) -> None:
        _write_rows(component, part.start, part.stop, scale, bound, graph)

    over_slices(write, len(component.members), QUERIES_PER_SLICE)


@kernel
def _write_rows(component: DenseComponent, start: int, stop: int, scale: int, bound: Ratio, graph: Graph) -> None:
    for one in range(start, stop):
        row, source, other = component.edits[component.by_length[one]], component.members[one], unsigned(0)
        edge, end = unsigned(graph.offsets[source]), unsigned(graph.offsets[source + 1])
        while edge < end:  # an unlisted pair is written over, since a branch could not be predicted
            edits = signed(row[unsigned(component.by_length[other])])
            graph.neighbours[edge] = component.members[other]
            graph.distances[edge] = scaled(edits, min(component.lengths[one], component.lengths[other]), scale, bound)
            edge, other = edge + unsigned(edits != UNLISTED), other + unsigned(1)


@kernel
def _transpose(
    part: Graph, sources: np.ndarray, starts: np.ndarray, is_ours: np.ndarray, graph: Graph, ends: np.ndarray
) -> None:
    for row, source in enumerate(sources):
        for edge in range(unsigned(starts[row]), unsigned(part.offsets[row + 1])):
            neighbour = unsigned(part.neighbours[edge])
            if is_ours[neighbour // unsigned(ROWS_TOGETHER)]:
                end = unsigned(ends[neighbour])
                graph.neighbours[end], graph.distances[end] = source, part.distances[edge]
                ends[neighbour] += 1


@kernel
def _scale_all(close: ClosePairs, scale: int, bound: Ratio) -> np.ndarray:
    distances = np.empty_like(close.edits)
    for pair in range(len(distances)):
        distances[pair] = scaled(close.edits[pair], close.totals[pair], scale, bound)
    return distances
