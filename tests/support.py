"""Helpers for all tests."""

import csv
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SHARED_DATA = ROOT.parent / "shared" / "data"
MRMC = Path(sys.executable).with_name("mrmc")


def shared(name):
    """A file of public data, which is not part of the project."""
    if not (SHARED_DATA / name).exists():
        pytest.skip(f"{name} is not beside this checkout")
    return SHARED_DATA / name


def missing(what):
    """Skip for want of a program, except under CI."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is missing")


def mrmc(*arguments, expect=0, **options):
    done = subprocess.run([MRMC, *map(str, arguments)], capture_output=True, text=True, check=False, **options)
    assert done.returncode == expect, done.stderr
    return done


def read_tsv(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def write_fasta(path, sequences, prefix="r"):
    Path(path).write_text("".join(f">{prefix}{i}\n{sequence}\n" for i, sequence in enumerate(sequences)))
    return path


def partition(rows, column="cluster"):
    """Clusters as sets of (sample, read id), whatever their names."""
    clusters = {}
    for row in rows:
        clusters.setdefault(row[column], set()).add((row["sample"], row["read_id"]))
    return {frozenset(members) for members in clusters.values()}
