"""Hadoop's configuration files for one machine: on loopback, on free ports, and tuned for small jobs."""

import socket
from contextlib import ExitStack
from pathlib import Path
from xml.etree import ElementTree

Properties = dict[str, object]

HOST = "127.0.0.1"
# In the environment of each daemon, task and worker of a cluster. Its value is the cluster's folder.
MARK = "MRMC_HADOOP_MEMBER"
# A task's JVM takes up to 1 GB of this, which leaves 2 GB for its Python worker.
CONTAINER_MB = 3072
# An application master lingers for 5 s after its job, and the next job should not wait for that.
MASTERS = 2
JVM_OPTIONS = [
    "-Xmx1g",
    "-XX:TieredStopAtLevel=1",
    "-XX:+UseSerialGC",
    "-XX:-UsePerfData",
    "-Dpython.import.site=false",
    "-Djava.net.preferIPv4Stack=true",
    "--add-opens=java.base/java.lang=ALL-UNNAMED",
]
NAMENODE_WEB = "dfs.namenode.http-address"
YARN_WEB = "yarn.resourcemanager.webapp.address"
HISTORY_WEB = "mapreduce.jobhistory.webapp.address"
SHUFFLE_PORT = "mapreduce.shuffle.port"
ADDRESSES = [
    "dfs.namenode.rpc-address",
    NAMENODE_WEB,
    "dfs.datanode.address",
    "dfs.datanode.ipc.address",
    "dfs.datanode.http.address",
    "yarn.resourcemanager.address",
    "yarn.resourcemanager.admin.address",
    "yarn.resourcemanager.scheduler.address",
    "yarn.resourcemanager.resource-tracker.address",
    YARN_WEB,
    "yarn.nodemanager.address",
    "yarn.nodemanager.localizer.address",
    "yarn.nodemanager.webapp.address",
    "mapreduce.jobhistory.address",
    "mapreduce.jobhistory.admin.address",
    HISTORY_WEB,
]
# Under its usual name it would set Pig's logging too.
LOGGING = "hadoop.log4j"
LOG4J = """\
log4j.rootLogger=${log.level},stderr
log4j.appender.stderr=org.apache.log4j.ConsoleAppender
log4j.appender.stderr.target=System.err
log4j.appender.stderr.layout=org.apache.log4j.PatternLayout
log4j.appender.stderr.layout.ConversionPattern=%d %p %c{1}: %m%n
"""


def write(folder: Path, jars: Path, tasks: int) -> None:
    """Fill `folder`/conf for a cluster that runs `tasks` tasks at once."""
    conf = folder / "conf"
    # The daemons look for their web pages, which Maven's jars lack.
    for name in ("hdfs", "datanode", "static"):
        (conf / "webapps" / name).mkdir(parents=True, exist_ok=True)
    (conf / LOGGING).write_text(LOG4J)
    shuffle_port, *ports = _free_ports(1 + len(ADDRESSES))
    addresses = {name: f"{HOST}:{port}" for name, port in zip(ADDRESSES, ports, strict=True)}
    classpath = f"{conf},{jars}/*"

    def of(service: str) -> Properties:
        return {name: address for name, address in addresses.items() if name.startswith(service)}

    files: dict[str, Properties] = {
        "core-site.xml": _core(folder, addresses["dfs.namenode.rpc-address"]),
        "hdfs-site.xml": _hdfs() | of("dfs"),
        "yarn-site.xml": _yarn(folder, classpath, tasks) | of("yarn"),
        "mapred-site.xml": _mapreduce(classpath, tasks) | of("mapreduce") | {SHUFFLE_PORT: shuffle_port},
        "capacity-scheduler.xml": _scheduler(tasks),
        # A job's application master listens on all interfaces, whatever is set. This makes it refuse other hosts.
        "hadoop-policy.xml": {"security.service.authorization.default.hosts": HOST},
    }
    for name, properties in files.items():
        _write_xml(conf / name, properties)


def read(conf: Path) -> dict[str, str]:
    entries = (entry for file in conf.glob("*-site.xml") for entry in ElementTree.parse(file).getroot())
    return {entry.findtext("name", ""): entry.findtext("value", "") for entry in entries}


def _core(folder: Path, namenode: str) -> Properties:
    return {
        "fs.defaultFS": f"hdfs://{namenode}",
        "hadoop.tmp.dir": folder / "data",
        "hadoop.security.authorization": "true",
        "ipc.client.connect.retry.interval": 200,
    }


