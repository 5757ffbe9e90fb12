"""What the machine, or the container, has to give."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

CGROUPS = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")


def _limits(controller: str, name: str) -> Iterator[list[str]]:
    """Yield the words of a limit file, in this process's control group and each one above it."""
    groups = {Path()}
    with suppress(OSError):
        for line in MEMBERSHIP.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if controller in controllers.split(","):
                innermost = Path(path.lstrip("/"))
                groups |= {innermost, *innermost.parents}
    for group in groups:
        with suppress(OSError):
            yield (CGROUPS / controller / group / name).read_text().split()


def memory() -> int:
    """Return the bytes of memory that this process may use."""
    limits = [*_limits("", "memory.max"), *_limits("memory", "memory.limit_in_bytes")]
    physical = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return min([physical, *(int(words[0]) for words in limits if words[0].isdigit())])


def cores() -> int:
    """Return the number of cores that this process may use."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    version_1 = zip(_limits("cpu", "cpu.cfs_quota_us"), _limits("cpu", "cpu.cfs_period_us"), strict=False)
    limits = [*_limits("", "cpu.max"), *(quota + period for quota, period in version_1)]
    quotas = [math.ceil(int(quota) / int(period)) for quota, period in limits if quota.isdigit()]
    return min([allowed, *quotas])
