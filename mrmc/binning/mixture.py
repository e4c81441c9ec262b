"""A mixture of heavy-tailed clouds of one shape, in which longer pieces scatter less."""

from typing import NamedTuple

import numpy as np

from mrmc.binning.pieces import Pieces

# Features are scaled so that counting alone gives a piece of this span a variance of about 1.
UNIT_SPAN = 10_000
# Composition drifts along a genome, so precision grows more slowly than span.
PRECISION_POWER = 0.85
# The scatter in the log of depth that is never held against a piece.
DEPTH_SCATTER = 0.2
# Of Student's t. Its tails keep prophages and repeats from dragging a cloud about.
FREEDOM = 8


class Points(NamedTuple):
    features: np.ndarray  # composition, then depth in the last column
    precision: np.ndarray
    span: np.ndarray
    stands_for: np.ndarray  # how many pieces
    has_depth: bool = True

    @classmethod
    def of(cls, pieces: Pieces, chosen: np.ndarray | slice, count: np.ndarray | float = 1.0) -> "Points":
        # The quarter makes the root of a small count unbiased, so that short pieces lie where long ones do.
        words, span = pieces.words[chosen], pieces.span[chosen]
        composition = 2 * np.sqrt(UNIT_SPAN * (words + 0.25) / (words.sum(axis=1, keepdims=True) + 0.25))
        features = np.c_[composition, np.log(pieces.depth[chosen]) / DEPTH_SCATTER]
        return cls(features, (span / UNIT_SPAN) ** PRECISION_POWER, span, np.broadcast_to(count, len(span)))

    def views(self) -> tuple["Points", "Points"]:
        """Composition alone, and depth alone."""
        composition = self._replace(features=self.features[:, :-1], has_depth=False)
        return composition, self._replace(features=self.features[:, -1:])

    def along_main_axes(self, axes: int) -> "Points":
        """The same points with composition reduced to its principal components."""
        weight = self.precision * self.stands_for
        centred = self.features[:, :-1] - np.average(self.features[:, :-1], axis=0, weights=weight)
        directions = np.linalg.eigh((centred.T * weight) @ centred)[1][:, ::-1][:, :axes]
        return self._replace(features=np.c_[centred @ directions, self.features[:, -1]])


class Mixture(NamedTuple):
    whitening: np.ndarray  # makes the clouds round
    centres: np.ndarray  # after whitening
    shares: np.ndarray

    @classmethod
    def fitted(cls, points: Points, membership: np.ndarray, typicality: np.ndarray | float = 1.0) -> "Mixture":
        """The maximisation step. `membership` has a row per point and a column per cloud."""
        features, dimensions = points.features, points.features.shape[1]
        weight = membership * typicality * (points.precision * points.stands_for)[:, None] + 1e-12
        centres = weight.T @ features / weight.sum(axis=0)[:, None]
        scatter = (features.T * weight.sum(axis=1)) @ features - (centres.T * weight.sum(axis=0)) @ centres
        # Shrunk towards the noise of counting, which matters when pieces are few.
        trust = len(features) / (len(features) + dimensions)
        shape = trust * scatter / points.stands_for.sum() + (1 - trust) * np.eye(dimensions)
        shape[-1, -1] += points.has_depth
        whitening = np.linalg.inv(np.linalg.cholesky(shape)).T
        sizes = points.stands_for @ membership + 1e-9
        return cls(whitening, centres @ whitening, sizes / sizes.sum())

    @classmethod
    def settled(cls, points: Points, membership: np.ndarray) -> "Mixture":
        """Fitted once more, with less weight on the points that proved untypical."""
        return cls.fitted(points, membership, cls.fitted(points, membership).judge(points)[1])

    def judge(self, points: Points) -> tuple[np.ndarray, np.ndarray]:
        """The expectation step: each point's membership in each cloud, and how typical of it the point is."""
        places = points.features @ self.whitening
        squares = np.einsum("ij,ij->i", places, places)[:, None] - 2 * places @ self.centres.T
        squares = np.maximum(squares + (self.centres**2).sum(axis=1), 0) * points.precision[:, None]
        degrees = FREEDOM + places.shape[1]
        typicality = degrees / (FREEDOM + squares)
        return softmax(degrees / 2 * np.log(typicality) + np.log(self.shares)), typicality


def softmax(logs: np.ndarray) -> np.ndarray:
    odds = np.exp(logs - logs.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
