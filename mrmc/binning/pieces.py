"""Pieces of genomes: reads joined by their overlaps until they span enough bases for a steady composition."""

from typing import NamedTuple

import numpy as np

from mrmc.binning.composition import count_words
from mrmc.binning.overlaps import Overlaps
from mrmc.methods.forest import flatten, root_of
from mrmc.native.jit import kernel
from mrmc.texts import Texts

# Longer pieces would leave too few to learn from.
MOST_SPAN = 16_000
# A crumb spans less than this part of a read: it is a few reads of a deep place that other pieces already cover.
CRUMB = 0.1
# Reads this much deeper than a piece come from a repeat, which may lead into another genome.
REPEAT_DEPTH = 2.5


class Links(NamedTuple):
    """Pairs that overlap, or belong to one fragment."""

    ends: np.ndarray
    strength: np.ndarray  # as in Overlaps; 0 in a repeat, and infinite within a fragment

    def among(self, chosen: np.ndarray) -> "Links":
        """Those with both ends in the sorted array `chosen`, as positions in it."""
        inside = np.isin(self.ends, chosen).all(axis=1)
        return Links(np.searchsorted(chosen, self.ends[inside]), self.strength[inside])


class Pieces(NamedTuple):
    of_stretch: np.ndarray
    words: np.ndarray  # counts of 4-mers, in which each base of the genome counts about once
    span: np.ndarray  # bases of genome; 0 for a piece with no 4-mer
    depth: np.ndarray
    links: Links


def join_pieces(stretches: Texts, fragment: np.ndarray, overlaps: Overlaps, depth: np.ndarray) -> Pieces:
    """`depth` is each stretch's depth in the sample, which for a contig is not its depth among the stretches."""
    links, link_depth = _safest_first(fragment, overlaps)
    spans = stretches.lengths / overlaps.depth
    roots = np.arange(stretches.size)
    root_spans, root_bases = spans.copy(), stretches.lengths.copy()
    # Deep samples leave hundreds of crumbs around a full piece. Apart, each would vote on it as a neighbour and
    # count in its bin's share, so a second pass joins them whatever the span or depth.
    for crumb_span in (0.0, CRUMB * np.median(stretches.lengths)):
        _join(roots, links.ends, link_depth, root_spans, root_bases, crumb_span)
    flatten(roots)
    piece = (np.cumsum(roots == np.arange(len(roots))) - 1)[roots]
    words, span = count_words(stretches, 1 / overlaps.depth, piece), np.bincount(piece, spans)

    ends = piece[links.ends]
    between = np.flatnonzero(ends[:, 0] != ends[:, 1])
    between = between[np.unique(np.sort(ends[between], axis=1) @ [len(span), 1], return_index=True)[1]]
    shallower = (np.bincount(piece, stretches.lengths) / span)[ends[between]].min(axis=1)
    strength = np.where(link_depth[between] < REPEAT_DEPTH * (shallower + 1), links.strength[between], 0)
    typical_depth = np.exp(np.bincount(piece, spans * np.log(depth)) / span)
    return Pieces(piece, words, words.sum(axis=1, dtype=float), typical_depth, Links(ends[between], strength))


def _safest_first(fragment: np.ndarray, overlaps: Overlaps) -> tuple[Links, np.ndarray]:
    """The links between stretches, and the depth at each: mates, then long overlaps outside repeats."""
    mates = np.flatnonzero(fragment[1:] == fragment[:-1])
    own, end = np.nonzero(overlaps.partner >= 0)
    other, strength = overlaps.partner[own, end], overlaps.strength[own, end]
    depth = np.maximum(overlaps.depth[own], overlaps.depth[other])
    order = np.argsort(depth / strength, kind="stable")
    ends = np.stack([np.r_[mates, own[order]], np.r_[mates + 1, other[order]]], axis=1)
    return Links(ends, np.r_[np.full(len(mates), np.inf), strength[order]]), np.r_[np.zeros(len(mates)), depth[order]]


@kernel
def _join(
    parents: np.ndarray, ends: np.ndarray, depths: np.ndarray, spans: np.ndarray, bases: np.ndarray, crumb_span: float
) -> None:
    for link in range(len(ends)):
        left, right = root_of(parents, ends[link, 0]), root_of(parents, ends[link, 1])
        shallower = min(bases[left] / spans[left], bases[right] / spans[right])
        fits = spans[left] + spans[right] <= MOST_SPAN and depths[link] < REPEAT_DEPTH * (shallower + 1)
        if left != right and (min(spans[left], spans[right]) < crumb_span if crumb_span else fits):
            kept = parents[max(left, right)] = min(left, right)
            spans[kept], bases[kept] = spans[left] + spans[right], bases[left] + bases[right]
