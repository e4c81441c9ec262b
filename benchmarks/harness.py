"""Time whole processes side by side, and print the table that the docs quote."""

import argparse
import compileall
import gzip
import math
import os
import platform
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

MRMC = Path(sys.executable).with_name("mrmc")
HERE = Path(__file__).resolve().parent
THREADS = 2
TIMED_OUT = 124


class Timing(NamedTuple):
    seconds: float
    megabytes: float
    cpu_seconds: float = 0

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:,.0f} MB" if self.seconds < math.inf else "stopped"

    def then(self, later: "Timing") -> "Timing":
        megabytes = max(self.megabytes, later.megabytes)
        return Timing(self.seconds + later.seconds, megabytes, self.cpu_seconds + later.cpu_seconds)


class Bench:
    """A benchmark script's settings. Each case is a function of a Bench; `main` runs those asked for."""

    def __init__(self, data: Path, work: Path) -> None:
        self.data, self.work = data, work

    def unpacked(self, name: str, pattern: str) -> Path:
        """The public files that match `pattern`, uncompressed and joined."""
        path = self.work / name
        if not path.exists():
            sources = sorted(self.data.glob(pattern)) or sys.exit(f"No {pattern} in {self.data}: see --data.")
            path.write_bytes(b"".join(gzip.decompress(source.read_bytes()) for source in sources))
        return path

    def simulated(self, name: str, *arguments: object) -> Path:
        """The folder that `mrmc simulate ARGUMENTS` writes, made once."""
        if not (self.work / name).exists():
            self.time(MRMC, "simulate", *arguments, "-o", name)
        return self.work / name

    def time(self, *command: object) -> Timing:
        """Wall time, the peak resident memory of the largest process, and CPU time."""
        words = [str(word) for word in command]
        for program in (words[0], "time"):
            if not shutil.which(program):
                sys.exit(f"{program} is not installed.")
        with tempfile.NamedTemporaryFile("r") as usage:
            # A child of this process would start with our peak memory as its own. A child of GNU time does not.
            timed = ["time", "--format", "%M %U %S", "--output", usage.name, *words]
            started = time.perf_counter()
            done = subprocess.run(timed, cwd=self.work, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)
            seconds = time.perf_counter() - started
            if words[0] == "timeout" and done.returncode == TIMED_OUT:
                return Timing(math.inf, 0)
            if done.returncode:
                sys.exit(f"{shlex.join(words)} failed:\n{done.stdout.decode()[-2000:]}")
            kilobytes, user, system = map(float, usage.read().split())
        return Timing(seconds, kilobytes / 1024, user + system)

    def typical(self, *command: object) -> Timing:
        """A command of under 10 s runs three more times and gives their median; a longer one runs once."""
        first = self.time(*command)
        if first.seconds >= 10:
            return first
        runs = sorted(self.time(*command) for _ in range(3))
        return runs[1]._replace(megabytes=max(run.megabytes for run in runs))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*names: str) -> None:
    print()
    row(*names)
    row(*["---"] * len(names))


def into(folder: str) -> tuple[object, ...]:
    """The options that send a command's result to `folder`, each time it runs."""
    return "-o", folder, "--force", "--threads", THREADS


def main(*cases, columns: tuple[str, ...] = ()) -> None:
    """With `columns`, the cases add their rows to one table."""
    by_name = {case.__name__: case for case in cases}
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(by_name)} (default: all)")
    parser.add_argument("--data", type=Path, default=HERE.parent.parent / "shared" / "data", help="public data")
    parser.add_argument("--work", type=Path, default=HERE / "work", help="folder for inputs and results")
    settings = parser.parse_args()
    settings.work.mkdir(parents=True, exist_ok=True)
    print(f"{platform.machine()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}", flush=True)
    for package in ("mrmc", "launcher", "udfs"):
        compileall.compile_dir(HERE.parent / package, quiet=1)  # as an installed copy is
    bench = Bench(settings.data.resolve(), settings.work.resolve())
    if columns:
        header(*columns)
    for name in settings.cases or by_name:
        by_name[name](bench)
