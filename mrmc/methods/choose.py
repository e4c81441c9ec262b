"""The method that some settings ask for."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mrmc.measures.measure import Measure, bound_of
from mrmc.measures.pairs import hits_on
from mrmc.methods.greedy import centroid_of, greedy
from mrmc.settings import Settings

if TYPE_CHECKING:
    from mrmc.methods.linkage import Dendrogram


class Partitions(NamedTuple):
    representatives: list[np.ndarray]  # each sequence's, at each threshold
    hits: np.ndarray  # on those of the first threshold
    dendrogram: "Dendrogram | None" = None


def partition(measure: Measure, abundance: np.ndarray, settings: Settings) -> Partitions:
    bounds, dendrogram = [bound_of(threshold) for threshold in settings.thresholds], None
    if settings.method == "greedy":
        hits = [greedy(measure, bound) for bound in bounds]
        return Partitions(list(map(centroid_of, hits)), hits[0])

    from mrmc.methods.components import components
    from mrmc.methods.linkage import linkage
    from mrmc.methods.opti import opti

    if settings.method == "opti":
        found = [opti(measure, bound) for bound in bounds]
    elif settings.link == "single" and not settings.tree:
        found = [components(measure, bound) for bound in bounds]
    else:
        dendrogram = linkage(measure, bound_of(min(settings.thresholds)), abundance, settings.link)
        found = [dendrogram.cut(bound) for bound in bounds]
    return Partitions(found, hits_on(measure, found[0]), dendrogram if settings.tree else None)
