"""Merging the mates of a pair, and the errors that a read's qualities predict."""

from typing import NamedTuple

import numpy as np

from mrmc.native import simd
from mrmc.native.jit import inner, kernel
from mrmc.native.words import count_bits, lowest_bit
from mrmc.reads.bases import composition, reverse_complements, write_reverse_complement
from mrmc.reads.qualities import FASTA_QUALITY, PHRED_ZERO
from mrmc.texts import SLACK, Texts, append_text

SHORTEST_OVERLAP = 10
# An overlap is scored in bits of evidence that it is real. Ten matching bases just suffice.
MATCH_BITS, LEAST_BITS = 1.9, 18.0
N = ord("N")
ERROR = np.minimum(0.75, 10 ** (-(np.arange(256) - PHRED_ZERO) / 10))
MISMATCH_BITS = np.log2(np.clip(2 * ERROR, 1e-3, 0.75) / 0.75)  # by the worse quality


def _posteriors() -> np.ndarray:
    """The quality of a merged base, by agreement and the two qualities (Edgar and Flyvbjerg, 2015)."""
    low, high = np.minimum.outer(ERROR[:128], ERROR[:128]), np.maximum.outer(ERROR[:128], ERROR[:128])
    agreeing = low * high / 3 / (1 - low - high + 4 * low * high / 3)
    errors = np.array([low * (1 - high / 3) / (low + high - 4 * low * high / 3), agreeing])
    return np.rint(PHRED_ZERO - 10 * np.log10(errors)).clip(max=FASTA_QUALITY).astype(np.uint8).ravel()


POSTERIOR = _posteriors()


class BaseCalls(NamedTuple):
    """Bases, with their qualities at the same positions."""

    bases: Texts
    qualities: np.ndarray

    @classmethod
    def concatenate(cls, parts: list["BaseCalls"]) -> "BaseCalls":
        """For parts whose two arrays are equally long, as compact ones' are."""
        return cls(
            Texts.concatenate([part.bases for part in parts]), np.concatenate([part.qualities for part in parts])
        )

    def take(self, rows: np.ndarray) -> "BaseCalls":
        return BaseCalls(self.bases.take(rows), self.qualities)

    def without(self, left: np.ndarray | int, right: np.ndarray | int) -> "BaseCalls":
        """Less this many bases at each end."""
        data, starts, lengths = self.bases
        return BaseCalls(
            Texts(data, starts + np.minimum(left, lengths), (lengths - left - right).clip(0)), self.qualities
        )

    def compact(self) -> "BaseCalls":
        return BaseCalls(self.bases.compact(), self.bases._replace(data=self.qualities).compact().data)

    def reverse_complements(self) -> "BaseCalls":
        starts = len(self.qualities) - self.bases.starts - self.bases.lengths
        backwards = Texts(np.append(self.qualities[::-1], np.zeros(SLACK, np.uint8)), starts, self.bases.lengths)
        return BaseCalls(reverse_complements(self.bases), backwards.compact().data)

    def replacing(self, which: np.ndarray, others: "BaseCalls") -> "BaseCalls":
        """With `others` in the rows of a mask."""
        if not which.any():
            return self
        rows = np.arange(len(which))
        rows[which] = len(which) + np.arange(others.bases.size)
        return BaseCalls.concatenate([self, others.compact()]).take(rows)


def merge_pairs(first: BaseCalls, second: BaseCalls) -> tuple[BaseCalls, np.ndarray]:
    """Each pair's sequence from one mate's start to the other's (empty without an overlap), and whether it is in doubt.

    Where mates differ in over an eighth of a long overlap, their qualities understate the errors.
    """
    room = first.bases.lengths + second.bases.lengths
    data, qualities = np.empty((2, room.sum() + SLACK), np.uint8)
    merged = BaseCalls(Texts.end_to_end(data, room), qualities)
    minus, backwards = np.zeros((2, second.bases.lengths.max(initial=0) + SLACK), np.uint8)
    is_doubtful = np.zeros(len(room), bool)
    _merge(*first, *second, POSTERIOR, minus, backwards, *merged, is_doubtful)
    return merged, is_doubtful


def join_mates(first: BaseCalls, second: BaseCalls, length: int) -> BaseCalls:
    """The first `length` bases of each mate, end to end on one strand."""
    left, right = (mate.without(0, mate.bases.lengths - length).compact() for mate in (first, second))
    halves = BaseCalls.concatenate([left, right.reverse_complements()])
    joined = halves.take(np.arange(halves.bases.size).reshape(2, -1).T.ravel()).compact()
    return BaseCalls(Texts.end_to_end(joined.bases.data, np.full(first.bases.size, 2 * length)), joined.qualities)


