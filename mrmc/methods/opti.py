"""OptiClust's objective: the Matthews correlation between "within the threshold" and "in one cluster"."""

import math

import numpy as np

from mrmc.measures.measure import Measure, Ratio
from mrmc.methods.graph import Graph, within_graph
from mrmc.methods.greedy import centroid_of, greedy
from mrmc.native.jit import inner, kernel
from mrmc.native.words import unsigned
from mrmc.progress import Progress


def opti(measure: Measure, bound: Ratio) -> np.ndarray:
    """Each sequence's representative, once no single move from the greedy clusters raises the correlation."""
    graph = within_graph(measure, bound)
    labels, sweeps = centroid_of(greedy(measure, bound)), Progress("sweeps")
    while _sweep(graph, labels):
        sweeps.advance()
    _, firsts, cluster = np.unique(labels, return_index=True, return_inverse=True)
    return firsts[cluster]


@kernel
def _sweep(graph: Graph, labels: np.ndarray) -> int:
    """Make each sequence's best move, in rank order. Ties go to the cluster with its best-ranked neighbour."""
    count = len(labels)
    sizes, ties, reached = np.zeros(count + 1, np.int64), np.zeros(count + 1, np.int64), np.empty(count + 1, np.int64)
    together = right = moves = 0  # pairs in one cluster, and the close ones among them
    for sequence in range(count):
        together += sizes[labels[sequence]]
        sizes[labels[sequence]] += 1
        for neighbour in graph.neighbours[graph.offsets[sequence] : graph.offsets[sequence + 1]]:
            right += neighbour < sequence and labels[unsigned(neighbour)] == labels[sequence]
    pairs, close, vacant = count * (count - 1) // 2, len(graph.neighbours) // 2, 0

    for sequence in range(count):
        options = 0
        for neighbour in graph.neighbours[graph.offsets[sequence] : graph.offsets[sequence + 1]]:
            label = unsigned(labels[unsigned(neighbour)])
            reached[options] = label
            options += ties[label] == 0
            ties[label] += 1
        home = best = labels[sequence]
        highest = _correlation(right, together, close, pairs)
        while sizes[vacant]:
            vacant = (vacant + 1) % len(sizes)
        reached[options] = vacant
        sizes[home] -= 1
        right, together = right - ties[home], together - sizes[home]
        for label in reached[: options + 1]:
            score = _correlation(right + ties[label], together + sizes[label], close, pairs)
            if score > highest:
                best, highest = label, score
        right, together = right + ties[best], together + sizes[best]
        sizes[best] += 1
        labels[sequence] = best
        moves += best != home
        for label in reached[:options]:
            ties[label] = 0
    return moves


@inner
def _correlation(right: int, together: int, close: int, pairs: int) -> float:
    """Where it is undefined, only a clustering without a mistake scores."""
    spread = float(together) * close * (pairs - together) * (pairs - close)
    if spread == 0:
        return 1.0 if right == together == close else 0.0
    return (float(right) * pairs - float(together) * close) / math.sqrt(spread)
