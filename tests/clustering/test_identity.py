import random
from fractions import Fraction

import numpy as np
import oracles
import pytest
from results import representatives, similarities
from scipy.sparse.csgraph import connected_components as connected
from support import read_tsv, shared, write_fasta

import mrmc
from mrmc.cluster import features
from mrmc.cluster.settings import ClusterSettings
from mrmc.measures import length_classes
from mrmc.measures.choose import measure_for
from mrmc.measures.dense_component import UNLISTED, DenseComponent
from mrmc.measures.identity import Identity
from mrmc.measures.measure import bound_of
from mrmc.measures.search import MANY_SLOTS, NOBODY, TARGET, Index
from mrmc.measures.settings import Aligning
from mrmc.methods import connected_components
from mrmc.methods.graph import within_graph
from mrmc.methods.greedy import greedy
from mrmc.reads.files import read_batches
from mrmc.texts import Texts


def check_against_edlib(tmp_path, reads, threshold, strand="both", coverage="0.5"):
    both, threshold, coverage = strand == "both", Fraction(threshold), Fraction(coverage)
    sequences, _ = oracles.ranked(reads, both)
    table = oracles.matrix(sequences, lambda a, b: oracles.identity(a, b, both, coverage))

    result = mrmc.cluster_reads(
        write_fasta(tmp_path / "r.fa", reads), identity=threshold, strand=strand, coverage=coverage
    )
    assert representatives(result, reads) == oracles.greedy(table, threshold, closest=True)
    assert similarities(result, reads) == [float(table[i][r]) for i, r in enumerate(representatives(result, reads))]

    measure = measure_for(Texts.of(sequences), Aligning(coverage), threshold, both)
    graph = within_graph(measure, bound_of(threshold))
    found = [part.tolist() for part in np.split(graph.neighbours, graph.offsets[1:-1])]
    assert found == [[j for j, value in enumerate(row) if value >= threshold and j != i] for i, row in enumerate(table)]


@pytest.mark.parametrize("threshold", ["1", "0.99", "0.97", "0.95", "0.9", "0.8", "0.6"])
@pytest.mark.parametrize("length", [8, 20, 64, 200, 700])
def test_greedy_and_graph_equal_all_pairs(tmp_path, length, threshold):
    rng = random.Random(f"{length} {threshold}")
    reads = oracles.community(rng, 70 if length > 200 else 160, length, 1.2 * (1 - float(threshold)))
    check_against_edlib(
        tmp_path, reads, threshold, rng.choice(["both", "both", "plus"]), rng.choice(["0.5", "0", "0.9"])
    )


def near_misses(rng, count, length, edits):
    """Variants of one read, with edits too far apart to share a seed, and ends that slide."""
    genome, reads = "".join(rng.choices("ACGT", k=length + 12)), []
    for _ in range(count):
        read = list(genome[rng.choice([0, 3, 6, 6, 6, 6]) :])
        for place in rng.sample(range(7, length - 7, 15), rng.randint(0, edits)):
            read[place] = rng.choice(["", "", "A", "C", "GT", "TG"])
        reads += ["".join(read)[: length - rng.choice([0, 0, 0, 1, 5])]] * rng.choice([1, 1, 1, 3])
    return reads


@pytest.mark.parametrize(("length", "threshold", "edits"), [(130, "0.97", 3), (200, "0.97", 5), (260, "0.98", 4)])
def test_near_misses_of_like_length_equal_all_pairs(tmp_path, length, threshold, edits):
    check_against_edlib(tmp_path, near_misses(random.Random(length), 150, length, edits), threshold)


def test_thousands_of_unrelated_centroids_change_no_hit(tmp_path):
    rng = random.Random(1)
    reads = near_misses(rng, 1500, 150, 5)
    unrelated = 2 * ["".join(rng.choices("ACGT", k=150)) for _ in range(MANY_SLOTS)]
    alone, among = (mrmc.cluster_reads(write_fasta(tmp_path / "r.fa", r)) for r in (reads, reads + unrelated))
    centroids = [[r.levels[0].representatives.at(label) for label in r.labels()[: len(reads)]] for r in (alone, among)]
    assert centroids[0] == centroids[1]
    assert alone.similarity.tolist() == among.similarity[: len(reads)].tolist()


