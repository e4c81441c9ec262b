"""Diversity within and between samples, by scikit-bio and scipy. A table has a row per sample, and an even depth."""

import math
import warnings
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from skbio import DistanceMatrix, OrdinationResults, TreeNode
from skbio.diversity import alpha_diversity, vectorize_counts_and_tree
from skbio.stats.ordination import pcoa

from mrmc.threads import over_slices

SAMPLES_PER_SLICE = 64


def on_tree(newick: str, names: list[str]) -> dict[str, Any]:
    """The keywords of scikit-bio's phylogenetic measures, for a table whose columns have these names."""
    return {"tree": TreeNode.read([newick], "newick"), "taxa": names} if newick else {}


def within(table: np.ndarray, phylogeny: dict[str, Any]) -> dict[str, list[float]]:
    measures: dict[str, tuple[str, dict[str, Any]]] = {
        "Richness": ("sobs", {}),
        "Shannon": ("shannon", {"base": math.e}),
        "Inverse Simpson": ("inv_simpson", {}),
        "Chao1": ("chao1", {}),
    }
    if phylogeny:
        measures["Faith's PD"] = "faith_pd", phylogeny
    return {name: alpha_diversity(metric, table, **more).tolist() for name, (metric, more) in measures.items()}


def between(table: np.ndarray, phylogeny: dict[str, Any]) -> dict[str, DistanceMatrix]:
    """Jaccard's distance is of presence and absence, and weighted UniFrac is normalised.

    The UniFrac distances are the other two, taken over branches. scikit-bio's own call Python for each pair.
    """
    distances = {"Bray-Curtis": _bray_curtis(table), "Jaccard": _jaccard(table, np.ones(table.shape[1]))}
    if phylogeny:
        below, _, lengths = vectorize_counts_and_tree(table, **phylogeny)
        distances |= {"Unweighted UniFrac": _jaccard(below, lengths), "Weighted UniFrac": _bray_curtis(below * lengths)}
    return {name: DistanceMatrix(matrix) for name, matrix in distances.items() if matrix.max() > 0}


def _bray_curtis(table: np.ndarray) -> np.ndarray:
    table, below_diagonal = np.ascontiguousarray(table, float), np.zeros((len(table), len(table)))

    def fill(part: slice) -> None:
        below_diagonal[part, : part.stop] = cdist(table[part], table[: part.stop], "braycurtis")

    over_slices(fill, len(table), SAMPLES_PER_SLICE)
    return _mirrored(below_diagonal)


def _jaccard(table: np.ndarray, weights: np.ndarray) -> np.ndarray:
    present = (table > 0).astype(float)
    only_first = (present * weights) @ (1 - present).T
    either = (present @ weights)[:, None] + only_first.T
    with np.errstate(invalid="ignore"):
        return _mirrored((only_first + only_first.T) / either)


def _mirrored(distances: np.ndarray) -> np.ndarray:
    """From what is below the diagonal. Samples with nothing to compare are at 0."""
    half = np.tril(np.nan_to_num(distances), -1)
    return half + half.T


def ordinate(distances: DistanceMatrix) -> OrdinationResults:
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # that all axes take long to find
        return pcoa(distances, warn_neg_eigval=False)
