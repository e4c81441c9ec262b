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
        is_matched = batch_hits[:, TARGET] != NOBODY
        matched, unmatched = batch[is_matched], batch[~is_matched]
        hits[unmatched] = centroids.admit(unmatched)
        if measure.joins_closest and len(unmatched):  # a new centroid may be closer than the one found
            hits[matched] = assign(centroids, matched, hits[matched], known)
        progress.advance(len(batch))
        wanted = max(NEW_PER_BATCH, known // 16)
        size = min(LARGEST_BATCH, 2 * size, size * wanted // max(1, len(unmatched)))
    hits[:, TARGET] = np.append(centroids.members, NOBODY)[hits[:, TARGET]]
    return hits


def assign(centroids: Index, queries: np.ndarray, hits: np.ndarray, since: int = 0) -> np.ndarray:
    over_slices(lambda part: centroids.improve(queries[part], hits[part], since), len(queries), QUERIES_PER_SLICE)
    return hits


def centroid_of(hits: np.ndarray) -> np.ndarray:
    return np.where(hits[:, TARGET] == NOBODY, np.arange(len(hits)), hits[:, TARGET])
