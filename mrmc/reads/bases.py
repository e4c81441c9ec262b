"""The DNA alphabet. Sequences are held as upper-case IUPAC letters, with T for U."""

import numpy as np

from mrmc.native import simd
from mrmc.native.jit import inner, kernel
from mrmc.native.words import count_bits
from mrmc.texts import Texts

A, C, G, T = b"ACGT"
BASES = np.array([A, C, G, T], np.uint8)
IUPAC = b"ACGTRYKMBVDHSWN"
MEANINGS = {
    **{"R": "AG", "Y": "CT", "K": "GT", "M": "AC", "S": "CG", "W": "AT"},
    **{"B": "CGT", "D": "AGT", "H": "ACT", "V": "ACG", "N": "ACGT"},
}
INVALID, SKIPPED = 0, 1
AMBIGUOUS = 4


def _table(keys: bytes, values: bytes, default: int) -> np.ndarray:
    table = np.full(256, default, np.uint8)
    table[list(keys)] = list(values)
    return table


# X is how some programs mask a base.
CLEANED = _table(IUPAC + b"UX" + IUPAC.lower() + b"ux", 2 * (IUPAC + b"TN"), INVALID)
CLEANED[list(b"-. \t")] = SKIPPED
COMPLEMENT = _table(IUPAC, b"TGCAYRMKVBHDSWN", INVALID)
BASE_CODE = _table(b"ACGT", bytes(range(4)), AMBIGUOUS)


@inner
def is_base(bases: simd.Vector) -> simd.Vector:
    """A mask of the lanes that hold A, C, G or T."""
    return simd.or_(simd.or_(_is(bases, A), _is(bases, C)), simd.or_(_is(bases, G), _is(bases, T)))


@inner
def write_reverse_complement(source: np.ndarray, start: int, length: int, target: np.ndarray, at: int) -> None:
    done = 0
    while length - done >= simd.WIDTH:
        bases = simd.reverse(simd.load(source, start + length - done - simd.WIDTH))
        if simd.bits(is_base(bases)) != (1 << simd.WIDTH) - 1:
            break
        weak = simd.and_(simd.or_(_is(bases, A), _is(bases, T)), simd.splat(bases, A + T - C - G))
        pair_sum = simd.add(weak, simd.splat(bases, C + G))
        simd.store(target, at + done, simd.subtract(pair_sum, bases))
        done += simd.WIDTH
    for offset in range(done, length):
        target[at + offset] = COMPLEMENT[source[start + length - 1 - offset]]


def composition(sequences: Texts) -> np.ndarray:
    """A row for each of A, C, G and T, with its count in each sequence."""
    counts = np.zeros((len(BASES), sequences.size), np.int32)
    _count_bases(sequences, counts)
    return counts


@kernel
def _count_bases(sequences: Texts, counts: np.ndarray) -> None:
    for i, length in enumerate(sequences.lengths):
        for offset in range(0, length, simd.WIDTH):
            block = simd.load(sequences.data, sequences.starts[i] + offset)
            inside = ~(-1 << min(simd.WIDTH, length - offset))
            for base in range(len(BASES)):
                counts[base, i] += count_bits(simd.bits(_is(block, BASES[base])) & inside)


def reverse_complemented(sequences: Texts, which: np.ndarray) -> Texts:
    """A copy in which the sequences marked in `which` are reverse-complemented."""
    copy = sequences.compact()
    _reverse_complement(sequences.take(which), copy.take(which))
    return copy


@kernel
def _reverse_complement(source: Texts, target: Texts) -> None:
    for i in range(len(source.starts)):
        write_reverse_complement(source.data, source.starts[i], source.lengths[i], target.data, target.starts[i])


@inner
def _is(bases: simd.Vector, letter: int) -> simd.Vector:
    return simd.equal(bases, simd.splat(bases, letter))


def reverse_complements(reads: Texts) -> Texts:
    return reverse_complemented(reads, np.ones(reads.size, bool))
