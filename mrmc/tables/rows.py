"""The rows of a delimited text file or a workbook, as text cells."""

import csv
import io
import os
import statistics
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import IO, NamedTuple

from xopen import xopen

from mrmc.errors import DataError, MrmcError
from mrmc.output.cells import FORMULA_MARKS

AnyPath = str | os.PathLike[str]
# In order of preference.
SEPARATORS = "\t;,| "
# The layout of a file is judged from this many rows.
HEAD_ROWS = 200
WORKBOOK, OLD_WORKBOOK = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
GUARDED = tuple("'" + mark for mark in FORMULA_MARKS)
MISSING = frozenset(["", "na", "n/a", "#n/a", "nan", "null", "none", "-", ".", "?"])


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def width(self) -> int:
        """The number of cells up to the last that is filled."""
        width = len(self.cells)
        while width and not self.cells[width - 1].strip():
            width -= 1
        return width


class Sheet(NamedTuple):
    """`titles` stand above the header. `head` is the first rows below it, and `body` is all of them."""

    titles: list[Row]
    header: list[str]
    head: list[Row]
    body: Iterator[Row]


@contextmanager
def opened(path: AnyPath) -> Iterator[io.BufferedReader]:
    """The bytes of a file, uncompressed. Whatever goes wrong while they are parsed is reported against the file."""
    if not Path(path).exists() or Path(path).is_dir():
        raise DataError(f"{path} is not a file. Check the path.")
    with Path(path).open("rb") as raw:
        try:
            # Given a file and no name, xopen goes by the content.
            with xopen(open(raw.fileno(), "rb", closefd=False), "rb", threads=0) as file:
                yield io.BufferedReader(file)  # type: ignore[arg-type]
        except (MrmcError, MemoryError):
            raise
        except UnicodeDecodeError as error:
            raise DataError(
                f"{path} is not UTF-8 text: it may be UTF-16, a Windows code page or no table at all. "
                'Save it as "CSV UTF-8" or as .xlsx.'
            ) from error
        except Exception as error:  # each decompressor and parser has errors of its own
            raise DataError(f"{path} is cut short or damaged ({error}). Save or download it again.") from error


def read_rows(file: io.BufferedReader, path: AnyPath, notes: list[str]) -> Iterator[Row]:
    """The rows that are not empty."""
    start = file.peek(4)[:4]
    if start == OLD_WORKBOOK:
        raise DataError(f"{path} is an old Excel workbook (.xls). Save it as .xlsx.")
    rows = _workbook_rows(file, notes) if start == WORKBOOK else text_rows(as_text(file), path)
    return (row for row in rows if row.width)


def as_text(file: IO[bytes]) -> IO[str]:
    return io.TextIOWrapper(file, encoding="utf-8-sig", newline="")


def text_rows(lines: Iterable[str], path: AnyPath) -> Iterator[Row]:
    lines = iter(lines)
    head = list(islice(lines, HEAD_ROWS))
    separator = max(SEPARATORS, key=lambda separator: _lines_that_fit(head, separator))
    reader = csv.reader(chain(head, lines), delimiter=separator, skipinitialspace=True, strict=separator == "\t")
    start = 1
    try:
        for cells in reader:
            yield Row(start, cells)
            start = reader.line_num + 1
    except csv.Error as error:
        raise DataError(f"{path}, line {start}: a quoted cell is not closed properly ({error}).") from error


def find_header(rows: Iterator[Row], path: AnyPath) -> Sheet:
    """Skip titles, comments and empty columns on the left, and give R's header the first cell that it lacks."""
    head = list(islice(rows, HEAD_ROWS))
    if not head:
        raise DataError(f"{path} is empty.")
    if head[0].cells[0].startswith((">", "@")) and head[0].width < 3 and head[-1].width < 3:
        raise DataError(f"{path} holds reads, not a table. `mrmc cluster` makes a table.tsv from reads.")
    filled = [sum(bool(cell.strip()) for cell in row.cells) for row in head]
    usual = statistics.median_high(filled[len(filled) // 2 :])
    widest = statistics.median_high(row.width for row in head[len(head) // 2 :])

    def is_title(place: int) -> bool:
        row = head[place]
        if row.cells[0].startswith("# ") and row.width != widest:
            return True
        return filled[place] < min(max(2, usual / 2), usual) and row.width != widest

    first = next((place for place in range(len(head)) if not is_title(place)), 0)
    titles, (header, *below) = head[:first], head[first:]
    margin = min(next(place for place, cell in enumerate(row.cells) if cell.strip()) for row in head[first:])
    names = [name_in(cell) for cell in header.cells[margin : header.width]]
    if below and names[0] and all(len(row.cells) > len(header.cells) for row in below) and widest == header.width + 1:
        names.insert(0, "")

    def aligned(row: Row) -> Row:
        if not margin and len(row.cells) == len(names):
            return row
        cells = row.cells[margin : margin + len(names)]
        if len(cells) < len(names) or row.width > margin + len(names) or "".join(row.cells[:margin]).strip():
            found = len(cells) if len(cells) < len(names) else row.width - margin
            raise DataError(
                f"{path}, line {row.line} ({row.cells[0][:40]!r}): {found} cells, where the header on line "
                f"{header.line} has {len(names)}. Mend the row, or remove it if it is no part of the table."
            )
        return Row(row.line, cells)

    below = list(map(aligned, below))
    return Sheet(titles, names, below, chain(below, map(aligned, rows)))


def name_in(cell: str) -> str:
    """A name as it was typed: without blanks around it, or the apostrophe that guards it from a spreadsheet."""
    name = cell.strip()
    return name[1:] if name.startswith(GUARDED) else name


def _lines_that_fit(lines: list[str], separator: str) -> float:
    """How many lines `separator` splits into the usual number of cells. R's header may have one fewer."""
    widths = [len(next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True))) for line in lines]
    usual = statistics.mode([width for width in widths if width > 1] or [0])
    fitting = sum(width > 1 and usual - 1 <= width <= usual for width in widths)
    # Names and titles hold commas and blanks by chance, and tabs hardly ever.
    return fitting * {"\t": 4, " ": 0.5}.get(separator, 1)


def _workbook_rows(file: IO[bytes], notes: list[str]) -> Iterator[Row]:
    import openpyxl

    first, *others = openpyxl.load_workbook(io.BytesIO(file.read()), read_only=True, data_only=True).worksheets
    if others:
        notes.append(f"Read the sheet {first.title!r}, the first of {len(others) + 1}.")
    # Some programs record a wrong size, which would cut the sheet short.
    first.reset_dimensions()
    width = 0
    for line, values in enumerate(first.values, 1):
        width = max(width, len(values))
        yield Row(line, ["" if value is None else str(value) for value in values] + [""] * (width - len(values)))
