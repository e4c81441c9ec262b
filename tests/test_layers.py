"""Imports run one way: launcher -> udfs -> mrmc."""

import ast
import subprocess
import sys

import pytest
from support import ROOT


def imported(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                parent = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from (f"{parent}{alias.name}." for alias in node.names)


@pytest.mark.parametrize(
    ("folder", "above"),
    [("mrmc", ("mrmc.udfs.", "mrmc.launcher.", "mrmc.pig.", "click.")), ("udfs", ("mrmc.launcher.", "click."))],
)
def test_no_layer_imports_one_above_it(folder, above):
    names = list(imported(folder))
    assert "numpy." in names
    assert [name for name in names if name.startswith(above)] == []


def test_help_loads_no_heavy_library():
    program = (
        "import sys; from mrmc.launcher.cli import cli; cli(['--help'], standalone_mode=False); print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-I", "-c", program], capture_output=True, text=True, check=True).stdout
    assert "mrmc.launcher.commands.cluster" in loaded
    assert not {"numpy", "numba", "flask", "boto3"} & set(loaded.split())
