"""Diversity, ordinations and tests of a result, for the report and as tables. This module takes seconds to load."""

import re
from pathlib import Path

import numpy as np

from mrmc.cluster.formats.handover import TREE
from mrmc.cluster.report.features import feature_label
from mrmc.cluster.report.samples import FEWEST_ORDINATED, Cohort, Findings, ordination
from mrmc.cluster.result import Clustering
from mrmc.community import comparisons, diversity
from mrmc.community.groups import MOST_GROUPS, SMALLEST_GROUP, Grouping
from mrmc.counts import Counts
from mrmc.output.rows import write_columns, write_matrix, write_rows
from mrmc.progress import log
from mrmc.tables.rows import MISSING
from mrmc.taxonomy.ranks import sum_by_rank

STATISTICS = "statistics"
COLUMNS_TESTED = 5


def analyse(
    result: Clustering, cohort: Cohort, annotations: dict[str, list[str]], compare: tuple[str, ...], folder: Path
) -> Findings:
    """Writes the tables too. The tree is read from `folder`."""
    seen, places = np.unique(cohort.even.columns, return_inverse=True)
    table = Counts((len(cohort.used), len(seen)), cohort.even.rows, places, cohort.even.values).dense()
    names = [result.levels[0].names[feature] for feature in seen]
    newick = (folder / TREE).read_text("utf-8", "surrogateescape") if (folder / TREE).exists() else ""
    phylogeny = diversity.on_tree(newick, names)
    log.info(f"Comparing {len(table):,} samples, at {cohort.depth:,} reads each.")
    alpha = diversity.within(table, phylogeny)
    distances = diversity.between(table, phylogeny) if len(table) >= FEWEST_ORDINATED else {}
    axes = {name: diversity.ordinate(matrix) for name, matrix in distances.items()}

    groupings, notes = _groupings(annotations, compare, cohort.used)
    levels = {result.unit: ([feature_label(result, feature) for feature in seen.tolist()], table)}
    if by_rank := sum_by_rank(result.taxonomy or [], cohort.even.transposed()):
        rank = "genus" if "genus" in by_rank else list(by_rank)[-1]
        levels = {rank: (by_rank[rank].labels, by_rank[rank].counts.dense().T)} | levels
    findings = Findings(
        alpha,
        {name: ordination(own.samples.to_numpy(), own.proportion_explained.to_numpy()) for name, own in axes.items()},
        {grouping.column: grouping.sizes for grouping in groupings},
        [],
        [],
        notes,
    )
    for grouping in groupings:
        for name, values in alpha.items():
            findings.tests.extend(comparisons.compare_values(grouping, name, values))
        for name, matrix in distances.items():
            findings.tests.extend(comparisons.compare_distances(grouping, name, matrix, axes[name]))
        for level, (taxa, counts) in levels.items():
            findings.differences.extend(comparisons.compare_taxa(grouping, level, taxa, counts))

    samples = [result.records.sample_names[sample] for sample in cohort.used]
    (own := folder / STATISTICS).mkdir()
    write_matrix(own / "rarefied.tsv", ["#OTU ID", *samples], names, table.T)
    for name, matrix in distances.items():
        write_matrix(own / f"{re.sub('[ -]', '_', name).lower()}.tsv", ["sample", *samples], samples, matrix.data)
    _write_findings(findings, samples, own)
    return findings


def _groupings(
    annotations: dict[str, list[str]], compare: tuple[str, ...], used: np.ndarray
) -> tuple[list[Grouping], list[str]]:
    every = [
        Grouping.of(column, ["" if annotations[column][i].lower() in MISSING else annotations[column][i] for i in used])
        for column in compare or annotations
    ]
    testable, notes = [grouping for grouping in every if grouping.can_be_tested], []
    if unfit := [grouping.column for grouping in every if not grouping.can_be_tested]:
        needs = f"from 2 to {MOST_GROUPS} groups with at least {SMALLEST_GROUP} samples each"
        notes.append(f"Not tested, since a test needs {needs}: {', '.join(unfit)}.")
    if small := [grouping.column for grouping in testable if len(grouping.rows) == 2 * SMALLEST_GROUP]:
        notes.append(f"Three samples against three cannot give a permutation p below 0.1: {', '.join(small)}.")
    if not compare and len(testable) > COLUMNS_TESTED:
        rest = ", ".join(grouping.column for grouping in testable[COLUMNS_TESTED:])
        return testable[:COLUMNS_TESTED], [*notes, f"Tested only if --compare names them: {rest}."]
    return testable, notes


def _write_findings(findings: Findings, samples: list[str], folder: Path) -> None:
    write_columns(folder / "alpha.tsv", {"sample": samples, **findings.alpha})
    axes = {f"{name} {i}": axis for name, own in findings.ordinations.items() for i, axis in enumerate(own["axes"], 1)}
    if axes:
        write_columns(folder / "ordination.tsv", {"sample": samples, **axes})
    for name, rows in {"tests": findings.tests, "differences": findings.differences}.items():
        if rows:
            write_rows(folder / f"{name}.tsv", rows[0], map(dict.values, rows))
