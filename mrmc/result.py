"""What read clustering gives back."""

from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mrmc.methods.linkage import Dendrogram
from mrmc.progress import Stages
from mrmc.reads.letters import turned
from mrmc.reads.pool import Distinct, Reads, sum_by
from mrmc.settings import Settings
from mrmc.texts import Texts

if TYPE_CHECKING:
    import pandas as pd

LEFT_OUT = -1


@dataclass(frozen=True)
class Level:
    """The clusters at one threshold, numbered from 0: the largest first, and equal ones by rank."""

    threshold: Fraction
    cluster: np.ndarray  # of each distinct sequence
    representatives: np.ndarray  # of each cluster
    sizes: np.ndarray  # reads in each cluster

    @classmethod
    def of(cls, threshold: Fraction, representative: np.ndarray, abundance: np.ndarray) -> "Level":
        reads = sum_by(representative, abundance, len(representative))
        leaders = np.flatnonzero(reads)
        leaders = leaders[np.argsort(-reads[leaders], kind="stable")]
        number = np.empty(len(representative), np.int32)
        number[leaders] = np.arange(len(leaders))
        return cls(threshold, number[representative], leaders, reads[leaders])

    @cached_property
    def names(self) -> list[str]:
        return [f"OTU{number + 1}" for number in range(len(self.sizes))]


@dataclass
class Clustering:
    """`levels` follow the thresholds as they were given; `similarity` and `reversed` describe the first."""

    settings: Settings
    reads: Reads
    distinct: Distinct
    levels: list[Level]
    similarity: np.ndarray  # of each distinct sequence to its representative
    reversed: np.ndarray  # whether it matches on the other strand
    dendrogram: Dendrogram | None = None
    inputs: dict[str, Path] = field(default_factory=dict)
    stages: Stages = field(default_factory=Stages)
    facts: dict[str, Any] = field(default_factory=dict)  # more entries for run.json

    def labels(self, level: int = 0) -> np.ndarray:
        """Each read's cluster number, in input order: 0 for OTU1, and -1 for a read left out."""
        return np.append(self.levels[level].cluster, LEFT_OUT)[self.reads.sequence]

    def representatives(self, level: int = 0) -> Texts:
        """Each cluster's best-ranked sequence, in the orientation that most of its copies have."""
        chosen = self.levels[level].representatives
        return turned(self.distinct.sequences.take(chosen), self.mostly_flipped[chosen])

    def counts(self, level: int = 0) -> np.ndarray:
        """Reads per cluster (rows) and sample (columns)."""
        clusters, samples = len(self.levels[level].sizes), len(self.reads.sample_names)
        cells = (self.labels(level) + 1) * samples + self.reads.sample
        return sum_by(cells, self.reads.size, (clusters + 1) * samples).reshape(-1, samples)[1:]

    def table(self, level: int = 0) -> "pd.DataFrame":
        """`counts`, with names."""
        import pandas as pd

        return pd.DataFrame(
            self.counts(level), pd.Index(self.levels[level].names, name="#OTU ID"), self.reads.sample_names
        )

    def on_minus_strand(self) -> np.ndarray:
        """Whether each read runs against its representative as that is written."""
        level = self.levels[0]
        against = self.reversed ^ self.mostly_flipped[level.representatives][level.cluster]
        return np.append(against, False)[self.reads.sequence] ^ self.reads.flipped

    @cached_property
    def mostly_flipped(self) -> np.ndarray:
        flipped = sum_by(
            self.reads.sequence + 1, self.reads.size * self.reads.flipped, self.distinct.sequences.size + 1
        )
        return 2 * flipped[1:] > self.distinct.abundance
