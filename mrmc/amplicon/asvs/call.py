"""Which sequences are variants: those that a variant explains better than errors of commoner variants do.

Take a sequence of 253 bases with 6 reads, one substitution from a variant with 400. The model gives that kind of edit,
at these reads' qualities, a rate of 1 in 10,000, so 0.04 reads are expected. In a usual run, 6 then have a chance of
9e-8. The chance that this one of the 759 substitutions is a variant, and has just 6 reads, is
NEIGHBOURS / 759 / (6 * ABUNDANCE_RANGE), or 3.7e-6. The odds are 40 to 1, and it is called. With 5 reads it is not.

Errors lie in the samples of their parent, and copies of one molecule in one sample, so the samples move the odds too.
"""

from dataclasses import replace
from fractions import Fraction
from functools import partial

import numpy as np

from mrmc.amplicon.asvs.edits import rates_of_pairs
from mrmc.amplicon.asvs.model import ErrorModel
from mrmc.amplicon.asvs.scatter import Scatter, log_chances, log_rising
from mrmc.amplicon.chimeras import tiers
from mrmc.amplicon.merge import BaseCalls, count_ambiguous
from mrmc.cluster.settings import ClusterSettings
from mrmc.counts import Counts
from mrmc.measures.measure import bound_of
from mrmc.measures.search import Index
from mrmc.threads import over_slices

QUERIES_PER_SLICE = 1024
MOST_EDITS = 8  # further off, two equal reads are no error
NEIGHBOURS = 0.1  # variants that a variant has at each number of edits
ABUNDANCE_RANGE = 6  # the natural logarithm of the range over which their reads are spread
LEAST_ODDS = 10
# Some sites scatter far more than the run's usual ones.
WILD_SITES, WILD_SPREAD, WILD_COPIES = 0.05, 1.3, 5
# Dirichlet concentrations, for how closely a sequence's shares in the samples follow its parent's.
FOLLOWING, INDEPENDENT, ONE_MOLECULE = 10.0, 2.0, 0.3
STRAYING = 0.01


def call_variants(sequences: BaseCalls, counts: Counts, model: ErrorModel, settings: ClusterSettings) -> np.ndarray:
    """The sequences are ranked and on one strand. `counts` has their reads in each sample."""
    bases, abundance = sequences.bases, counts.row_totals()
    depths = counts.column_totals() / abundance.sum()
    threshold = max(Fraction(4, 5), 1 - Fraction(MOST_EDITS, int(np.median(bases.lengths))))
    variants = Index(replace(settings, thresholds=(threshold,)).measure_on(bases), bound_of(threshold))
    everyone, unread = np.arange(bases.size), count_ambiguous(bases)

    def explain(tier: np.ndarray, part: slice) -> tuple[np.ndarray, ...]:
        """Those near a variant; for each, the likeliest parent, the edits from it, and the errors expected of all."""
        links = variants.close_pairs(tier[part], everyone)
        children, parents = np.repeat(tier[part], links.counts), links.targets
        shares = abundance[parents] * rates_of_pairs(sequences, children, parents, model.rates)
        order = np.lexsort((-shares, children))
        near, first = np.unique(children[order], return_index=True)
        return near, parents[order[first]], links.edits[order[first]], np.add.reduceat(shares[order], first)

    for tier in tiers(abundance):
        parts = over_slices(partial(explain, tier), len(tier), QUERIES_PER_SLICE)
        near, parents, edits, expected = map(np.concatenate, zip(*parts, strict=True))
        expected = expected.clip(1e-100, abundance[near])  # too few reads are no sign of a variant
        # The search counts the N of a failed cycle as an edit, but it is no evidence of one.
        edits = (edits - np.maximum(unread[near], unread[parents])).clip(0)
        odds = _by_number(abundance[near], expected, edits, bases.lengths[near], model.scatter)
        # Copies of one molecule lie in one sample, so the fewer molecules are expected, the less errors spread.
        concentration = (3 * expected / model.scatter.copies).clip(ONE_MOLECULE, FOLLOWING)
        odds += _by_samples(counts, near, parents, abundance, depths, concentration)
        variants.add(np.setdiff1d(tier, near[(odds < np.log(LEAST_ODDS)) | (edits == 0)]))
    return variants.members.astype(np.int64)


def _by_number(
    reads: np.ndarray, expected: np.ndarray, edits: np.ndarray, lengths: np.ndarray, scatter: Scatter
) -> np.ndarray:
    """Log odds of a variant, from the number of reads."""
    log_neighbours = edits * np.log(3 * lengths) - log_rising(np.ones(len(edits)), edits)
    wild = Scatter(scatter.spread * WILD_SPREAD, scatter.copies * WILD_COPIES)
    as_error = np.logaddexp(
        log_chances(reads, expected, scatter), np.log(WILD_SITES) + log_chances(reads, expected, wild)
    )
    return np.log(NEIGHBOURS / (ABUNDANCE_RANGE * reads)) - log_neighbours - as_error


def _by_samples(
    counts: Counts,
    children: np.ndarray,
    parents: np.ndarray,
    abundance: np.ndarray,
    depths: np.ndarray,
    concentration: np.ndarray,
) -> np.ndarray:
    """The log likelihood ratio of where the reads lie. Half of all variants follow their parent, as gene copies do."""
    starts = np.searchsorted(counts.rows, children)
    widths = np.searchsorted(counts.rows, children, "right") - starts
    child = np.repeat(np.arange(len(children)), widths)
    cells = np.arange(len(child)) + (starts - np.cumsum(widths) + widths)[child]
    depth, reads = depths[counts.columns[cells]], counts.values[cells]
    of_parent = counts.at(parents[child], counts.columns[cells]) / abundance[parents[child]]
    of_parent += STRAYING * (depth - of_parent)

    def likelihood(shares: np.ndarray, total: np.ndarray | float) -> np.ndarray:
        total = np.full(len(children), total)
        in_cells = np.bincount(child, log_rising(total[child] * shares, reads), len(children))
        return in_cells - log_rising(total, abundance[children])

    as_variant = np.logaddexp(likelihood(of_parent, FOLLOWING), likelihood((of_parent + depth) / 2, INDEPENDENT))
    return as_variant - np.log(2) - likelihood(of_parent, concentration)
