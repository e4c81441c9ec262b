"""Tab-separated files with millions of rows."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mrmc.native.jit import kernel
from mrmc.output.cells import FORMULA_MARKS, text_cell
from mrmc.texts import SLACK, Texts, find_byte
from mrmc.threads import in_parallel

TAB, NEWLINE, QUOTE = b'\t\n"'
MAY_START_FORMULA = np.isin(np.arange(256), list(f"'{FORMULA_MARKS}".encode()))
ROWS_PER_BLOCK = 1 << 14


class Column(NamedTuple):
    """Row i holds `cells[choice[i]]`, or `cells[i]` if there is no choice."""

    cells: Texts
    choice: np.ndarray | None = None

    @classmethod
    def of_names(cls, names: Iterable[str], choice: np.ndarray) -> "Column":
        """A choice of -1 leaves the cell empty."""
        return cls(Texts.of([*map(text_cell, names), ""]), choice)

    @classmethod
    def of_values(cls, values: np.ndarray, show: Callable[[Any], str] = str) -> "Column":
        distinct = np.unique(values)
        return cls(Texts.of(map(show, distinct.tolist())), np.searchsorted(distinct, values))

    @classmethod
    def of_ids(cls, ids: Texts) -> "Column":
        risky = np.flatnonzero(_need_escaping(ids))
        if not len(risky):
            return cls(ids)
        choice = np.arange(ids.size)
        choice[risky] = ids.size + np.arange(len(risky))
        return cls(Texts.concatenate([ids, Texts.of(map(text_cell, ids.take(risky).decoded()))]), choice)

    @property
    def rows(self) -> int:
        return self.cells.size if self.choice is None else len(self.choice)

    def take(self, rows: slice) -> Texts:
        return self.cells.take(rows if self.choice is None else self.choice[rows])


def write_tsv(path: Path, columns: dict[str, Column]) -> None:
    def block(start: int) -> np.ndarray:
        return join_rows([column.take(slice(start, start + ROWS_PER_BLOCK)) for column in columns.values()])

    with path.open("wb") as file:
        file.write(("\t".join(map(text_cell, columns)) + "\n").encode(errors="surrogateescape"))
        for text in in_parallel(block, range(0, next(iter(columns.values())).rows, ROWS_PER_BLOCK)):
            file.write(text.data)


def join_rows(columns: list[Texts], separator: int = TAB) -> np.ndarray:
    """The bytes of a line per row. With NEWLINE as separator and headers first, they are FASTA."""
    widths = sum(column.lengths for column in columns) + len(columns)
    ends = np.cumsum(widths)
    text = np.empty(np.sum(widths), np.uint8)
    places = ends - widths
    for column in columns:
        _place(column, separator, text, places)
    text[ends - 1] = NEWLINE
    return text


def join_cells(columns: list[Texts], separator: int = TAB) -> Texts:
    """A string per row."""
    text = np.append(join_rows(columns, separator), np.zeros(SLACK, np.uint8))
    lines = Texts.end_to_end(text, np.sum([column.lengths + 1 for column in columns], axis=0))
    return lines._replace(lengths=lines.lengths - 1)


@kernel
def _place(cells: Texts, separator: int, text: np.ndarray, places: np.ndarray) -> None:
    for row in range(len(places)):
        start, length, place = (
            np.uint64(cells.starts[row]),
            np.uint64(cells.lengths[row]),
            np.uint64(places[row]),
        )
        for offset in range(length):
            text[place + offset] = cells.data[start + offset]
        text[place + length] = separator
        places[row] += cells.lengths[row] + 1


@kernel
def _need_escaping(ids: Texts) -> np.ndarray:
    risky = np.empty(len(ids.starts), np.bool_)
    for i in range(len(risky)):
        start, stop = ids.starts[i], ids.starts[i] + ids.lengths[i]
        risky[i] = MAY_START_FORMULA[ids.data[start]] or find_byte(ids.data, QUOTE, start, stop) < stop
    return risky
