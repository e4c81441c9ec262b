"""The measure that some settings ask for, and what its threshold means."""

import math
from fractions import Fraction

from mrmc.measures.identity import Identity
from mrmc.measures.measure import Measure
from mrmc.measures.minhash import MinHasher
from mrmc.measures.sketch import sketch_measure
from mrmc.settings import Settings
from mrmc.texts import Texts


def measure_for(sequences: Texts, settings: Settings) -> Measure:
    """The sequences are distinct and in rank order."""
    if settings.sketching is None:
        all_pairs = settings.method != "greedy"
        return Identity.of(sequences, min(settings.thresholds), settings.coverage, settings.both_strands, all_pairs)
    sketches = MinHasher(settings.sketching).sketch(sequences, canonical=settings.both_strands)
    return sketch_measure(sketches, settings.sketching.estimator)


def explain_cutoffs(settings: Settings, length: int) -> list[str]:
    if not (sketching := settings.sketching):
        return []
    return [explain_cutoff(cutoff, sketching.kmer, length, settings.both_strands) for cutoff in settings.thresholds]


def explain_cutoff(cutoff: Fraction, k: int, length: int, both_strands: bool) -> str:
    """About which identity a cutoff stands for, if substitutions fall at random in reads of this length."""
    shared = 2 * cutoff / (1 + cutoff)
    by_chance = -math.expm1(-max(0, length - k + 1) * (1 + both_strands) / 4**k)
    start = f"With k {k} and reads of {length:,} bases, a cutoff of {float(cutoff):g}"
    if length < k:
        return f"{start} joins little: a read shorter than k clusters only with its copies. Lower --kmer."
    if shared <= by_chance:
        return f"{start} stands for no identity: unrelated reads reach it by their composition."
    return f"{start} stands for about {((shared - by_chance) / (1 - by_chance)) ** (1 / k):.1%} identity."
