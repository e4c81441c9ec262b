"""What an amplicon run did, and where it lost many reads, in words."""

from pathlib import Path

import numpy as np

from mrmc.amplicon.primers import Primer
from mrmc.amplicon.settings import Steps
from mrmc.errors import DataError
from mrmc.reads.files import AnyPath
from mrmc.reads.layout import Layout
from mrmc.result import Clustering, Reason
from mrmc.settings import Settings

NOTABLE_LOSS = 0.2
SAMPLES_NAMED = 8
LIKELY_CAUSES = {
    Reason.EMPTY: "An earlier trimming step probably left nothing of them.",
    Reason.NO_PRIMER: "They may be another amplicon, or start with poor bases. Name the right primers with --primers.",
    Reason.NOT_MERGED: "The amplicon may be too long for the mates to overlap, or their ends too poor. "
    "--unmerged forward keeps the first mate.",
    Reason.LENGTH: "They may be primer dimers, or --min-length and --max-length may not suit this amplicon.",
    Reason.LOW_QUALITY: "The reads' ends may be poor. Raise --max-error-rate, or --truncate single reads.",
    Reason.RARE: "The sample may be shallow or its reads noisy. Lower --min-size to keep more.",
    Reason.CHIMERA: "Primers that were not trimmed, or many PCR cycles, do this. Check --primers.",
    Reason.EXCLUDED: "They belong to taxa named in --exclude, often the host's.",
}


def explain_losses(result: Clustering) -> list[str]:
    """A sentence for each step at which some sample loses over a fifth of the reads that reach it."""
    fates, names, warnings = result.fates(), result.records.sample_names, []
    reaching = fates.sum(axis=1)
    if empty := [names[sample] for sample in np.flatnonzero(reaching == 0)]:
        warnings.append(f"No reads in {_some(empty)}. The table has a column of zeros for each.")
    for reason, cause in LIKELY_CAUSES.items():
        share = fates[:, reason] / np.maximum(reaching, 1)
        if hit := [
            f"{names[i]} ({share[i]:.0%})" for i in np.argsort(-share, kind="stable") if share[i] > NOTABLE_LOSS
        ]:
            warnings.append(f'Many reads were left out as "{reason.text}" in {_some(hit)}. {cause}')
        reaching = reaching - fates[:, reason]
    return warnings


def nothing_left(result: Clustering) -> DataError:
    lost = result.fates().sum(axis=0)
    reason = Reason(int(lost.argmax()))
    return DataError(
        f'No read is left: {lost[reason]:,} of {lost.sum():,} are "{reason.text}". {LIKELY_CAUSES[reason]}'
    )


def describe_steps(
    layout: Layout, primers: list[Primer], steps: Steps, settings: Settings, taxonomy: AnyPath | None, taxa: list[str]
) -> tuple[list[str], list[str]]:
    """Sentences for the methods paragraph: those before the one on clustering, and those after it."""
    named = ", ".join(p.letters if p.name == p.letters else f"{p.name} ({p.letters})" for p in primers)
    is_paired = any(lane.reverse for lanes in layout.samples.values() for lane in lanes)
    unmerged = "dropped" if steps.unmerged == "drop" else "represented by their first mate"
    before = [
        primers and f"Primers, with any spacers before them, were trimmed: {named}.",
        is_paired and f"Pairs were merged with posterior qualities; those without an overlap were {unmerged}.",
        steps.truncate and f"Single reads were cut to {steps.truncate} bases.",
        f"Reads with an N or over {100 * steps.max_error_rate:g} expected errors per 100 bases were dropped.",
        steps.min_length and f"Reads under {steps.min_length} bases were dropped.",
        steps.max_length and f"Reads over {steps.max_length} bases were dropped.",
    ]
    after = [
        steps.denoise
        and f"Exact variants of {steps.least_reads} reads or more were found by UNOISE's rule (alpha {steps.alpha:g}).",
        not steps.denoise and steps.least_reads > 1 and f"OTUs with fewer than {steps.least_reads} reads were dropped.",
        steps.chimeras and "Chimeras were removed de novo, with parents at least twice as abundant.",
        f"Remaining reads were counted with the closest representative at {float(settings.thresholds[0]) * 100:g}% "
        "identity or more.",
        taxonomy
        and f"Representatives were classified against {Path(taxonomy).name} by shared 8-mers, down to the last rank "
        f"with a bootstrap confidence of {steps.confidence:g}.",
        taxa and f"These were excluded: {', '.join(taxa)}.",
    ]
    return [text for text in before if isinstance(text, str)], [
        text for text in after if text and isinstance(text, str)
    ]


def _some(names: list[str]) -> str:
    more = len(names) - SAMPLES_NAMED
    return ", ".join(names[:SAMPLES_NAMED]) + (f" and {more:,} more samples" if more > 0 else "")
