"""Classes of sequences, each with its own seed length. They change the speed of a search, and never its result.

With one k for all, short sequences would either escape the filter or weaken it for long ones. So would reads that are
mostly a poly-G tail. Where those are common, classes are also told apart by *variety*: the number of bases other than
the commonest. An edit changes it by at most 1, so a query can skip the classes whose variety is far from its own.
"""

import re
from typing import NamedTuple

import numpy as np

from mrmc.measures.measure import Ratio
from mrmc.reads.bases import composition
from mrmc.texts import Texts

SHORTEST, LONGEST, LEAST_VARIETY, MOST_VARIETY, SEED_LENGTH = range(5)  # columns of the table of classes
LONGEST_OVER_SHORTEST = 1.3
STRAGGLERS = 0.03
SEED_LENGTHS = range(16, 4, -1)
# Where no seeds can rule a sequence out, these tell which to try first.
RANKING_SEED = 7
TANDEM_REPEAT = re.compile(rb"(..)\1{5,}")
SAMPLE, MANY_SEQUENCES = 100, 1000
MANY_REPEATS = 0.02  # as a share of the sequences
USUAL_VARIETY = 0.6  # or more, as a share of the length


class Classes(NamedTuple):
    table: np.ndarray
    of_sequence: np.ndarray
    variety: np.ndarray  # of each sequence; all 0 where it is not needed


def length_classes(sequences: Texts, bound: Ratio) -> Classes:
    lengths = sequences.lengths
    has_repeats = sequences.size >= MANY_SEQUENCES and _unrepeated(sequences)[1].mean() >= MANY_REPEATS
    variety = lengths - composition(sequences).max(axis=0) if has_repeats else np.zeros(sequences.size, np.int64)
    # The filter is only as sharp as for a class's shortest, so the class of the bulk starts above the stragglers.
    counts = np.bincount(lengths)
    bulk = np.searchsorted(counts.cumsum(), STRAGGLERS * sequences.size) * (1 - bound[0] / bound[1])
    steps = _steps(np.arange(len(counts)), bulk)
    keys = (steps - steps.min(initial=0))[lengths]
    if has_repeats:
        lower = -_steps(variety, USUAL_VARIETY * lengths).clip(max=0)
        keys = keys * (lower.max() + 1) + lower
    of_sequence, table = (np.cumsum(np.bincount(keys) > 0) - 1).astype(np.int16)[keys], []
    usual = _seed_length(int(lengths[lengths >= bulk].min(initial=len(counts))), bound)
    for number in range(of_sequence.max(initial=-1) + 1):
        members = np.flatnonzero(of_sequence == number)
        own = sequences.take(members)
        k = _seed_length(int(own.lengths.min()), bound)
        k = usual if usual < k <= usual + 2 else k  # classes with one k share cache lines
        if has_repeats:
            k = min(k, _seed_length_for_repeats(own, bound))
        table.append((own.lengths.min(), own.lengths.max(), variety[members].min(), variety[members].max(), k))
    return Classes(np.array(table, np.int64).reshape(-1, 5), of_sequence, variety)


def _steps(values: np.ndarray, origin: np.ndarray | np.floating) -> np.ndarray:
    """How many classes above the origin's each value lies."""
    return (np.log(values.clip(1) / origin.clip(1)) // np.log(LONGEST_OVER_SHORTEST)).astype(np.int16)


def _seed_length(length: int, bound: Ratio) -> int:
    """Long seeds are rarer; short ones leave more of them intact. The margins are tuned on 16S and 18S reads."""
    edits = length * bound[0] // bound[1]
    for k in SEED_LENGTHS:
        intact = (length - edits + 1) // k - 1 - edits
        if intact > edits * (1.3 if k > 8 else 0.3):
            return k
    return RANKING_SEED


def _seed_length_for_repeats(sequences: Texts, bound: Ratio) -> int:
    """Seeds in a repeat rule nothing out. Nearly every read needs edits + 1 outside them."""
    outside, is_repetitive, lengths = _unrepeated(sequences)
    edits = lengths * bound[0] // bound[1]
    longest = np.sort(np.where(is_repetitive, (outside - 2 * edits) // (edits + 2), max(SEED_LENGTHS)))
    return max(min(SEED_LENGTHS), int(longest[int(STRAGGLERS * len(longest))]))


def _unrepeated(sequences: Texts) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For a sample: each one's bases outside tandem repeats, whether a tenth or more are inside, and its length."""
    sample = sequences.take(slice(None, None, max(1, sequences.size // SAMPLE)))
    outside = np.array([len(TANDEM_REPEAT.sub(b"", sequence)) for sequence in sample.tolist()])
    return outside, outside < 0.9 * sample.lengths, sample.lengths
