"""A run is `mrmc consensus` in a process and a folder of its own, so cancelling it is safe at any moment."""

import json
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any

from mrmc.launcher.ui.form import RESULT
from mrmc.output.folder import RUN_RECORD, is_full

# -P keeps the folder, and so any uploaded file, off the module path.
MRMC = (sys.executable, "-P", "-c", "from mrmc.launcher.cli import main; main()")
SECONDS_TO_STOP = 2


class Run:
    def __init__(self, folder: Path, arguments: list[str]) -> None:
        self.result, self.log = folder / RESULT, folder / ".progress"
        self.command = command_line(arguments)
        self.cancelled = False
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                [*MRMC, *arguments], cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    @property
    def state(self) -> str:
        code = self.process.poll()
        return "running" if code is None else "done" if code == 0 else "cancelled" if self.cancelled else "failed"

    def cancel(self) -> None:
        self.cancelled |= self.state == "running"
        self.process.terminate()
        try:
            self.process.wait(SECONDS_TO_STOP)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()

    def status(self) -> dict[str, Any]:
        state = self.state
        record = json.loads((self.result / RUN_RECORD).read_bytes()) if state == "done" else {}
        log = self.log.read_text(errors="replace")
        if state == "failed" and "Error: " not in log and is_full(self.log):
            log += f"\nError: the disk of {self.log.parent} is full. Free some space."
        return {"state": state, "command": self.command, "log": log, "files": record.get("files", [])}


def command_line(arguments: list[str]) -> str:
    return shlex.join(["mrmc", *arguments])
