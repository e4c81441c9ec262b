"""Hadoop's command line: files on the cluster, and the history of its jobs."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

from mrmc.errors import DataError
from mrmc.launcher.pig import runtime
from mrmc.launcher.pig.transcript import failure


class MissingError(DataError):
    """No file is at a location."""


def is_remote(location: object) -> bool:
    """Whether it is a URI, which Hadoop resolves, rather than a path on this machine."""
    return bool(re.match(r"[a-zA-Z][a-zA-Z0-9+.-]*://", str(location)))


def users_hadoop() -> str | None:
    home = os.environ.get("HADOOP_HOME")
    return (home and shutil.which("hadoop", path=Path(home, "bin"))) or shutil.which("hadoop")


class Client:
    def __init__(self, properties: dict[str, str]) -> None:
        self.options = [f"-D{name}={value}" for name, value in properties.items()]

    def fs(self, *arguments: object) -> str:
        """`hadoop fs ARGUMENTS`."""
        return self._run("org.apache.hadoop.fs.FsShell", *arguments)

    def files_at(self, *locations: str) -> list[str]:
        """The files that each location or pattern matches; for a folder, what is in it."""
        return self.fs("-ls", "-C", *locations).splitlines()

    def history(self, job_id: str) -> dict[str, Any]:
        """A finished MapReduce job's times and counters, with those of each task."""
        tool = "org.apache.hadoop.mapreduce.tools.CLI"
        return json.loads(self._run(tool, "-history", "all", job_id, "-format", "json"))

    def _run(self, main_class: str, *arguments: object) -> str:
        command = [*_java_with_hadoop(), main_class, *self.options, *map(str, arguments)]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
        if done.returncode:
            if missing := re.search(r"`(.*)': No such file or directory", done.stderr):
                raise MissingError(f"{missing[1]} does not exist. Check the path.")
            said = re.search(r"^(-?\w+: |Exception in ).*", done.stderr, re.MULTILINE)
            raise failure(done.stderr, f"Hadoop says: {said[0] if said else done.stderr.strip()[-500:]}")
        return done.stdout


def _java_with_hadoop() -> list[str]:
    if hadoop := users_hadoop():
        return [hadoop]
    java, jars = runtime.java(), runtime.fetched_pig().parent.parent / "lib" / "*"
    users = filter(None, map(os.environ.get, ("PIG_CONF_DIR", "HADOOP_CONF_DIR", "PIG_CLASSPATH")))
    classpath = [*users, str(runtime.SCRIPTS), str(jars)]
    return [str(java), "-XX:TieredStopAtLevel=1", "-classpath", os.pathsep.join(classpath)]
