"""From the distinct inserts of one marker to its ASVs: learn the errors, mend doubtful bases, and call."""

from dataclasses import replace
from fractions import Fraction

import numpy as np

from mrmc.amplicon.asvs.call import call_variants
from mrmc.amplicon.asvs.mend import group_and_orient, mend
from mrmc.amplicon.asvs.model import learn_errors
from mrmc.amplicon.merge import BaseCalls, count_ambiguous
from mrmc.amplicon.prepare import Pooled
from mrmc.cluster.settings import ClusterSettings
from mrmc.counts import Counts, sum_by
from mrmc.measures.search import Index
from mrmc.measures.settings import Aligning
from mrmc.reads.distinct import Dereplicator
from mrmc.reads.mean_errors import ErrorSums
from mrmc.reads.rank import rank_order
from mrmc.texts import Texts


def find_asvs(pooled: Pooled, which: np.ndarray, least_reads: int, settings: ClusterSettings) -> Texts:
    """Among the distinct sequences that are marked: commonest first, but any with an N last."""
    assert pooled.scores is not None
    distinct, rows = pooled.distinct, np.flatnonzero(which)
    reads = BaseCalls(distinct.as_commonly_read(rows), pooled.scores[np.repeat(which, distinct.sequences.lengths)])
    abundance = distinct.abundance[rows]
    centroid = group_and_orient(reads, settings)
    model = learn_errors(reads, abundance)
    mend(reads, abundance, centroid, settings)

    candidates, candidate = _pool_again(reads, abundance, least_reads)
    if not candidates.bases.size:
        return candidates.bases
    of_sequence = np.full(len(distinct.abundance) + 1, -1)
    of_sequence[rows] = candidate
    own = np.flatnonzero((of_read := of_sequence[pooled.reads.sequence]) >= 0)
    shape = candidates.bases.size, len(pooled.reads.sample_names)
    counts = Counts.of(shape, of_read[own], pooled.reads.sample[own], pooled.reads.size[own])
    asvs = candidates.bases.take(call_variants(candidates, counts, model, replace(settings, both_strands=False)))
    asvs = asvs.take(~_repeats_another(asvs, settings))
    # A read with an N is as close to an ASV as to its twin with that N. The first wins, and the twin is left empty.
    return asvs.take(np.argsort(count_ambiguous(asvs), kind="stable"))


def _repeats_another(asvs: Texts, settings: ClusterSettings) -> np.ndarray:
    """A mask of those that are a piece of a commoner ASV, as mispriming makes them, or that only end further out."""
    everyone = np.arange(asvs.size)
    index = Index(replace(settings, thresholds=(Fraction(1),), measure=Aligning(Fraction(0))).measure_on(asvs), (0, 1))
    index.add(everyone)
    links = index.close_pairs(everyone, everyone)
    rarer = np.repeat(everyone, links.counts)
    return np.isin(everyone, rarer[asvs.lengths[rarer] < 2 * asvs.lengths[links.targets]])


def _pool_again(reads: BaseCalls, abundance: np.ndarray, least_reads: int) -> tuple[BaseCalls, np.ndarray]:
    """The mended sequences that have enough reads, in rank order; and which of them each sequence became, or -1."""
    dereplicator, sums = Dereplicator(False), ErrorSums()
    number, is_backwards = dereplicator.add(reads.bases)
    totals = sum_by(number, abundance, dereplicator.count)
    common = np.flatnonzero(totals >= least_reads)
    common = common[rank_order(dereplicator.sequences().take(common), totals[common])]
    bases, rank = dereplicator.sequences().take(common).compact(), np.full(len(totals), -1, np.int32)
    rank[common] = np.arange(len(common))
    sums.add(rank[number], reads.bases._replace(data=reads.qualities), is_backwards, abundance)
    return BaseCalls(bases, sums.means(rank[common], bases.lengths, is_backwards[: len(common)])), rank[number]
