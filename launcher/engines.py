"""Where `mrmc cluster` runs. This module loads quickly."""

from collections.abc import Sequence
from typing import Any

import mrmc
from mrmc.cluster.settings import ClusterSettings
from mrmc.errors import UsageError
from mrmc.launcher.supervisor import supervise

EMBEDDED = "embedded"
ENGINES = (EMBEDDED, "local", "tez", "mapreduce")
ONLY_ON_PIG = ("reducers", "queue", "properties", "python", "ship")


def cluster_on(engine: str, reads: Sequence[str], output: str, **given: Any) -> None:
    """`given` are the keywords of `cluster_reads`, and those of ONLY_ON_PIG."""
    on_pig = {name: given.pop(name) for name in ONLY_ON_PIG}
    if engine != EMBEDDED:
        _on_pig(engine, reads, output, on_pig, given)
    elif any(on_pig.values()) or any("://" in place for place in (*reads, output)):
        raise UsageError(
            f"URIs, --reducers, --queue, --python, --ship and -D need --engine {' or '.join(ENGINES[1:])}."
        )
    else:
        supervise(output)
        if not given["cutoff"]:
            from mrmc.launcher.head_start import share_compiling

            share_compiling(given["threads"])
        mrmc.cluster_reads(reads, output, **given)


def _on_pig(mode: str, reads: Sequence[str], output: str, on_pig: dict[str, Any], given: dict[str, Any]) -> None:
    from mrmc.cluster.extras import Extras
    from mrmc.launcher.pig import cluster
    from mrmc.launcher.pig.session import Engine

    extras = Extras.of(*(given.pop(name) for name in ("report", "formats", "metadata", "groups")))
    threads, force, add_to, reference = (given.pop(name) for name in ("threads", "force", "add_to", "reference"))
    if add_to or reference or {"uc", "clstr"} & set(extras.formats):
        raise UsageError("--add-to, --reference and the formats uc and clstr need --engine embedded.")
    reducers = on_pig.pop("reducers")
    engine = Engine(mode, threads=threads, **on_pig)
    cluster.run(reads, output, ClusterSettings.of(**given), engine, reducers, extras, force)
