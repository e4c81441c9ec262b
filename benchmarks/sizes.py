"""Every command that needs no Java, and its Python function, at a small, a usual and ten times the usual size."""

import gzip
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from binning import genome_files
from consensus import made_up
from harness import MRMC, THREADS, Bench, into, main, row
from nanopore import drawn, genes
from read_sets import public
from xopen import xopen

from mrmc.reads.bases import COMPLEMENT

# No other benchmark has this region (V4-V5, about 370 bases), this seed or these genomes together.
PRIMERS = ("GTGCCAGCAGCCGCGGTAA", "CCGTCAATTCATTTGAGTTT")
SEED = 77
GENOMES = "baumannii subtilis maripaludis Pyrobaculum"
SCALES = (1, 10, 100)
SAMPLES, READS = 2, 3000
MATE_LENGTH, CHIMERAS = 250, 0.03


class Job(NamedTuple):
    command: list[object]
    function: str  # a call in the package mrmc, which writes no result unless it must


def call(name: str, *arguments: object, **keywords: object) -> str:
    """The text of a call, with paths as strings."""
    arguments = tuple(list(map(str, one)) if isinstance(one, list) else str(one) for one in arguments)
    return f"{name}(*{arguments!r}, **{keywords!r})"


def measure(bench: Bench, title: str, usual: str, job: Callable[[int], Job]) -> None:
    def both(scale: int) -> tuple:
        command, function = job(scale)
        (bench.work / "call.py").write_text(f"import mrmc; mrmc.{function}")  # too long for an argument
        return bench.time(MRMC, *command), bench.time(sys.executable, "-P", "call.py")

    bench.time(MRMC, *job(SCALES[0]).command)  # compiles, the first time
    commands, functions = zip(*map(both, SCALES), strict=True)
    growth = commands[-1].cpu_seconds / commands[-2].cpu_seconds
    row(
        title,
        usual,
        *commands,
        f"{growth:.1f}x",
        " / ".join(f"{one.seconds:.1f}" for one in functions) + " s",
        f"{functions[-1].megabytes:,.0f} MB",
    )


def samples(bench: Bench, count: int, reads: int = READS) -> list[Path]:
    region = bench.simulated("v4v5", "amplicons", public(bench, "gold.fasta"), "--primers", *PRIMERS)
    records, references = (region / "references.fasta").read_text().split(">")[1:], bench.work / "v4v5.fasta"
    references.write_text("".join(f">{record}" for record in records if not record.split()[-1].strip("ACGT")))
    options = "--samples", count, "--reads", reads, "--species", 1500, "--error", 0.003, "--sigma", 2.5, "--seed", SEED
    folder = bench.simulated(f"v4v5-{count}-{reads}", "amplicons", references, *options)
    return [folder / f"sample{number + 1}.fasta" for number in range(count)]


def raw_run(bench: Bench, count: int) -> Path:
    """The samples as a sequencer would give them: gzipped pairs with primers, some of them chimeras."""
    folder, rng = bench.work / f"v4v5-raw-{count}", np.random.default_rng(SEED)
    if folder.exists():
        return folder
    (draft := folder.with_suffix(".draft")).mkdir(exist_ok=True)
    start, end, complement = *(primer.encode() for primer in PRIMERS), COMPLEMENT.tobytes()
    qualities = [bytes(line) for line in rng.choice(list(b"FFFFFFF:"), (100, MATE_LENGTH)).astype(np.uint8)]
    for path in samples(bench, count):
        reads = path.read_bytes().split()[1::2]
        for read in range(int(CHIMERAS * READS)):
            cut = rng.integers(50, 300)
            reads[read] = reads[read][:cut] + reads[-1 - read][cut:]
        mates = [start + read for read in reads], [end + read.translate(complement)[::-1] for read in reads]
        for side, own in enumerate(mates, 1):
            cut_reads = enumerate(read[:MATE_LENGTH] for read in own)
            records = (b"@r%d\n%s\n+\n%s\n" % (i, read, qualities[i % 100][: len(read)]) for i, read in cut_reads)
            with xopen(draft / f"{path.stem}_R{side}.fastq.gz", "wb", compresslevel=1, threads=0) as file:
                file.write(b"".join(records))
    return draft.rename(folder)


def pool(bench: Bench, count: int) -> tuple[Path, Path]:
    """The same run as one pair of files, with a tag before each first mate, and the table of those."""
    folder, table = bench.work / f"v4v5-pool-{count}", bench.work / f"v4v5-pool-{count}.tsv"
    if not table.exists():
        folder.mkdir(exist_ok=True)
        tags = ["".join(tag) for tag in np.random.default_rng(SEED).choice(list("ACGT"), (count, 12))]
        for side in 1, 2:
            with xopen(folder / f"pool_R{side}.fastq.gz", "wb", compresslevel=1, threads=0) as file:
                # A flow cell mixes the samples.
                reads = (_tagged(raw_run(bench, count), n, side, tag * (side == 1)) for n, tag in enumerate(tags, 1))
                file.writelines(map(b"".join, zip(*reads, strict=True)))
        table.write_text("sample\tbarcode\n" + "".join(f"s{n}\t{tag}\n" for n, tag in enumerate(tags)))
    return folder, table