def test_poly_g_tails_get_shorter_seeds_which_spare_comparisons_and_change_no_hit(tmp_path, monkeypatch):
    rng = random.Random(4)
    heads = ["".join(rng.choices("ACGT", k=rng.randint(45, 130))) for _ in range(800)]
    path = write_fasta(tmp_path / "r.fa", [oracles.mutated(rng, head, 3).ljust(150, "G") for head in 2 * heads])

    def run():
        before = Index.compared
        return mrmc.cluster_reads(path).labels().tolist(), Index.compared - before

    labels, compared = run()
    monkeypatch.setattr(length_classes, "MANY_SEQUENCES", 10**6)
    plain_labels, plain_compared = run()
    assert labels == plain_labels
    assert compared < plain_compared / 10


@pytest.mark.parametrize("seed", range(3))
def test_classes_by_variety_lose_no_pair(tmp_path, monkeypatch, seed):
    """Edits and cut ends carry relatives across the borders of classes, on both strands."""
    rng = random.Random(seed)
    genomes = ["".join(rng.choices("ACGT", k=rng.randint(5, 130))).ljust(150, rng.choice("GGA")) for _ in range(30)]
    reads = [oracles.mutated(rng, genome, 5, "ACGTN") for genome in 8 * genomes]
    reads = [read[rng.choice([0, 0, 9, 30]) : len(read) - rng.choice([0, 0, 2, 40])] for read in reads]
    monkeypatch.setattr(length_classes, "MANY_SEQUENCES", 100)
    assert length_classes.length_classes(Texts.of(reads), (3, 100)).variety.any()
    check_against_edlib(tmp_path, [rng.choice([read, oracles.reverse_complement(read)]) for read in reads], "0.97")


def test_a_sequence_is_a_candidate_only_in_its_own_class(monkeypatch):
    """Classes by variety have the same lengths, and the list of candidates has room for each strand only once."""
    rng = random.Random(0)
    reads = ["".join(rng.choices("ACT", k=rng.randint(1, 40))).ljust(150, "G") for _ in range(120)]
    monkeypatch.setattr(length_classes, "MANY_SEQUENCES", 100)
    index = Index(Identity.of(Texts.of(reads), Fraction("0.97"), Fraction(1, 2), False), (20, 100))
    index.add(np.arange(len(reads)))
    before = Index.compared
    index.close_pairs(np.array([len(reads) - 1]), np.arange(len(reads)))
    assert 0 < Index.compared - before < len(reads)


