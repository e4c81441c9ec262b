"""The files of a read clustering."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from mrmc.counts import Counts
from mrmc.output.cells import text_cell
from mrmc.output.tsv import NEWLINE, Column, join_rows, write_tsv
from mrmc.result import LEFT_OUT, Call, Clustering, Reason
from mrmc.texts import SLACK, Texts
from mrmc.threads import in_parallel

SIMILARITY_STEPS = 10_000
CELLS_PER_BLOCK = 1 << 20


def write_clustering(result: Clustering, folder: Path) -> None:
    write_tsv(folder / "clusters.tsv", _read_columns(result))
    for number, level in enumerate(result.levels):
        headers = Texts.of(f">{name};size={size}" for name, size in zip(level.names, level.sizes.tolist(), strict=True))
        fasta = join_rows([headers, level.representatives], NEWLINE)
        (folder / f"representatives{suffix(result, number)}.fasta").write_bytes(fasta.data)
        table = folder / f"table{suffix(result, number)}.tsv"
        _write_table(table, level.names, result.records.sample_names, result.sparse_counts(number))
    if result.taxonomy is not None:
        write_tsv(folder / "taxonomy.tsv", _taxonomy_columns(result.levels[0].names, result.taxonomy))
    if result.trees is not None:
        (folder / "dendrogram.nwk").write_bytes(join_rows([Texts.of(result.trees)]).data)


def _write_table(path: Path, names: list[str], samples: list[str], counts: Counts) -> None:
    zeros, step = Texts.of(["\t0" * len(samples)]).data, max(1, CELLS_PER_BLOCK // len(samples))

    def lines(start: int) -> np.ndarray:
        """Each name and each count is a piece, followed by a piece for the run of zeros after it."""
        block = counts.take(start, start + step)
        numbers, width = Column.of_values(block.values, "\t{}".format), len(samples) + 1
        labels = Texts.of("\n" + text_cell(name) for name in names[start : start + step])
        rows, firsts = np.arange(labels.size), block.row_starts()[:-1]
        places = np.insert(block.rows * width + block.columns + 1, firsts, rows * width)
        gaps = np.diff(places, append=labels.size * width) - 1
        filled = Texts.concatenate([labels, numbers.take(slice(None))])
        filled = filled.take(np.insert(labels.size + np.arange(len(block.values)), firsts, rows))
        pieces = Texts.concatenate([filled, Texts(zeros, np.zeros_like(gaps), 2 * gaps)])
        return pieces.take(np.arange(pieces.size).reshape(2, -1).T.ravel()).compact().data[:-SLACK]

    with path.open("wb") as file:
        file.write("\t".join(map(text_cell, ["#OTU ID", *samples])).encode(errors="surrogateescape"))
        file.writelines(text.data for text in in_parallel(lines, range(0, len(names), step)))
        file.write(b"\n")


def account(result: Clustering) -> dict[str, Any]:
    """Where the reads went, for run.json."""
    fates = result.fates()
    return {
        "records": result.records.ids.size,
        **_tally(fates.sum(axis=0)),
        "distinct_sequences": result.distinct_sequences,
        "clusters": {f"{float(level.threshold):g}": len(level.sizes) for level in result.levels},
        "samples": dict(zip(result.records.sample_names, map(_tally, fates), strict=True)),
    }


def _tally(fates: np.ndarray) -> dict[str, Any]:
    left_out = {reason.text: int(fates[reason]) for reason in Reason if reason and fates[reason]}
    return {"reads_in": int(fates.sum()), "reads_clustered": int(fates[Reason.KEPT]), "reads_left_out": left_out}


def similarity_column(similarity: np.ndarray, is_left_out: np.ndarray) -> Column:
    """Rounded down, so that no pair outside a threshold looks as if it were within."""
    steps = np.where(is_left_out, -1, similarity * SIMILARITY_STEPS + 1e-7).astype(np.int16)
    lowest = int(steps[~is_left_out].min(initial=SIMILARITY_STEPS))
    cells = [f"{step / SIMILARITY_STEPS:.4f}" for step in range(lowest, SIMILARITY_STEPS + 1)]
    return Column.of_names(cells, np.where(is_left_out, -1, steps - lowest))


def strand_column(on_minus_strand: np.ndarray, is_left_out: np.ndarray) -> Column:
    return Column(Texts.of(["+", "-", ""]), np.where(is_left_out, np.int8(-1), on_minus_strand))


def _read_columns(result: Clustering) -> dict[str, Column]:
    records, is_left_out = result.records, result.labels() == LEFT_OUT
    columns = {
        "read_id": Column.of_ids(records.ids),
        "sample": Column.of_names(records.sample_names, records.sample),
        "cluster": Column.of_names(result.levels[0].names, result.labels()),
        "size": Column.of_values(records.size),
        "similarity" if result.settings.sketching else "identity": similarity_column(result.similarity, is_left_out),
    }
    if not result.settings.sketching:
        columns["strand"] = strand_column(result.on_minus_strand, is_left_out)
    columns["reason"] = Column.of_names([reason.text for reason in Reason][1:], result.reason_codes() - 1)
    for number, level in list(enumerate(result.levels))[1:]:
        columns[f"cluster{suffix(result, number)}"] = Column.of_names(level.names, level.labels)
    return columns


def _taxonomy_columns(names: list[str], calls: list[Call]) -> dict[str, Column]:
    """The first three columns are those that QIIME 2 expects."""
    return {
        "Feature ID": _text_column(names),
        "Taxon": _text_column("; ".join(call.taxa) or "Unassigned" for call in calls),
        "Confidence": _text_column(f"{call.confidences[call.depth - 1] if call.depth else 0:.2f}" for call in calls),
        "nearest_identity": _text_column(f"{call.identity:.4f}" for call in calls),
        "best_guess": _text_column(
            "; ".join(map("{} ({:.2f})".format, call.lineage, call.confidences)) for call in calls
        ),
    }


def _text_column(texts: Iterable[str]) -> Column:
    return Column(Texts.of(map(text_cell, texts)))


def suffix(result: Clustering, level: int) -> str:
    return f"_{float(result.levels[level].threshold):g}" if level else ""
