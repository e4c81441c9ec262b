"""Clusterings from mrmc, USEARCH or VSEARCH (.uc) and CD-HIT (.clstr), and tables of truth."""

import io
import json
import re
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from xopen import xopen

from mrmc.errors import DataError
from mrmc.output.cells import FORMULA_MARKS
from mrmc.output.folder import RUN_RECORD

TABLES = ("clusters.tsv", "greedy.tsv", "hierarchical.tsv")
SIZE_TAG = re.compile(r";size=(\d+)(?:;$|(?=;)|$)")
UC_LINE = re.compile(r"([SHCNL])\t(\d+|\*)\t(?:[^\t]*\t){6} *(\S+)[^\t]*\t.*")
CLSTR_LINE = re.compile(r"\d+\t\d+(?:nt|aa), >(.*)\.\.\. (?:\*|at .*%)")
# CD-HIT cuts labels to this length unless it is run with -d 0.
CLSTR_WIDTH = 19


class Clusters(NamedTuple):
    name: str
    rows: pd.DataFrame  # read_id, size, cluster (empty for a read left out), and perhaps sample
    id_width: int | None = None  # the length that ids were cut to


def read_clusters(path: Path) -> list[Clusters]:
    """Every clustering in a result folder or a file, whose kind is known by its content."""
    if path.is_dir():
        if not (tables := [path / name for name in TABLES if (path / name).exists()]):
            raise DataError(f"{path} holds no {' or '.join(TABLES)}. Name an mrmc result, or a .uc or .clstr file.")
        return [one for table in tables for one in read_clusters(table)]
    text = _text(path)
    if text.lstrip().startswith(">Cluster"):
        return [_from_clstr(text, path)]
    if re.match(r"\s*(#.*\n)*[SHCNL]\t", text):
        return [Clusters(str(path), _from_uc(text, path))]
    table = _table(text, path)
    if not {"read_id", "cluster"} <= set(table):
        raise DataError(f"{path} is not a .uc or .clstr file, nor a table with the columns read_id and cluster.")
    rows = _with_sizes(table, path)
    levels = [column for column in table if column == "cluster" or re.fullmatch(r"cluster_[\d.]+", column)]
    return [Clusters(str(path) + (f":{c}" if c != "cluster" else ""), rows.assign(cluster=table[c])) for c in levels]


def read_truth(path: Path) -> pd.DataFrame:
    """The columns read_id, source and perhaps sample: by those names, or the only two."""
    table = _table(_text(path), path)
    if not {"read_id", "source"} <= set(table):
        if table.shape[1] != 2 or "sample" in table:
            raise DataError(f"{path} needs the columns read_id and source, or just two columns: a read and its source.")
        table = _table(_text(path), path, names=["read_id", "source"])
    table = table[table.source != ""]
    return table.assign(read_id=plain_ids(table.read_id)).filter(["read_id", "sample", "source"])


def recorded_inputs(result: Path) -> dict[str, Path]:
    """The samples that an mrmc result was made from, by its run.json."""
    try:
        inputs = json.loads(((result if result.is_dir() else result.parent) / RUN_RECORD).read_bytes())["inputs"]
        return {name: Path(path) for name, path in inputs.items()} if result.is_dir() or result.name in TABLES else {}
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return {}


def plain_ids(ids: pd.Series) -> pd.Series:
    """Without `;size=`, which programs add and change."""
    return pd.Series([SIZE_TAG.sub("", name) if ";" in name else name for name in ids.tolist()], ids.index, object)


def _text(path: Path) -> str:
    if not path.exists():
        raise DataError(f"{path} does not exist. Check the path.")
    try:
        with xopen(path, "rt", encoding="utf-8-sig", errors="replace", threads=0) as file:
            text = file.read()
    except Exception as error:  # each decompressor has errors of its own
        raise DataError(f"{path} cannot be read ({error}). Copy or download it again.") from error
    if not text.strip() or "\0" in text:
        raise DataError(f"{path} is {'UTF-16 or binary. Give plain text' if text.strip() else 'empty. Check it'}.")
    return text


