"""The depths of contigs, from their headers or from a table."""

import math
import re
from collections.abc import Iterator

import numpy as np

from mrmc.errors import DataError
from mrmc.inputs import AnyPath, opened
from mrmc.tables.numbers import NumberReader
from mrmc.tables.rows import name_in, read_rows
from mrmc.texts import Texts

# SPAdes and Velvet, MEGAHIT, and Unicycler.
IN_HEADER = re.compile(rb"(?:_length_\d+_cov_| multi=| depth=)(\d+(?:\.\d+)?)")
# MetaBAT's table, Flye's assembly_info.txt, and samtools coverage.
DEPTH_COLUMNS = ("totalAvgDepth", "cov.", "meandepth")


def depths_in_headers(headers: Texts) -> Iterator[float]:
    """Up to the first header that has none."""
    for number in range(headers.size):
        if not (found := IN_HEADER.search(headers.at(number))):
            return
        yield float(found[1])


def depths_in_table(path: AnyPath, ids: Texts) -> np.ndarray:
    """From a table with names first: a column known by its heading, or the only other one."""
    names, numbers, headings = ids.decoded(), NumberReader(path, ["depth"]), set(map(str.lower, DEPTH_COLUMNS))
    depth_of, column = dict.fromkeys(names, math.nan), None
    with opened(path) as file:
        for row in read_rows(file, path, []):
            if (name := "".join(name_in(row.cells[0]).split()[:1])) not in depth_of:
                known = (place for place, cell in enumerate(row.cells) if cell.strip().lower() in headings)
                column = column or next(known, None)
                continue
            place = f"{path}, line {row.line}"
            if column is None and row.width > 2:
                raise DataError(
                    f"{place}: give two columns, contig and depth, or head one {' or '.join(DEPTH_COLUMNS)}."
                )
            if not math.isnan(depth_of[name]):
                raise DataError(f"{place}: {name} has a second row. Keep one.")
            cell = "".join(row.cells[column or 1 :][:1])
            (depth_of[name],) = numbers.read(row.line, [cell])
            if not 0 <= depth_of[name] < math.inf:
                raise DataError(f"{place}: {cell!r} is not a depth. Give a number of at least 0, such as 12.5.")
    numbers.finish()
    if absent := [name for name, depth in depth_of.items() if math.isnan(depth)]:
        raise DataError(f"{path} has no row for {absent[0]}. Give these contigs' table, with their names first.")
    return np.array([depth_of[name] for name in names])