def _tagged(run: Path, sample: int, side: int, tag: str) -> list[bytes]:
    lines = gzip.decompress((run / f"sample{sample}_R{side}.fastq.gz").read_bytes()).split()
    records = zip(lines[0::4], lines[1::4], lines[3::4], strict=True)
    form = b"%s.%d\n%s%s\n+\n%s%s\n"
    return [form % (name, sample, tag.encode(), bases, b"F" * len(tag), scores) for name, bases, scores in records]


def result_of(bench: Bench, count: int, reads: int = READS) -> str:
    if not (bench.work / (name := f"otus-{count}-{reads}")).exists():
        bench.time(MRMC, "cluster", *samples(bench, count, reads), *into(name))
    return name


def start(bench: Bench) -> None:
    bench.time(MRMC, "compile")  # a small input may not reach every kernel
    row("`--help`", "", bench.typical(MRMC, "--help"), *[""] * 5)


def cluster(bench: Bench) -> None:
    def job(count: int, reads: int, formats: str, scale: int) -> Job:
        files = samples(bench, count * scale, reads)
        # Only a result that is written has formats.
        function = call(
            "cluster_reads", files, *["function"] * (formats != "none"), formats=formats, force=True, threads=THREADS
        )
        return Job(["cluster", *files, "--formats", formats, *into(f"otus-{count * scale}-{reads}")], function)

    def adding(scale: int) -> Job:
        earlier, new = result_of(bench, SAMPLES * scale), bench.work / "later.fasta"
        new.write_bytes(samples(bench, 1, 4 * READS)[0].read_bytes())
        function = call("cluster_reads", new, add_to=earlier, threads=THREADS)
        return Job(["cluster", new, "--add-to", earlier, *into("added")], function)

    usual = f"{10 * SAMPLES} samples of {READS:,} reads"
    measure(bench, "`cluster`", usual, partial(job, SAMPLES, READS, "none"))
    measure(bench, "`cluster --formats all`", "the same", partial(job, SAMPLES, READS, "all"))
    measure(bench, "`cluster --add-to`", f"{4 * READS:,} reads, added to the same", adding)
    measure(bench, "`cluster`", "300 samples of 100 reads", partial(job, 30, 100, "none"))


def methods(bench: Bench) -> None:
    def job(reads: int, option: str, value: object, scale: int) -> Job:
        files = samples(bench, SAMPLES * scale, reads)
        function = call("cluster_reads", files, threads=THREADS, **{option: value})
        return Job(["cluster", *files, f"--{option}", value, *into("method")], function)

    for reads, option, value, shown in [
        (READS, "identity", 0.9, None),
        (READS, "cutoff", 0.5, None),
        (READS, "reference", str(public(bench, "gold.fasta")), "rRNA16S.gold"),
        (READS, "link", "single", None),
        (300, "link", "average", None),
        (300, "method", "opti", None),
    ]:
        usual = f"{10 * SAMPLES} samples of {reads:,} reads"
        measure(bench, f"`cluster --{option} {shown or value}`", usual, partial(job, reads, option, value))


def amplicon(bench: Bench) -> None:
    def job(options: list[object], keywords: dict, scale: int) -> Job:
        folder = raw_run(bench, SAMPLES * scale)
        function = call("process_amplicons", folder, threads=THREADS, **keywords)
        return Job(["amplicon", folder, *options, *into("amplicon")], function)

    gold = str(public(bench, "gold.fasta"))
    measure(bench, "`amplicon`", f"{10 * SAMPLES} samples of {READS:,} pairs", partial(job, [], {}))
    measure(bench, "`amplicon --taxonomy`", "the same", partial(job, ["--taxonomy", gold], {"taxonomy": gold}))
    measure(bench, "`amplicon --denoise`", "the same", partial(job, ["--denoise"], {"denoise": True}))


def pools(bench: Bench) -> None:
    def job(scale: int) -> Job:
        folder, table = pool(bench, SAMPLES * scale)
        function = call("process_amplicons", folder, barcodes=str(table), threads=THREADS)
        return Job(["amplicon", folder, "--barcodes", table, *into("amplicon")], function)

    measure(bench, "`amplicon --barcodes`", "the same, in one pool", job)


def nanopore(bench: Bench) -> None:
    """Needs badread, as nanopore.py does."""
    templates = genes(bench, "amplicon/reference/rRNA16S.gold.fasta.gz")[SEED::10][:60]

    def job(scale: int) -> Job:
        reads = drawn(bench, 400 * scale, templates)
        return Job(["amplicon", reads, *into("amplicon")], call("process_amplicons", reads, threads=THREADS))

    measure(bench, "`amplicon`, Nanopore", f"4,000 reads of {len(templates)} genes", job)


