"""Read clustering from files to a result: the embedded engine."""

from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path

import numpy as np

from mrmc.errors import DataError, UsageError
from mrmc.measures.choose import explain_cutoff, measure_for
from mrmc.measures.measure import Measure, bound_of
from mrmc.measures.pairs import measure_pairs, similarities
from mrmc.measures.search import FLIPPED, NOBODY, TARGET, no_hits
from mrmc.methods.greedy import centroid_of, greedy
from mrmc.methods.linkage import Dendrogram, components, linkage
from mrmc.methods.opti import opti
from mrmc.output.clusters import account, write_clustering
from mrmc.output.folder import result_folder, write_run_record
from mrmc.progress import Stages, log
from mrmc.reads.files import AnyPath, name_samples
from mrmc.reads.pool import Distinct, Reads, pool_files
from mrmc.result import Clustering, Level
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
    settings = Settings.of(identity, cutoff, method, link, strand, coverage, **sketching)
    if tree and settings.method != "hierarchical":
        raise UsageError("Only the method hierarchical makes a tree.")
    samples, stages = name_samples(reads), Stages()
    with use_threads(threads), result_folder(output, force) if output else nullcontext() as folder:
        with stages.timed("read"):
            pooled, distinct = pool_files(samples, settings.both_strands)
        result = cluster_pooled(pooled, distinct, settings, stages, settings.link != "single" if tree is None else tree)
        result.inputs = samples
        if folder:
            save(result, folder, "cluster", report)
    log_summary(result)
    return result


def cluster_pooled(reads: Reads, distinct: Distinct, settings: Settings, stages: Stages, tree: bool) -> Clustering:
    check_limits(reads, distinct, settings)
    with stages.timed("sketch") if settings.sketching else nullcontext():
        measure = measure_for(distinct.sequences, settings)
    with stages.timed("cluster"):
        partitions, hits, dendrogram = partition(measure, distinct.abundance, settings, tree)
    levels = [Level.of(t, p, distinct.abundance) for t, p in zip(settings.thresholds, partitions, strict=True)]
    similarity = np.where(hits[:, TARGET] == NOBODY, 1.0, similarities(hits))
    return Clustering(settings, reads, distinct, levels, similarity, hits[:, FLIPPED] == 1, dendrogram, stages=stages)


def partition(
    measure: Measure, abundance: np.ndarray, settings: Settings, tree: bool = False
) -> tuple[list[np.ndarray], np.ndarray, Dendrogram | None]:
    """Each sequence's representative at each threshold, its hit on the first of them, and the tree if asked for."""
    bounds, dendrogram = [bound_of(threshold) for threshold in settings.thresholds], None
    if settings.method == "greedy":
        hits = greedy(measure, bounds[0])
        return [centroid_of(hits), *(centroid_of(greedy(measure, bound)) for bound in bounds[1:])], hits, None
    if settings.method == "opti":
        partitions = [opti(measure, bound) for bound in bounds]
    elif settings.link == "single" and not tree:
        partitions = [components(measure, bound) for bound in bounds]
    else:
        dendrogram = linkage(measure, bound_of(min(settings.thresholds)), abundance, settings.link)
        partitions = [dendrogram.cut(bound) for bound in bounds]
    hits, members = no_hits(measure.size), np.flatnonzero(partitions[0] != np.arange(measure.size))
    hits[members] = measure_pairs(measure, members, partitions[0][members])
    return partitions, hits, dendrogram if tree else None


def check_limits(reads: Reads, distinct: Distinct, settings: Settings) -> None:
    if not distinct.sequences.size:
        raise DataError(
            f"Every read of {', '.join(reads.sample_names)} is empty. Are the sequences on lines of their own?"
        )
    if reads.size.sum(dtype=float) > MOST_READS:
        raise DataError("The ;size= annotations add up to more than 10^15 reads. Check them.")
    longest = distinct.sequences.lengths.argmax()
    if not settings.sketching and (length := distinct.sequences.lengths[longest]) > LONGEST_FOR_IDENTITY:
        read = int(np.argmax(reads.sequence == longest))
        name, sample = reads.ids.at(read).decode(errors="replace"), reads.sample_names[reads.sample[read]]
        raise DataError(
            f"{name} in {sample} has {length:,} bases, and identity is limited to {LONGEST_FOR_IDENTITY:,}. "
            "Compare longer sequences by sketches, with --cutoff."
        )


def save(result: Clustering, folder: Path, command: str, report: bool) -> None:
    with result.stages.timed("write"):
        write_clustering(result, folder)
    write_run_record(
        folder,
        command,
        parameters={**result.settings.keywords(), "threads": thread_count()},
        inputs={name: str(path) for name, path in result.inputs.items()},
        seconds=result.stages,
        **account(result),
        notes=notes(result),
        **result.facts,
    )


def notes(result: Clustering) -> list[str]:
    if not (sketching := result.settings.sketching):
        return []
    lengths, both_strands = result.distinct.sequences.lengths, result.settings.both_strands
    typical = int(np.median(lengths))
    lines = [explain_cutoff(level.threshold, sketching.kmer, typical, both_strands) for level in result.levels]
    if short := result.distinct.abundance[lengths < sketching.kmer].sum():
        lines.append(f"{short:,} reads are shorter than k, and cluster only with their own copies.")
    return lines


def log_summary(result: Clustering) -> None:
    counts = account(result)
    measure = "cutoff" if result.settings.sketching else "identity"
    clusters = ", ".join(f"{count:,} clusters at {measure} {level}" for level, count in counts["clusters"].items())
    log.info(f"{counts['reads_in']:,} reads, {counts['distinct_sequences']:,} distinct sequences: {clusters}.")
    for reason, count in counts["reads_left_out"].items():
        log.info(f"Left out: {count:,} reads ({reason}).")
    for line in notes(result):
        log.info(line)
