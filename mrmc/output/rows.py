"""Tab-separated files, from Python's own values."""

from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from mrmc.output.cells import text_cell

Rows = list[dict[str, Any]]


def write_rows(path: Path, header: Iterable[str], rows: Iterable[Iterable[Any]]) -> None:
    _write(path, header, ("\t".join(map(_cell, row)) for row in rows))


def write_matrix(path: Path, header: Iterable[str], names: Iterable[str], matrix: np.ndarray) -> None:
    """Each row of numbers after its name, in one formatting call for the row: there may be millions of cells."""
    cells = ("\t%.6g" if matrix.dtype.kind == "f" else "\t%d") * matrix.shape[1]
    _write(
        path, header, (text_cell(name) + cells % tuple(row.tolist()) for name, row in zip(names, matrix, strict=True))
    )


def write_columns(path: Path, columns: Mapping[str, Iterable[Any]]) -> None:
    write_rows(path, columns, zip(*columns.values(), strict=True))


def _write(path: Path, header: Iterable[str], lines: Iterable[str]) -> None:
    with path.open("w", encoding="utf-8", errors="surrogateescape") as file:
        file.writelines(f"{line}\n" for line in chain(["\t".join(map(text_cell, header))], lines))


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return text_cell(value)
    return "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
