"""Hierarchical clustering (Algorithm 2), as far as a threshold."""

from typing import NamedTuple

import numpy as np

from mrmc.measures.measure import Measure, Ratio
from mrmc.measures.search import Index
from mrmc.methods.chain import agglomerate
from mrmc.methods.forest import flatten, unite
from mrmc.methods.graph import Graph, scale_of, within_graph
from mrmc.methods.greedy import centroid_of, greedy
from mrmc.progress import Progress
from mrmc.threads import over_slices

QUERIES_PER_BATCH = 1 << 12
QUERIES_PER_SLICE = 128
EDGES_PER_SLICE = 1 << 20


class Dendrogram(NamedTuple):
    """Merges, each after those it builds on. A cluster is known by its best-ranked member."""

    leaves: int
    kept: np.ndarray
    absorbed: np.ndarray
    heights: np.ndarray  # distances times `scale`, rounded up
    scale: int

    def cut(self, bound: Ratio) -> np.ndarray:
        """Each sequence's representative."""
        parents, within = np.arange(self.leaves), self.heights * bound[1] <= self.scale * bound[0]
        parents[self.absorbed[within]] = self.kept[within]
        flatten(parents)
        return parents


def linkage(measure: Measure, bound: Ratio, abundance: np.ndarray, link: str) -> Dendrogram:
    """Of equally close pairs of clusters, the one with the best-ranked members merges first."""
    graph = within_graph(measure, bound)
    merges = _spanning_forest(graph) if link == "single" else agglomerate(measure, graph, bound, abundance, link)
    return Dendrogram(measure.size, *merges.T, scale_of(measure))


def components(measure: Measure, bound: Ratio) -> np.ndarray:
    """Each sequence's representative under single linkage, found without listing the close pairs."""
    everyone = np.arange(measure.size)
    # Greedy clusters are connected already, and pairs inside one group are never compared.
    groups, index = centroid_of(greedy(measure, bound)), Index(measure, bound)
    progress = Progress("single linkage", measure.size)
    for start in range(0, measure.size, QUERIES_PER_BATCH):
        batch = everyone[start : start + QUERIES_PER_BATCH]
        index.add(batch)
        for queries, targets in _links_between_groups(index, batch, groups):
            unite(groups, queries, targets)
        flatten(groups)
        progress.advance(len(batch))
    return groups


def _links_between_groups(index: Index, batch: np.ndarray, groups: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    def search(part: slice) -> tuple[np.ndarray, np.ndarray]:
        links = index.links(batch[part], groups)
        return np.repeat(batch[part], links.counts), links.targets

    return over_slices(search, len(batch), QUERIES_PER_SLICE)


def _spanning_forest(graph: Graph) -> np.ndarray:
    """Kruskal's method."""
    sources = np.repeat(np.arange(len(graph.offsets) - 1, dtype=np.int32), np.diff(graph.offsets))
    forward = sources < graph.neighbours
    sources, targets, distances = sources[forward], graph.neighbours[forward], graph.distances[forward]
    parents, order, merges = np.arange(len(graph.offsets) - 1), np.argsort(distances, kind="stable"), []
    for edges in np.array_split(order, 1 + len(order) // EDGES_PER_SLICE):
        roots = unite(parents, sources[edges].astype(np.int64), targets[edges])
        merges.append(np.column_stack([roots, distances[edges]])[roots[:, 0] != roots[:, 1]])
    return np.concatenate(merges)
