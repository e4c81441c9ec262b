"""Small runs on made-up data that reach every kernel. numba compiles for the types that a real call brings."""

import io
import logging
import random
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import mrmc
from mrmc.errors import SetupError
from mrmc.progress import kept_log, log

V4 = "GTGCCAGCAGCCGCGGTAA", "ATTAGATACCCTGGTAGTCC"
WHOLE_GENE = "AGAGTTTGATCCTGGCTCAG", "AAGTCGTAACAAGGTAACC"
NANOPORE_ADAPTER = "AATGTACTTCGTTCAGTTACGTATTGCT"
COMPLEMENT = str.maketrans("ACGT", "TGCA")
# Each gives the search another type of measure.
MEASURES: list[dict] = [
    {"identity": 0.97},
    {"identity": 0.9},
    {"cutoff": 0.5},
    {"cutoff": 0.5, "kmer": 5, "numhash": 100},
]


def rehearse(commands: Iterable[str]) -> None:
    for name in commands:
        started, level = time.perf_counter(), log.logger.level
        log.setLevel(logging.ERROR)  # nobody needs warnings about made-up data
        try:
            with tempfile.TemporaryDirectory(prefix="mrmc-compile-") as folder, kept_log() as lines:
                REHEARSALS[name](Path(folder))
        finally:
            log.setLevel(level)
        if unsaved := [line for line in lines if "NUMBA_CACHE_DIR" in line]:
            raise SetupError(unsaved[0])
        log.info("%s: %.0f s", name, time.perf_counter() - started)


def _cluster(folder: Path) -> None:
    reads = _amplicons(folder)
    for measure in MEASURES:
        for method in {"method": "opti"}, {"link": "average"}, {"link": "single", "tree": True}:
            mrmc.cluster_reads(reads, **measure | method)
    mrmc.cluster_reads(reads, folder / "out", formats="all")
    (folder / "genes.fasta").write_text(">gene\n" + "ACGGT" * 200)
    for identity in 0.97, 0.9:
        mrmc.cluster_reads(reads, identity=identity, reference=folder / "genes.fasta")
    # Enough variants of one sequence to be aligned in bulk.
    mrmc.simulate_amplicons(folder / "dense", species=1, reads=3000, length=250, error=0.01, indels=0)
    for identity in 0.97, 0.94:
        mrmc.cluster_reads(folder / "dense/sample1.fasta", identity=identity, link="complete")


def _pig(folder: Path) -> None:
    """What the tasks run: the UDFs of Algorithm 3, and the rounds of cluster.pig."""
    from mrmc.distributed.schedule import ROUND_NAMES
    from mrmc.texts import Texts
    from mrmc.udfs import clustering, fields, rounds, sketching

    fields.integers(fields.cut(Texts.of(["1:2"]), ord(":"))[0])
    fasta = _amplicons(folder)[0].read_bytes()
    for kmer, numhash in ("15", "50"), ("5", "100"):
        bag: list = []
        for name, _, bases, *_ in sketching.FastaStorage(fasta.decode()):
            ((kmers, _),) = sketching.TranslateToKmer(*sketching.StringGenerator(bases, name)[0], kmer)
            bag += sketching.CalculateMinwiseHash(kmers, name, numhash, "0", kmer)
        clustering.GreedyClustering(bag, numhash, "0.5")
        for form in clustering.FORMS:
            matrix: list = [row[:2] for row in clustering.CalculatePairwiseSimilarity(bag, bag, numhash, form)]
            for link in "single", "average":
                clustering.AgglomerativeHierarchicalClustering(matrix, link, numhash, "0.5")
    for measure in MEASURES:
        for method in "method=greedy", "link=average":
            arguments = [*(f"{name}={value}" for name, value in measure.items()), method, "tasks=2", "leaders=2"]
            rows = list(rounds.ScatterReads(io.BytesIO(fasta + rounds.RECORD_END), *arguments))
            for name in ROUND_NAMES:
                shuffled = b"".join(sorted(rows)).replace(rounds.FIELD_END, b"\t")
                rows = list(rounds.Round(io.BytesIO(shuffled), name, *arguments))


