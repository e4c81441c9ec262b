"""Facts about samples (metadata), and lists of sample names."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain, islice
from typing import Any

from mrmc.errors import DataError
from mrmc.inputs import AnyPath, opened
from mrmc.progress import log
from mrmc.tables.rows import Row, as_seen, as_text, find_header, name_in, read_rows
from mrmc.tables.table import Annotations, some


def read_annotations(path: AnyPath, samples: Sequence[str]) -> Annotations:
    """The columns of a table with a row for each sample, in the order of `samples`. All cells stay text.

    The column that names most of `samples` identifies the rows. A GenePattern .cls file gives the column "class".
    """
    with opened(path) as file:
        rows = read_rows(file, path, [])
        first = list(islice(rows, 4))
        if len(first) == 3 and first[1].cells[0].startswith("#") and _words(first[0])[2:] == ["1"]:
            return _read_cls(first, path, len(samples))
        sheet = find_header(chain(first, rows), path)
        body = [[as_seen(name_in(cell)) for cell in row.cells] for row in sheet.body]
    wanted = set(map(as_seen, samples))
    key = max(range(len(sheet.header)), key=lambda place: len(wanted.intersection(row[place] for row in body)))
    if sheet.header[key] in wanted.difference(row[key] for row in body):
        raise DataError(f"{path} starts with the sample {sheet.header[key]!r}. Add a header that names the columns.")
    if repeated := [name for name, count in Counter(sheet.header).items() if name and count > 1]:
        raise DataError(f"{path}: more than one column is named {some(repeated)}. Rename one.")
    for place, name in enumerate(sheet.header):
        if not name and place not in (0, key) and any(row[place] for row in body):
            raise DataError(f"{path}: column {place + 1} has no name. The header must be one row that names them all.")
    columns = {name: [row[place] for row in body] for place, name in enumerate(sheet.header) if name and place != key}
    return _aligned(columns, [row[key] for row in body], samples, str(path))


def as_annotations(source: Any, samples: Sequence[str]) -> Annotations:
    """From a file, a DataFrame indexed by sample, or a dict of columns in the order of `samples`."""
    if isinstance(source, str | os.PathLike):
        return read_annotations(source, samples)
    columns = {str(name): list(map(_text, column)) for name, column in source.items()}
    if not isinstance(source, Mapping):
        return _aligned(columns, list(map(str, source.index)), samples, "The table of annotations")
    for name, column in columns.items():
        if len(column) != len(samples):
            raise DataError(f"The annotation {name!r} has {len(column)} values for {len(samples)} samples.")
    return columns


def read_names(path: AnyPath) -> list[str]:
    """One name on each line."""
    with opened(path) as file:
        return [name_in(line) for line in as_text(file, path) if line.strip()]


def _aligned(columns: Annotations, names: list[str], samples: Sequence[str], source: str) -> Annotations:
    names, samples = list(map(as_seen, names)), list(map(as_seen, samples))
    row_of: dict[str, int] = {}
    for row, name in enumerate(names):
        earlier = row_of.setdefault(name, row)
        if earlier != row and name in samples and any(texts[row] != texts[earlier] for texts in columns.values()):
            raise DataError(f"{source} has two different rows for the sample {name!r}. Remove one.")
    absent = [sample for sample in samples if sample not in row_of]
    if len(absent) == len(samples):
        raise DataError(
            f"{source} names none of the samples: it has {some(names, 3) or 'no rows'}, "
            f"and the samples are {some(absent, 3)}. It needs a row for each sample."
        )
    if absent:
        log.warning("%s has no row for %s.", source, some(absent))
    return {name: [texts[row_of[one]] if one in row_of else "" for one in samples] for name, texts in columns.items()}


def _read_cls(rows: list[Row], path: AnyPath, samples: int) -> Annotations:
    names, labels = " ".join(rows[1].cells).lstrip("#").split(), _words(rows[2])
    if len(labels) != samples:
        raise DataError(f"{path} has classes for {len(labels)} samples, and the table has {samples}.")
    by_number = {str(number): name for number, name in enumerate(names)}
    return {"class": [by_number[label] for label in labels] if set(labels) <= set(by_number) else labels}


def _words(row: Row) -> list[str]:
    return " ".join(row.cells).split()


def _text(value: Any) -> str:
    return "" if value is None or (not isinstance(value, str) and str(value) in ("nan", "<NA>", "NaT")) else str(value)
