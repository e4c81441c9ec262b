"""`mrmc cluster` beside VSEARCH, USEARCH 12, CD-HIT, linclust and plain numpy.

Needs Debian's vsearch, cd-hit and mmseqs2, and usearch12 (github.com/rcedgar/usearch12) on PATH.
"""

import json
import math
import shutil
import tempfile
from functools import cache
from itertools import product
from pathlib import Path

from harness import HERE, MRMC, THREADS, Bench, Timing, header, into, main, row
from read_sets import (
    CUTOFFS,
    PAPER,
    V3_V4,
    V3_V8,
    V6_V8,
    amplicons,
    dereplicated,
    large_reference,
    noisy_genes,
    plain_numpy,
    public,
    shotgun,
    soil_like,
    upper_case,
    vsearch,
    with_poly_g,
)

SHOTGUN_RUNS = [
    *((count, link) for count in (20_000, 50_000) for link in ("average", "complete")),
    (50_000, "greedy"),
    (100_000, "average"),
]


@cache
def ours(bench: Bench, reads: Path, *options: object) -> tuple[Timing, str]:
    command = [MRMC, "cluster", "-o", "mrmc", "--force", "--no-report", "--threads", THREADS, *options]
    bench.time(*command, HERE.parent / "examples" / "sample1.fasta")  # compiles, the first time
    timing = bench.typical(*command, reads)
    (clusters,) = json.loads((bench.work / "mrmc" / "run.json").read_text())["clusters"].values()
    return timing, f"{timing} ({clusters:,})"


def others(bench: Bench, reads: Path, identity: float) -> tuple[Timing, Timing]:
    """CD-HIT and linclust, after VSEARCH's dereplication. linclust is stopped once it is slower than CD-HIT."""
    distinct, dereplication = dereplicated(bench, reads)
    word = 10 if identity >= 0.95 else 5
    cd_hit = bench.time(
        "cd-hit-est", "-i", distinct, "-o", "cd-hit", "-c", identity, "-n", word, "-r", 0, "-T", THREADS, "-M", 0
    )
    shutil.rmtree(bench.work / "linclust-tmp", ignore_errors=True)
    options = ["linclust", "linclust-tmp", "--min-seq-id", identity, "--threads", THREADS]
    linclust = bench.time("timeout", math.ceil(cd_hit.seconds), "mmseqs", "easy-linclust", distinct, *options)
    return dereplication.then(cd_hit), dereplication.then(linclust)


def ratio(peer: float, timing: Timing) -> str:
    return f"{peer / timing.seconds:.1f}x"


def against_all(bench: Bench, name: str, reads: Path, identity: float = 0.97) -> None:
    timing, shown = ours(bench, reads, "--identity", identity)
    peers = [vsearch(bench, reads, identity), *others(bench, reads, identity)]
    row(name, shown, *peers, ratio(peers[0].seconds, timing), ratio(min(peers[1:]).seconds, timing))


def dense(bench: Bench) -> None:
    """The paper's shotgun experiment. scipy's time does not depend on the cutoff, so it is taken at the first."""
    header("shotgun reads", "method", *(f"cutoff {cutoff} (clusters)" for cutoff in CUTOFFS), "numpy + scipy", "ratios")
    for count, method in SHOTGUN_RUNS:
        reads, option = shotgun(bench, count, 1000), "--method" if method == "greedy" else "--link"
        timings, shown = zip(*(ours(bench, reads, *PAPER, "--cutoff", c, option, method) for c in CUTOFFS), strict=True)
        plain = plain_numpy(bench, reads, method) if count == 20_000 else None
        ratios = ", ".join(ratio(plain.seconds, timing) for timing in timings) if plain else ""
        row(f"{count:,}", method, *shown, plain or "", ratios)


def sketches(bench: Bench) -> None:
    header("work", "mrmc (clusters)", "peer", "ratio")
    reads = amplicons(bench, 1_000_000)
    (timing, shown), peer = ours(bench, reads, "--cutoff", 0.5), vsearch(bench, reads, 0.97)
    row("1,000,000 V4 reads, cutoff 0.5, greedy", shown, f"VSEARCH at 0.97: {peer}", ratio(peer.seconds, timing))
    row("Sogin 53R, cutoff 0.5, greedy", ours(bench, public(bench, "53R.fasta"), "--cutoff", 0.5)[1], "", "")


def identity(bench: Bench) -> None:
    header("input", "mrmc (clusters)", "VSEARCH", "CD-HIT", "linclust", "vs VSEARCH", "vs the faster other")
    against_all(bench, "BioMarKs50k", public(bench, "biomarks.fasta"))
    against_all(bench, "rRNA16S.gold", public(bench, "gold.fasta"))
    against_all(bench, "1,000,000 V4 reads", amplicons(bench, 1_000_000))
    against_all(bench, "MiSeq SOP, R1", public(bench, "sop.fastq"))
    against_all(bench, "Sogin, pooled, at 0.95", public(bench, "sogin.fasta"), 0.95)
    against_all(bench, "HiFi mock", public(bench, "hifi.fastq"))


def thresholds(bench: Bench) -> None:
    header("BioMarKs50k", "mrmc (clusters)", "VSEARCH, greedy", "ratio")
    for level in (0.9, 0.99):
        with_vsearch(bench, f"greedy at {level}", level)