def expected_errors(calls: BaseCalls) -> np.ndarray:
    errors = np.empty(calls.bases.size)
    _sum_errors(*calls, errors)
    return errors


def count_ambiguous(reads: Texts) -> np.ndarray:
    return reads.lengths - composition(reads).sum(axis=0)


@kernel
def _sum_errors(reads: Texts, qualities: np.ndarray, errors: np.ndarray) -> None:
    for i in range(len(errors)):
        total = 0.0
        for at in range(reads.starts[i], reads.starts[i] + reads.lengths[i]):
            total += ERROR[qualities[np.uint64(at)]]
        errors[i] = total


@kernel
def _merge(
    first: Texts,
    first_qualities: np.ndarray,
    second: Texts,
    second_qualities: np.ndarray,
    posterior: np.ndarray,
    minus: np.ndarray,
    backwards: np.ndarray,
    merged: Texts,
    qualities: np.ndarray,
    is_doubtful: np.ndarray,
) -> None:
    usual = 0
    for i in range(len(first.starts)):
        start, length, other = first.starts[i], first.lengths[i], second.lengths[i]
        for at in range(other):
            backwards[np.uint64(at)] = second_qualities[np.uint64(second.starts[i] + other - 1 - at)]
        write_reverse_complement(second.data, second.starts[i], other, minus, 0)

        # At `shift`, minus[0] faces the first mate's base of that number. Below 0, the pair is staggered.
        best_bits, best = LEAST_BITS, length
        # The last pair's shift is tried first: if it fits, no shorter overlap can score more, and most are skipped.
        for turn in range(SHORTEST_OVERLAP - other - 1, length - SHORTEST_OVERLAP + 1):
            shift = usual if turn < SHORTEST_OVERLAP - other else turn
            low, high = max(0, shift), min(length, shift + other)
            if MATCH_BITS * (high - low) < best_bits or shift == best:
                continue
            middle = max(low, (low + high - simd.WIDTH) >> 1)
            differing = _differing(first.data, start + middle, minus, middle - shift, high - middle)
            if 8 * count_bits(differing) > 3 * min(high - middle, simd.WIDTH):
                continue
            bits, mismatches = MATCH_BITS * (high - low), 0
            for block in range(low, high, simd.WIDTH):
                differing = _differing(first.data, start + block, minus, block - shift, high - block)
                while differing:
                    at = block + lowest_bit(differing)
                    worse = min(first_qualities[start + at], backwards[at - shift])
                    bits += MISMATCH_BITS[worse] - MATCH_BITS
                    mismatches += 1
                    differing &= differing - 1
            if (bits > best_bits or (bits == best_bits and shift < best)) and 3 * mismatches <= high - low:
                best_bits, best = bits, shift
                is_doubtful[i] = mismatches > max(min(10, (high - low) // 4), (high - low) // 8)
        if best == length:
            merged.lengths[i] = 0
            continue

        low, high, out = max(0, best), min(length, best + other), merged.starts[i]
        append_text(first.data, start, low, merged.data, out)
        append_text(minus, low - best, best + other - low, merged.data, out + low)
        append_text(first_qualities, start, low, qualities, out)
        for block in range(low, high, simd.WIDTH):
            # Where the mates agree and one is fairly good, the posterior is their qualities' sum, and 5.
            our = simd.load(first_qualities, start + block)
            their = simd.load(backwards, block - best)
            total = simd.subtract(simd.add(our, their), simd.splat(our, PHRED_ZERO - 5))
            simd.store(qualities, out + block, simd.minimum(total, simd.splat(our, FASTA_QUALITY)))
            fair = simd.splat(our, PHRED_ZERO + 15)
            others = simd.bits(simd.at_most(simd.maximum(our, their), fair)) & _first_lanes(high - block)
            others |= _differing(first.data, start + block, minus, block - best, high - block)
            while others:
                at = block + lowest_bit(others)
                ours, theirs = first.data[start + at], minus[at - best]
                one, two = first_qualities[start + at] * (ours != N), backwards[at - best] * (theirs != N)
                # Of equal qualities, the one from the earlier cycle is likelier to be true.
                is_ours = one > two or (one == two and at < other - 1 - at + best)
                merged.data[out + at] = ours if is_ours else theirs
                qualities[out + at] = posterior[(ours == theirs) << 14 | (one & 127) << 7 | two & 127]
                others &= others - 1
        append_text(backwards, high - best, best + other - high, qualities, out + high)
        merged.lengths[i], usual = best + other, best


@inner
def _first_lanes(count: int) -> int:
    return (1 << min(count, simd.WIDTH)) - 1


@inner
def _differing(left: np.ndarray, left_at: int, right: np.ndarray, right_at: int, count: int) -> int:
    return ~simd.bits(simd.equal(simd.load(left, left_at), simd.load(right, right_at))) & _first_lanes(count)
