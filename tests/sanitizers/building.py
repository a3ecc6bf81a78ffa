"""Builds of their own, under the main one, so that a second run compiles only what has changed."""

import os
import subprocess
from pathlib import Path

from harness import BUILD, execute

FOLDER = BUILD / "tests/sanitizers"


def cmake(*arguments: str | Path) -> None:
    done = execute(["cmake", *arguments], stderr=subprocess.STDOUT, timeout=1500)
    assert done.returncode == 0, done.stdout


def build(project: str, name: str, *definitions: str) -> Path:
    """Builds the project in this folder's `project`, and returns where."""
    cmake("-S", Path(__file__).parent / project, "-B", FOLDER / name, "-G", "Ninja", *definitions)
    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(len(os.sched_getaffinity(0)))
    cmake("--build", FOLDER / name, "--parallel", jobs)
    return FOLDER / name