def usearch(bench: Bench) -> None:
    """USEARCH 12 compares one strand, and mrmc both."""
    header("input", "identity", "mrmc (clusters)", "USEARCH 12 (clusters)", "ratio")
    inputs = {
        "BioMarKs50k": upper_case(bench, "biomarks.fasta"),
        "4,000 of rRNA16S.gold": upper_case(bench, "gold.fasta", 4000),
    }
    for (name, reads), level in product(inputs.items(), (0.97, 0.9, 0.8)):
        timing, shown = ours(bench, reads, "--identity", level)
        options = ["-id", level, "-threads", THREADS, "-centroids", "usearch.fasta", "-uc", "usearch.uc"]
        peer = bench.typical("usearch12", "-cluster_fast", reads, *options)
        clusters = (bench.work / "usearch.fasta").read_text().count(">")
        row(name, level, shown, f"{peer} ({clusters:,})", ratio(peer.seconds, timing))


def poly_g(bench: Bench) -> None:
    header("shotgun reads of 150 bp", "as they are (clusters)", "the last 20 to 120 bases G")
    for count in 50_000, 500_000:
        reads = shotgun(bench, count, 150)
        row(f"{count:,}", *(ours(bench, each, "--identity", 0.97)[1] for each in (reads, with_poly_g(bench, reads))))


def noisy(bench: Bench) -> None:
    header("whole genes, 3 to 8% errors, at 0.9", "mrmc (clusters)", "VSEARCH", "ratio")
    for count in (1000, 4000, 16_000):
        reads = noisy_genes(bench, count)
        timing, shown = ours(bench, reads, "--identity", 0.9)
        peer = vsearch(bench, reads, 0.9, 3 * timing.seconds)
        row(f"{count:,}", shown, peer, ratio(peer.seconds, timing) if peer.seconds < math.inf else "over 3x")


def chimeras(bench: Bench) -> None:
    header("distinct V4 sequences", "`amplicon`", "CPU seconds", "with --keep-chimeras", "ratio of CPU seconds")
    bench.time(MRMC, "amplicon", soil_like(bench, 10_000), *into("soil"))  # compiles, the first time
    for otus in (10_000, 100_000):
        command = MRMC, "amplicon", soil_like(bench, otus), "--no-report", *into("soil")
        whole, kept = bench.time(*command), bench.time(*command, "--keep-chimeras")
        cpu = whole.cpu_seconds, kept.cpu_seconds
        row(f"{otus:,}", whole, *(f"{each:.1f}" for each in cpu), f"{cpu[0] / cpu[1]:.1f}x")


def reference(bench: Bench) -> None:
    """VSEARCH is stopped once it has taken ten times as long."""
    header("genes, for 50,000 reads of 253 bases", "mrmc", "vsearch --usearch_global", "ratio")
    for genes in (40_000, 400_000):
        references, reads = large_reference(bench, genes, 50_000)
        command = MRMC, "cluster", reads, "--reference", references, "--no-report", *into("mrmc")
        timing = (bench.typical if genes < 100_000 else bench.time)(*command)  # the first run may compile
        distinct, dereplication = dereplicated(bench, reads)
        search = "--usearch_global", distinct, "--db", references, "--id", 0.97, "--threads", THREADS, "--uc", "hits.uc"
        peer = dereplication.then(bench.time("timeout", math.ceil(10 * timing.seconds), "vsearch", *search))
        row(f"{genes:,}", timing, peer, ratio(peer.seconds, timing) if peer.seconds < math.inf else "over 10x")


def first_run(bench: Bench) -> None:
    header("with nothing compiled", "time")
    for command in ("cluster", HERE.parent / "examples" / "sample1.fasta", *into("mrmc")), ("compile",):
        with tempfile.TemporaryDirectory() as empty:
            row(f"`mrmc {command[0]}`", bench.time("env", f"NUMBA_CACHE_DIR={empty}", MRMC, *command))


def methods(bench: Bench) -> None:
    header("BioMarKs50k", "mrmc (clusters)", "VSEARCH, greedy", "ratio")
    with_vsearch(bench, "opti at 0.97", 0.97, "--method", "opti")
    for link in ("single", "average"):
        with_vsearch(bench, f"{link} linkage at 0.97", 0.97, "--link", link)


def with_vsearch(bench: Bench, name: str, level: float, *options: str) -> None:
    reads = public(bench, "biomarks.fasta")
    (timing, shown), peer = ours(bench, reads, "--identity", level, *options), vsearch(bench, reads, level)
    row(name, shown, peer, ratio(peer.seconds, timing))


def scale(bench: Bench) -> None:
    small, large = (ours(bench, amplicons(bench, reads), "--identity", 0.97) for reads in (1_000_000, 10_000_000))
    row("10,000,000 V4 reads", large[1], f"{large[0].seconds / small[0].seconds:.1f} times as long as 1,000,000")


def varied(bench: Bench) -> None:
    header("input", "mrmc (clusters)", "VSEARCH", "CD-HIT", "linclust", "vs VSEARCH", "vs the faster other")
    against_all(bench, "50,000 V3-V4 reads, even, 0.3% errors", amplicons(bench, 50_000, V3_V4, 0.003, 0.1, 0))
    against_all(bench, "20,000 V6-V8 reads, 2% errors, half indels", amplicons(bench, 20_000, V6_V8, 0.02, 0.5, 3))
    against_all(bench, "50,000 shotgun reads of 150 bp", shotgun(bench, 50_000, 150))
    against_all(bench, "10,000 V3-V8 reads, 1% errors, most indels", amplicons(bench, 10_000, V3_V8, 0.01, 0.8, 1))
    against_all(bench, "MiSeq SOP, R1, at 0.8", public(bench, "sop.fastq"), 0.8)


if __name__ == "__main__":
    main(
        dense,
        sketches,
        identity,
        thresholds,
        usearch,
        poly_g,
        noisy,
        chimeras,
        reference,
        first_run,
        methods,
        scale,
        varied,
    )
