"""The docs' links lead somewhere, and their commands on the shipped examples run."""

import os
import re
import subprocess
import sys

import pytest
from support import MRMC, ROOT, read_tsv

PAGES = [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md"))]


def anchors(page):
    titles = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), anchor


@pytest.fixture
def checkout(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    return {"cwd": tmp_path, "check": True, "env": os.environ | {"PATH": f"{MRMC.parent}:{os.environ['PATH']}"}}


@pytest.mark.parametrize("page", ["README.md", "docs/cluster.md", "docs/consensus.md"])
def test_commands_on_the_examples(page, checkout):
    commands = re.findall(r"^(?:\./run )?(mrmc (?!pig).* examples/.*)", (ROOT / page).read_text(), re.MULTILINE)
    assert commands
    for command in commands:
        subprocess.run(["bash", "-c", command], **checkout)


def test_the_python_example(checkout):
    (program,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/cluster.md").read_text(), re.DOTALL)
    subprocess.run([sys.executable, "-c", program + "assert table.to_numpy().sum() == len(labels) == 600"], **checkout)


def test_no_cluster_of_the_example_mixes_species(checkout):
    subprocess.run(["bash", "-c", "mrmc cluster examples/sample*.fasta -o out --no-report"], **checkout)
    sources = [row["source"] for row in read_tsv(ROOT / "examples/truth.tsv")]
    clusters = [row["cluster"] for row in read_tsv(checkout["cwd"] / "out/clusters.tsv")]
    assert len(set(zip(sources, clusters, strict=True))) == len(set(clusters)) <= len(set(sources)) + 3
