"""The processors that kernels are built for."""

import os
import platform
import zlib
from functools import cache
from typing import Any, NamedTuple

# What each level of x86-64 adds to the one before it, in LLVM's words.
_LEVELS = {
    "x86-64": set(),
    "x86-64-v2": {"cx16", "popcnt", "sahf", "sse3", "sse4.1", "sse4.2", "ssse3"},
    "x86-64-v3": {"avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave"},
    "x86-64-v4": {"avx512bw", "avx512cd", "avx512dq", "avx512f", "avx512vl"},
}


class Target(NamedTuple):
    """A processor, as LLVM names it."""

    cpu: str
    features: str = ""

    @property
    def name(self) -> str:
        """A name for it that is fit for a file."""
        return f"{self.cpu}-{zlib.crc32(self.features.encode()):08x}" if self.features else self.cpu

    def machine(self) -> Any:
        """Return LLVM's generator of code for it, with Numba's settings."""
        target = llvm().Target.from_triple(llvm().get_process_triple())
        relocation = {"x86_64": "static", "ppc64le": "pic"}.get(platform.machine(), "default")
        return target.create_target_machine(self.cpu, self.features, opt=3, reloc=relocation, jit=True)


@cache
def llvm() -> Any:
    """Return LLVM's bindings, ready for use."""
    from llvmlite import binding

    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    return binding


def all_targets() -> list[Target]:
    """Return the targets that serve every processor of this architecture, or else this processor alone."""
    return [Target(level) for level in _LEVELS] if platform.machine() == "x86_64" else [best_target()]


@cache
def best_target() -> Target:
    """Return the best target that this processor can run. Numba's settings can ask for a lesser one."""
    has_feature = llvm().get_host_cpu_features()
    cpu = os.environ.get("NUMBA_CPU_NAME")
    allowed = os.environ.get("NUMBA_CPU_FEATURES", "" if cpu == "generic" else has_feature.flatten())
    if platform.machine() != "x86_64":
        return Target(cpu or llvm().get_host_cpu_name(), allowed)
    usable = {name for name, is_present in has_feature.items() if is_present and f"+{name}" in allowed.split(",")}
    best = "x86-64"
    for level, needed in _LEVELS.items():
        if not needed <= usable:
            break
        best = level
        if level == cpu:
            break
    return Target(best)
