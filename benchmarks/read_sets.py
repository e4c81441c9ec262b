"""The inputs of the read-clustering benchmarks, and the peers' times on them."""

import math
import random
import sys
from functools import cache
from itertools import accumulate, islice
from pathlib import Path

from harness import HERE, THREADS, Bench, Timing

V4 = ("GTGYCAGCMGCCGCGGTAA", "GGACTACNVGGGTWTCTAAT")
V3_V4 = ("CCTACGGGNGGCWGCAG", "GACTACHVGGGTATCTAATCC")
V6_V8 = ("AAACTYAAAKGAATTGRCGG", "ACGGGCGGTGWGTRC")
V3_V8 = (V3_V4[0], V6_V8[1])
PAPER = ("--kmer", 5, "--numhash", 100)
# The first gives the paper's ten or so large clusters of shotgun reads. At the second, almost nothing merges.
CUTOFFS = (0.42, 0.7)
PUBLIC = {
    "biomarks.fasta": "amplicon/BioMarKs50k.fsa.gz",
    "gold.fasta": "amplicon/reference/rRNA16S.gold.fasta.gz",
    "sop.fastq": "amplicon/miseq_sop/*_R1_*.fastq.gz",
    "sogin.fasta": "amplicon/sogin/*.fasta.gz",
    "53R.fasta": "amplicon/sogin/53R.fasta.gz",
    "hifi.fastq": "amplicon/longread/*.fastq.gz",
}


def public(bench: Bench, name: str) -> Path:
    return bench.unpacked(name, PUBLIC[name])


def amplicons(bench: Bench, reads: int, primers=V4, error=0.006, indels=0.0, sigma=2, species=None) -> Path:
    """From the 16S references that have no ambiguous base in the region."""
    region = bench.simulated(f"region-{primers[0]}", "amplicons", public(bench, "gold.fasta"), "--primers", *primers)
    records = (region / "references.fasta").read_text().split(">")[1:]
    clean = bench.work / f"references-{primers[0]}.fasta"
    clean.write_text("".join(f">{record}" for record in records if not record.split()[-1].strip("ACGT")))
    options = ["--reads", reads, "--error", error, "--indels", indels, "--sigma", sigma]
    name = f"amplicons-{primers[0]}-{reads}-{error}-{indels}-{sigma}-{species}"
    return (
        bench.simulated(name, "amplicons", clean, *options, *["--species", species] * bool(species)) / "sample1.fasta"
    )


def shotgun(bench: Bench, reads: int, length: int, genomes=("Escherichia", "Yersinia")) -> Path:
    files = [file for name in genomes for file in sorted(bench.data.glob(f"genomes/{name}*.fna.gz"))]
    options = ["--reads", reads, "--length", length, "--error", 0.01]
    return bench.simulated(f"shotgun-{reads}-{length}-{len(files)}", "shotgun", *files, *options) / "reads.fasta"


def upper_case(bench: Bench, name: str, count: int | None = None) -> Path:
    """A public set's first records. USEARCH takes lower case as masked, and then clusters almost nothing."""
    path, records = bench.work / f"upper-{name}", public(bench, name).read_text().rstrip().split("\n>")
    parts = (record.partition("\n") for record in records[:count])  # headers stay, for their ;size=
    path.write_text("\n>".join(f"{header}\n{bases.upper()}" for header, _, bases in parts) + "\n")
    return path


def with_poly_g(bench: Bench, reads: Path) -> Path:
    """As a two-colour sequencer writes reads whose signal has gone."""
    path, lines, rng = reads.parent.with_suffix(".poly-g.fasta"), reads.read_text().splitlines(), random.Random(0)
    lines[1::2] = [read[: -rng.randint(20, 120)].ljust(len(read), "G") for read in lines[1::2]]
    path.write_text("\n".join(lines) + "\n")
    return path


def whole_genes(bench: Bench) -> Path:
    """Those of rRNA16S.gold that have no ambiguous base."""
    records = (record.split("\n", 1) for record in public(bench, "gold.fasta").read_text().upper().split("\n>"))
    clean = [gene for _, lines in records if not (gene := lines.replace("\n", "")).strip("ACGT")]
    (path := bench.work / "genes.fasta").write_text("".join(f">{i}\n{gene}\n" for i, gene in enumerate(clean)))
    return path


