"""Time whole processes side by side, and print the table that the docs quote."""

import argparse
import gzip
import math
import os
import platform
import shlex
import shutil
import statistics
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

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:,.0f} MB" if self.seconds < math.inf else "stopped"

    def then(self, later: "Timing") -> "Timing":
        return Timing(self.seconds + later.seconds, max(self.megabytes, later.megabytes))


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
        """Wall time and the peak resident memory of the largest process."""
        words = [str(word) for word in command]
        if not shutil.which(words[0]):
            sys.exit(f"{words[0]} is not installed.")
        with tempfile.TemporaryFile() as log:
            started = time.perf_counter()
            process = subprocess.Popen(words, cwd=self.work, stdout=log, stderr=log)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - started
            if words[0] == "timeout" and os.waitstatus_to_exitcode(status) == TIMED_OUT:
                return Timing(math.inf, 0)
            if status:
                log.seek(0)
                sys.exit(f"{shlex.join(words)} failed:\n{log.read().decode()[-2000:]}")
        return Timing(seconds, usage.ru_maxrss / 1024)

    def typical(self, *command: object) -> Timing:
        """A command of under 10 s runs three more times and gives their median; a longer one runs once."""
        first = self.time(*command)
        if first.seconds >= 10:
            return first
        runs = [self.time(*command) for _ in range(3)]
        return Timing(statistics.median(run.seconds for run in runs), max(run.megabytes for run in runs))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def main(*cases) -> None:
    by_name = {case.__name__: case for case in cases}
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(by_name)} (default: all)")
    parser.add_argument("--data", type=Path, default=HERE.parent.parent / "shared" / "data", help="public data")
    parser.add_argument("--work", type=Path, default=HERE / "work", help="folder for inputs and results")
    settings = parser.parse_args()
    settings.work.mkdir(parents=True, exist_ok=True)
    print(f"{platform.machine()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}", flush=True)
    bench = Bench(settings.data.resolve(), settings.work.resolve())
    for name in settings.cases or by_name:
        by_name[name](bench)