def _hdfs() -> Properties:
    return {
        "dfs.replication": 1,
        "dfs.datanode.hostname": HOST,
        "dfs.namenode.safemode.extension": 0,
        "dfs.namenode.safemode.min.datanodes": 1,
        "dfs.client.block.write.locateFollowingBlock.initial.delay.ms": 25,
        "dfs.client.block.write.locateFollowingBlock.retries": 10,
        # A web page in the user's browser can reach loopback too.
        "dfs.webhdfs.rest-csrf.enabled": "true",
    }


def _yarn(folder: Path, classpath: str, tasks: int) -> Properties:
    return {
        "yarn.application.classpath": classpath,
        "yarn.resourcemanager.hostname": HOST,
        "yarn.resourcemanager.connect.retry-interval.ms": 200,
        "yarn.resourcemanager.connect.max-wait.ms": 60_000,
        "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": 100,
        "yarn.webapp.enable-rest-app-submissions": "false",
        "yarn.scheduler.maximum-allocation-mb": (tasks + MASTERS) * CONTAINER_MB,
        "yarn.nodemanager.hostname": HOST,
        "yarn.nodemanager.aux-services": "mapreduce_shuffle",
        "yarn.nodemanager.log-dirs": folder / "logs" / "tasks",
        "yarn.nodemanager.resource.memory-mb": (tasks + MASTERS) * CONTAINER_MB,
        "yarn.nodemanager.admin-env": f"{MARK}={folder}",
        "yarn.nodemanager.env-whitelist": "JAVA_HOME,PATH,LANG,TZ,NUMBA_CACHE_DIR",
        "yarn.nodemanager.container-monitor.enabled": "false",
        "yarn.nodemanager.pmem-check-enabled": "false",
        "yarn.nodemanager.vmem-check-enabled": "false",
        # It would take the only node out of service when the disk is 90% full.
        "yarn.nodemanager.disk-health-checker.enable": "false",
        "yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage": 100,
    }


def _mapreduce(classpath: str, tasks: int) -> Properties:
    options = " ".join(JVM_OPTIONS)
    return {
        "mapreduce.framework.name": "yarn",
        "mapreduce.application.classpath": classpath,
        "yarn.app.mapreduce.am.command-opts": options,
        "yarn.app.mapreduce.am.resource.mb": CONTAINER_MB,
        "yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms": 100,
        **{f"mapreduce.{kind}.java.opts": options for kind in ("map", "reduce")},
        **{f"mapreduce.{kind}.memory.mb": CONTAINER_MB for kind in ("map", "reduce")},
        **{f"mapreduce.{kind}.speculative": "false" for kind in ("map", "reduce")},
        **{f"mapreduce.job.running.{kind}.limit": tasks for kind in ("map", "reduce")},
        "mapreduce.job.reduce.slowstart.completedmaps": 1.0,
        # A job with one mapper and at most one reducer runs inside its master, which saves two JVMs.
        "mapreduce.job.ubertask.enable": "true",
        "mapreduce.job.ubertask.maxmaps": 1,
        "mapreduce.client.submit.file.replication": 1,
        "mapreduce.client.completion.pollinterval": 100,
        "mapreduce.client.progressmonitor.pollinterval": 100,
        "pig.jobcontrol.sleep": 100,
    }


def _scheduler(tasks: int) -> Properties:
    return {
        "yarn.scheduler.capacity.root.queues": "default",
        "yarn.scheduler.capacity.root.default.capacity": 100,
        "yarn.scheduler.capacity.maximum-am-resource-percent": (MASTERS + 0.5) / (tasks + MASTERS),
        "yarn.scheduler.capacity.node-locality-delay": -1,
    }


def _free_ports(count: int) -> list[int]:
    with ExitStack() as held:
        return [held.enter_context(socket.create_server((HOST, 0))).getsockname()[1] for _ in range(count)]


def _write_xml(path: Path, properties: Properties) -> None:
    root = ElementTree.Element("configuration")
    for name, value in properties.items():
        entry = ElementTree.SubElement(root, "property")
        ElementTree.SubElement(entry, "name").text = name
        ElementTree.SubElement(entry, "value").text = str(value)
    ElementTree.indent(root)
    ElementTree.ElementTree(root).write(path, encoding="utf-8")
