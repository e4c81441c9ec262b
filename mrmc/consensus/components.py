"""Principal components, and the paper's choice of features by them."""

from typing import NamedTuple

import numpy as np

from mrmc.consensus.distances import pairwise
from mrmc.threads import in_parallel

# Below this share of the largest variance, a component is rounding error.
NEGLIGIBLE = 1e-10


class Components(NamedTuple):
    """Largest first: each sample's coordinates, and each component's share of the variance."""

    scores: np.ndarray
    shares: np.ndarray


def principal_components(values: np.ndarray) -> Components:
    centred = values - values.mean(axis=0)
    wide = centred.shape[1] >= centred.shape[0]
    products = pairwise(centred if wide else centred.T, np.inner, np.float64, in_parallel)
    variances, vectors = _spectrum(products)
    return Components(vectors * np.sqrt(variances) if wide else centred @ vectors, variances / variances.sum())


def principal_coordinates(squares: np.ndarray) -> np.ndarray:
    """Points whose Euclidean distances come as close as they can to those whose squares are given."""
    means = squares.mean(axis=0, dtype=np.float64)
    variances, vectors = _spectrum((np.add.outer(means, means) - squares - means.mean()) / 2)
    return vectors * np.sqrt(variances)


def _spectrum(products: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The positive eigenvalues of a symmetric matrix, largest first, and their vectors."""
    variances, vectors = np.linalg.eigh(products)
    kept = np.flatnonzero(variances > NEGLIGIBLE * variances[-1])[::-1]
    return variances[kept], vectors[:, kept]


def select_features(values: np.ndarray, fraction: float, weight: float) -> tuple[np.ndarray, int]:
    """The features to keep, and how many components it took to explain `fraction` of the variance.

    In each of those, a feature is kept if its loading is within `weight` of the largest of its sign.
    """
    scores, shares = principal_components(values)
    count = min(len(shares), max(2, int(np.searchsorted(np.cumsum(shares), fraction - 1e-9)) + 1))
    kept = np.zeros(values.shape[1], bool)

    def leading(start: int) -> np.ndarray:
        loadings = scores[:, start : min(start + 64, count)].T @ values
        highest, lowest = loadings.max(axis=1, keepdims=True), loadings.min(axis=1, keepdims=True)
        return ((loadings >= (1 - weight) * highest) | (loadings <= (1 - weight) * lowest)).any(axis=0)

    for chosen in in_parallel(leading, range(0, count, 64)):
        kept |= chosen
    return np.flatnonzero(kept), count
