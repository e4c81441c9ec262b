"""Each sequence's best overlap at either end, and how deeply the others cover it."""

from typing import NamedTuple

import numpy as np

from mrmc.binning.seeds import COPIES, FIRST_HOLDER, MOST_HOLDERS, PLACE, K, Seeds, even_slices, index_seeds
from mrmc.native import lanes
from mrmc.native.jit import inner, kernel
from mrmc.reads.distinct import LOW_HALF
from mrmc.texts import Texts
from mrmc.threads import in_parallel

HOLDERS_PER_VECTOR = lanes.WIDTH // 8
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
    seeds = index_seeds(sequences)

    def search(chosen: np.ndarray, least_share: float) -> tuple[np.ndarray, ...]:
        return _best_overlaps(seeds, sequences.lengths, fragment, chosen, least_share)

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
    return Overlaps(partner, strength * seeds.stride / usual, 1 + others / usual * (partner >= 0).any(axis=1))


@kernel
def _best_overlaps(
    seeds: Seeds, lengths: np.ndarray, fragment: np.ndarray, chosen: np.ndarray, least_share: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """For each end: the partner, the strength and the share of seeds. Also the mean number of a seed's other copies."""
    partner = np.full((len(chosen), 2), -1, np.int32)
    strength, share = np.zeros((len(chosen), 2), np.float32), np.zeros((len(chosen), 2), np.float32)
    others = np.zeros(len(chosen), np.float32)
    row_of = np.full(len(lengths), -1, np.int32)
    lists = np.empty(MOST_HOLDERS * lengths.max(), np.int64)
    found = np.empty((len(lists), 7), np.int32)
    for i, own in enumerate(chosen):
        rows = seeds.table[seeds.offsets[own] : seeds.offsets[own + 1]]
        others[i] = _fetch_lists(rows, seeds.holders, lists) / max(1, len(rows))
        for row in range(_gather(rows, lists, lengths, row_of, found)):
            other = found[row, OTHER]
            row_of[other] = -1
            # Seeds that all but coincide are one chance match, not several.
            if found[row, LAST_HERE] - found[row, FIRST_HERE] < K // 2 or fragment[other] == fragment[own]:
                continue
            before = found[row, FIRST_THERE] - found[row, FIRST_HERE]
            after = (lengths[other] - found[row, LAST_THERE]) - (lengths[own] - found[row, LAST_HERE])
            expected = (lengths[own] - K + 1 + min(before, 0) + min(after, 0)) / seeds.stride
            score = found[row, SHARED] - least_share * expected
            for end, beyond in enumerate((before, after)):
                if beyond > 0 and score > strength[i, end]:
                    partner[i, end], strength[i, end], share[i, end] = other, score, found[row, SHARED] / expected
    return partner, strength, share, others


@inner
def _fetch_lists(rows: np.ndarray, holders: np.ndarray, lists: np.ndarray) -> int:
    """Copy each seed's holders. With no branch in this loop, the waits for far-off memory overlap."""
    others = 0
    for seed in range(len(rows)):
        for offset in range(0, MOST_HOLDERS, HOLDERS_PER_VECTOR):
            lanes.store(lists, seed * MOST_HOLDERS + offset, lanes.load(holders, rows[seed, FIRST_HOLDER] + offset))
        others += rows[seed, COPIES] - 1
    return others


@inner
def _gather(rows: np.ndarray, lists: np.ndarray, lengths: np.ndarray, row_of: np.ndarray, found: np.ndarray) -> int:
    """Count the seeds that other sequences share with one, along a diagonal. Returns the number of those sequences."""
    count = 0
    for seed in range(len(rows)):
        if rows[seed, COPIES] == 1:
            continue
        here, first = rows[seed, PLACE] >> 1, seed * MOST_HOLDERS
        for entry in range(first, first + min(rows[seed, COPIES], MOST_HOLDERS)):
            other, place = np.uint64(lists[entry] >> 32), lists[entry] & LOW_HALF
            is_reversed = (place ^ rows[seed, PLACE]) & 1
            there = lengths[other] - K - (place >> 1) if is_reversed else place >> 1
            row = row_of[other]
            if row < 0:
                row = row_of[other] = count
                count += 1
                found[row, OTHER], found[row, SHARED], found[row, REVERSED] = other, 0, is_reversed
                found[row, FIRST_HERE], found[row, FIRST_THERE] = here, there
            else:
                step = here - found[row, LAST_HERE]
                drift = abs(there - found[row, LAST_THERE] - step)
                if is_reversed != found[row, REVERSED] or step == 0 or drift > 4 + step // 16:
                    continue
            found[row, SHARED] += 1
            found[row, LAST_HERE], found[row, LAST_THERE] = here, there
    return count
