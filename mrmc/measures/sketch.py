"""Sketch similarity, under the paper's two estimators. Both take sketches in rank order."""

from typing import NamedTuple

import numpy as np

from mrmc.measures.measure import ROUND_TOTAL, TOO_FAR, Measure, Ratio, allowed, checked
from mrmc.measures.minhash import empty_sketches
from mrmc.measures.postings import NO_FILTER, Postings, Scratch, bucket_of, nominate, post_all, probe
from mrmc.native import simd
from mrmc.native.jit import inner
from mrmc.native.words import MIXER, count_bits, lowest_bit, unsigned

# A tile holds one byte per position for this many sequences, a position's bytes side by side.
TILE = 4 * simd.WIDTH
MOST_TILED_POSITIONS = 255  # agreements are counted in bytes
CHEAP_LIST = 16


def sketch_measure(sketches: np.ndarray, estimator: str = "positions") -> Measure:
    """A row that holds its type's largest value stands for a sequence with no k-mer."""
    return SketchSets.of(sketches) if estimator == "set" else SketchPositions.of(sketches)


class SketchPositions(NamedTuple):
    """The share of positions where two sketches agree (Equation 3)."""

    sketches: np.ndarray
    has_kmers: np.ndarray
    common_total: int
    strands: int = 1
    joins_closest: bool = False

    @classmethod
    def of(cls, sketches: np.ndarray) -> "SketchPositions":
        if sketches.base is None or sketches.base.shape != (sketches.size + simd.WIDTH,):
            sketches, unpadded = empty_sketches(len(sketches), sketches.shape[1], sketches.dtype), sketches
            sketches[:] = unpadded
        return cls(sketches, sketches[:, 0] != np.iinfo(sketches.dtype).max, sketches.shape[1])

    @property
    def size(self) -> int:
        return len(self.sketches)

    def token_counts(self, members: np.ndarray) -> np.ndarray:
        return np.full(len(members), self.sketches.shape[1])

    def tile_bytes(self) -> int:
        return min(self.sketches.shape[1], MOST_TILED_POSITIONS)

    def work_bytes(self) -> int:
        return MOST_TILED_POSITIONS

    @inner
    def enter(self, index: Postings, scratch: Scratch, sequence: int, slot: int) -> None:
        positions = self.sketches.shape[1]
        tiled = min(positions, MOST_TILED_POSITIONS)
        for position in range(positions if self.has_kmers[sequence] else 0):
            value = self.sketches[sequence, position]
            scratch.buckets[position] = _bucket(index, value, position)
            if position < tiled:
                index.tiles[(slot // TILE * tiled + position) * TILE + slot % TILE] = _byte(value)
        post_all(index, scratch, positions * self.has_kmers[sequence], slot)

    @inner
    def focus(self, scratch: Scratch, query: int) -> None:
        pass

    @inner
    def gather(self, index: Postings, scratch: Scratch, query: int, window: Ratio, bound: Ratio) -> int:
        if not self.has_kmers[query]:
            return 0
        positions = self.sketches.shape[1]
        spare = allowed(positions, bound)
        scan_cost = (window[1] - window[0] + TILE) * positions // (2 * simd.WIDTH)
        if spare < positions and scan_cost > 16 * positions:  # else just looking the lists up costs more
            for position in range(positions):
                scratch.buckets[position] = _bucket(index, self.sketches[query, position], position)
            found = probe(index, scratch, positions, spare, window, CHEAP_LIST, scan_cost, 0)
            if found != NO_FILTER:
                return found
        return _scan_tiles(self.sketches[query, :MOST_TILED_POSITIONS], index.tiles, scratch, window, spare)

    @inner
    def prefilter(self, index: Postings, scratch: Scratch, query: int, rows: Ratio, bound: Ratio) -> int:
        return rows[1]

    @inner
    def distance(self, scratch: Scratch, query: int, target: int, strand: int, least: int, bound: Ratio) -> Ratio:
        positions = self.sketches.shape[1]
        per_vector = simd.count(self.sketches)
        agreements = 0
        for start in range(0, positions, per_vector):
            ours = simd.load(self.sketches, query * positions + start)
            same = simd.bits(simd.equal(ours, simd.load(self.sketches, target * positions + start)))
            agreements += count_bits(same & (1 << min(per_vector, positions - start)) - 1)
        return checked(positions - agreements * self.has_kmers[query], positions, bound)


class SketchSets(NamedTuple):
    """Intersection over union of two sketches' k-mers (Algorithm 1, line 10)."""

    values: np.ndarray  # each row ascending
    counts: np.ndarray  # how many of a row's values are in use
    common_total: int = ROUND_TOTAL
    strands: int = 1
    joins_closest: bool = False

    @classmethod
    def of(cls, sketches: np.ndarray) -> "SketchSets":
        values = np.sort(sketches, axis=1)
        values[:, 1:][values[:, 1:] == values[:, :-1]] = np.iinfo(values.dtype).max
        values.sort(axis=1)
        return cls(values, (values != np.iinfo(values.dtype).max).sum(axis=1))

    @property
    def size(self) -> int:
        return len(self.values)

    def token_counts(self, members: np.ndarray) -> np.ndarray:
        return self.counts[members]

    def tile_bytes(self) -> int:
        return 0

    def work_bytes(self) -> int:
        return 0

    @inner
    def enter(self, index: Postings, scratch: Scratch, sequence: int, slot: int) -> None:
        post_all(index, scratch, _list_values(self, index, scratch, sequence), slot)

    @inner
    def focus(self, scratch: Scratch, query: int) -> None:
        pass

    @inner
    def gather(self, index: Postings, scratch: Scratch, query: int, window: Ratio, bound: Ratio) -> int:
        count = _list_values(self, index, scratch, query)
        # A comparison is a long merge, so every list is worth reading. The union is no smaller than the query.
        everything = len(index.arena)
        spare = allowed(count, bound)
        return probe(index, scratch, count, spare, window, everything, count * everything, 0) if count else 0

    @inner
    def prefilter(self, index: Postings, scratch: Scratch, query: int, rows: Ratio, bound: Ratio) -> int:
        return rows[1]

    @inner
    def distance(self, scratch: Scratch, query: int, target: int, strand: int, least: int, bound: Ratio) -> Ratio:
        ours, theirs = self.counts[query], self.counts[target]
        most_shared = min(ours - least, theirs)
        if most_shared == 0 or _set_distance(most_shared, ours + theirs, bound)[0] == TOO_FAR:
            return checked(1, 1, bound)
        i = j = shared = 0
        while i < ours and j < theirs:
            left, right = self.values[query, unsigned(i)], self.values[target, unsigned(j)]
            shared += left == right
            i += left <= right
            j += right <= left
        return _set_distance(shared, ours + theirs, bound)


@inner
def _list_values(sets: SketchSets, index: Postings, scratch: Scratch, sequence: int) -> int:
    for token in range(sets.counts[sequence]):
        scratch.buckets[token] = _bucket(index, sets.values[sequence, token], 0)
    return sets.counts[sequence]


@inner
def _set_distance(shared: int, both_sizes: int, bound: Ratio) -> Ratio:
    return checked(both_sizes - 2 * shared, both_sizes - shared, bound)


@inner
def _bucket(index: Postings, value: int, position: int) -> int:
    return bucket_of(index, unsigned(value) + unsigned(position) * MIXER)


@inner
def _byte(value: int) -> np.uint8:
    return np.uint8(unsigned(value) * MIXER >> unsigned(56))


@inner
def _scan_tiles(sketch: np.ndarray, tiles: np.ndarray, scratch: Scratch, window: Ratio, spare: int) -> int:
    """Candidates among all the slots, by one-byte digests of the k-mers: equal k-mers have equal digests."""
    positions, digests, found = len(sketch), scratch.work, 0
    for position in range(positions):
        digests[position] = _byte(sketch[position])
    enough = simd.splat(tiles, max(0, positions - spare))
    for tile in range(window[0] // TILE, -(-window[1] // TILE)):
        first = second = third = fourth = simd.splat(tiles, 0)
        for position in range(positions):
            ours, start = simd.splat(tiles, digests[position]), (tile * positions + position) * TILE
            first = simd.subtract(first, simd.equal(ours, simd.load(tiles, start)))
            second = simd.subtract(second, simd.equal(ours, simd.load(tiles, start + simd.WIDTH)))
            third = simd.subtract(third, simd.equal(ours, simd.load(tiles, start + 2 * simd.WIDTH)))
            fourth = simd.subtract(fourth, simd.equal(ours, simd.load(tiles, start + 3 * simd.WIDTH)))
        for quarter, agreements in enumerate((first, second, third, fourth)):
            passing = simd.bits(simd.at_most(enough, agreements))
            while passing:
                slot = tile * TILE + quarter * simd.WIDTH + lowest_bit(passing)
                if window[0] <= slot < window[1]:
                    found = nominate(scratch, found, slot, 0, 0)
                passing &= passing - 1
    return found
