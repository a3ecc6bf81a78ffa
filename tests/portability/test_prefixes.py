"""Libraries that each have a prefix of their own, as with Spack or environment modules, are the ones that are used."""

import json
import os
import re
from pathlib import Path

import pytest

from harness import BUILD, ROOT, execute

# For each: its header, its library, and the unit that includes the header.
LIBRARIES = {
    "HWLOC": ("hwloc.h", "HWLOC_LIBRARY", "engine_host.cpp"),
    "NUMA": ("numaif.h", "NUMA_LIBRARY", "engine_host.cpp"),
    "BOOST": ("boost", "BOOST_CONTEXT", "preempt.cpp"),
    "SCOTCH": ("scotch.h", "SCOTCH_LIBRARY", "engine_balance.cpp"),
}
FOUND = dict(re.findall(r"^TW_(\w+):\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE))


def environment_for(way, prefixes):
    def each(folder):
        return ":".join(str(prefix / folder) for prefix in prefixes.values())

    return {
        "roots": {f"{name}_ROOT": str(prefix) for name, prefix in prefixes.items()},
        "spack": {"CMAKE_PREFIX_PATH": each("")},
        "modules": {"CPATH": each("include"), "LIBRARY_PATH": each("lib")},
    }[way]


@pytest.mark.skipif("CONDA_PREFIX" in os.environ, reason="conda's own prefix comes first, and its build is the test")
@pytest.mark.parametrize("way", ["roots", *(pytest.param(way, marks=pytest.mark.slow) for way in ("spack", "modules"))])
def test_each_is_taken_from_its_prefix(tmp_path, way):
    prefixes = {name: tmp_path / name.lower() for name in LIBRARIES}
    for name, (header, variable, _) in LIBRARIES.items():
        for folder, file in (("include", Path(FOUND[f"{name}_INCLUDE_DIR"], header)), ("lib", Path(FOUND[variable]))):
            (prefixes[name] / folder).mkdir(parents=True)
            (prefixes[name] / folder / file.name).symlink_to(file)

    build = tmp_path / "build"
    command = ["cmake", "-S", ROOT, "-B", build, "-G", "Ninja", "-DBUILD_TESTING=OFF"]
    done = execute(command, env=os.environ | environment_for(way, prefixes))
    assert done.returncode == 0, done.stderr

    commands = json.loads((build / "compile_commands.json").read_text())
    link = execute(["ninja", "-C", build, "-t", "commands", "tw-pcs"]).stdout.splitlines()[-1]
    for name, (_, variable, unit) in LIBRARIES.items():
        (compiled,) = (each["command"] for each in commands if Path(each["file"]).name == unit)
        library = Path(FOUND[variable]).name
        if way == "modules":
            # The compiler searches those paths itself, so CMake leaves them out of its commands.
            assert f"{prefixes[name]}/lib/{library}" in (build / "CMakeCache.txt").read_text()
        else:
            assert f"{prefixes[name]}/include" in compiled
            assert f"{prefixes[name]}/lib/{library}" in link
