"""One real HDFS and YARN cluster for all the tests that need one.

    from hadoop_cluster import ON_HADOOP, hadoop  # noqa: F401

    pytestmark = ON_HADOOP

    def test_something(hadoop):
        mrmc("pig", ..., "-x", "mapreduce", env=hadoop)

A job with one mapper and one reducer runs inside its application master, without retries or a timeout.
To test those, set mapreduce.job.ubertask.enable=false.
"""

import os
import shutil
from pathlib import Path
from unittest.mock import patch

import pytest
from support import MRMC, missing

from mrmc.launcher.hadoop import config
from mrmc.launcher.hadoop.cluster import Cluster
from mrmc.launcher.pig import runtime

ON_HADOOP = [pytest.mark.hadoop, pytest.mark.xdist_group("hadoop")]
SHARED = pytest.StashKey[Cluster]()
# These tests start about a hundred JVMs, and each would verify the same jars again.
UNVERIFIED = ["-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote"]


def needs_hadoop():
    if not shutil.which("java") or not (runtime.daemons_home().exists() or shutil.which("mvn")):
        missing("Java or Maven")


@pytest.fixture(scope="session")
def hadoop(request, tmp_path_factory):
    """The environment of a user of the cluster, with `pig`, `hadoop` and `mrmc` on PATH.

    With MRMC_TEST_HADOOP set to the folder of a running cluster, that one is used.
    """
    # Each module that imports this fixture gets a copy of it, so the cluster is kept where all copies look.
    stash = request.config.stash
    if SHARED not in stash:
        needs_hadoop()
        cluster = Cluster(Path(os.environ.get("MRMC_TEST_HADOOP") or tmp_path_factory.mktemp("hadoop")))
        with patch.object(config, "JVM_OPTIONS", config.JVM_OPTIONS + UNVERIFIED):
            if cluster.start(tasks=2):
                request.config.add_cleanup(cluster.stop)
        stash[SHARED] = cluster
    environment = os.environ | stash[SHARED].variables() | {"PIG_OPTS": " ".join(UNVERIFIED)}
    return environment | {"PATH": os.pathsep.join([str(MRMC.parent), environment["PATH"]])}
