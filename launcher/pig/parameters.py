"""Writing a value so that it reaches a quoted string of a Pig script unchanged."""

import re
import subprocess
from functools import cache
from pathlib import Path

from mrmc.errors import UsageError

PLAIN = re.compile(r"[0-9/][\w/.+-]*|[A-Za-z]\w*", re.ASCII)
# Pig splits a location at commas and Hadoop expands patterns; neither has an escape that works everywhere.
SPECIAL_IN_LOCATIONS = re.compile(r"[,*?\[\]{}\\\x00-\x1f]")


def param(name: str, value: object, pig: Path) -> list[str]:
    """The arguments for `pig` that set $name."""
    text = str(value)
    if PLAIN.fullmatch(text):
        return ["-param", f"{name}={text}"]
    if found := re.search(r"[\\\x00-\x1f]", text):
        raise UsageError(f"Pig cannot take the {found[0]!r} in {text!r}. Use a name without it.")
    if "'" in text:
        text = text.replace("'", "\\\\'" if _eats_backslashes(pig) else "\\'")
    # Inside double quotes, backticks run nothing.
    text = text.replace("$", "\\$").replace('"', '\\"')
    return ["-param", f'{name}="{text}"']


def literal_location(path: object) -> str:
    if found := SPECIAL_IN_LOCATIONS.search(str(path)):
        raise UsageError(f"Pig gives the {found[0]!r} in {path} a meaning of its own. Use a name without it.")
    return str(path)


@cache
def version_of(pig: Path) -> tuple[int, ...]:
    said = subprocess.run([pig, "-version"], stdin=subprocess.DEVNULL, capture_output=True, text=True).stdout
    found = re.search(r"Apache Pig version (\d+)\.(\d+)\.(\d+)", said)
    return tuple(map(int, found.groups())) if found else ()


def _eats_backslashes(pig: Path) -> bool:
    """Before 0.18.0 (PIG-5362), substitution removes one level of them."""
    return version_of(pig) < (0, 18)
