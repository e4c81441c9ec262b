"""Reads of one region look up few of a whole gene's k-mers, so an index that serves only them leaves the rest out."""

import numpy as np

from mrmc.measures.identity import Identity, token_at
from mrmc.measures.length_classes import LONGEST_OVER_SHORTEST, SEED_LENGTH, SHORTEST
from mrmc.measures.measure import Measure, focus
from mrmc.measures.postings import ALL_TOKENS, Scratch, wanted_bit
from mrmc.native.jit import kernel

BYTES_PER_QUERY = 32


def wanted_seeds(measure: Measure, targets: int) -> np.ndarray:
    """For `Postings.wanted`, where the first sequences are the targets and the others the queries."""
    if type(measure) is not Identity:
        return ALL_TOKENS
    lengths = measure.sequences.lengths
    # Only against a class of longer sequences do a query's seeds lie in the same places whatever the bound.
    if lengths[:targets].min() <= LONGEST_OVER_SHORTEST * lengths[targets:].max(initial=0):
        return ALL_TOKENS
    wanted = np.zeros(BYTES_PER_QUERY * (1 + measure.size - targets), np.uint8)
    _mark(measure, Scratch.sized(0, 0, measure.work_bytes()), targets, wanted)
    return wanted


@kernel
def _mark(measure: Identity, scratch: Scratch, first: int, wanted: np.ndarray) -> None:
    for query in range(first, len(measure.sequences.lengths)):
        focus(measure, scratch, query)
        length = measure.sequences.lengths[query]
        for group in range(len(measure.classes.table)):
            k = measure.classes.table[group, SEED_LENGTH]
            for strand in range(measure.strands * (measure.classes.table[group, SHORTEST] > length)):
                for seed in range(length // k):
                    bit = wanted_bit(wanted, token_at(scratch.work, strand * measure.room + seed * k, k))
                    wanted[bit >> 3] |= 1 << (bit & 7)
