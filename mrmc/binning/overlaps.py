"""Each sequence's best overlap at either end, and how deeply the others cover it."""

from typing import NamedTuple

import numpy as np

from mrmc.binning.seeds import (
    MOST_HOLDERS,
    K,
    Seeds,
    even_slices,
    index_seeds,
    look_up,
    owner_of,
    place_of,
    sample_seeds,
)
from mrmc.native.jit import inner, kernel
from mrmc.texts import Texts
from mrmc.threads import in_parallel

# Related species share k-mers too, but fewer than two reads of one place do. An overlap must have
# this part of the share that is usual in the run, and never less than reads with 9% errors have.
PART_OF_USUAL = 0.45
LEAST_SHARE = 0.03
PILOT_SEQUENCES = 1000
# What is kept about each candidate: its number, the seeds shared, and the first and last of them in both sequences.
OTHER, SHARED, REVERSED, FIRST_HERE, FIRST_THERE, LAST_HERE, LAST_THERE = range(7)


class Overlaps(NamedTuple):
    partner: np.ndarray  # a row per sequence, a column per end; -1 for none
    strength: np.ndarray  # likewise: about half the bases of a true overlap, and less for a doubtful one
    depth: np.ndarray  # how many sequences cover its average base, itself included

    @classmethod
    def none(cls, sequences: int) -> "Overlaps":
        return cls(np.full((sequences, 2), -1), np.zeros((sequences, 2)), np.ones(sequences))


def find_overlaps(sequences: Texts, fragment: np.ndarray) -> Overlaps:
    """Sequences of one `fragment` are not compared."""
    index = index_seeds(sequences)

    def search(chosen: np.ndarray, least_share: float) -> tuple[np.ndarray, ...]:
        return _best_overlaps(index, sequences, fragment, chosen, least_share)

    everyone = np.arange(sequences.size)
    partner, _, share, _ = search(everyone[:: max(1, sequences.size // PILOT_SEQUENCES)], LEAST_SHARE)
    # Where most ends have no overlap, the few that are found may lie between species, and set no standard.
    usual = min(1.0, float(np.median(share[partner >= 0]))) if (partner >= 0).any() else 1.0
    if (partner >= 0).mean() < 0.5:
        usual = max(usual, 0.5)
    parts = even_slices(sequences.lengths, max(1 << 21, int(sequences.lengths.sum()) // 64))
    found = in_parallel(lambda part: search(everyone[part], max(LEAST_SHARE, PART_OF_USUAL * usual)), parts)
    partner, strength, _, others = map(np.concatenate, zip(*found, strict=True))
    # Errors hide all but the usual share of a seed's other copies.
    return Overlaps(partner, strength * index.stride / usual, 1 + others / usual * (partner >= 0).any(axis=1))


@kernel
def _best_overlaps(
    index: Seeds, sequences: Texts, fragment: np.ndarray, chosen: np.ndarray, least_share: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """For each end: the partner, the strength and the share of seeds. Also the mean number of a seed's other copies."""
    partner = np.full((len(chosen), 2), -1, np.int32)
    strength, share = np.zeros((len(chosen), 2), np.float32), np.zeros((len(chosen), 2), np.float32)
    others = np.zeros(len(chosen), np.float32)
    lengths = sequences.lengths
    row_of, room = np.full(len(lengths), -1, np.int32), lengths.max()
    sampled, firsts, copies = np.empty(2 * room, np.int64), np.empty(room, np.int64), np.empty(room, np.int64)
    found = np.empty((MOST_HOLDERS * room, 7), np.int32)
    for i, own in enumerate(chosen):
        seeds = sampled[: sample_seeds(sequences, own, index.stride, sampled)]
        look_up(index, seeds, firsts, copies)
        others[i] = (copies[: len(seeds)].sum() - len(seeds)) / max(1, len(seeds))
        for row in range(_gather(seeds, firsts, copies, index.entries, lengths, row_of, found)):
            other = found[row, OTHER]
            row_of[other] = -1
            # Seeds that all but coincide are one chance match, not several.
            if found[row, LAST_HERE] - found[row, FIRST_HERE] < K // 2 or fragment[other] == fragment[own]:
                continue
            before = found[row, FIRST_THERE] - found[row, FIRST_HERE]
            after = (lengths[other] - found[row, LAST_THERE]) - (lengths[own] - found[row, LAST_HERE])
            expected = (lengths[own] - K + 1 + min(before, 0) + min(after, 0)) / index.stride
            score = found[row, SHARED] - least_share * expected
            for end, beyond in enumerate((before, after)):
                if beyond > 0 and score > strength[i, end]:
                    partner[i, end], strength[i, end], share[i, end] = other, score, found[row, SHARED] / expected
    return partner, strength, share, others


@inner
def _gather(
    seeds: np.ndarray,
    firsts: np.ndarray,
    copies: np.ndarray,
    entries: np.ndarray,
    lengths: np.ndarray,
    row_of: np.ndarray,
    found: np.ndarray,
) -> int:
    """Count the seeds that other sequences share with one, along a diagonal. Returns the number of those sequences."""
    count = 0
    for seed in range(len(seeds)):
        if copies[seed] == 1:
            continue
        here = place_of(seeds[seed]) >> 1
        for entry in entries[firsts[seed] : firsts[seed] + min(copies[seed], MOST_HOLDERS)]:
            other, place = np.uint64(owner_of(entry)), place_of(entry)
            is_reversed = (place ^ seeds[seed]) & 1
            # Arithmetic, since a branch on the strand would go wrong half the time.
            there = (place >> 1) + is_reversed * (lengths[other] - K - 2 * (place >> 1))
            if row_of[other] < 0:
                row_of[other] = count
                found[count, OTHER], found[count, SHARED], found[count, REVERSED] = other, 1, is_reversed
                found[count, FIRST_HERE] = found[count, LAST_HERE] = here
                found[count, FIRST_THERE] = found[count, LAST_THERE] = there
                count += 1
                continue
            row = np.uint32(row_of[other])
            step = here - found[row, LAST_HERE]
            drift = abs(there - found[row, LAST_THERE] - step)
            if (is_reversed == found[row, REVERSED]) & (step != 0) & (drift <= 4 + (step >> 4)):
                found[row, SHARED] += 1
                found[row, LAST_HERE], found[row, LAST_THERE] = here, there
    return count
