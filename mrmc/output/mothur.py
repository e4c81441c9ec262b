"""mothur's .list, .shared and .count_table."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from mrmc.errors import DataError
from mrmc.reads.pool import Reads, sum_by
from mrmc.result import LEFT_OUT, Clustering

# Blanks and commas separate items in mothur's files, and hyphens in its commands.
UNSAFE = re.compile(r"[^A-Za-z0-9_.]")
CELLS_PER_BLOCK = 1 << 20


def group_names(samples: list[str]) -> list[str]:
    groups = [re.sub(r"[^\w.]", "_", sample) for sample in samples]
    for group, times in Counter(groups).items():
        if times > 1:
            alike = [sample for sample, other in zip(samples, groups, strict=True) if other == group]
            raise DataError(f"In mothur's files, {alike[0]!r} and {alike[1]!r} would both be {group}. Rename one.")
    return groups


def write_mothur(result: Clustering, folder: Path) -> None:
    records, groups = result.records, group_names(result.records.sample_names)
    kept = np.flatnonzero(result.labels() != LEFT_OUT)
    # A row stands for a distinct sequence where that is known, and else for all reads that share their OTUs.
    keys = records.sequence if isinstance(records, Reads) else np.stack([level.labels for level in result.levels], 1)
    _, firsts, row = np.unique(keys[kept], return_index=True, return_inverse=True, axis=0)
    row = row.ravel()
    names = _unique(UNSAFE.sub("_", name.partition(";")[0]) for name in records.ids.take(kept[firsts]).decoded())

    order, step = np.argsort(row, kind="stable"), max(1, CELLS_PER_BLOCK // len(groups))
    starts = range(0, len(names), step)
    with (folder / "otus.count_table").open("w", encoding="utf-8") as file:
        print("Representative_Sequence", "total", *groups, sep="\t", file=file)
        for start, part in zip(starts, np.split(order, np.searchsorted(row[order], starts[1:])), strict=True):
            block = names[start : start + step]
            cells = (row[part] - start) * len(groups) + records.sample[kept[part]]
            counts = sum_by(cells, records.size[kept[part]], len(block) * len(groups)).reshape(len(block), -1)
            file.writelines(_line(name, sum(own), *own) for name, own in zip(block, counts.tolist(), strict=True))

    widest = max((level.names for level in result.levels), key=len)
    header = [UNSAFE.sub("_", name) for name in widest]
    lists = [_line("label", "numOtus", *header)]
    with (folder / "otus.shared").open("w", encoding="utf-8") as shared:
        shared.write(_line("label", "Group", "numOtus", *header))
        for number, level in sorted(enumerate(result.levels), key=lambda item: -item[1].threshold):
            label = f"{float(1 - level.threshold):g}"
            members: list[list[str]] = [[] for _ in level.names]
            for name, otu in zip(names, level.labels[kept[firsts]].tolist(), strict=True):
                members[otu].append(name)
            lists.append(_line(label, len(members), *map(",".join, members)))
            by_sample = result.sparse_counts(number).transposed()
            for place, group in enumerate(groups):
                shared.write(_line(label, group, len(members), *by_sample.take(place, place + 1).dense()[0].tolist()))
    (folder / "otus.list").write_text("".join(lists), encoding="utf-8")


def _line(*cells: object) -> str:
    return "\t".join(map(str, cells)) + "\n"


def _unique(names: Iterable[str]) -> list[str]:
    """Reads of different samples may share a name."""
    taken: dict[str, None] = {}
    for row, name in enumerate(names):
        while not name or name in taken:
            name = f"{name}_{row + 1}"
        taken[name] = None
    return list(taken)
