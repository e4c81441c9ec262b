"""The requests to EMR's API: RunJobFlow for a new cluster, AddJobFlowSteps for one that runs."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from mrmc.errors import UsageError
from mrmc.launcher.emr.job import BOOTSTRAP, Job

Request = dict[str, Any]

# The first with Python 3.11.
OLDEST_RELEASE = (7, 1)
# AWS's present managed policies let EMR touch only what carries this tag.
MANAGED_TAG = {"for-use-with-amazon-emr-managed-policies": "true"}
# EMR gives Java most of a task's memory, and YARN counts the Python worker's too.
TASK_MEMORY = {
    "mapreduce.map.memory.mb": "3072",
    "mapreduce.map.java.opts": "-Xmx1024m",
    "mapreduce.reduce.memory.mb": "6144",
    "mapreduce.reduce.java.opts": "-Xmx3072m",
}


@dataclass(frozen=True)
class Machines:
    """A cluster to be started."""

    release: str
    nodes: int
    instance_type: str
    primary_type: str | None
    spot: bool
    subnet: str | None
    service_role: str
    instance_profile: str
    key_name: str | None
    tags: Mapping[str, str]
    log_uri: str | None

    def __post_init__(self) -> None:
        check_release(self.release)

    def __str__(self) -> str:
        core = f"{self.nodes} {'spot' if self.spot else 'on-demand'} {self.instance_type}"
        return f"1 on-demand {self.primary_type or self.instance_type} and {core} with {self.release}"


def check_release(label: str) -> None:
    found = re.fullmatch(r"emr-(\d+)\.(\d+)\.\d+", label)
    if not found or (int(found[1]), int(found[2])) < OLDEST_RELEASE:
        raise UsageError(f"The release must be emr-7.1.0 or later, which has Python 3.11, not {label!r}.")


def run_job_flow(job: Job, machines: Machines) -> Request:
    primary_type = machines.primary_type or machines.instance_type
    optional = {"Ec2SubnetId": machines.subnet, "Ec2KeyName": machines.key_name}
    bootstrap = {"Path": job.place(BOOTSTRAP), "Args": job.bootstrap_arguments()}
    return {
        "Name": job.work.rpartition("/")[2],
        "ReleaseLabel": machines.release,
        "Applications": [{"Name": "Hadoop"}, {"Name": "Pig"}],
        "Configurations": [{"Classification": "mapred-site", "Properties": TASK_MEMORY}],
        "Instances": {
            "InstanceGroups": [
                _group("MASTER", primary_type, 1, spot=False),
                _group("CORE", machines.instance_type, machines.nodes, machines.spot),
            ],
            "KeepJobFlowAliveWhenNoSteps": False,
            "TerminationProtected": False,
            **{name: value for name, value in optional.items() if value},
        },
        "BootstrapActions": [{"Name": "Install mrmc", "ScriptBootstrapAction": bootstrap}],
        "Steps": [_step(job, "TERMINATE_CLUSTER")],
        "LogUri": machines.log_uri or job.place("emr-logs/"),
        "ServiceRole": machines.service_role,
        "JobFlowRole": machines.instance_profile,
        "Tags": [{"Key": key, "Value": value} for key, value in (MANAGED_TAG | dict(machines.tags)).items()],
    }


def add_job_flow_steps(job: Job, cluster_id: str) -> Request:
    """A failure leaves the cluster, and other people's steps on it, alone."""
    return {"JobFlowId": cluster_id, "Steps": [_step(job, "CONTINUE")]}


def _step(job: Job, on_failure: str) -> Request:
    return {
        "Name": f"mrmc {job.subcommand}",
        "ActionOnFailure": on_failure,
        "HadoopJarStep": {"Jar": "command-runner.jar", "Args": job.step_command()},
    }


def _group(role: str, instance_type: str, count: int, spot: bool) -> Request:
    market = "SPOT" if spot else "ON_DEMAND"
    return {"InstanceRole": role, "InstanceType": instance_type, "InstanceCount": count, "Market": market}
