"""`mrmc cluster --engine local|mapreduce`: cluster.pig from read files to a result folder."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from fractions import Fraction
from typing import Any

from mrmc.clustering import all_empty, log_summary, save
from mrmc.errors import UsageError
from mrmc.launcher.pig import runtime
from mrmc.launcher.pig.client import is_remote
from mrmc.launcher.pig.inputs import STAGED, find_samples, stage_samples
from mrmc.launcher.pig.parts import read_clustering, read_tasks
from mrmc.launcher.pig.results import remote_result
from mrmc.launcher.pig.session import Engine, Session, open_session
from mrmc.measures.choose import explain_cutoffs
from mrmc.output.folder import result_folder, write_run_record
from mrmc.progress import Stages, log
from mrmc.settings import Settings
from mrmc.udfs.staged import Tally

SCRIPT = runtime.SCRIPTS / "cluster.pig"
OUTPUTS = ("reads", "representatives", "trees", "tasks")
# How `udfs.staged.stage` starts the first header of each batch.
BATCH_MARK = "> "
BASES_PER_REDUCER = 300_000_000


def script_parameters(settings: Settings, threshold: Fraction, reducers: int) -> dict[str, Any]:
    """For one of the thresholds, on staged reads. The script also needs INPUT and OUTPUT."""
    if settings.method == "opti":
        raise UsageError("The method opti weighs all pairs at once, so it runs only on the embedded engine.")
    one = replace(settings, thresholds=(threshold,), tree=settings.tree and threshold == min(settings.thresholds))
    keywords = one.keywords() | {"cutoff" if settings.sketching else "identity": float(threshold)}
    return {name.upper(): value for name, value in keywords.items()} | {"REDUCERS": reducers, "MARK": BATCH_MARK}


def run(
    reads: Sequence[str],
    output: str,
    settings: Settings,
    engine: Engine,
    reducers: int | None = None,
    report: bool = True,
    force: bool = False,
) -> None:
    """A local result has the embedded engine's files; a remote one keeps Pig's part files."""
    script_parameters(settings, settings.thresholds[0], 1)  # refuse before any work
    stages = Stages()
    with nullcontext() if is_remote(output) else result_folder(output, force) as local, open_session(engine) as session:
        samples = find_samples(session, reads)
        with nullcontext((session.place("out"), local)) if local else remote_result(session, output, force) as result:
            location, folder = result
            with stages.timed("stage"):
                tallies = stage_samples(session, samples)
            total = sum(tallies.values(), Tally())
            if total.reads == total.empty_reads:
                raise all_empty(samples)
            reducers = reducers or max(2, -(-total.bases // BASES_PER_REDUCER))
            with stages.timed("pig"):
                levels = _run_levels(session, settings, reducers, location)
            facts: dict[str, Any] = {"engine": engine.mode, "reducers": reducers, "jobs": [j.id for j in session.jobs]}
            if not local:
                _record_remote(folder, settings, total, inputs=samples, seconds=stages, stored=levels, **facts)
                log.info(f"{total.reads:,} reads: part files in {output}.")
                return
            with stages.timed("fetch"):
                fetched = session.fetch("out")
                clustering = read_clustering([fetched / level for level in levels], settings, tallies)
            clustering.inputs, clustering.stages = samples, stages
            clustering.notes = explain_cutoffs(settings, total.bases // total.records)
            save(clustering, folder, "cluster", report, **facts, tasks=read_tasks(fetched / levels[0]))
    log_summary(clustering)


def _run_levels(session: Session, settings: Settings, reducers: int, location: str) -> list[str]:
    """Run the script for each threshold, and return the names of their folders."""
    names = [f"{float(threshold):g}" for threshold in settings.thresholds]
    for name, threshold in zip(names, settings.thresholds, strict=True):
        places = {"INPUT": session.place(STAGED), "OUTPUT": f"{location}/{name}"}
        session.run(SCRIPT, places | script_parameters(settings, threshold, reducers))
    return names


def _record_remote(folder: Any, settings: Settings, total: Tally, **facts: Any) -> None:
    write_run_record(folder, "cluster", parameters=settings.keywords(), **total.account(), **facts)