def noisy_genes(bench: Bench, reads: int) -> Path:
    """Reads of the same 20 genes, a sixth each with 3, 4, ... 8% errors, of which most are indels."""
    options = whole_genes(bench), "--species", 20, "--reads", reads // 6, "--indels", 0.6
    parts = [bench.simulated(f"noisy-{reads}-{n}", "amplicons", *options, "--error", n / 100) for n in range(3, 9)]
    (path := bench.work / f"noisy-{reads}.fasta").write_text("".join((p / "sample1.fasta").read_text() for p in parts))
    return path


def large_reference(bench: Bench, genes: int, reads: int) -> tuple[Path, Path]:
    """Full-length genes up to 8% from those of rRNA16S.gold, and reads of 253 bases, about V4, of every hundredth."""
    options = "--reads", genes, "--error", 0.08, "--up-to", "--sigma", 0
    reference = bench.simulated(f"genes-{genes}", "amplicons", whole_genes(bench), *options) / "sample1.fasta"
    with reference.open() as lines:
        regions = (f">{i}\n{gene[500:753]}\n" for i, gene in enumerate(islice(lines, 1, None, 200)))
        (bench.work / "regions.fasta").write_text("".join(regions))
    made = bench.simulated(f"regions-{genes}-{reads}", "amplicons", "regions.fasta", "--reads", reads)
    return reference, made / "sample1.fasta"


def soil_like(bench: Bench, otus: int) -> Path:
    """Distinct V4 sequences with sizes, most of them rare. Each is a reference, a relative of an earlier one, or (a
    tenth) a chimera of two that are drawn by abundance."""
    path, rng = bench.work / f"soil-{otus}.fasta", random.Random(otus)
    if path.exists():
        return path
    region = bench.simulated(f"region-{V4[0]}", "amplicons", public(bench, "gold.fasta"), "--primers", *V4)
    genes = sorted({gene for gene in (region / "references.fasta").read_text().split() if not gene.strip("ACGT")})
    genes = rng.sample(genes, min(len(genes), otus // 10))
    # Sites change at their own rates, so that relatives share changes by chance, as real ones do.
    rates = list(accumulate(rng.expovariate(1) ** 2 for _ in range(200)))
    while len(genes) < 0.9 * otus:
        bases = list(rng.choice(genes))
        for site in rng.choices(range(200), cum_weights=rates, k=rng.randint(14, 24)):
            bases[site * len(bases) // 200] = rng.choice("ACGT")
        genes.append("".join(bases))
    sizes = {gene: 1 + int(rng.paretovariate(1)) for gene in genes}
    real, weights = list(sizes), list(accumulate(sizes.values()))
    while len(sizes) < otus:
        (left, right), cut = rng.choices(real, cum_weights=weights, k=2), rng.randrange(20, 220)
        if (at := right.find(left[cut : cut + 10])) >= 0 and (rarer := min(sizes[left], sizes[right])) >= 4:
            sizes.setdefault(left[:cut] + right[at:], max(2, int(rarer / rng.uniform(4, 100))))
    kinds = ["real"] * len(real) + ["chimera"] * (otus - len(real))
    path.write_text("".join(f">{kinds[i]}{i};size={n}\n{bases}\n" for i, (bases, n) in enumerate(sizes.items())))
    return path


def plain_numpy(bench: Bench, reads: Path, link: str) -> Timing:
    return bench.time(sys.executable, HERE / "plain_numpy.py", reads, link, CUTOFFS[0])


@cache
def dereplicated(bench: Bench, reads: Path) -> tuple[Path, Timing]:
    distinct = bench.work / f"distinct-{reads.parent.name}-{reads.stem}.fasta"
    options = ["--sizein", "--sizeout", "--fastq_qmax", 93, "--fasta_width", 0]
    return distinct, bench.time("vsearch", "--fastx_uniques", reads, *options, "--fastaout", distinct)


@cache
def vsearch(bench: Bench, reads: Path, identity: float, limit: float = 0) -> Timing:
    """With a limit, it is stopped after that many seconds in all."""
    distinct, dereplication = dereplicated(bench, reads)
    options = ["--id", identity, "--sizein", "--threads", THREADS, "--uc", "vsearch.uc", "--centroids", "vsearch.fasta"]
    timeout = ["timeout", math.ceil(limit - dereplication.seconds)] if limit else []
    return dereplication.then(bench.time(*timeout, "vsearch", "--cluster_size", distinct, *options))
