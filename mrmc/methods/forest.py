"""Disjoint sets of sequences, each known by its best-ranked member."""

import numpy as np

from mrmc.native.jit import inner, kernel
from mrmc.native.words import signed, unsigned


@inner
def root_of(parents: np.ndarray, member: int) -> int:
    member = unsigned(member)
    while parents[member] != signed(member):
        parents[member] = parents[unsigned(parents[member])]
        member = unsigned(parents[member])
    return signed(member)


@kernel
def unite(parents: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Join each pair in turn. Returns a row per pair: the two roots, equal where they were joined already."""
    roots = np.empty((len(left), 2), np.int64)
    for pair in range(len(left)):
        a, b = root_of(parents, left[pair]), root_of(parents, right[pair])
        roots[pair, 0], roots[pair, 1] = min(a, b), max(a, b)
        parents[max(a, b)] = min(a, b)
    return roots


@kernel
def flatten(parents: np.ndarray) -> None:
    """Point every member at its root."""
    for member in range(len(parents)):
        parents[member] = parents[parents[member]]