def _amplicon(folder: Path) -> None:
    def write(name: str, reads: Iterable[str], quality: str) -> None:
        (folder / name).parent.mkdir(exist_ok=True)
        records = (f"@r{i}\n{read}\n+\n{(quality * len(read))[: len(read)]}\n" for i, read in enumerate(reads))
        (folder / name).write_text("".join(records))

    for sample in _amplicons(folder):
        reads = [read.join(V4) for read in sample.read_text().split()[1::2]]
        write(f"pairs/{sample.stem}_R1.fastq", (read[:200] for read in reads), "FGH5I")
        write(f"pairs/{sample.stem}_R2.fastq", (read[::-1][:200].translate(COMPLEMENT) for read in reads), "FGH5I")
    mrmc.process_amplicons(folder / "pairs", folder / "otus", taxonomy=_taxonomy(folder))
    mrmc.process_amplicons(folder / "pairs", folder / "asvs", denoise=True)
    mrmc.simulate_amplicons(folder / "long", species=2, reads=200, length=800, error=0.02, indels=0.6)
    genes = (folder / "long/sample1.fasta").read_text().split()[1::2]
    write("nanopore/reads.fastq", (NANOPORE_ADAPTER + gene.join(WHOLE_GENE) for gene in genes), "-./0123456789:;<")
    mrmc.process_amplicons(folder / "nanopore")


def _classify(folder: Path) -> None:
    mrmc.classify_sequences(_amplicons(folder)[0], folder / "out", taxonomy=_taxonomy(folder))


def _bin(folder: Path) -> None:
    rng, genomes = random.Random(0), [folder / f"{weight}.fasta" for weight in (1, 2)]
    for weight, genome in enumerate(genomes, 1):
        genome.write_text(f">g{weight}\n" + "".join(rng.choices("ACGT", (1, weight, weight, 1), k=20_000)))
    mrmc.simulate_shotgun(genomes, folder / "long", reads=200, length=2000)
    mrmc.simulate_shotgun(genomes, folder / "pairs", reads=2000, length=100, insert=300)
    for name in "long", "pairs":
        mrmc.bin_reads(sorted((folder / name).glob("*.fasta")), folder / f"{name}-bins")
    contigs, reads = (sorted((folder / name).glob("*.fasta")) for name in ("long", "pairs"))
    mrmc.bin_reads(contigs, folder / "contig-bins", reads=reads)


def _consensus(folder: Path) -> None:
    rng, table = random.Random(0), folder / "table.tsv"
    rows = [[f"g{gene}", *(rng.gauss(10 + (gene + sample) % 2 * 3, 1) for sample in range(24))] for gene in range(60)]
    rows.insert(0, ["gene", *(f"s{sample}" for sample in range(24))])
    table.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
    for algorithm in "hierarchical", "kmeans", "pam", "som":
        mrmc.consensus_cluster(table, folder / "out", algorithm=algorithm, k="2-3", subsamples=10, force=True)


def _evaluate(folder: Path) -> None:
    reads = _amplicons(folder)
    mrmc.cluster_reads(reads, folder / "out", report=False)
    mrmc.evaluate(folder / "out", reads[0].with_name("truth.tsv"), reads=reads)


def _amplicons(folder: Path) -> list[Path]:
    mrmc.simulate_amplicons(folder / "made", species=8, reads=400, samples=3)
    return sorted(folder.glob("made/sample*.fasta"))


def _taxonomy(folder: Path) -> Path:
    genes, path = (folder / "made/references.fasta").read_text().split()[1::2], folder / "taxonomy.fasta"
    path.write_text("".join(f">Bacteria;P{i % 2};C{i % 4};O{i};\n{gene}\n" for i, gene in enumerate(genes)))
    return path


REHEARSALS: dict[str, Callable[[Path], None]] = {
    "amplicon": _amplicon,
    "bin": _bin,
    "classify": _classify,
    "cluster": _cluster,
    "consensus": _consensus,
    "evaluate": _evaluate,
    "pig": _pig,
}
