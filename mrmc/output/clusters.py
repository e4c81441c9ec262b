"""The files of a read clustering."""

from pathlib import Path
from typing import Any

import numpy as np

from mrmc.output.newick import newick_trees
from mrmc.output.tsv import NEWLINE, Column, join_rows, write_tsv
from mrmc.result import Clustering
from mrmc.texts import Texts

SIMILARITY_STEPS = 10_000


def write_clustering(result: Clustering, folder: Path) -> None:
    write_tsv(folder / "clusters.tsv", _read_columns(result))
    for number, level in enumerate(result.levels):
        headers = Texts.of(f">{name};size={size}" for name, size in zip(level.names, level.sizes.tolist(), strict=True))
        fasta = join_rows([headers, result.representatives(number)], NEWLINE)
        (folder / f"representatives{_suffix(result, number)}.fasta").write_bytes(fasta.data)
        counts = zip(result.reads.sample_names, map(Column.of_values, result.counts(number).T), strict=True)
        write_tsv(
            folder / f"table{_suffix(result, number)}.tsv", {"#OTU ID": Column(Texts.of(level.names)), **dict(counts)}
        )
    if result.dendrogram is not None:
        widest = min(result.levels, key=lambda level: level.threshold)
        with (folder / "dendrogram.nwk").open("w", encoding="utf-8", errors="surrogateescape") as file:
            file.writelines(newick_trees(result.dendrogram, first_ids(result).decoded(), widest.representatives))


def first_ids(result: Clustering) -> Texts:
    """For each distinct sequence, the id of its first read."""
    ranks, firsts = np.unique(result.reads.sequence, return_index=True)
    return result.reads.ids.take(firsts[ranks >= 0])


def account(result: Clustering) -> dict[str, Any]:
    """Where the reads went, for run.json."""
    reads_in, clustered = int(result.reads.size.sum()), int(result.levels[0].sizes.sum())
    return {
        "records": result.reads.ids.size,
        "reads_in": reads_in,
        "reads_clustered": clustered,
        "reads_left_out": {"empty": reads_in - clustered} if reads_in > clustered else {},
        "distinct_sequences": result.distinct.sequences.size,
        "clusters": {f"{float(level.threshold):g}": len(level.sizes) for level in result.levels},
    }


def _read_columns(result: Clustering) -> dict[str, Column]:
    reads = result.reads
    is_left_out = reads.sequence < 0
    # Rounded down, so that no pair outside a threshold looks as if it were within.
    steps = np.floor(result.similarity * SIMILARITY_STEPS + 1e-7).astype(np.int32)
    similarity = Column.of_values(
        np.append(steps, -1), lambda step: f"{step / SIMILARITY_STEPS:.4f}" if step >= 0 else ""
    )
    assert similarity.choice is not None
    columns = {
        "read_id": Column.of_ids(reads.ids),
        "sample": Column.of_names(reads.sample_names, reads.sample),
        "cluster": Column.of_names(result.levels[0].names, result.labels()),
        "size": Column.of_values(reads.size),
        "similarity" if result.settings.sketching else "identity": Column(
            similarity.cells, similarity.choice[reads.sequence]
        ),
    }
    if not result.settings.sketching:
        columns["strand"] = Column(Texts.of(["+", "-", ""]), np.where(is_left_out, -1, result.on_minus_strand()))
    columns["reason"] = Column.of_names(["empty"], np.where(is_left_out, 0, -1))
    for number, level in list(enumerate(result.levels))[1:]:
        columns[f"cluster{_suffix(result, number)}"] = Column.of_names(level.names, result.labels(number))
    return columns


def _suffix(result: Clustering, level: int) -> str:
    return f"_{float(result.levels[level].threshold):g}" if level else ""
