import hashlib
from collections import Counter

import edlib
import numpy as np
import pytest
from support import mrmc as run
from support import read_tsv, write_fasta

import mrmc


def fasta(path):
    lines = path.read_text().split()
    return {name[1:]: sequence for name, sequence in zip(lines[::2], lines[1::2], strict=True)}


def reverse(sequence):
    return sequence.translate(str.maketrans("ACGT", "TGCA"))[::-1]


def made_up(length, seed):
    return "".join(np.random.default_rng(seed).choice(list("ACGT"), length))


@pytest.fixture
def genomes(tmp_path):
    sequences = {"a": [made_up(3000, 1), made_up(50, 2), made_up(1200, 3)], "b": [made_up(2000, 4)]}
    return {write_fasta(tmp_path / f"{name}.fna", parts): parts for name, parts in sequences.items()}


def test_reads_come_evenly_from_both_strands_of_their_source_in_the_ratios_given(genomes, tmp_path):
    run(
        "simulate",
        "shotgun",
        *genomes,
        "-o",
        tmp_path / "out",
        "--reads=2000",
        "--length=200",
        "--error=0",
        "--ratios=3:1",
    )
    reads, truth = fasta(tmp_path / "out/reads.fasta"), read_tsv(tmp_path / "out/truth.tsv")
    assert [row["read_id"] for row in truth] == list(reads)
    assert Counter(row["source"] for row in truth) == {"a": 1500, "b": 500}
    places = Counter()
    for row in truth:
        read, parts = reads[row["read_id"]], genomes[tmp_path / f"{row['source']}.fna"]
        (place,) = [(len(p), strand == read) for p in parts for strand in (read, reverse(read)) if strand in p]
        places[place] += 1
    # The two sequences of `a` have 2,801 and 1,001 places for a read.
    expected = {3000: 1500 * 2801 / 3802, 1200: 1500 * 1001 / 3802, 2000: 500}
    assert places == pytest.approx({(n, way): expected[n] / 2 for n in expected for way in (True, False)}, rel=0.2)


def test_mates_face_each_other_across_the_insert(genomes, tmp_path):
    mrmc.simulate_shotgun(tmp_path / "b.fna", tmp_path / "out", reads=200, length=50, insert=300, error=0)
    first, second = (fasta(tmp_path / f"out/reads_R{mate}.fasta") for mate in (1, 2))
    (genome,) = genomes[tmp_path / "b.fna"]
    for name, read in first.items():
        strand = genome if read in genome else reverse(genome)
        assert strand.index(reverse(second[name])) + 50 - strand.index(read) == 300
    assert len(read_tsv(tmp_path / "out/truth.tsv")) == 400


@pytest.mark.parametrize("indels", [0, 1])
def test_errors_have_the_rate_and_kind_asked_for(genomes, tmp_path, indels):
    mrmc.simulate_shotgun(tmp_path / "b.fna", tmp_path / "out", reads=300, length=500, error=0.02, indels=indels)
    (genome,) = genomes[tmp_path / "b.fna"]
    reads = fasta(tmp_path / "out/reads.fasta").values()
    edits = [edlib.align(read, genome + reverse(genome), "HW")["editDistance"] for read in reads]
    assert np.mean(edits) == pytest.approx(10, rel=0.08)
    assert np.var([len(read) for read in reads]) == pytest.approx(10 * indels, rel=0.25)


def test_lengths_spread_but_stay_within_a_sequence(genomes, tmp_path):
    mrmc.simulate_shotgun(tmp_path / "a.fna", tmp_path / "out", reads=500, length=800, spread=0.8, error=0)
    reads = fasta(tmp_path / "out/reads.fasta").values()
    assert all(any(read in p or reverse(read) in p for p in genomes[tmp_path / "a.fna"]) for read in reads)
    assert np.median([len(read) for read in reads]) == pytest.approx(800, rel=0.15)
    assert max(map(len, reads)) == 3000


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"ratios": [1]}, mrmc.UsageError, "each of the 2 genomes"),
        ({"ratios": [1, float("nan")]}, mrmc.UsageError, "above 0"),
        ({"length": 2500}, mrmc.DataError, "b.fna has 2,000 bases"),
        ({"length": 100, "insert": 50}, mrmc.UsageError, "whole fragment"),
        ({"error": 3}, mrmc.UsageError, "between 0 and 1"),
        ({"reads": 0}, mrmc.UsageError, "at least 1"),
    ],
)
def test_bad_settings_are_refused_and_leave_nothing(genomes, tmp_path, options, error, message):
    with pytest.raises(error, match=message):
        mrmc.simulate_shotgun(genomes, tmp_path / "out", **{"reads": 10, **options})
    assert sorted(tmp_path.iterdir()) == sorted(genomes)


def test_a_seed_fixes_the_reads(genomes, tmp_path):
    for name, seed in (("one", 1), ("again", 1), ("other", 2)):
        mrmc.simulate_shotgun(genomes, tmp_path / name, reads=1, length=100, seed=seed)
    assert fasta(tmp_path / "one/reads.fasta") == fasta(tmp_path / "again/reads.fasta")
    assert fasta(tmp_path / "one/reads.fasta") != fasta(tmp_path / "other/reads.fasta")


def amplicon_edits(folder):
    references, truth = fasta(folder / "references.fasta"), read_tsv(folder / "truth.tsv")
    reads = {name: read for path in folder.glob("sample*.fasta") for name, read in fasta(path).items()}
    assert len(reads) == len(truth)
    return [edlib.align(reads[row["read_id"]], references[row["source"]])["editDistance"] for row in truth]


def test_amplicons_differ_from_their_source_at_the_error_rate(tmp_path):
    mrmc.simulate_amplicons(tmp_path / "out", reads=500, samples=2)
    assert np.mean(amplicon_edits(tmp_path / "out")) == pytest.approx(253 * 0.005, rel=0.1)
    # The example and the benchmarks depend on these very reads.
    assert hashlib.sha1((tmp_path / "out/sample2.fasta").read_bytes()).hexdigest()[:8] == "08fd8191"


def test_amplicon_errors_can_be_capped(tmp_path):
    mrmc.simulate_amplicons(tmp_path / "out", species=43, length=100, reads=3000, sigma=0, error=0.05, up_to=True)
    assert len({row["source"] for row in read_tsv(tmp_path / "out/truth.tsv")}) == 43
    counts = Counter(amplicon_edits(tmp_path / "out"))
    assert counts == pytest.approx(dict.fromkeys(range(6), 500), rel=0.25)


def test_amplicons_are_cut_between_primers_and_equal_ones_count_once(tmp_path):
    inserts = [made_up(80, 1), made_up(80, 2), made_up(80, 1)]
    genes = [f"{made_up(30, 9)}GGATTAGATACCC{insert}{reverse('CCGTCAATTCCTTT')}ACGT" for insert in inserts]
    references = write_fasta(tmp_path / "genes.fasta", [*genes, made_up(200, 5)])
    primers = "GGATTAGAWACCC", "CCGTCAATTCMTTT"
    mrmc.simulate_amplicons(tmp_path / "out", references, primers=primers, reads=10)
    assert fasta(tmp_path / "out/references.fasta") == {"r0": inserts[0], "r1": inserts[1]}
    with pytest.raises(mrmc.DataError, match="2 distinct amplicons"):
        mrmc.simulate_amplicons(tmp_path / "more", references, primers=primers, species=3)