@pytest.mark.parametrize("threshold", ["0.97", "0.92"])
def test_components_of_large_clusters_that_touch_equal_scipy_s(monkeypatch, threshold):
    rng, threshold = random.Random(2), Fraction(threshold)
    edits, species = int(200 * (1 - threshold)), ["".join(rng.choices("ACGT", k=200))]
    for _ in range(11):
        species.append(oracles.mutated(rng, rng.choice(species), edits + 4))
    sequences = oracles.ranked(2 * species + [oracles.mutated(rng, each, edits // 2) for each in 25 * species], True)[0]
    _, labels = connected(np.array(oracles.matrix(sequences, oracles.identity)) >= threshold)
    monkeypatch.setattr(connected_components, "QUERIES_PER_BATCH", 16)
    measure = measure_for(Texts.of(sequences), Aligning(Fraction(1, 2)), threshold, True)
    found = connected_components.components(measure, bound_of(threshold))
    assert found.tolist() == [labels.tolist().index(label) for label in labels]
    clusters = np.count_nonzero(greedy(measure, bound_of(threshold))[:, TARGET] == NOBODY)
    assert 1 < len(set(labels)) < clusters < len(sequences) / connected_components.SCOUTS


@pytest.mark.parametrize(
    ("name", "count", "threshold"),
    [
        ("amplicon/BioMarKs50k.fsa.gz", 130, "0.97"),
        ("amplicon/reference/rRNA16S.gold.fasta.gz", 40, "0.9"),
        ("amplicon/miseq_sop/F3D1_S189_L001_R1_001.fastq.gz", 150, "0.97"),
        ("amplicon/sogin_subsample/sogin1000.fasta.gz", 300, "0.95"),
        ("amplicon/longread/pacbio_hifi_msa1003.fastq.gz", 40, "0.99"),
    ],
)
def test_samples_of_real_reads(tmp_path, name, count, threshold):
    reads = [read for batch in read_batches(shared(name)) for read in batch.sequences.decoded()]
    check_against_edlib(tmp_path, random.Random(0).sample(reads, count), threshold)


@pytest.mark.parametrize(("edits", "clusters"), [(6, 1), (7, 2)])
@pytest.mark.parametrize("spelling", ["0.97", "97", "97%", 0.97, 97])
def test_six_edits_in_200_pass_and_seven_fail(tmp_path, edits, clusters, spelling):
    read = "".join(random.Random(2).choices("ACGT", k=200))
    other = "".join("N" if i % 25 == 10 and i // 25 < edits else base for i, base in enumerate(read))
    assert (
        len(mrmc.cluster_reads(write_fasta(tmp_path / "r.fa", [read, other]), identity=spelling).levels[0].sizes)
        == clusters
    )


def test_n_does_not_match_n(tmp_path):
    reads = ["N" * 50 + "ACGTTGCAAC", "N" * 50 + "ACGTTGCAAG", "N" * 50 + "ACGTTGCAAG"]
    assert mrmc.cluster_reads(write_fasta(tmp_path / "r.fa", reads), identity=0.9).labels().tolist() == [1, 0, 0]


def test_long_reads_among_tags(tmp_path):
    rng = random.Random(3)
    long = "".join(rng.choices("ACGT", k=50_000))
    near = oracles.reverse_complement(oracles.mutated(rng, long[5000:40_000], 600))
    reads = [long, near, oracles.mutated(rng, long, 3000), "AC" * 20_000, "CA" * 15_000, long[:20], long[:21]]
    mrmc.cluster_reads(write_fasta(tmp_path / "r.fa", reads), tmp_path / "out", report=False)
    rows = read_tsv(tmp_path / "out/clusters.tsv")
    names = [row["cluster"] for row in rows]
    assert [names.index(name) for name in names] == [0, 0, 2, 3, 3, 5, 5]
    assert (rows[0]["strand"], rows[1]["strand"]) == ("+", "-")
    assert float(rows[1]["identity"]) == int(oracles.identity(long, near) * 10_000) / 10_000


@pytest.mark.parametrize("link", ["single", "average", "complete"])
@pytest.mark.parametrize("seed", range(4))
def test_linkages_equal_a_plain_one_in_fractions(tmp_path, link, seed):
    reads = oracles.community(random.Random(seed), 130, 100, 0.06)
    sequences, abundance = oracles.ranked(reads, True)
    table = oracles.matrix(sequences, oracles.identity)
    thresholds = [Fraction("0.97"), Fraction("0.9"), Fraction("0.7")]
    for tree in (False, True):
        result = mrmc.cluster_reads(write_fasta(tmp_path / "r.fa", reads), identity=thresholds, link=link, tree=tree)
        for level, threshold in enumerate(thresholds):
            assert representatives(result, reads, level) == oracles.linkage(table, abundance, threshold, link)
        assert similarities(result, reads) == [float(table[i][r]) for i, r in enumerate(representatives(result, reads))]


@pytest.mark.parametrize("seed", range(3))
def test_opti_is_a_local_optimum_above_greedy(tmp_path, seed):
    reads = oracles.community(random.Random(seed), 80, 100, 0.04, awkward=False)
    table, threshold = oracles.matrix(oracles.ranked(reads, True)[0], oracles.identity), Fraction("0.96")
    labels = representatives(
        mrmc.cluster_reads(write_fasta(tmp_path / "r.fa", reads), identity=threshold, method="opti"), reads
    )
    table = [[value >= threshold for value in row] for row in table]
    reached = oracles.mcc(table, True, labels)
    assert reached > oracles.mcc(table, True, oracles.greedy(table, True, closest=False))
    assert all(labels.index(label) == label for label in labels)
    for i in range(len(labels)):
        for label in {-1, *labels}:
            assert oracles.mcc(table, True, [*labels[:i], label, *labels[i + 1 :]]) <= reached + 1e-12


@pytest.mark.parametrize(("length", "threshold"), [(30, "0.8"), (120, "0.93"), (300, "0.95")])
@pytest.mark.parametrize("both", [False, True])
def test_a_dense_component_aligned_all_against_all_equals_all_pairs(length, threshold, both):
    reads = oracles.community(random.Random(length), 200, length, 0.03)
    sequences, threshold = oracles.ranked(reads, both)[0], Fraction(threshold)
    table = oracles.matrix(sequences, lambda a, b: oracles.identity(a, b, both))
    measure = Identity.of(Texts.of(sequences), threshold, Fraction(1, 2), both)
    close = {(i, j) for i, row in enumerate(table) for j in range(len(row)) if row[j] >= threshold and i != j}
    for keep_far in (False, True):
        component = DenseComponent.of(measure, np.arange(measure.size), bound_of(threshold), keep_far)
        edits = component.edits[np.ix_(component.by_length, component.by_length)]
        pairs = set(map(tuple, np.argwhere(edits != UNLISTED).tolist()))
        assert pairs > close if keep_far else pairs == close
        assert component.degrees().tolist() == (edits != UNLISTED).sum(axis=1).tolist()
        for i, j in pairs:
            assert 1 - Fraction(int(edits[i, j]), min(len(sequences[i]), len(sequences[j]))) == table[i][j]


@pytest.mark.parametrize("method", [{"method": "opti"}, {"link": "average"}, {"link": "complete"}])
def test_dense_components_change_no_cluster(tmp_path, monkeypatch, method):
    rng = random.Random(5)
    species = oracles.community(rng, 8, 150, 0.1)
    path = write_fasta(tmp_path / "r.fa", [oracles.mutated(rng, rng.choice(species), 4) for _ in range(2600)])
    made, make = [], DenseComponent.of
    monkeypatch.setattr(DenseComponent, "of", lambda *arguments: made.append(1) or make(*arguments))
    all_against_all = mrmc.cluster_reads(path, identity=0.96, **method).labels().tolist()
    assert made
    monkeypatch.setattr(DenseComponent, "suits", lambda *_: False)
    assert mrmc.cluster_reads(path, identity=0.96, **method).labels().tolist() == all_against_all


@pytest.mark.parametrize("options", [{"identity": 0.97}, {"identity": 0.85, "strand": "plus"}])
@pytest.mark.parametrize("shortest", [60, 300])
def test_reads_find_the_closest_of_many_long_references_in_shards(monkeypatch, options, shortest):
    rng = random.Random(shortest)
    genes = ["".join(rng.choices("ACGT", k=600))]
    genes += [
        oracles.mutated(rng, genes[0], rng.randrange(30), "ACGTN")[: rng.randint(shortest, 630)] for _ in range(40)
    ]
    genes += [*genes[:3], oracles.reverse_complement(genes[4]), genes[5][:250] * 2]
    reads = []
    for gene in rng.choices(genes, k=100):
        length = rng.randint(20, 200)
        start = rng.choice([0, max(0, len(gene) - length), rng.randrange(len(gene) - 20)])
        read = oracles.mutated(rng, gene[start : start + length], rng.choice([0, 1, 3, 6, 20]))
        reads.append(rng.choice([read, oracles.reverse_complement(read)]))
    settings = ClusterSettings.of(coverage=0.1, **options)
    monkeypatch.setattr(features, "BASES_INDEXED_AT_ONCE", 5000)
    hits = features.closest(Texts.of(reads), Texts.of(genes), settings)
    for read, (target, edits, total, _) in zip(reads, hits.tolist(), strict=True):
        scores = [oracles.identity(read, gene, settings.both_strands, Fraction(1, 10)) for gene in genes]
        if max(scores) < settings.thresholds[0]:
            assert target == -1
        else:
            assert (target, 1 - Fraction(edits, total)) == (scores.index(max(scores)), max(scores))
