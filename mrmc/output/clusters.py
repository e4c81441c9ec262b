"""The files of a read clustering."""

from pathlib import Path
from typing import Any

import numpy as np

from mrmc.output.tsv import NEWLINE, Column, join_rows, write_tsv
from mrmc.result import LEFT_OUT, Clustering
from mrmc.texts import Texts

SIMILARITY_STEPS = 10_000


def write_clustering(result: Clustering, folder: Path) -> None:
    write_tsv(folder / "clusters.tsv", _read_columns(result))
    for number, level in enumerate(result.levels):
        headers = Texts.of(f">{name};size={size}" for name, size in zip(level.names, level.sizes.tolist(), strict=True))
        fasta = join_rows([headers, level.representatives], NEWLINE)
        (folder / f"representatives{_suffix(result, number)}.fasta").write_bytes(fasta.data)
        counts = zip(result.records.sample_names, map(Column.of_values, result.counts(number).T), strict=True)
        write_tsv(
            folder / f"table{_suffix(result, number)}.tsv", {"#OTU ID": Column(Texts.of(level.names)), **dict(counts)}
        )
    if result.trees is not None:
        (folder / "dendrogram.nwk").write_bytes(join_rows([Texts.of(result.trees)]).data)


def account(result: Clustering) -> dict[str, Any]:
    """Where the reads went, for run.json."""
    reads_in, clustered = int(result.records.size.sum()), int(result.levels[0].sizes.sum())
    return {
        "records": result.records.ids.size,
        "reads_in": reads_in,
        "reads_clustered": clustered,
        "reads_left_out": {"empty": reads_in - clustered} if reads_in > clustered else {},
        "distinct_sequences": result.distinct_sequences,
        "clusters": {f"{float(level.threshold):g}": len(level.sizes) for level in result.levels},
    }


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
    columns["reason"] = Column.of_names(["empty"], is_left_out.astype(np.int8) - 1)
    for number, level in list(enumerate(result.levels))[1:]:
        columns[f"cluster{_suffix(result, number)}"] = Column.of_names(level.names, level.labels)
    return columns


def _suffix(result: Clustering, level: int) -> str:
    return f"_{float(result.levels[level].threshold):g}" if level else ""
