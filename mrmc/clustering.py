"""Read clustering from files to a result: the embedded engine."""

from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from mrmc.errors import DataError
from mrmc.measures.choose import explain_cutoffs, measure_for
from mrmc.measures.pairs import similarities
from mrmc.measures.search import FLIPPED
from mrmc.methods.choose import partition
from mrmc.output.clusters import account, write_clustering
from mrmc.output.folder import result_folder, write_run_record
from mrmc.output.newick import newick_trees
from mrmc.progress import Stages, log
from mrmc.reads.files import AnyPath, name_samples
from mrmc.reads.pool import Distinct, Reads, pool_files
from mrmc.result import LEFT_OUT, Clustering, Level, Otus, per_record
from mrmc.settings import Number, Settings, Thresholds
from mrmc.threads import thread_count, use_threads

LONGEST_FOR_IDENTITY = 200_000
MOST_READS = 10**15  # keeps the sums of average linkage within 128 bits


def cluster_reads(
    reads: AnyPath | Iterable[AnyPath],
    output: AnyPath | None = None,
    *,
    identity: Thresholds | None = None,
    cutoff: Thresholds | None = None,
    method: str | None = None,
    link: str | None = None,
    strand: str | None = None,
    coverage: Number | None = None,
    kmer: int | None = None,
    numhash: int | None = None,
    div: int | None = None,
    seed: int | None = None,
    estimator: str | None = None,
    tree: bool | None = None,
    threads: int | None = None,
    report: bool = True,
    force: bool = False,
) -> Clustering:
    """Cluster the reads of FASTA or FASTQ files, each a sample, and write the result to `output` if that is given.

    The keywords are the options of `mrmc cluster`, and None means their default: greedy clustering at
    97% identity on both strands. Raises UsageError for a bad parameter, DataError for a bad file, and
    SetupError for want of memory or of a place to write.
    """
    sketching = {"kmer": kmer, "numhash": numhash, "div": div, "seed": seed, "estimator": estimator}
    settings = Settings.of(identity, cutoff, method, link, strand, coverage, tree, **sketching)
    samples, stages = name_samples(reads), Stages()
    with use_threads(threads), result_folder(output, force) if output else nullcontext() as folder:
        with stages.timed("read"):
            pooled, distinct = pool_files(samples, settings.both_strands)
        result = cluster_pooled(pooled, distinct, settings, stages)
        result.inputs = samples
        if folder:
            save(result, folder, "cluster", report)
    log_summary(result)
    return result


def cluster_pooled(reads: Reads, distinct: Distinct, settings: Settings, stages: Stages) -> Clustering:
    if not distinct.sequences.size:
        raise all_empty(reads.sample_names)
    check_limits(reads, distinct, settings)
    with stages.timed("sketch") if settings.sketching else nullcontext():
        measure = measure_for(distinct.sequences, settings)
    with stages.timed("cluster"):
        partitions, hits, dendrogram = partition(measure, distinct.abundance, settings)

    levels = [Level.of(t, p, distinct.abundance) for t, p in zip(settings.thresholds, partitions, strict=True)]
    otus = [
        Otus(
            level.threshold,
            level.names,
            distinct.as_commonly_read(level.representatives),
            level.sizes,
            per_record(level.cluster, reads.sequence, LEFT_OUT),
        )
        for level in levels
    ]
    against = (hits[:, FLIPPED] == 1) ^ distinct.mostly_flipped[partitions[0]]
    similarity = per_record(similarities(hits), reads.sequence, np.nan)
    on_minus_strand = per_record(against, reads.sequence, False) ^ reads.flipped
    result = Clustering(settings, reads, otus, similarity, on_minus_strand, measure.size, stages=stages)
    if dendrogram:
        ranks, firsts = np.unique(reads.sequence, return_index=True)
        roots = min(levels, key=lambda level: level.threshold).representatives
        result.trees = list(newick_trees(dendrogram, reads.ids.take(firsts[ranks >= 0]).decoded(), roots))
    result.notes = explain_cutoffs(
        settings, int(distinct.sequences.lengths[reads.sequence[reads.sequence >= 0]].mean())
    )
    return result


def all_empty(sample_names: Iterable[str]) -> DataError:
    return DataError(f"Every read of {', '.join(sample_names)} is empty. Are the sequences on lines of their own?")


def check_limits(reads: Reads, distinct: Distinct, settings: Settings) -> None:
    if reads.size.sum(dtype=float) > MOST_READS:
        raise DataError("The ;size= annotations add up to more than 10^15 reads. Check them.")
    if not settings.sketching and (length := distinct.sequences.lengths.max(initial=0)) > LONGEST_FOR_IDENTITY:
        read = int(np.argmax(reads.sequence == distinct.sequences.lengths.argmax()))
        name, sample = reads.ids.at(read).decode(errors="replace"), reads.sample_names[reads.sample[read]]
        raise DataError(
            f"{name} in {sample} has {length:,} bases, and identity is limited to {LONGEST_FOR_IDENTITY:,}. "
            "Compare longer sequences by sketches, with --cutoff."
        )


def save(result: Clustering, folder: Path, command: str, report: bool, **facts: Any) -> None:
    with result.stages.timed("write"):
        write_clustering(result, folder)
    write_run_record(
        folder,
        command,
        parameters={**result.settings.keywords(), "threads": thread_count()},
        inputs={name: str(path) for name, path in result.inputs.items()},
        seconds=result.stages,
        **account(result),
        notes=result.notes,
        **facts,
    )


def log_summary(result: Clustering) -> None:
    counts = account(result)
    measure = "cutoff" if result.settings.sketching else "identity"
    clusters = ", ".join(f"{count:,} clusters at {measure} {level}" for level, count in counts["clusters"].items())
    log.info(f"{counts['reads_in']:,} reads, {counts['distinct_sequences']:,} distinct sequences: {clusters}.")
    for reason, count in counts["reads_left_out"].items():
        log.info(f"Left out: {count:,} reads ({reason}).")
    for line in result.notes:
        log.info(line)
