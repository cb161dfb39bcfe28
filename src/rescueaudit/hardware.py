"""What this process may use of the machine: its affinity, and the limits of its control groups."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_MEMBERSHIP, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quotas = [*_limits("", "cpu.max"), *_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return min([cores, *(math.ceil(quota / period) for quota, period in quotas)])


def usable_memory_mb() -> int:
    import psutil

    limits = [*_limits("", "memory.max"), *_limits("", "memory.high")]
    limits += _limits("memory", "memory.limit_in_bytes")
    return min([psutil.virtual_memory().total, *(limit for (limit,) in limits)]) // 2**20


def _limits(controller: str, *files: str) -> Iterator[list[int]]:
    """The numbers in `files`, for this process's group and each above it that sets a limit.

    Version 2 of control groups has one tree, whose controller is "". No limit is "max" there, and -1 before.
    """
    lines = _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else []
    for _, controllers, name in (line.split(":", 2) for line in lines):
        if controller in controllers.split(","):
            group = Path(name.lstrip("/"))
            for folder in (_GROUPS / controller / level for level in (group, *group.parents)):
                with suppress(OSError, ValueError):
                    numbers = [int(word) for file in files for word in (folder / file).read_text().split()]
                    if min(numbers) > 0:
                        yield numbers
