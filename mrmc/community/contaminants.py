"""Features that negative controls have more often than samples do: decontam's prevalence method (Davis et al. 2018)."""

from functools import cache
from typing import NamedTuple

import numpy as np

from mrmc.counts import Counts

THRESHOLD = 0.1
# With a smaller expected count in any cell, the chi-squared test gives way to Fisher's.
LEAST_EXPECTED = 5


class Prevalence(NamedTuple):
    """Of a feature that some control has."""

    feature: int
    in_controls: int
    in_samples: int
    score: float | None  # None for a feature that was seen only once

    @property
    def is_contaminant(self) -> bool:
        return self.score is not None and self.score < THRESHOLD


class Screening(NamedTuple):
    """Controls and samples with no reads take no part."""

    controls: int
    samples: int
    features: list[Prevalence]

    @property
    def is_possible(self) -> bool:
        """Whether even the clearest case, a feature in every control and little else, would be flagged."""
        clearest = self.controls, int(self.controls < 2), self.controls, self.samples
        return min(self.controls, self.samples) > 0 and (_score(*clearest) or 0) < THRESHOLD


def screen(counts: Counts, is_control: np.ndarray) -> Screening:
    has_reads = counts.column_totals() > 0
    controls, samples = int((has_reads & is_control).sum()), int((has_reads & ~is_control).sum())
    in_controls, in_samples = (
        np.bincount(counts.rows[kind[counts.columns]], minlength=counts.shape[0]).tolist()
        for kind in (is_control, ~is_control)
    )
    seen = [(feature, *pair) for feature, pair in enumerate(zip(in_controls, in_samples, strict=True)) if pair[0]]
    return Screening(controls, samples, [Prevalence(i, a, b, _score(a, b, controls, samples)) for i, a, b in seen])


@cache
def _score(in_controls: int, in_samples: int, controls: int, samples: int) -> float | None:
    """A one-sided p: of the chi-squared test with Yates's correction, or the mid-p of Fisher's exact test."""
    from scipy import stats

    present, everyone = in_controls + in_samples, controls + samples
    if present < 2 or not samples:
        return None
    table = [[in_controls, controls - in_controls], [in_samples, samples - in_samples]]
    expected = stats.contingency.expected_freq(table)
    if expected.min() < LEAST_EXPECTED:
        null = stats.hypergeom(everyone, present, controls)
        return float(null.sf(in_controls) + null.pmf(in_controls) / 2)
    half = float(stats.chi2_contingency(table).pvalue) / 2
    return half if in_controls > expected[0, 0] else 1 - half