def classify(bench: Bench) -> None:
    def job(scale: int) -> Job:
        (queries,), gold = samples(bench, 1, 500 * scale), str(public(bench, "gold.fasta"))
        function = call("classify_sequences", queries, taxonomy=gold, threads=THREADS)
        return Job(["classify", queries, "--taxonomy", gold, *into("classified")], function)

    measure(bench, "`classify`", "5,000 reads, against rRNA16S.gold", job)


def report(bench: Bench) -> None:
    def job(scale: int) -> Job:
        result, table = result_of(bench, 30 * scale, 100), bench.work / "metadata.tsv"
        rows = (f"sample{n + 1}\tgroup{n % 3}\t{'blank' if n % 10 == 0 else 'soil'}\n" for n in range(30 * scale))
        table.write_text("sample\tgroup\tkind\n" + "".join(rows))
        keywords = {"metadata": str(table), "controls": "kind=blank"}
        function = call("make_report", result, "function", force=True, threads=THREADS, **keywords)
        return Job(["report", result, "--metadata", table, "--controls", "kind=blank", *into("reported")], function)

    measure(bench, "`report --controls`", "300 samples of 100 reads", job)


def binning(bench: Bench) -> None:
    def shotgun(reads: int, *options: object) -> list[Path]:
        made = "shotgun", *genome_files(bench, GENOMES), "--reads", reads, "--seed", SEED, *options
        return sorted(bench.simulated(f"four-{reads}-{options[1]}", *made).glob("*.fasta"))

    def job(reads: int, options: tuple, scale: int) -> Job:
        files = shotgun(reads * scale, *options)
        return Job(["bin", *files, *into("bins")], call("bin_reads", files, threads=THREADS))

    def contigs(scale: int) -> Job:
        stretches, pairs = shotgun(30 * scale, "--length", 2500, "--error", 0), shotgun(5000 * scale, *short)
        function = call("bin_reads", stretches, reads=list(map(str, pairs)), threads=THREADS)
        return Job(["bin", *stretches, "--reads", *pairs, *into("bins")], function)

    short = "--length", 125, "--insert", 350
    measure(bench, "`bin`", "10,000 reads of 3,000 bases", partial(job, 1000, ("--length", 3000, "--spread", 0.4)))
    measure(bench, "`bin`", "50,000 pairs of 125 bases", partial(job, 5000, short))
    measure(bench, "`bin --reads`", "300 contigs, and those pairs", contigs)


def consensus(bench: Bench) -> None:
    def job(scale: int) -> Job:
        table = made_up(bench, max(20, 8 * scale), 3000)
        return Job(["consensus", table, *into("consensus")], call("consensus_cluster", table, threads=THREADS))

    def rna_seq(scale: int) -> Job:
        count, rng, table = max(20, 8 * scale), np.random.default_rng(SEED), bench.work / "counts.tsv"
        means = rng.lognormal(3, 2, (10_000, 1)) * rng.lognormal(0, 0.3, (10_000, 4))[:, np.arange(count) % 4]
        counts = rng.negative_binomial(8, 8 / (8 + means * rng.uniform(0.5, 2, count)))
        pd.DataFrame(counts).add_prefix("s").add_prefix("gene", axis=0).to_csv(table, sep="\t", index_label="gene")
        return Job(["consensus", table, *into("consensus")], call("consensus_cluster", table, threads=THREADS))

    measure(bench, "`consensus`", "80 samples by 3,000 features", job)
    measure(bench, "`consensus`, RNA-seq", "80 samples by 10,000 genes", rna_seq)


def evaluate(bench: Bench) -> None:
    def job(scale: int) -> Job:
        result, truth = result_of(bench, SAMPLES * scale), samples(bench, SAMPLES * scale)[0].with_name("truth.tsv")
        return Job(["evaluate", result, "--truth", truth], call("evaluate", result, truth))

    measure(bench, "`evaluate`", f"{10 * SAMPLES * READS:,} reads, with their truth", job)


def simulate(bench: Bench) -> None:
    def amplicons(scale: int) -> Job:
        function = call("simulate_amplicons", "made", samples=scale, seed=SEED, force=True)
        return Job(["simulate", "amplicons", "--samples", scale, "--seed", SEED, "-o", "made", "--force"], function)

    def shotgun(scale: int) -> Job:
        genomes, reads = genome_files(bench, GENOMES), 3000 * scale
        function = call("simulate_shotgun", genomes, "made", reads=reads, seed=SEED, force=True)
        return Job(
            ["simulate", "shotgun", *genomes, "--reads", reads, "--seed", SEED, "-o", "made", "--force"], function
        )

    measure(bench, "`simulate amplicons`", "10 samples of 10,000 reads", amplicons)
    measure(bench, "`simulate shotgun`", "30,000 reads of 1,000 bases", shotgun)


if __name__ == "__main__":
    columns = ("command", "the usual size", "small", "usual", "ten times", "CPU time grows", "function", "its peak")
    cases = cluster, methods, amplicon, pools, nanopore, classify, report, binning, consensus, evaluate, simulate
    main(start, *cases, columns=columns)
