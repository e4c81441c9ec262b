"""Read a table of numbers: delimited text, xlsx, GCT, GEO series matrix, BIOM or mothur's, told apart by content."""

import csv
import math
import re
from collections.abc import Iterator
from itertools import chain, islice, product
from typing import Any

import numpy as np

from mrmc.errors import DataError
from mrmc.inputs import AnyPath, opened
from mrmc.machine import require_memory
from mrmc.progress import Progress
from mrmc.tables import biom
from mrmc.tables.numbers import NumberReader, number_in
from mrmc.tables.rows import Row, Sheet, as_text, find_header, name_in, read_rows
from mrmc.tables.table import Annotations, Table, some

TAXON_HEADING = re.compile(r"#?\s*(z?otu|asv)s?[ _.]?(id)?|Representative_Sequence", re.IGNORECASE)
TAXON_NAME = re.compile(r"(z?otu|asv)[ _.-]?\d+(;.*)?", re.IGNORECASE)
# A header that starts like this is one, even if all its names look like numbers.
HEADING = re.compile(r"|#.*|.*(id|name|gene|feature|probe|sample|ref|entrez|patient|subject|otu|asv)s?", re.IGNORECASE)
TOTAL = re.compile(r"(grand )?(total|sum)s?:?", re.IGNORECASE)
GEO_START = re.compile(rb'"?!(?:Series|Sample|series)_\w+"? *([,;]?)')
SHARED_HEADER = ["label", "group", "numotus"]
MOST_TITLES = 20
# Clustering makes three more copies of a table, so one that leaves no room for them is refused as it is read.
BYTES_PER_CELL, CELLS_PER_CHECK = 24, 1 << 20


def read_table(path: AnyPath, samples_in_rows: bool = False) -> Table:
    """Samples are in columns, unless `samples_in_rows`. GCT, GEO, BIOM and .shared files fix their own layout."""
    notes: list[str] = []
    with opened(path) as file:
        start = file.peek(64).removeprefix(b"\xef\xbb\xbf").lstrip()
        if start.startswith(b"\x89HDF"):
            table = biom.read_hdf5(file, str(path))
        elif start.startswith(b"{"):
            table = biom.read_json(file, str(path))
        elif geo := GEO_START.match(start):
            table = _read_geo(as_text(file, path), geo[1].decode() or "\t", path)
        else:
            table = _read_rows(read_rows(file, path, notes), path, samples_in_rows)
    table.notes += notes
    return _without_totals(table).check()


def as_table(data: Any, samples_in_rows: bool = False) -> Table:
    """A Table from a DataFrame or an array that is laid out as a file would be."""
    if isinstance(data, Table):
        return data.check()
    try:
        values = data.to_numpy(np.float64, na_value=np.nan) if hasattr(data, "columns") else np.asarray(data, float)
    except (TypeError, ValueError) as error:
        raise DataError(f"The table must hold only numbers ({error}). Put names in a DataFrame's index.") from error
    if values.ndim != 2:
        raise DataError(f"The table must have rows and columns, but its shape is {values.shape}.")
    if not hasattr(data, "columns"):
        values = values if samples_in_rows else values.T
        return Table(values, *([str(index) for index in range(size)] for size in values.shape)).check()  # type: ignore[arg-type]
    rows, columns = list(map(str, data.index)), list(map(str, data.columns))
    return _oriented(values, str(data.index.name), rows, columns, samples_in_rows).check()


def _oriented(values: np.ndarray, corner: str, rows: list[str], columns: list[str], samples_in_rows: bool) -> Table:
    table = Table(values, rows, columns) if samples_in_rows else Table(values.T, columns, rows)
    table.community = bool(TAXON_HEADING.fullmatch(corner)) or all(map(TAXON_NAME.fullmatch, table.features))
    return table


