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
# A thread reserves about 100 MB for its stack, heap and BLAS buffer, and `ulimit -v` counts that.
ADDRESS_SPACE_PER_THREAD = 500_000_000


def available_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quotas = [
        *_cgroup_numbers("", "cpu.max"),
        *_cgroup_numbers("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us"),
    ]
    if (address_space := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
        quotas.append([address_space, ADDRESS_SPACE_PER_THREAD])
    return min([cores, *(math.ceil(quota / period) for quota, period in quotas if quota > 0)])


def available_memory() -> int:
    import psutil

    used = psutil.Process().memory_info()
    free = [psutil.virtual_memory().available]
    for controller, file in ("", "memory.max"), ("memory", "memory.limit_in_bytes"):
        for group in _cgroups(controller):
            with suppress(OSError, ValueError):  # absent, or "max"
                free.append(int((group / file).read_text()) - max(used.rss, _held_in(group)))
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


def _held_in(group: Path) -> int:
    """By all its processes, without the file cache, which gives way."""
    lines = (group / "memory.stat").read_text().splitlines() if (group / "memory.stat").exists() else []
    sizes = dict(line.split() for line in lines)
    names = ("anon", "shmem") if "anon" in sizes else ("total_rss", "total_shmem")
    return sum(int(sizes.get(name, 0)) for name in names)


def _cgroup_numbers(controller: str, *files: str) -> Iterator[list[int]]:
    """The numbers in `files`, for each of our cgroups that sets them."""
    for group in _cgroups(controller):
        with suppress(OSError, ValueError):  # absent, or "max"
            yield [int(word) for file in files for word in (group / file).read_text().split()]


def _cgroups(controller: str) -> Iterator[Path]:
    """The folder of our cgroup and of each one above it ("" is cgroup v2)."""
    lines = OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else []
    for _, controllers, group in (line.split(":", 2) for line in lines):
        if controller in controllers.split(","):
            own = Path(group.lstrip("/"))
            yield from (CGROUPS / controller / level for level in (own, *own.parents))
