"""The measure that some settings ask for."""

from fractions import Fraction

from mrmc.measures.identity import Identity
from mrmc.measures.low_identity import LowIdentity
from mrmc.measures.measure import Measure
from mrmc.measures.minhash import MinHasher
from mrmc.measures.settings import Aligning, MeasureSettings, Sketching
from mrmc.measures.sketch import sketch_measure
from mrmc.texts import Texts


def measure_for(sequences: Texts, settings: MeasureSettings, threshold: Fraction, both_strands: bool) -> Measure:
    """The sequences are distinct and in rank order."""
    match settings:
        case Aligning():
            kind = LowIdentity if LowIdentity.suits(sequences, threshold) else Identity
            return kind.of(sequences, threshold, settings.coverage, both_strands)
        case Sketching():
            return sketch_measure(MinHasher(settings).sketch(sequences, canonical=both_strands), settings.estimator)
