"""Where a build's programs are: those of this tree, or of an installed TimeWarp to compare it with."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from harness import BUILD, ROOT, program

WORKLOAD_SOURCES = ROOT / "tests/benchmarks/workloads"
# The programs that time one part of the engine, and their folders in a build tree.
PART_BENCHMARKS = {
    "transport_benchmark": "tests/comm",
    **{source.stem: "tests/benchmarks" for source in sorted(ROOT.glob("tests/benchmarks/*_benchmark.cpp"))},
}


def field(file: Path, name: str) -> str:
    """The value on the first line such as `name : value` or `name=value`."""
    found = re.search(rf"^{name}\s*[:=]\s*?(.*)$", file.read_text(), re.MULTILINE)
    return found[1].strip() if found else "unknown"


def cmake_setting(name: str) -> str:
    return field(BUILD / "CMakeCache.txt", f"{name}:[A-Z]+")


def our_program(name: str) -> Path:
    """A shipped program, a part's benchmark or a workload."""
    if name.startswith("tw-"):
        return program(name)
    return BUILD / PART_BENCHMARKS.get(name, "tests/benchmarks/workloads") / name


@dataclass(frozen=True)
class Installed:
    prefix: Path
    workloads: Path  # The folder in which `build_workloads` works.

    def program(self, name: str) -> Path:
        if name.startswith("tw-"):
            return self.prefix / "bin" / name
        # A part's benchmark includes private headers, so only that build's own source can make it.
        return (self.prefix / "libexec/timewarp" if name in PART_BENCHMARKS else self.workloads) / name

    def build_workloads(self) -> None:
        """With the compiler and the build type of ours, so that only the engine differs."""
        settings = [f"-D{name}={cmake_setting(name)}" for name in ("CMAKE_CXX_COMPILER", "CMAKE_BUILD_TYPE")]
        configure = ["-G", "Ninja", "-S", str(WORKLOAD_SOURCES), "-B", str(self.workloads), *settings]
        for step in ([*configure, f"-DTIMEWARP_PREFIX={self.prefix}"], ["--build", str(self.workloads)]):
            done = subprocess.run(["cmake", *step], capture_output=True, text=True, check=False)
            if done.returncode != 0:
                raise SystemExit(
                    f"bench: cannot build the workloads against {self.prefix}:\n{done.stdout}{done.stderr}"
                )
