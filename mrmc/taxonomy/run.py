"""Classifying the sequences of a FASTA file, or the representatives of a result."""

from collections import Counter
from pathlib import Path
from typing import Any

from mrmc.errors import DataError
from mrmc.inputs import AnyPath
from mrmc.output.folder import read_run_record
from mrmc.output.record import recording
from mrmc.progress import log
from mrmc.reads.files import read_batches
from mrmc.taxonomy.calls import Call
from mrmc.taxonomy.classify import CONFIDENCE, Classifier
from mrmc.taxonomy.files import write_taxonomy
from mrmc.taxonomy.lineages import RANKS
from mrmc.taxonomy.reference import Paths, as_paths
from mrmc.texts import Texts
from mrmc.threads import thread_count

REPRESENTATIVES = "representatives.fasta"
# Longer sequences hold so many of all 8-mers that those say little.
LONGEST_QUERY = 20_000


def classify_sequences(
    sequences: AnyPath,
    output: AnyPath | None = None,
    *,
    taxonomy: Paths,
    confidence: float | None = None,
    threads: int | None = None,
    force: bool | None = None,
) -> dict[str, Call]:
    """The call for each id of a FASTA file or a result folder, also written to `output` if that is given.

    The keywords are the options of `mrmc classify`, and None means their default. `taxonomy` is a path, or several:
    a FASTA file and its table, say. Raises UsageError, DataError or SetupError.
    """
    path, files = _fasta_of(Path(sequences)), as_paths(taxonomy)
    with recording("classify", output, force, [path, *files], threads) as run:
        with run.stages.timed("read"):
            ids, queries = _read_queries(path)
            classifier = Classifier(files, CONFIDENCE if confidence is None else confidence)
        with run.stages.timed("classify"):
            calls = classifier.classify(queries)
        ranks = Counter(rank for call in calls for rank in set(call.ranks[: call.depth]))
        named = {rank: ranks[rank] for rank in (*RANKS, "species") if ranks[rank]}
        unmatched = sum(not call.is_matched for call in calls)
        counts = ", ".join(f"{rank} {count:,}" for rank, count in named.items()) or "none"
        log.info(f"Sequences: {len(ids):,}. Named: {counts}. Like nothing in the reference: {unmatched:,}.")
        if run.folder:
            write_taxonomy(run.folder / "taxonomy.tsv", ids, calls)
        parameters = {"taxonomy": files, "confidence": classifier.confidence, "threads": thread_count()}
        facts: dict[str, Any] = {"classified": len(ids), "named": named, "unmatched": unmatched}
        run.write({"sequences": sequences, **parameters}, methods=classifier.describe(), **facts)
    return dict(zip(ids, calls, strict=True))


def _fasta_of(path: Path) -> Path:
    if path.is_dir() and not (read_run_record(path) and (path / REPRESENTATIVES).exists()):
        raise DataError(f"{path} is not a result with {REPRESENTATIVES}. Name one that is, or a FASTA file.")
    return path / REPRESENTATIVES if path.is_dir() else path


def _read_queries(path: Path) -> tuple[list[str], Texts]:
    batches = [(batch.names(), batch.sequences.compact()) for batch in read_batches(path)]
    ids = [name for names, _ in batches for name in names]
    name, count = Counter(ids).most_common(1)[0]
    if count > 1:
        raise DataError(f"{path} has the id {name!r} {count} times. Give each sequence its own.")
    queries = Texts.concatenate([sequences for _, sequences in batches])
    if queries.lengths.max() > LONGEST_QUERY:
        name = ids[queries.lengths.argmax()]
        raise DataError(f"{path}: {name} is over the limit of {LONGEST_QUERY:,} bases. Cut its marker gene out first.")
    return ids, queries
