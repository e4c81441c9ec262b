"""Turn cells into numbers, without guessing what a comma means."""

import math
import re

import numpy as np

from mrmc.errors import DataError
from mrmc.tables.rows import MISSING, AnyPath

DECIMAL_COMMA = re.compile(r"[+-]?\d*,\d+([eE][+-]?\d+)?")
# 1,234 is just over one in some countries, and over a thousand in others.
AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


def number_in(cell: str) -> float | None:
    """The cell's number, NaN if it is marked as missing, or None if it holds other text."""
    text = cell.strip().replace("\N{MINUS SIGN}", "-")
    if text.lower() in MISSING:
        return math.nan
    try:
        return None if "_" in text else float(text.replace(",", ".") if DECIMAL_COMMA.fullmatch(text) else text)
    except ValueError:
        return None


class NumberReader:
    """Reads a file's rows, then checks that their commas can only have been decimal commas."""

    def __init__(self, path: AnyPath, columns: list[str]) -> None:
        self.path, self.columns = path, columns
        self.first_comma = ""
        self.has_point = self.has_decimal_comma = False

    def read(self, line: int, cells: list[str]) -> np.ndarray:
        text = "".join(cells)
        self.has_point = self.has_point or any("." in cell and cell.strip() != "." for cell in cells if "." in text)
        try:
            if "_" not in text:  # Python reads 1_2 as 12
                return np.array(cells, np.float64)
        except ValueError:
            pass
        return np.array([self._read_cell(line, column, cell) for column, cell in zip(self.columns, cells, strict=True)])

    def finish(self) -> None:
        if self.first_comma and (self.has_point or not self.has_decimal_comma):
            raise DataError(
                f"{self.first_comma}, where the comma could mark decimals or thousands. "
                "Save the table with decimal points and no thousands separators, or as .xlsx."
            )

    def _read_cell(self, line: int, column: str, cell: str) -> float:
        number = number_in(cell)
        if number is None:
            raise DataError(
                f"{self.path}, line {line}, column {column!r}: {cell[:40]!r} is not a number. "
                "Write plain numbers, without units or thousands separators, and NA where one is missing."
            )
        if "," in cell and not (self.first_comma and self.has_decimal_comma):
            self.first_comma = self.first_comma or f"{self.path}, line {line}, column {column!r} holds {cell!r}"
            self.has_decimal_comma = not AMBIGUOUS.fullmatch(cell.strip())
        return number
