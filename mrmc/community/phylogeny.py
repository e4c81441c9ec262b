"""A rooted tree of sequences, for UniFrac: UPGMA on their edit distances, with Jukes and Cantor's correction."""

from fractions import Fraction

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from mrmc.measures.identity import Identity
from mrmc.measures.pairs import measure_pairs, similarities
from mrmc.methods.linkage import Dendrogram
from mrmc.reads.bases import reverse_complements
from mrmc.texts import Texts
from mrmc.threads import thread_count

# Unrelated sequences are about this far apart, so a greater distance says no more.
SATURATED = 0.55
# A pair whose lengths are less alike than this may cover different stretches, and is aligned with free ends.
ALIKE_LENGTHS = 0.9
SCALE = 10**6


def phylogeny(sequences: Texts) -> Dendrogram:
    shares = edit_shares(sequences).clip(0, SATURATED)
    return upgma(-0.75 * np.log1p(-shares / 0.75))


def edit_shares(sequences: Texts) -> np.ndarray:
    """Edits per base between all pairs."""
    bases, lengths = _on_one_strand(sequences), sequences.lengths
    shares = cdist(bases, bases, scorer=Levenshtein.normalized_distance, dtype=np.float32, workers=thread_count())
    shorter, longer = np.nonzero(lengths[:, None] < ALIKE_LENGTHS * lengths)
    if len(shorter):
        measure = Identity.of(Texts.of(bases), Fraction("0.97"), Fraction(0), False)
        shares[shorter, longer] = shares[longer, shorter] = 1 - similarities(measure_pairs(measure, shorter, longer))
    return shares


def _on_one_strand(sequences: Texts) -> list[bytes]:
    """That of the first sequence. One that is like it on neither strand stays as it is."""
    strands = sequences.tolist(), reverse_complements(sequences).tolist()
    plus, minus = (cdist(strands[0][:1], strand, scorer=Levenshtein.distance)[0] for strand in strands)
    return [strands[side][i] for i, side in enumerate((minus < 0.85 * plus).tolist())]


def upgma(distances: np.ndarray) -> Dendrogram:
    """By a chain of nearest neighbours; `distances` is overwritten. scipy's would take longer to load than a run."""
    np.fill_diagonal(distances, np.inf)
    sizes, chain = np.ones(len(distances)), [0]
    merges: list[tuple[int, int, int]] = []
    while len(merges) < len(distances) - 1:
        row = distances[chain[-1]]
        nearest = int(row.argmin())
        if len(chain) < 2 or row[nearest] < row[chain[-2]]:
            chain.append(nearest)
            continue
        kept, absorbed = pair = sorted(chain[-2:])
        merges.append((kept, absorbed, round(float(distances[kept, absorbed]) * SCALE)))
        distances[kept] = distances[:, kept] = sizes[pair] @ distances[pair] / sizes[pair].sum()
        distances[absorbed] = distances[:, absorbed] = np.inf
        sizes[kept] += sizes[absorbed]
        chain = chain[:-2] or [0]
    columns = np.array(merges, np.int64).reshape(-1, 3).T
    return Dendrogram(len(distances), columns[0], columns[1], columns[2], SCALE)
