"""From a run's distinct inserts to its features: cluster or denoise each marker, drop chimeras, and count."""

from dataclasses import replace
from fractions import Fraction

import numpy as np

from mrmc.amplicon.chimeras import find_chimeras
from mrmc.amplicon.orient import on_other_strand
from mrmc.amplicon.plan import Plan
from mrmc.amplicon.prepare import Pooled
from mrmc.amplicon.settings import AmpliconSettings
from mrmc.cluster.features import Features, closest
from mrmc.cluster.result import Reason
from mrmc.measures.pairs import measure_pairs
from mrmc.measures.search import EDITS, NOBODY, TARGET, TOTAL
from mrmc.measures.settings import Aligning
from mrmc.progress import Stages
from mrmc.texts import Texts


def infer_features(features: Features, pooled: Pooled, plan: Plan, settings: AmpliconSettings, stages: Stages) -> None:
    def of_marker(marker: int) -> np.ndarray:
        return features.is_new & (features.of_best_member(pooled.marker, -1) == marker)

    markers = np.unique(pooled.marker).tolist()
    with stages.timed("denoise" if settings.denoise else "cluster"):
        features.match_known(~pooled.is_joined)
        find = _find_asvs if settings.denoise else _find_otus
        for marker in markers:
            is_own = pooled.marker == marker
            find(features, pooled, is_own & ~pooled.is_joined, settings.least_reads)
            is_free = _place_joined(features, is_own & pooled.is_joined, of_marker(marker) | ~features.is_new)
            find(features, pooled, is_free & ~pooled.is_poor, settings.least_reads)
        if features.settings.both_strands:
            is_minus = on_other_strand(features.representatives, features.known.sequences.size)
            if plan.covers_two_ends:
                features.dissolve(is_minus, Reason.OTHER_END)
            else:
                features.reverse_complement(is_minus)
    if not settings.keep_chimeras:
        with stages.timed("chimeras"):
            chimeras = find_chimeras(features.representatives, features.sizes, features.known.sequences.size)
            features.dissolve(chimeras, Reason.CHIMERA)
    with stages.timed("count"):
        is_left = features.is_unplaced
        if settings.denoise:
            features.match_known(is_left & ~pooled.is_joined)
        for marker in markers:
            features.search(is_left & (pooled.marker == marker), of_marker(marker))
        features.reason[pooled.is_poor] = Reason.LOW_QUALITY
        features.reason[pooled.is_joined & np.isin(features.reason, [Reason.RARE, Reason.LOW_QUALITY])] = (
            Reason.NOT_MERGED
        )


def _find_otus(features: Features, pooled: Pooled, which: np.ndarray, least_reads: int) -> None:
    features.cluster(which & ~pooled.is_poor & features.is_unplaced)
    features.dissolve(features.is_new & (features.sizes < least_reads), Reason.RARE)


def _find_asvs(features: Features, pooled: Pooled, which: np.ndarray, least_reads: int) -> None:
    """Known sequences are found again like any other, so that their errors are known for what they are."""
    from mrmc.amplicon.asvs.denoise import find_asvs

    if not which.any():
        return
    asvs, first = find_asvs(pooled, which, least_reads, features.settings), features.representatives.size
    exactly = replace(features.settings, thresholds=(Fraction(1),), measure=features.known.measure)
    asvs = asvs.take(closest(asvs, features.known.sequences, exactly)[:, TARGET] == NOBODY)
    features.representatives = Texts.concatenate([features.representatives, asvs.compact()])
    features.search(which, np.arange(features.representatives.size) >= first)
    features.dissolve(features.is_new & (features.sizes < least_reads), Reason.RARE)


def _place_joined(features: Features, which: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Count joined mates with a whole sequence that holds both: they failed to overlap only for their poor tails.

    Returns a mask of those that may be taxa too long to merge: one of their mates is in no whole sequence.
    """
    rows, targets, is_free = np.flatnonzero(which), np.flatnonzero(among), which.copy()
    if not (len(rows) and len(targets)):
        return is_free
    data, starts, lengths = features.distinct.sequences.take(rows)
    halves = Texts(data, np.append(starts, starts + lengths // 2), np.tile(lengths // 2, 2))
    wholes, anywhere = features.representatives.take(targets), replace(features.settings, measure=Aligning(Fraction(0)))
    nearest = closest(halves, wholes, anywhere)[:, TARGET].reshape(2, -1)
    found = np.flatnonzero((nearest != NOBODY).all(axis=0))
    if not len(found):
        return is_free
    is_free[rows[found]] = False

    # Both halves are measured against each half's nearest, and the better of those two is taken.
    measure = anywhere.measure_on(Texts.concatenate([wholes.compact(), halves.compact()]))
    queries = wholes.size + np.append(found, len(rows) + found)
    hits = np.array(
        [measure_pairs(measure, queries, np.tile(target[found], 2)).reshape(2, len(found), -1) for target in nearest]
    )
    both = hits[:, 0].copy()
    both[..., [EDITS, TOTAL]] += hits[:, 1][..., [EDITS, TOTAL]]
    best = both[both[..., EDITS].argmin(axis=0), np.arange(len(found))]
    fits = best[:, EDITS] <= best[:, TOTAL] * float(1 - features.settings.thresholds[0])
    features.place(rows[found[fits]], targets[best[fits, TARGET]], best[fits])
    return is_free
