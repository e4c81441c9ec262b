"""cluster.pig on HDFS and YARN: how work is spread, what is shuffled, and the time beside VSEARCH.

Run it as `mrmc hadoop run -- python benchmarks/hadoop.py`.
"""

import filecmp
import json
import sys
from pathlib import Path

from harness import MRMC, Bench, main, row
from read_sets import amplicons, shotgun, vsearch

from mrmc.launcher.pig.client import Client

REDUCERS = 8


def counter(job: dict, name: str) -> int:
    groups = job["counters"].values()
    return sum(entry["totalValue"] for group in groups for entry in group if entry["counterName"] == name)


def on_yarn(bench: Bench, name: str, reads: Path, *options: object) -> float:
    command = [MRMC, "cluster", reads, "--force", "--no-report", *options, "-o"]
    embedded = bench.time(*command, "embedded")
    timing = bench.time(*command, "yarn", "--engine", "mapreduce", "--reducers", REDUCERS)
    if not filecmp.cmp(bench.work / "embedded/clusters.tsv", bench.work / "yarn/clusters.tsv", shallow=False):
        sys.exit(f"{name}: the engines disagree.")
    record = json.loads((bench.work / "yarn/run.json").read_text())
    comparisons = [task["comparisons"] for task in record["tasks"]]
    jobs = list(map(Client({}).history, record["jobs"]))
    # A task's own start includes its wait for a slot. Hadoop gives its one attempt under this name.
    attempts = [task["attempts"] for job in jobs for task in job["tasks"]]
    seconds = [(attempt["finishTime"] - attempt["startTime"]) / 1000 for attempt in attempts]
    row(
        name,
        f"{timing.seconds:.0f} s",
        f"{embedded.seconds:.0f} s",
        f"{max(comparisons) / sum(comparisons):.0%} of {sum(comparisons):,}",
        f"{sum(counter(job, 'REDUCE_SHUFFLE_BYTES') for job in jobs) / 1e6:,.0f} MB",
        f"{max(seconds):.0f} s; all {sum(seconds):.0f} s",
        f"{max(task['megabytes'] for task in record['tasks']):,} MB",
        f"{timing.seconds - record['seconds']['pig']:.0f} s, {timing.megabytes:,.0f} MB",
    )
    return timing.seconds


def header(bench: Bench) -> None:
    row(
        "input",
        "YARN",
        "embedded",
        "most comparisons in a task",
        "shuffled",
        "longest task",
        "largest worker",
        "client",
    )


def small(bench: Bench) -> None:
    on_yarn(bench, "500,000 amplicons, identity 0.97", amplicons(bench, 500_000))


def large(bench: Bench) -> None:
    """VSEARCH is stopped once it has taken twice as long."""
    reads = amplicons(bench, 5_000_000)
    limit = 2 * on_yarn(bench, "5,000,000 amplicons, identity 0.97", reads)
    row(f"VSEARCH on the same reads, allowed {limit:.0f} s", vsearch(bench, reads, 0.97, limit))


def cutoff(bench: Bench) -> None:
    on_yarn(bench, "5,000,000 amplicons, cutoff 0.5", amplicons(bench, 5_000_000), "--cutoff", 0.5)


def skewed(bench: Bench) -> None:
    reads = bench.work / "skewed.fasta"
    reads.write_bytes(amplicons(bench, 500_000).read_bytes() + amplicons(bench, 500_000, species=1).read_bytes())
    on_yarn(bench, "1,000,000 amplicons, half from one organism", reads)


def genomes(bench: Bench) -> None:
    on_yarn(bench, "1,000,000 shotgun reads of 150 bp, identity 0.97", shotgun(bench, 1_000_000, 150))


if __name__ == "__main__":
    main(header, small, large, cutoff, skewed, genomes)
