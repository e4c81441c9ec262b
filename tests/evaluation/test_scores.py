from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from sklearn import metrics

from mrmc.evaluation import similarity
from mrmc.evaluation.scores import agreement, clusters_holding
from mrmc.texts import Texts


@pytest.mark.parametrize("seed", range(12))
def test_scores_equal_those_of_the_reads_written_out(seed):
    rng = np.random.default_rng(seed)
    source, size = rng.integers(4, size=30), rng.integers(1, 4, 30)
    cluster = np.where(rng.random(30) < 0.6, source, rng.integers(-1, 7, 30))
    found = agreement(cluster, source, size)

    cluster, source = np.repeat(cluster, size), np.repeat(source, size)
    commonest = sum(max(Counter(source[cluster == c]).values()) for c in set(cluster) - {-1})
    assert found.w_acc == pytest.approx(100 * commonest / (cluster >= 0).sum())
    cluster = np.where(cluster < 0, 100 + np.arange(len(cluster)), cluster)
    together, related = ([a == b for a, b in combinations(labels, 2)] for labels in (cluster, source))
    assert found.ari == pytest.approx(metrics.adjusted_rand_score(source, cluster))
    assert found.completeness == pytest.approx(metrics.completeness_score(source, cluster))
    assert found.mcc == pytest.approx(metrics.matthews_corrcoef(related, together))


def test_singletons_score_a_perfect_w_acc_and_little_else():
    found = agreement(np.arange(64), np.arange(64) % 2, np.ones(64, int))
    assert found == pytest.approx((100, 0, 1 / 6, 0))


def test_one_source_in_one_cluster_is_perfect_at_any_size():
    assert agreement(np.zeros(2, int), np.zeros(2, int), np.array([10**12, 10**12])) == (100, 1, 1, 1)
    assert agreement(np.array([0, 0, 1]), np.array([0, 1, 1]), np.full(3, 10**12)).mcc == pytest.approx(0.1)


def test_clusters_holding():
    assert [clusters_holding(np.array(sizes, int), 99) for sizes in ([1, 99], [2, 98], [], [1] * 200)] == [1, 2, 0, 198]


def plain_identity(a, b):
    def edits(b):
        row = list(range(len(b) + 1))
        for i, x in enumerate(a, 1):
            above, row = row, [i]
            for j, y in enumerate(b):
                row.append(min(above[j] + (x != y or x == "N"), above[j + 1] + 1, row[j] + 1))
        return row[-1]

    return 100 - 100 * min(edits(b), edits(b.translate(str.maketrans("ACGT", "TGCA"))[::-1])) / max(len(a), len(b))


@pytest.mark.parametrize("seed", range(3))
def test_w_sim_is_exact_when_small_and_within_its_error_when_sampled(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    sequences = ["".join(rng.choice(list("AACCGGTTN"), rng.integers(5, 12))) for _ in range(25)]
    cluster, sequence, size = rng.choice([0, 0, 0, 5], 50), rng.integers(25, size=50), rng.integers(1, 3, 50)
    groups = [np.repeat(sequence, size)[np.repeat(cluster, size) == c] for c in (0, 5)]
    means = [np.mean([plain_identity(sequences[a], sequences[b]) for a, b in combinations(g, 2)]) for g in groups]
    expected = np.average(means, weights=[len(group) for group in groups])
    assert similarity.weighted_similarity(cluster, sequence, size, Texts.of(sequences)) == pytest.approx((expected, 0))

    monkeypatch.setattr(similarity, "MOST_PAIRS", 200)
    sampled = similarity.weighted_similarity(cluster, sequence, size, Texts.of(sequences))
    assert 0.5 < sampled.error < 2
    assert sampled.percent == pytest.approx(expected, abs=3 * sampled.error)