def _read_rows(rows: Iterator[Row], path: AnyPath, samples_in_rows: bool) -> Table:
    first = list(islice(rows, MOST_TITLES))
    for place, row in enumerate(first):
        start = [cell.strip().lower() for cell in row.cells[:3]]
        if start[0] in ("#1.2", "#1.3") and row.width == 1:
            return _read_gct(chain(first[place + 1 :], rows), path)
        if start == SHARED_HEADER:
            return _read_shared(chain(first[place:], rows), path)
        if start[0].startswith("#compressed"):
            raise DataError(f"{path} is a compressed count table. Expand it with mothur's count.seqs(compress=f).")
    return _read_sheet(find_header(chain(first, rows), path), path, samples_in_rows)


def _read_sheet(sheet: Sheet, path: AnyPath, samples_in_rows: bool = False, described: int = 0) -> Table:
    """The first `described` columns after the names hold text, whatever they look like."""
    corner, *names = sheet.header
    if not HEADING.fullmatch(corner) and any("." in name for name in names) and None not in map(number_in, names):
        raise DataError(f"{path} starts with a row of numbers ({corner!r}, {names[0]}, ...). Add a header of names.")
    places = range(1, len(sheet.header))
    texts: dict[int, list[str]] = {place: [] for place in places if place <= described or _holds_text(sheet, place)}
    numeric = [place for place in places if place not in texts]
    columns = [sheet.header[place] for place in numeric]
    reader, rows, numbers = NumberReader(path, columns), [], []
    progress, rows_per_check = Progress("rows read"), 1 + CELLS_PER_CHECK // len(sheet.header)
    for line, cells in sheet.body:
        progress.advance()
        if progress.done % rows_per_check == 0:
            needed = BYTES_PER_CELL * progress.done * len(columns)
            require_memory(needed, f"{path}, up to line {line:,} alone,", "Filter out rare or flat features first.")
        rows.append(name_in(cells[0]))
        numbers.append(reader.read(line, [cells[place] for place in numeric] if texts else cells[1:]))
        for place, column in texts.items():
            column.append(name_in(cells[place]))
    reader.finish()
    notes = _check_row_names(path, corner, rows)
    table = _oriented(np.array(numbers).reshape(len(rows), len(columns)), corner, rows, columns, samples_in_rows)
    table.source, table.notes = str(path), notes
    table.community |= any("from biom file" in title.cells[0] for title in sheet.titles)
    if samples_in_rows:
        table.annotations = {sheet.header[place]: column for place, column in texts.items() if sheet.header[place]}
    if left_out := [sheet.header[place] for place in texts if place > described and sheet.header[place]]:
        table.notes.append(f"Columns of text are not clustered: {some(left_out)}.")
    if sheet.titles:
        table.notes.append(f"Skipped above the header: {some([title.cells[0][:60] for title in sheet.titles])}.")
    return table


def _check_row_names(path: AnyPath, corner: str, rows: list[str]) -> list[str]:
    """Without a column of names, the first column of values would silently take its place."""
    if not rows or HEADING.fullmatch(corner) or any(number_in(name) is None for name in rows):
        return []
    # Counts are whole numbers too, but hardly ever rise row by row or start with a zero.
    numbers = [int(name) for name in rows if name.isdecimal()]
    look_like_names = numbers == sorted(numbers) or any(re.match(r"0\d", name) for name in rows)
    if len(set(numbers)) < len(rows) or not look_like_names:
        raise DataError(
            f"{path}: the first column, {corner!r}, holds numbers where the rows' names belong. "
            'Put a column of names first; if these are the names, head them "id".'
        )
    return [f"The numbers in the first column, {corner!r}, were taken as names."]


def _holds_text(sheet: Sheet, place: int) -> bool:
    """Whether a column has words and no number at its head, or is an empty one between others."""
    has_words = False
    for row in sheet.head:
        cell = row.cells[place]
        number = number_in(cell)
        if number is None:
            # A number with a unit or grouped digits is an error to report, and no description.
            if re.fullmatch(r"\W*\d[\d\W]*", cell):
                return False
            has_words = True
        elif not math.isnan(number):
            return False
    return has_words or not sheet.header[place]


