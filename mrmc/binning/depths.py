"""The depths of contigs, from their headers or from a table."""

import csv
import math
import re
from pathlib import Path

import numpy as np
from xopen import xopen

from mrmc.errors import DataError
from mrmc.reads.files import AnyPath
from mrmc.texts import Texts

# SPAdes and Velvet, MEGAHIT, and Unicycler.
IN_HEADER = re.compile(rb"(?:_length_\d+_cov_| multi=| depth=)(\d+(?:\.\d+)?)")
# MetaBAT's table, Flye's assembly_info.txt, and samtools coverage.
DEPTH_COLUMNS = ("totalAvgDepth", "cov.", "meandepth")


def depths_in_headers(headers: list[Texts]) -> np.ndarray | None:
    """None unless every header has one."""
    depths = []
    for batch in headers:
        for number in range(batch.size):
            if not (found := IN_HEADER.search(batch.at(number))):
                return None
            depths.append(float(found[1]))
    return np.array(depths)


def depths_in_table(path: AnyPath, ids: Texts) -> np.ndarray:
    """From a tab-separated table of names and depths: a column known by its name, or the only other one."""
    with xopen(Path(path), "rt", encoding="utf-8-sig", errors="surrogateescape", threads=0) as file:
        lines = [line.rstrip() for line in file]
    rows = [(number, row) for number, row in enumerate(csv.reader(lines, delimiter="\t"), 1) if row]
    header = [cell.strip() for cell in rows[0][1]] if rows else []
    named = [header.index(name) for name in DEPTH_COLUMNS if name in header]
    if not named and len(header) != 2:
        raise DataError(
            f"{path} needs two tab-separated columns, contig and depth, or one named {' or '.join(DEPTH_COLUMNS)}."
        )
    column, names = (*named, 1)[0], ids.decoded()
    depth_of = dict.fromkeys(names, math.nan)
    for line, row in rows:
        if (name := "".join(row[0].split()[:1])) in depth_of:
            if not math.isnan(depth_of[name]):
                raise DataError(f"{path}, line {line}: {name} has a second row. Keep one.")
            depth_of[name] = _depth("".join(row[column : column + 1]), f"{path}, line {line}")
    if absent := [name for name, depth in depth_of.items() if math.isnan(depth)]:
        raise DataError(f"{path} has no row for {absent[0]}. Give the table that was made from these contigs.")
    return np.array([depth_of[name] for name in names])


def _depth(cell: str, place: str) -> float:
    try:
        if 0 <= (depth := float(cell)) < math.inf:
            return depth
    except ValueError:
        pass
    raise DataError(f"{place}: {cell!r} is not a depth. Give a number of at least 0, such as 12.5.")
