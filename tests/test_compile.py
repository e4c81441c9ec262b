import os
import subprocess
import sys
from pathlib import Path

import pytest

from mrmc.launcher.head_start import FIRST_KERNEL

# A kernel that other kernels call is loaded as a part of them.
UNREACHED = """
import sys, pkgutil, importlib, mrmc
from numba.core.dispatcher import Dispatcher
from mrmc.launcher.cli import cli

cli.main(["compile"], standalone_mode=False)
for module in pkgutil.walk_packages(mrmc.__path__, "mrmc."):
    importlib.import_module(module.name)
spaces = [vars(module) for name, module in sys.modules.items() if name.startswith("mrmc.")]
ours = {each for space in spaces for each in space.values() if isinstance(each, Dispatcher)}
called = {id(each.py_func.__globals__.get(name)) for each in ours for name in each.py_func.__code__.co_names}
kernels = [each for each in ours if each.targetoptions.get("nogil") and id(each) not in called]
print(len(kernels) > 20, *(f"{each.__module__}.{each.__name__}" for each in kernels if not each.signatures))
"""


@pytest.mark.slow
def test_compile_reaches_every_kernel():
    """If this names a new kernel, have a run in launcher/rehearsals.py call it."""
    assert subprocess.check_output([sys.executable, "-P", "-c", UNREACHED], text=True).split() == ["True"]


@pytest.mark.slow
def test_the_two_sides_of_a_first_run_leave_nothing_to_compile(tmp_path):
    def stored_after(*arguments):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        subprocess.run([sys.executable, "-P", *arguments], env=environment, check=True)
        return {path.name for path in tmp_path.glob("cache/*/*.nbc")}

    ahead = stored_after("-c", "from mrmc.launcher import head_start; head_start._compile_side_by_side()")
    reads = Path(__file__).parents[1] / "examples/sample1.fasta"
    run = "-c", "from mrmc.launcher.cli import main; main()", "cluster", reads, "-o", tmp_path / "out"
    assert stored_after(*run) == ahead
    assert any(name.startswith(FIRST_KERNEL) for name in ahead)