def _read_gct(rows: Iterator[Row], path: AnyPath) -> Table:
    sizes = next(rows)
    features, samples, described, annotated = [*map(int, sizes.cells[: sizes.width]), 1, 0][:4]
    header = next(rows)
    lines = [list(map(name_in, row.cells)) for row in islice(rows, annotated)]
    facts = {cells[0]: cells[1 + described : 1 + described + samples] for cells in lines}
    table = _read_sheet(find_header(chain([header], rows), path), path, described=described)
    if table.values.shape != (samples, features):
        raise DataError(
            f"{path}: line 2 promises {features:,} features and {samples:,} samples, but there are "
            f"{len(table.features):,} and {len(table.samples):,}. The file is cut short, or line 2 needs mending."
        )
    table.annotations = facts
    return table


def _read_shared(rows: Iterator[Row], path: AnyPath) -> Table:
    """mothur's table has a row for each sample at each label, which is a distance."""
    header, *body = rows
    body = [row for row in body if row.cells[:3] != header.cells[:3]]
    labels = list(dict.fromkeys(row.cells[0] for row in body))
    kept = [Row(line, [*cells[1:2], *cells[3:]]) for line, cells in body if cells[0] == labels[0]]
    table = _read_sheet(find_header(chain([Row(header.line, ["sample", *header.cells[3:]])], kept), path), path, True)
    samples = set(table.samples)
    if stray := next((row for row in body if name_in("".join(row.cells[1:2])) not in samples), None):
        raise DataError(f"{path}, line {stray.line}: this sample has no row with the first label, {labels[0]!r}.")
    table.community = True
    if len(labels) > 1:
        table.notes.append(f"Read the label {labels[0]!r}, and not {some(labels[1:])}.")
    return table


def _read_geo(text: Iterator[str], separator: str, path: AnyPath) -> Table:
    # Not read_rows, which would refuse the stray quotes in GEO's descriptions.
    reader = csv.reader(text, delimiter=separator)
    filled = (Row(reader.line_num, cells) for cells in reader if any(map(str.strip, cells)))
    facts = []
    for _, cells in filled:
        if cells[0].strip() == "!series_matrix_table_begin":
            break
        if cells[0].startswith(("!Sample_title", "!Sample_source_name", "!Sample_characteristics")):
            facts.append(list(map(name_in, cells)))

    def rows() -> Iterator[Row]:
        for row in filled:
            if row.cells[0].strip() == "!series_matrix_table_end":
                return
            yield row
        raise DataError(f"{path} is cut short: it has no !series_matrix_table_end. Download it again.")

    table = _read_sheet(find_header(rows(), path), path)
    if not table.features:
        raise DataError(f"{path} describes samples but holds no values. Use the series' supplementary table.")
    table.annotations = _geo_annotations(facts, len(table.samples))
    return table


def _geo_annotations(facts: list[list[str]], samples: int) -> Annotations:
    """Characteristics are "name: value", and need not come in the same order for each sample."""
    annotations: Annotations = {}
    for heading, *cells in facts:
        for sample, cell in enumerate(cells[:samples]):
            name, value = heading.removeprefix("!Sample_"), cell
            if name.startswith("characteristics") and ": " in cell:
                name, value = cell.split(": ", 1)
            if value:
                annotations.setdefault(name, [""] * samples)[sample] = value
    return annotations


def _without_totals(table: Table) -> Table:
    """Drop a first or last row or column that is the sum of the others, if it is named "Total" or not at all."""
    for keep, end in product((Table.with_samples, Table.with_features), (0, -1)):
        names, lines = (table.samples, table.values) if keep is Table.with_samples else (table.features, table.values.T)
        if len(names) > 2 and (not names[end] or TOTAL.fullmatch(names[end])):
            others = np.arange(len(names)) != end % len(names)
            if np.allclose(np.nansum(lines[others], axis=0), lines[end], rtol=1e-3, atol=0.01, equal_nan=True):
                table = keep(table, others)
                table.notes.append(f"Left out {names[end]!r}, which is the sum of the others.")
            elif names[end]:
                table.notes.append(f"Kept {names[end]!r} as data, since it is not the sum of the others.")
    return table
