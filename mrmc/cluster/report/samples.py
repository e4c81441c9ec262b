"""Which samples the report compares, and what it says of them without loading a library of statistics."""

from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from mrmc.community.depth import even_depth, rarefied
from mrmc.community.pca import pca
from mrmc.counts import Counts
from mrmc.output.rows import Rows

FEWEST_ORDINATED, FEATURES_IN_PCA = 3, 2000


class Cohort(NamedTuple):
    """Samples by number."""

    depth: int
    used: np.ndarray
    shallow: np.ndarray
    controls: np.ndarray
    even: Counts  # a row for each used sample, with `depth` reads

    @classmethod
    def of(cls, by_sample: Counts, is_control: np.ndarray, depth: int | None) -> "Cohort":
        totals = by_sample.row_totals()
        depth = depth or even_depth(totals[~is_control])
        used, shallow = (np.flatnonzero(~is_control & kind) for kind in (totals >= depth, totals < depth))
        even = rarefied(by_sample, used, depth) if len(used) else by_sample.take(0, 0)
        return cls(depth, used, shallow, np.flatnonzero(is_control), even)


class Findings(NamedTuple):
    """Lists of values follow the used samples."""

    alpha: dict[str, list[float]]
    ordinations: dict[str, dict[str, Any]]
    groups: dict[str, dict[str, int]]  # the sizes of each tested column's groups
    tests: Rows
    differences: Rows
    notes: list[str]


def ordination(points: np.ndarray, shares: np.ndarray) -> dict[str, Any]:
    points = points[:, :2] * np.where(points[0, :2] > 0, -1, 1)  # the sign of an eigenvector is arbitrary
    return {"axes": points.T.round(5).tolist(), "shares": shares[:2].round(4).tolist()}


def first_look(cohort: Cohort) -> Findings:
    even, ordinations = cohort.even, {}
    if len(cohort.used) >= FEWEST_ORDINATED and even.shape[1] > 1:
        with threadpool_limits(1, "blas"):
            roots = np.sqrt(even.transposed().take(0, FEATURES_IN_PCA).dense().T / cohort.depth)
            ordinations["Hellinger"] = ordination(*pca(roots, 2))
    return Findings({"Richness": np.diff(even.row_starts()).tolist()}, ordinations, {}, [], [], [])
