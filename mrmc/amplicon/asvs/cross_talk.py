"""Cross-talk: reads that carry the index of another sample, through index hopping or mixed clusters.

Take a feature of which a sample would have 400 reads if it were like the others. If the sample lacks it, it still gets
a share of those, the run's rate: at 0.3%, one or two. If it has the feature, its count could be anything, so one or two
are unlikely. Which holds also depends on how many of the others' features the sample lacks, and on how many samples
lack the feature. The rate and those priors are fitted by EM, on the zeros and small counts of the commonest features.
"""

import numpy as np

from mrmc.amplicon.asvs.scatter import log_rising
from mrmc.counts import Counts

MOST_CELLS, ROUNDS = 500_000, 20
FIRST_RATE, HIGHEST_RATE = 0.001, 0.01
# Negative binomial sizes: for a count that leaked, and for one of a feature that is there.
LEAKED, PRESENT = 3.0, 0.5
# Without this many absences of features that would have had so many reads, a rate cannot be told from rarity.
FEWEST_ABSENCES, TELLING_READS = 40, 10
LEAST_CHANCE, PRIOR_VARIANCE = 0.5, 4


def find_cross_talk(counts: Counts) -> Counts:
    """The cells of a table of features by samples that are better explained by cross-talk."""
    totals, depths = counts.row_totals(), counts.column_totals()
    common, samples = np.argsort(-totals, kind="stable")[: MOST_CELLS // len(depths)], np.flatnonzero(depths)
    common, nothing = common[totals[common] >= len(samples)], counts.take(0, 0)._replace(shape=counts.shape)
    if len(samples) < 2:
        return nothing
    rows, columns = np.meshgrid(common, samples, indexing="ij")
    reads, depths = counts.at(rows.ravel(), columns.ravel()).reshape(rows.shape), depths[samples]
    elsewhere = (totals[rows] - reads + 0.5) / (depths.sum() - depths)
    # A blank gets its share of the leaks, however few reads it has of its own.
    exposure = elsewhere * np.maximum(depths, depths.mean())
    odds = _log_ways(reads, LEAKED) - _log_ways(reads, PRESENT) - _log_weight(reads, elsewhere * depths, PRESENT)

    rate, by_feature, by_sample = FIRST_RATE, np.zeros((len(common), 1)), np.zeros(len(samples))
    for _ in range(ROUNDS):
        absent = _chance(odds + _log_weight(reads, rate * exposure, LEAKED) + by_feature + by_sample)
        # Weighted so that a few very common features do not decide the rate.
        weights = absent / (1 + rate * exposure / LEAKED)
        rate = min(HIGHEST_RATE, ((weights * reads).sum() + 1e-6) / ((weights * exposure).sum() + 1))
        by_sample += _step(absent, by_feature + by_sample, by_sample, 0)
        by_feature += _step(absent, by_feature + by_sample, by_feature, 1)
    if absent[exposure >= TELLING_READS].sum() < FEWEST_ABSENCES:
        return nothing
    # A feature must come from somewhere.
    is_leak = (absent >= LEAST_CHANCE) & (reads > 0) & (10 * reads <= reads.max(axis=1, keepdims=True))
    return Counts.of(counts.shape, rows[is_leak], columns[is_leak], reads[is_leak])


def _log_ways(reads: np.ndarray, size: float) -> np.ndarray:
    """With `_log_weight`, the negative binomial probability, apart from a factor that depends only on the reads."""
    return log_rising(np.full(reads.size, size), reads.ravel()).reshape(reads.shape)


def _log_weight(reads: np.ndarray, mean: np.ndarray, size: float) -> np.ndarray:
    return -reads * np.log1p(size / mean) - size * np.log1p(mean / size)


def _chance(log_odds: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)


def _step(absent: np.ndarray, log_odds: np.ndarray, own: np.ndarray, axis: int) -> np.ndarray:
    """A Newton step for one set of prior log odds, which are themselves held near 0."""
    prior = _chance(log_odds)
    slope, curve = (values.sum(axis).reshape(own.shape) for values in (absent - prior, prior * (1 - prior)))
    return ((slope - own / PRIOR_VARIANCE) / (curve + 1 / PRIOR_VARIANCE)).clip(-1, 1)
