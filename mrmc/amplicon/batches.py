"""What a result keeps of its trimmed reads, so that a later batch can be counted with them as if in one run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mrmc.amplicon.plan import Cut
from mrmc.amplicon.primers import Primer
from mrmc.amplicon.regions import TEMPLATES_PER_UNIT, Unit
from mrmc.cluster.features import Features
from mrmc.cluster.known import Known
from mrmc.cluster.result import Reason
from mrmc.cluster.trimmed import Trimmed
from mrmc.counts import Counts
from mrmc.reads.bases import COMPLEMENT, reverse_complemented
from mrmc.reads.parser import MOST_READS_PER_BATCH, Batch
from mrmc.reads.pool import Reads, Records
from mrmc.texts import Texts


@dataclass(frozen=True)
class EarlierBatch:
    result: Known  # its features and records
    trimmed: Trimmed
    plan: dict[str, Any]  # as in its run.json
    highest_number: int  # of any name that it, or a batch before it, gave

    @classmethod
    def of(cls, result: Known, folder: Path, record: dict[str, Any]) -> "EarlierBatch | None":
        """None for a result that keeps no trimmed reads, as format 1 does not."""
        trimmed = Trimmed.read(folder, record)
        return trimmed and cls(result, trimmed, record["plan"], record["highest_number"])

    @property
    def records(self) -> Records:
        assert self.result.records
        return self.result.records

    @property
    def primers(self) -> list[Primer]:
        return [Primer(**primer) for primer in self.plan["primers"]]

    def units(self) -> list[Unit]:
        """For each of its markers."""
        trimmed = self.trimmed
        own = (np.flatnonzero((trimmed.marker == i) & ~trimmed.is_joined) for i in range(len(trimmed.markers)))
        return [
            Unit(name, len(trimmed.sequence), trimmed.sequences.take(rows[: 10 * TEMPLATES_PER_UNIT]).tolist())
            for name, rows in zip(trimmed.markers, own, strict=True)
        ]

    def batches(self, cuts: Sequence[Cut]) -> Iterator[tuple[Any, ...]]:
        """Its reads, cut as planned. Yields the fields of a Chunk."""
        trimmed, records = self.trimmed, self.records
        left, right = np.array([cut[1:] for cut in cuts])[trimmed.marker].T * ~trimmed.is_joined
        data, starts, lengths = trimmed.sequences
        kept = (lengths - left - right).clip(0)
        sequences = Texts(data, np.append(starts + left * (kept > 0), 0), np.append(kept, 0))
        columns = [np.append(column, column[:1]) for column in (trimmed.marker, trimmed.is_joined, trimmed.is_poor)]
        for first in range(0, records.ids.size, MOST_READS_PER_BATCH):
            rows = slice(first, first + MOST_READS_PER_BATCH)
            own, ids = trimmed.sequence[rows], records.ids.take(rows).compact()
            reads = reverse_complemented(sequences.take(own), trimmed.on_minus_strand[rows])
            reasons = np.where(own < 0, self.result.reasons[rows], Reason.LENGTH * (reads.lengths == 0)).astype(np.int8)
            yield (
                records.sample[rows],
                Batch(ids, ids, ids, reads, records.size[rows]),
                None if trimmed.scores is None else sequences.take(own)._replace(data=trimmed.scores),
                trimmed.on_minus_strand[rows],
                reasons,
                *(column[own] for column in columns),
            )

    def names_for(self, features: Features, reads: Reads, are_exact: bool) -> dict[int, str]:
        """Each earlier name goes to the feature that has its sequence or, for an OTU, most of its reads."""
        before, now = self.result.labels, np.append(features.feature, -1)[reads.sequence[: self.records.ids.size]]
        both = (before >= 0) & (now >= 0)
        shape = len(self.result.names), features.representatives.size
        moves = Counts.of(shape, before[both], now[both], self.records.size[both])
        old, new = self.result.sequences.tolist(), features.representatives.tolist()
        bids, sizes = [], moves.row_totals()
        for was, is_now, size in zip(*(column.tolist() for column in moves[1:]), strict=True):
            strands = new[is_now], new[is_now].translate(COMPLEMENT.tobytes())[::-1]
            is_same = any(own in old[was] for own in strands)
            if is_same or (not are_exact and 2 * size > sizes[was]):
                bids.append((is_same, size, -was, is_now))
        names: dict[int, str] = {}
        given = set()
        for _, _, was, is_now in sorted(bids, reverse=True):
            if is_now not in names and was not in given:
                names[is_now] = self.result.names[-was]
                given.add(was)
        return names
