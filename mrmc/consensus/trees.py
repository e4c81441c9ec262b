"""Hierarchical clustering. Trees are scipy's linkage matrices."""

import numpy as np
from scipy.cluster.hierarchy import linkage

from mrmc.consensus.distances import condensed
from mrmc.native.jit import kernel


def grow(distances: np.ndarray, drawn: np.ndarray, method: str) -> np.ndarray:
    return linkage(condensed(distances, drawn), method)


@kernel
def cut(tree: np.ndarray, k: int) -> np.ndarray:
    """Undo the last k - 1 merges. Unlike scipy's `fcluster`, this gives k clusters also where heights tie."""
    leaves = len(tree) + 1
    labels = np.zeros(2 * leaves - 1, np.int64)
    for undone in range(len(tree)):
        merge = len(tree) - 1 - undone
        labels[int(tree[merge, 0])] = labels[leaves + merge]
        labels[int(tree[merge, 1])] = undone + 1 if undone + 1 < k else labels[leaves + merge]
    return labels[:leaves]
