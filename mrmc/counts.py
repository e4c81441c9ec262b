"""Tables of counts, kept sparse: with thousands of samples, nearly every cell is zero."""

from typing import NamedTuple

import numpy as np

from mrmc.machine import require_memory


class Counts(NamedTuple):
    """The cells that are not zero, row by row. scipy.sparse would take longer to load than a small run does."""

    shape: tuple[int, int]
    rows: np.ndarray
    columns: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, shape: tuple[int, int], rows: np.ndarray, columns: np.ndarray, values: np.ndarray) -> "Counts":
        """Values that fall in one cell are added."""
        cells = rows.astype(np.int64) * shape[1] + columns
        if shape[0] * shape[1] <= 4 * len(cells):
            sums = sum_by(cells, values, shape[0] * shape[1])
            filled = np.flatnonzero(sums)
            sums = sums[filled]
        else:
            filled, place = np.unique(cells, return_inverse=True)
            sums = sum_by(place, values, len(filled))
        return cls(shape, *np.divmod(filled, shape[1]), sums)

    def transposed(self) -> "Counts":
        order = np.argsort(self.columns, kind="stable")
        return Counts(self.shape[::-1], self.columns[order], self.rows[order], self.values[order])

    def at(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        cells, wanted = self.rows * self.shape[1] + self.columns, rows.astype(np.int64) * self.shape[1] + columns
        places = np.searchsorted(cells, wanted)
        return np.append(self.values, 0)[places] * (np.append(cells, -1)[places] == wanted)

    def row_totals(self) -> np.ndarray:
        return sum_by(self.rows, self.values, self.shape[0])

    def column_totals(self) -> np.ndarray:
        return sum_by(self.columns, self.values, self.shape[1])

    def row_starts(self) -> np.ndarray:
        """Where each row's cells start, and where the last one's end."""
        return np.searchsorted(self.rows, np.arange(self.shape[0] + 1))

    def take(self, start: int, stop: int) -> "Counts":
        """Consecutive rows."""
        part = slice(*np.searchsorted(self.rows, [start, stop]))
        shape = min(stop, self.shape[0]) - start, self.shape[1]
        return Counts(shape, self.rows[part] - start, self.columns[part], self.values[part])

    def dense(self) -> np.ndarray:
        work = "A full table of {:,} by {:,} counts".format(*self.shape)
        require_memory(8 * self.shape[0] * self.shape[1], work, "Use fewer samples, or a lower threshold.")
        table = np.zeros(self.shape, np.int64)
        table[self.rows, self.columns] = self.values
        return table


def sum_by(groups: np.ndarray, counts: np.ndarray, total: int) -> np.ndarray:
    sums = np.zeros(total, np.int64)
    np.add.at(sums, groups, counts)
    return sums
