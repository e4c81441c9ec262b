"""Greedy clustering (Algorithm 1): in rank order, a sequence with no centroid within the threshold becomes one."""

import numpy as np

from mrmc.measures.measure import Measure, Ratio
from mrmc.measures.search import NOBODY, TARGET, Index, no_hits
from mrmc.progress import Progress
from mrmc.threads import over_slices

FIRST_BATCH = 64
LARGEST_BATCH = 1 << 14
# Settling a batch's new centroids is serial, so batches are sized to have about this many.
NEW_PER_BATCH = 512
QUERIES_PER_SLICE = 1024


def greedy(measure: Measure, bound: Ratio) -> np.ndarray:
    """A table of hits: each sequence's centroid and its distance from it. A centroid has no hit."""
    centroids, hits = Index(measure, bound), no_hits(measure.size)
    progress = Progress("greedy", measure.size)
    size = FIRST_BATCH
    while progress.done < measure.size:
        batch = np.arange(progress.done, min(progress.done + size, measure.size))
        batch_hits, known = hits[batch[0] : batch[-1] + 1], len(centroids.members)
        assign(centroids, batch, batch_hits)
        unmatched = batch[batch_hits[:, TARGET] == NOBODY]
        if len(unmatched):
            centroids.add_unmatched(unmatched, known)
            # The new centroids may be the only ones for some of the batch, and closer for others.
            is_open = np.full(len(batch), measure.joins_closest)
            is_open[unmatched - batch[0]] = True
            is_open[centroids.members[known:] - batch[0]] = False
            open_hits = batch_hits[is_open]
            assign(centroids, batch[is_open], open_hits, known)
            batch_hits[is_open] = open_hits
        progress.advance(len(batch))
        wanted = max(NEW_PER_BATCH, known // 16)
        size = min(LARGEST_BATCH, 2 * size, size * wanted // max(1, len(unmatched)))
    return hits


def assign(centroids: Index, queries: np.ndarray, hits: np.ndarray, since: int = 0) -> None:
    over_slices(lambda part: centroids.improve(queries[part], hits[part], since), len(queries), QUERIES_PER_SLICE)


def centroid_of(hits: np.ndarray) -> np.ndarray:
    return np.where(hits[:, TARGET] == NOBODY, np.arange(len(hits)), hits[:, TARGET])
