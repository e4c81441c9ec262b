"""Running the user's command beside a cluster."""

import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from mrmc.errors import UsageError
from mrmc.launcher.hadoop.cluster import Cluster

SECONDS_TO_CLEAN_UP = 60


def run_on_new_cluster(command: Sequence[str], folder: Path | None, tasks: int | None) -> int:
    # Closing the terminal must not leave the daemons behind. Under nohup the signal stays ignored.
    if signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="mrmc-hadoop-") as temporary:
        cluster = Cluster(folder or Path(temporary))
        variables = cluster.variables()
        if command[0] != cluster.command.name and not shutil.which(command[0], path=variables["PATH"]):
            raise UsageError(f"{command[0]} is not a program on PATH.")
        with cluster.running(tasks):
            return _run_to_end(command, variables)


def _run_to_end(command: Sequence[str], variables: dict[str, str]) -> int:
    """The command's exit code, as a shell gives it."""
    with subprocess.Popen(command, env=os.environ | variables) as process:
        try:
            status = process.wait()
        except KeyboardInterrupt:
            # Ctrl-C has reached the command too, and a second signal would cut its cleaning up short. `kill` has not.
            for end, seconds in [(process.terminate, 10), (process.kill, SECONDS_TO_CLEAN_UP)]:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(seconds)
                end()
            raise
    return status if status >= 0 else 128 - status
