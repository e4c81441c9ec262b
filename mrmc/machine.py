"""The cores and memory that this process may use, within its affinity, cgroup and ulimit."""

import math
import os
import resource
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mrmc.errors import SetupError

CGROUPS = Path("/sys/fs/cgroup")
OWN_CGROUPS = Path("/proc/self/cgroup")
# Asking the system costs more than a small job is worth.
ALWAYS_FITS = 64 << 20


def available_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quotas = [
        *_cgroup_numbers("", "cpu.max"),
        *_cgroup_numbers("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us"),
    ]
    return min([cores, *(math.ceil(quota / period) for quota, period in quotas if quota > 0)])


def available_memory() -> int:
    import psutil

    used = psutil.Process().memory_info()
    limits = [*_cgroup_numbers("", "memory.max"), *_cgroup_numbers("memory", "memory.limit_in_bytes")]
    free = [psutil.virtual_memory().available, *(limit - used.rss for (limit,) in limits)]
    address_space = resource.getrlimit(resource.RLIMIT_AS)[0]
    if address_space != resource.RLIM_INFINITY:
        free.append(address_space - used.vms)
    return max(0, min(free))


def require_memory(needed: float, work: str, advice: str) -> None:
    """Refuse `work` now, rather than be killed in the middle of it."""
    if needed > ALWAYS_FITS and needed > 0.9 * (free := available_memory()):
        raise SetupError(
            f"{work} needs about {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB are free. {advice}"
        )


def _cgroup_numbers(controller: str, *files: str) -> Iterator[list[int]]:
    """The numbers in `files`, for our cgroup and each one above it that sets them ("" is cgroup v2)."""
    lines = OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else []
    for _, controllers, group in (line.split(":", 2) for line in lines):
        if controller in controllers.split(","):
            own = Path(group.lstrip("/"))
            for level in (own, *own.parents):
                with suppress(OSError, ValueError):  # absent, or "max"
                    texts = [(CGROUPS / controller / level / file).read_text() for file in files]
                    yield [int(word) for word in " ".join(texts).split()]
