"""Every pair within a bound, as a graph, for the methods that need them all."""

from typing import NamedTuple

import numpy as np

from mrmc.machine import require_memory
from mrmc.measures.measure import Measure, Ratio
from mrmc.measures.search import Index, Links
from mrmc.native.jit import inner, kernel
from mrmc.progress import Progress
from mrmc.settings import THRESHOLD_STEPS
from mrmc.threads import in_parallel

QUERIES_PER_SLICE = 128
SAMPLE = 1000
BYTES_PER_PAIR = 32
ADVICE = "Use the method greedy, or single linkage without a tree: they keep no pairs. Or raise the threshold."


class Graph(NamedTuple):
    """Sequence i's neighbours are at offsets[i]:offsets[i + 1], ascending. Distances are on the measure's scale."""

    offsets: np.ndarray
    neighbours: np.ndarray
    distances: np.ndarray


def scale_of(measure: Measure) -> int:
    """The integer that stands for a distance of 1. Every threshold is a whole number on this scale."""
    return measure.common_total * THRESHOLD_STEPS


@inner
def scaled(misses: int, total: int, scale: int) -> int:
    """Exact where `total` divides the scale. Elsewhere each miss counts for a hair less."""
    return misses * (scale // total)


def within_graph(measure: Measure, bound: Ratio) -> Graph:
    everyone = np.arange(measure.size)
    if measure.size > 4 * SAMPLE:
        _require_room(_estimate_pairs(measure, bound))
    index = Index(measure, bound)
    index.add(everyone)

    def earlier_neighbours(start: int) -> Graph:
        links = index.links(everyone[start : start + QUERIES_PER_SLICE], everyone)
        return Graph(np.cumsum([0, *links.counts]), links.targets, _scale_all(links, scale_of(measure)))

    parts, progress, pairs, checked = [], Progress("pairs of sequences", measure.size), 0, 0
    for part in in_parallel(earlier_neighbours, range(0, measure.size, QUERIES_PER_SLICE)):
        parts.append(part)
        progress.advance(len(part.offsets) - 1)
        pairs += len(part.neighbours)
        if pairs > 1.25 * checked:  # in case the sample misled
            _require_room(checked := pairs)
    return _symmetric(parts, measure.size)


def _estimate_pairs(measure: Measure, bound: Ratio) -> float:
    sample = np.sort(np.random.default_rng(0).choice(measure.size, SAMPLE, replace=False))
    index = Index(measure, bound)
    index.add(sample)
    return index.links(sample, np.arange(measure.size)).counts.sum() * (measure.size / SAMPLE) ** 2


def _require_room(pairs: float) -> None:
    require_memory(pairs * BYTES_PER_PAIR, f"Holding about {pairs:,.0f} close pairs", ADVICE)


def _symmetric(parts: list[Graph], size: int) -> Graph:
    """From each sequence's earlier neighbours in any order; `parts` is emptied to make room."""
    earlier = np.concatenate([np.zeros(0, np.int64), *(np.diff(part.offsets) for part in parts)])
    degrees = earlier.copy()
    for part in parts:
        np.add.at(degrees, part.neighbours, 1)
    offsets = np.concatenate([[0], np.cumsum(degrees)])
    graph = Graph(offsets, np.empty(offsets[-1], np.int32), np.empty(offsets[-1], np.int32))
    # Turning the edges round sorts them: once for the later neighbours, and again for the earlier ones.
    later, first = offsets[:-1] + earlier, 0
    ends = later.copy()
    while parts:
        part = parts.pop(0)
        _turn_round(part, part.offsets[:-1], first, graph, ends)
        first += len(part.offsets) - 1
    _turn_round(graph, later, 0, graph, offsets[:-1].copy())
    return graph


@kernel
def _turn_round(source: Graph, starts: np.ndarray, first: int, graph: Graph, ends: np.ndarray) -> None:
    for row in range(len(starts)):
        for edge in range(starts[row], source.offsets[row + 1]):
            neighbour = source.neighbours[edge]
            graph.neighbours[ends[neighbour]], graph.distances[ends[neighbour]] = first + row, source.distances[edge]
            ends[neighbour] += 1


@kernel
def _scale_all(links: Links, scale: int) -> np.ndarray:
    distances = np.empty_like(links.misses)
    for pair in range(len(distances)):
        distances[pair] = scaled(links.misses[pair], links.totals[pair], scale)
    return distances
