"""Tables of counts as text. Time goes to the cells that are not zero; a run of zeros is copied whole."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from mrmc.counts import Counts
from mrmc.output.tsv import Column
from mrmc.texts import SLACK, Texts
from mrmc.threads import in_parallel

CELLS_PER_BLOCK = 1 << 20


def write_table(path: Path, header: Iterable[str], parts: Iterable[tuple[list[str], Counts]]) -> None:
    """Each part has counts, and a label to start each of their rows. Header and labels are written as given."""
    with path.open("wb") as file:
        file.write("\t".join(header).encode(errors="surrogateescape"))
        for labels, counts in parts:
            file.writelines(text.data for text in _lines(labels, counts))
        file.write(b"\n")


def glued(columns: list[Texts]) -> Texts:
    """A string per row: its cells, with nothing between them."""
    cells = Texts.concatenate(columns)
    by_row = cells.take(np.arange(cells.size).reshape(len(columns), -1).T.ravel())
    return Texts.end_to_end(by_row.compact().data, np.sum([column.lengths for column in columns], axis=0))


def _lines(names: list[str], counts: Counts) -> Iterator[np.ndarray]:
    """Blocks of lines, each of which starts with its newline."""
    width = counts.shape[1] + 1
    zeros, step = Texts.of(["\t0" * width]).data, max(1, CELLS_PER_BLOCK // width)

    def lines(start: int) -> np.ndarray:
        """Each name and each count is a piece, followed by a piece for the run of zeros after it."""
        block = counts.take(start, start + step)
        numbers = Column.of_values(block.values, "\t{}".format)
        labels = Texts.of("\n" + name for name in names[start : start + step])
        rows, firsts = np.arange(labels.size), block.row_starts()[:-1]
        places = np.insert(block.rows * width + block.columns + 1, firsts, rows * width)
        gaps = np.diff(places, append=labels.size * width) - 1
        filled = Texts.concatenate([labels, numbers.take(slice(None))])
        filled = filled.take(np.insert(labels.size + np.arange(len(block.values)), firsts, rows))
        return glued([filled, Texts(zeros, np.zeros_like(gaps), 2 * gaps)]).data[:-SLACK]

    return in_parallel(lines, range(0, len(names), step))
