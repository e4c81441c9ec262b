"""The package as users get it: built, installed far from the checkout, and not writable."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv

import pytest
from pig_support import amplicons, needs_pig
from support import ROOT, partition, read_tsv, write_fasta

from mrmc.launcher.pig import runtime

pytestmark = [pytest.mark.install, pytest.mark.pig, pytest.mark.xdist_group("install")]
SOURCES = ["mrmc", "udfs", "launcher", "pig", "setup.cfg", "pyproject.toml", "README.md", "LICENSE", ".gitignore"]
# Root writes anywhere unless it gives this right up.
HEEDING_PERMISSIONS = ["setpriv", "--bounding-set=-dac_override"] if os.getuid() == 0 else []


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    """A repository of today's sources, and an environment with mrmc's libraries but not mrmc."""
    needs_pig()
    place = tmp_path_factory.mktemp("install")
    (place / "source").mkdir()
    for name in SOURCES:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, place / "source" / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / name, place / "source")
    for step in "init", "add .", "-c user.name=test -c user.email=test@example.invalid commit -m sources":
        run("git", *step.split(), cwd=place / "source")
    venv.create(place / "my env", symlinks=True)
    (next(place.glob("my env/lib/*/site-packages")) / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    return place


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_both_engines_work_when_installed_read_only(place, origin, tmp_path):
    programs, packages = place / "my env" / "bin", next(place.glob("my env/lib/*/site-packages"))
    requirement = f"git+{(place / 'source').as_uri()}"
    if origin == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path, place / "source")  # by way of the sdist
        requirement = next(tmp_path.glob("*.whl"))
    shutil.rmtree(packages / "mrmc", ignore_errors=True)
    run(programs / "python", "-m", "pip", "install", "--no-deps", "--ignore-installed", requirement, cwd=tmp_path)

    reads = write_fasta(tmp_path / "reads.fasta", amplicons(300))
    # Both installations lie at one path, so the second finds the first one's kernels in this cache.
    caches = {"XDG_CACHE_HOME": str(place / "cache"), "MRMC_CACHE": str(runtime.cache_folder())}
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"} | caches
    run("chmod", "-R", "a-w", packages)
    try:
        assert subprocess.run([*HEEDING_PERMISSIONS, "touch", packages / "mrmc" / "x"], check=False).returncode
        mrmc = [*HEEDING_PERMISSIONS, programs / "mrmc"]
        run(*mrmc, "cluster", reads, "-o", "embedded", "--cutoff", 0.5, "--no-report", cwd=tmp_path, env=environment)
        run(*mrmc, "pig", reads, "-o", "pig", cwd=tmp_path, env=environment)
    finally:
        run("chmod", "-R", "u+w", packages)

    assert run(programs / "mrmc-udf", "--bridge").stdout.strip() == str(packages / "mrmc" / "pig" / "bridge.py")
    clusters = partition(read_tsv(tmp_path / "pig" / "greedy.tsv"))
    assert clusters == partition(read_tsv(tmp_path / "embedded" / "clusters.tsv"))
    assert 1 < len(clusters) < 300
