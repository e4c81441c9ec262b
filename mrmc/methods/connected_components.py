"""The connected components of the close pairs."""

import numpy as np

from mrmc.measures.measure import Measure, Ratio
from mrmc.measures.search import Index
from mrmc.methods.forest import flatten, unite
from mrmc.methods.greedy import centroid_of, greedy
from mrmc.progress import Progress
from mrmc.threads import over_slices

QUERIES_PER_BATCH = 1 << 12
QUERIES_PER_SLICE = 128
SCOUTS = 8  # one sequence in so many is first compared with every centroid


def components(measure: Measure, bound: Ratio, groups: np.ndarray | None = None) -> np.ndarray:
    """Each sequence's representative under single linkage, found without listing the close pairs.

    Greedy clusters are connected already; `groups` are each sequence's centroid, if those are at hand. Groups are
    searched smallest first, each against those before it, so a query never reads the postings of its many relatives.
    """
    groups = centroid_of(greedy(measure, bound)) if groups is None else groups.copy()
    _join_through_centroids(measure, bound, groups)
    order = np.lexsort((groups, np.bincount(groups)[groups]))
    starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
    stops = np.repeat(starts, np.diff(starts, append=measure.size))  # where each one's group starts
    index, progress = Index(measure, bound), Progress("components", measure.size)
    for start in range(0, measure.size, QUERIES_PER_BATCH):
        batch = slice(start, start + QUERIES_PER_BATCH)
        index.add(order[len(index.members) : stops[batch][-1]])
        _join(index, order[batch], stops[batch], groups)
        progress.advance(len(order[batch]))
    return groups


def _join_through_centroids(measure: Measure, bound: Ratio, groups: np.ndarray) -> None:
    """Large clusters that touch are likely to be joined by a sample of their members."""
    everyone = np.arange(measure.size)
    centroids, scouts = everyone[groups == everyone], everyone[::SCOUTS].copy()
    if len(centroids) * SCOUTS < 2 * measure.size:  # else few clusters are large
        index = Index(measure, bound)
        index.add(centroids)
        _join(index, scouts, np.full_like(scouts, len(centroids)), groups)


def _join(index: Index, queries: np.ndarray, stops: np.ndarray, groups: np.ndarray) -> None:
    def search(part: slice) -> tuple[np.ndarray, np.ndarray]:
        close = index.close_pairs(queries[part], groups, stops[part])
        return np.repeat(queries[part], close.counts), close.targets

    for ones, others in over_slices(search, len(queries), QUERIES_PER_SLICE):
        unite(groups, ones, others)
    flatten(groups)
