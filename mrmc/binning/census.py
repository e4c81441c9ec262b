"""How many genomes there are: start with too many clouds, and merge those that one genome could explain."""

from typing import NamedTuple

import numpy as np

from mrmc.binning.mixture import Mixture, Points
from mrmc.binning.pieces import Links

AXES = 20
SPAN_PER_FIRST_CLOUD = 600_000
FEWEST_FIRST_CLOUDS, MOST_FIRST_CLOUDS = 8, 80
# With fewer, any handful of points looks like a tight cloud.
POINTS_PER_CLOUD_OR_AXIS = 8
STEPS_PER_MERGE = 5
# In standard deviations. Two clouds fitted to one genome's plain scatter lie about 2 apart.
LEAST_SEPARATION = 2.5
# Prophages, plasmids and rRNA genes stand out from their genome, but are small beside it. So the
# separation asked for grows by this much times the ratio of the two spans, the larger taken as a genome's.
PER_SPAN_RATIO = 0.35
SMALL_GENOME, LARGE_GENOME = 600_000, 4_000_000
# Few points separate by chance: this much more, over the root of their number.
FOR_CHANCE = 4.0
FEW_LINKS = 5


class Census(NamedTuple):
    membership: np.ndarray  # a row per point, a column per bin
    distinctness: np.ndarray  # of each two bins: their separation over that which one genome could show
    places: np.ndarray  # the points, in the space where the clouds are round


def count_genomes(points: Points, links: Links, bins: int | None) -> Census:
    """Merge the least distinct clouds until all are distinct, or until `bins` are left."""
    afforded = len(points.span) // POINTS_PER_CLOUD_OR_AXIS + 1
    points = points.along_main_axes(min(AXES, afforded))
    clouds = np.clip(points.span @ points.stands_for // SPAN_PER_FIRST_CLOUD, FEWEST_FIRST_CLOUDS, MOST_FIRST_CLOUDS)
    membership = _first_clouds(points, max(min(int(clouds), afforded), 3 * (bins or 0)))
    while True:
        typicality: np.ndarray | float = 1.0
        for _ in range(STEPS_PER_MERGE):
            mixture = Mixture.fitted(points, membership, typicality)
            membership, typicality = mixture.judge(points)
        apart = _distinctness(points, links, mixture, membership, np.minimum(typicality, 1))
        if len(apart) <= bins if bins else apart.min() >= 1:
            return Census(membership, apart, points.features @ mixture.whitening)
        kept, gone = np.unravel_index(apart.argmin(), apart.shape)
        membership[:, kept] += membership[:, gone]
        membership = np.delete(membership, gone, axis=1)


def _first_clouds(points: Points, clouds: int) -> np.ndarray:
    """Greedy k-means++, among precise points."""
    rng, features = np.random.default_rng(0), points.features
    weight, norms = points.precision * points.stands_for, (features**2).sum(axis=1)
    nearest, squares = np.zeros(len(features), np.int64), np.full(len(features), 4 * norms.max() + 1)
    for cloud in range(min(clouds, len(features))):
        chance = weight * points.precision * (squares + 1e-9)
        tried = rng.choice(len(features), 8, p=chance / chance.sum())
        offers = np.maximum(norms[tried, None] - 2 * features[tried] @ features.T + norms, 0)
        best = offers[(np.minimum(offers, squares) @ weight).argmin()]
        nearest[best < squares] = cloud
        squares = np.minimum(squares, best)
    return (nearest[:, None] == np.unique(nearest)).astype(float)


def _distinctness(
    points: Points, links: Links, mixture: Mixture, membership: np.ndarray, typicality: np.ndarray
) -> np.ndarray:
    """The separation of each two clouds, over that which one genome could show."""
    places = points.features @ mixture.whitening
    bases = membership * (points.span * points.stands_for)[:, None] + 1e-9
    spans, weight = bases.sum(axis=0), bases * typicality
    weight /= weight.sum(axis=0)
    centres = weight.T @ places
    shapes = np.stack([(places.T * column) @ places for column in weight.T]) - centres[:, :, None] * centres[:, None]
    # Pieces with no overlap all have a depth of 1, which is no sign of a tight cloud.
    depth_axis = mixture.whitening[-1]
    shapes += (weight.T @ (0.5 / points.precision))[:, None, None] * np.outer(depth_axis, depth_axis)
    gaps = centres[:, None] - centres
    variances = np.einsum("abi,aij,abj->ab", gaps, shapes, gaps, optimize=True)
    separation = (gaps**2).sum(axis=2) / np.sqrt(np.maximum((variances + variances.T) / 2, 1e-12))

    # Links took no part in making the clouds, so they are a second opinion: those of one genome cross freely.
    sureness = np.minimum(points.precision[links.ends].min(axis=1), links.strength > 0)
    crossing = (membership[links.ends[:, 0]].T * sureness) @ membership[links.ends[:, 1]]
    crossing += crossing.T
    ends = crossing.sum(axis=1)
    separation *= 1 - crossing / (np.minimum.outer(ends, ends) + FEW_LINKS)

    ratio = np.clip(np.maximum.outer(spans, spans), SMALL_GENOME, LARGE_GENOME) / np.minimum.outer(spans, spans)
    members = membership.sum(axis=0) + 1e-9
    needed = LEAST_SEPARATION + PER_SPAN_RATIO * ratio + FOR_CHANCE / np.sqrt(np.minimum.outer(members, members))
    return separation / needed + np.diag(np.full(len(spans), np.inf))
