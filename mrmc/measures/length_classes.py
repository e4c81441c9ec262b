"""The seed length for each class of sequence lengths. It changes the speed of a search, and never its result.

With one k for all, short sequences would either escape the filter or weaken it for long ones.
"""

import re

import numpy as np

from mrmc.measures.measure import Ratio
from mrmc.texts import Texts

SHORTEST, LONGEST, SEED_LENGTH = range(3)  # columns of the table of classes
LONGEST_OVER_SHORTEST = 1.3
STRAGGLERS = 0.03
SEED_LENGTHS = range(16, 4, -1)
# Where no seeds can rule a sequence out, these tell which to try first.
RANKING_SEED = 7
TANDEM_REPEAT = re.compile(rb"(..)\1{5,}")
SAMPLE, MANY_SEQUENCES = 100, 1000
SHORTEST_SEED_FOR_REPEATS = 6


def length_classes(sequences: Texts, bound: Ratio) -> np.ndarray:
    counts, classes = np.bincount(sequences.lengths), []
    lengths = np.flatnonzero(counts)
    # The filter is only as sharp as for a class's shortest, so the class of the bulk starts above the stragglers.
    bulk = max(1, np.searchsorted(counts.cumsum(), STRAGGLERS * sequences.size))
    steps = np.log(lengths.clip(1) / bulk) // np.log(LONGEST_OVER_SHORTEST)
    for alike in np.split(lengths, np.flatnonzero(np.diff(steps)) + 1) if len(lengths) else []:
        shortest, longest = int(alike[0]), int(alike[-1])
        k = _seed_length(shortest, bound)
        members = np.flatnonzero((shortest <= sequences.lengths) & (sequences.lengths <= longest))
        if len(members) >= MANY_SEQUENCES:
            k = min(k, _seed_length_for_repeats(sequences.take(members[:: len(members) // SAMPLE]), bound))
        classes.append((shortest, longest, k))
    return np.array(classes, np.int64).reshape(-1, 3)


def _seed_length(length: int, bound: Ratio) -> int:
    """Long seeds are rarer; short ones leave more of them intact. The margins are tuned on 16S and 18S reads."""
    edits = length * bound[0] // bound[1]
    for k in SEED_LENGTHS:
        intact = (length - edits + 1) // k - 1 - edits
        if intact > edits * (1.3 if k > 8 else 0.3):
            return k
    return RANKING_SEED


def _seed_length_for_repeats(sample: Texts, bound: Ratio) -> int:
    """Seeds in a repeat, such as a poly-G tail, rule nothing out. Nearly every read needs edits + 1 outside them."""
    edits = sample.lengths * bound[0] // bound[1]
    outside = np.array([len(TANDEM_REPEAT.sub(b"", sequence)) for sequence in sample.tolist()])
    longest = np.where(outside < 0.9 * sample.lengths, (outside - 2 * edits) // (edits + 2), max(SEED_LENGTHS))
    return max(SHORTEST_SEED_FOR_REPEATS, int(np.sort(longest)[len(longest) * 3 // 100]))
