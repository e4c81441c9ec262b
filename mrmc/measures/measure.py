"""What a measure is: a named tuple of arrays, with five compiled steps that the searches call.

Sequences are known by rank. A distance is an exact fraction, the pair (edits, total); between sketches, the
edits are mismatches. Two sequences are within a bound, or *close*, when their distance is no greater.
"""

from fractions import Fraction
from typing import Any, Protocol

import numpy as np
from numba.extending import overload

from mrmc.native.jit import INNER_OPTIONS, inner

Ratio = tuple[int, int]
TOO_FAR = -1
# Where totals vary, linkage counts distances in steps of 1 / (this x 10,000), which most small totals divide.
ROUND_TOTAL = 2**2 * 3**3 * 7 * 11 * 13


class Measure(Protocol):
    @property
    def size(self) -> int:
        """The number of sequences."""

    @property
    def joins_closest(self) -> bool:
        """Whether greedy clustering puts a sequence with the closest centroid, or with the first."""

    @property
    def strands(self) -> int:
        """2 if `distance` can also compare the query's reverse complement, else 1."""

    @property
    def common_total(self) -> int:
        """The total of every distance, or ROUND_TOTAL."""

    def token_counts(self, members: np.ndarray) -> np.ndarray:
        """At most how many tokens each of these sequences has."""

    def tile_bytes(self) -> int:
        """The room that a sequence takes in the index's tiles."""

    def work_bytes(self) -> int:
        """The room that `focus` and `distance` need in the scratch space."""


def bound_of(threshold: Fraction) -> Ratio:
    return (1 - threshold).as_integer_ratio()


@inner
def allowed(total: int, bound: Ratio) -> int:
    """The most edits in `total` that are within the bound."""
    return total * bound[0] // bound[1]


@inner
def checked(edits: int, total: int, bound: Ratio) -> Ratio:
    return edits if edits * bound[1] <= total * bound[0] else TOO_FAR, total


def _step(declared: Any) -> Any:
    """In kernels, a call goes to the measure's own compiled method of that name."""

    @overload(declared, jit_options=INNER_OPTIONS | {"forceinline": True}, strict=False)
    def choose(measure: Any, *_: Any) -> Any:
        return getattr(measure.instance_class, declared.__name__).py_func

    return declared


@_step
def enter(measure: Measure, index: Any, scratch: Any, sequence: int, slot: int) -> None:
    """Post a sequence's tokens in the index."""


@_step
def focus(measure: Measure, scratch: Any, query: int) -> None:
    """Get ready for calls of `gather` and `distance` with this query."""


@_step
def gather(measure: Measure, index: Any, scratch: Any, query: int, window: Ratio, bound: Ratio) -> Any:
    """List in `scratch.candidates` every slot of the window that may be within the bound; return how many."""


@_step
def prefilter(measure: Measure, index: Any, scratch: Any, query: int, rows: Ratio, bound: Ratio) -> Any:
    """May raise the LEAST of some first candidates in this range of rows, or make it exact. Returns the next row."""


@_step
def distance(measure: Measure, scratch: Any, query: int, target: int, strand: int, least: int, bound: Ratio) -> Any:
    """The distance on one strand, whose edits are TOO_FAR if it passes the bound; they are at least `least`."""
