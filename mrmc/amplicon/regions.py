"""Which marker each lane's reads are of, and where to cut them so that all lanes cover the same region of it.

Lanes that were trimmed differently are lined up by the templates that they share, exactly over their overlap:

    lane 1   TACGGAGGATCCGAGCGTTATCCGGATTTA      left 0, right 0
    lane 2       GAGGATCCGAGCGTTATCCG            left -4, right -6: so lane 1 is cut by 4 and 6
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from mrmc.amplicon.plan import Cut

TEMPLATES_PER_UNIT, MOST_TEMPLATES = 12, 400
SHORTEST_OVERLAP = 40
NEARLY_THE_SAME_END = 12  # bases: the spread of the primers that are in use for one region
FEWEST_READS = 20  # a blank's few reads do not set the region
K = 12

Reach = tuple[int, int]  # how far beyond the marker's first unit, to the left and to the right


class Unit(NamedTuple):
    """The surveyed reads of one assay in one lane. `marker` is what its primers say, if it has any."""

    marker: str
    reads: int
    templates: list[bytes]

    @classmethod
    def of(cls, marker: str, reads: Sequence[bytes]) -> "Unit":
        return cls(marker, len(reads), [read for read, n in Counter(reads).most_common(TEMPLATES_PER_UNIT) if n > 1])


@dataclass
class _Region:
    marker: str
    templates: dict[bytes, Reach] = field(default_factory=dict)
    members: dict[int, Reach | None] = field(default_factory=dict)  # by unit
    kmers: set[bytes] = field(default_factory=set)  # of the templates; empty until they are wanted

    def reach_of(self, unit: Unit) -> Reach | None:
        """What most of its shared templates agree on."""
        votes = Counter(
            filter(None, (self.templates.get(own) or lined_up(own, self.templates) for own in unit.templates))
        )
        return next((reach for reach, n in votes.most_common(1) if n > votes.total() / 2), None)

    def add(self, number: int, unit: Unit) -> None:
        reach = self.members[number] = self.reach_of(unit) if self.templates else (0, 0)
        if reach and len(self.templates) < MOST_TEMPLATES:
            self.templates, self.kmers = dict.fromkeys(unit.templates, reach) | self.templates, set()

    def takes(self, unit: Unit) -> bool:
        if unit.marker == self.marker:
            return True
        if unit.marker:
            reach = self.reach_of(unit)
            return bool(reach and max(map(abs, reach)) <= NEARLY_THE_SAME_END)
        if own := _kmers(unit.templates):
            self.kmers = self.kmers or _kmers(self.templates)
        return len(own & self.kmers) > len(own) / 10


def common_regions(units: list[Unit]) -> list[Cut]:
    regions: list[_Region] = []
    for number in sorted(range(len(units)), key=lambda i: (not units[i].marker, -units[i].reads)):
        unit = units[number]
        region = next(
            (own for own in regions if unit.marker and any(units[i].marker == unit.marker for i in own.members)), None
        )
        if not (region := region or next((own for own in regions if own.takes(unit)), None)):
            regions.append(region := _Region(unit.marker))
        region.add(number, unit)
    cuts = [Cut()] * len(units)
    for region in regions:
        for number in [number for number, reach in region.members.items() if reach is None]:
            region.add(number, units[number])  # it may share templates with a unit that came later
        reaches = [reach for number, reach in region.members.items() if reach and units[number].reads >= FEWEST_READS]
        left, right = (min(side) for side in zip(*reaches or [(0, 0)], strict=True))
        for number, reach in region.members.items():
            own = reach or (left, right)
            cuts[number] = Cut(region.marker, max(0, own[0] - left), max(0, own[1] - right))
    return cuts


def lined_up(template: bytes, others: dict[bytes, Reach]) -> Reach | None:
    """Its reach, by the first of the others that it equals wherever both have bases."""
    for third in 1, 0, 2:
        at = max(0, len(template) - SHORTEST_OVERLAP) * third // 2
        probe = template[at : at + SHORTEST_OVERLAP]
        for other, (left, right) in others.items():
            if (there := other.find(probe)) >= 0:
                ours, theirs = template[max(0, at - there) :], other[max(0, there - at) :]
                shared = min(len(ours), len(theirs))
                if ours[:shared] == theirs[:shared] and 2 * shared >= max(len(template), len(other)) * 0.8:
                    return left + at - there, right + len(ours) - len(theirs)
    return None


def _kmers(templates: Iterable[bytes]) -> set[bytes]:
    return {template[at : at + K] for template in templates for at in range(len(template) - K + 1)}