def _table(text: str, path: Path, names: list[str] | None = None) -> pd.DataFrame:
    first = text.lstrip().partition("\n")[0]
    separator = next((mark for mark in "\t,;" if mark in first), r"\s+")
    try:
        cells = pd.read_csv(io.StringIO(text), sep=separator, header=None, dtype=object, na_filter=False)
    except pd.errors.ParserError as error:
        raise DataError(f"{path} is not a table whose rows are all as wide: {str(error).strip()}") from error
    cells = cells.apply(lambda column: pd.Series(map(_plain_cell, column.tolist()), dtype=object))
    cells = cells.loc[(cells != "").any(axis=1), (cells != "").any()]
    if names:
        return cells.set_axis(names, axis=1)
    table = cells[1:].set_axis([name.lower() for name in cells[:1].to_numpy().ravel()], axis=1).reset_index(drop=True)
    if table.columns.has_duplicates and table.shape[1] > 2:
        raise DataError(f"{path} has two columns named {table.columns[table.columns.duplicated()][0]!r}. Rename one.")
    return table


def _plain_cell(cell: str) -> str:
    """Less the apostrophe that keeps a spreadsheet from running it."""
    return cell[1:] if cell[:1] == "'" and cell[1:2] in tuple(FORMULA_MARKS) else cell.strip()


def _from_uc(text: str, path: Path) -> pd.DataFrame:
    rows, seeds, summaries = [], 0, 0
    for number, line in enumerate(text.split("\n"), 1):
        if found := UC_LINE.fullmatch(line):
            kind, cluster, label = found.groups()
            seeds, summaries = seeds + (kind == "S"), summaries + (kind == "C")
            if kind in "SHN":
                rows.append((label, "" if kind == "N" else cluster))
        elif line.strip() and not line.startswith("#"):
            raise DataError(f"{path}, line {number}: expected the ten columns of a .uc file. Is it cut short?")
    if 0 < summaries < seeds:
        raise DataError(f"{path} has {seeds:,} S lines but {summaries:,} C lines. It is cut short: make it again.")
    return _with_sizes(pd.DataFrame(rows, columns=["read_id", "cluster"], dtype=object), path)


def _from_clstr(text: str, path: Path) -> Clusters:
    rows, cluster = [], ""
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line.startswith(">Cluster"):
            cluster = line
        elif found := CLSTR_LINE.fullmatch(line):
            rows.append((found[1], cluster))
        elif line:
            raise DataError(f"{path}, line {number}: expected a cluster or a member of one. Is it cut short?")
    is_cut = max((len(label) for label, _ in rows), default=0) == CLSTR_WIDTH
    if is_cut and any(len(label) == CLSTR_WIDTH and ";" in label and label[-1] != ";" for label, _ in rows):
        raise DataError(f"CD-HIT may have cut the ;size= of labels in {path}. Run it again with -d 0.")
    table = pd.DataFrame(rows, columns=["read_id", "cluster"], dtype=object)
    return Clusters(str(path), _with_sizes(table, path), CLSTR_WIDTH if is_cut else None)


def _with_sizes(table: pd.DataFrame, path: Path) -> pd.DataFrame:
    if table.empty:
        raise DataError(f"{path} lists no reads. Check how it was made.")
    if "size" in table:
        sizes = table["size"]
    else:
        sizes = pd.Series([tag[1] if (tag := SIZE_TAG.search(name)) else "1" for name in table.read_id], table.index)
    if wrong := [size for size in sizes.unique() if not re.fullmatch(r"[1-9]\d{0,12}", size)]:
        raise DataError(f"{path} has the size {wrong[0]!r}, which is no count of reads. Is it cut short?")
    rows = table.filter(["sample", "cluster"])
    return rows.assign(read_id=plain_ids(table.read_id), size=sizes.astype("int64"))
