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
    labels, sweeps = centroid_of(greedy(measure, bound)), Progress("sweeps")
    graph = within_graph(measure, bound, groups=labels)
    true_positives, moves = _close_pairs_together(graph, labels), 1
    while moves:
        true_positives, moves = _sweep(graph, labels, true_positives)
        sweeps.advance()
    _, firsts, cluster = np.unique(labels, return_index=True, return_inverse=True)
    return firsts[cluster]


@kernel
def _close_pairs_together(graph: Graph, labels: np.ndarray) -> int:
    twice = 0
    for sequence, label in enumerate(labels):
        for neighbour in graph.neighbours[graph.offsets[sequence] : graph.offsets[sequence + 1]]:
            twice += labels[unsigned(neighbour)] == label
    return twice // 2


@kernel
def _sweep(graph: Graph, labels: np.ndarray, true_positives: int) -> tuple[int, int]:
    """Make each sequence's best move, in rank order. Ties go to the cluster with its best-ranked neighbour.

    Returns the new number of true positives, and that of the moves.
    """
    count = len(labels)
    sizes, reached = np.zeros(count + 1, np.int64), np.empty(count + 1, np.int64)
    close_in = np.zeros(count + 1, np.int64)  # the current sequence's neighbours in each cluster
    # Predicted positives are pairs in one cluster; actual positives are close pairs.
    predicted = moves = 0
    for sequence in range(count):
        predicted += sizes[labels[sequence]]
        sizes[labels[sequence]] += 1
    pairs, actual, vacant = count * (count - 1) // 2, len(graph.neighbours) // 2, 0

    for sequence in range(count):
        options = 0
        for neighbour in graph.neighbours[graph.offsets[sequence] : graph.offsets[sequence + 1]]:
            label = unsigned(labels[unsigned(neighbour)])
            reached[unsigned(options)] = label
            options += close_in[label] == 0
            close_in[label] += 1
        home = best = labels[sequence]
        highest = _correlation(true_positives, predicted, actual, pairs)
        while sizes[vacant]:
            vacant = (vacant + 1) % len(sizes)
        reached[options] = vacant
        sizes[home] -= 1
        true_positives, predicted = true_positives - close_in[home], predicted - sizes[home]
        for label in reached[: options + 1]:
            score = _correlation(true_positives + close_in[label], predicted + sizes[label], actual, pairs)
            if score > highest:
                best, highest = label, score
        true_positives, predicted = true_positives + close_in[best], predicted + sizes[best]
        sizes[best] += 1
        labels[sequence] = best
        moves += best != home
        for label in reached[:options]:
            close_in[label] = 0
    return true_positives, moves


@inner
def _correlation(true_positives: int, predicted: int, actual: int, pairs: int) -> float:
    """Where it is undefined, only a clustering without a mistake scores."""
    variance = float(predicted) * actual * (pairs - predicted) * (pairs - actual)
    if variance == 0:
        return 1.0 if true_positives == predicted == actual else 0.0
    return (float(true_positives) * pairs - float(predicted) * actual) / math.sqrt(variance)
