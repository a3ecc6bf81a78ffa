"""Runs benchmarks, prints their tables as Markdown, and writes them as JSON. They need an idle machine."""

import argparse
import json
import os
import platform
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

from builds import Installed, cmake_setting, field
from harness import BUILD, ROOT
from library import library
from many_workers import channel, stealing
from measuring import Plan, Table
from mechanisms import MICRO_PROGRAMS, checkpoints, micro, myrinet, numa, overhead, preemption, transports
from process_models import processes
from speed import growth, speed
from user_models import workloads
from windows import windows

BENCHMARKS: dict[str, Callable[[Plan], list[Table]]] = {
    each.__name__: each
    for each in (
        speed,
        workloads,
        processes,
        windows,
        growth,
        preemption,
        overhead,
        myrinet,
        numa,
        checkpoints,
        transports,
        micro,
        channel,
        stealing,
        library,
    )
}
# The programs that only an install of the component `benchmarks` has, by the benchmark that needs them.
PART_PROGRAMS = {"transports": ["transport_benchmark"], "micro": MICRO_PROGRAMS}


def circumstances() -> dict[str, object]:
    describe = ["git", "describe", "--always", "--dirty", "--abbrev=12"]
    commit = subprocess.run(describe, cwd=ROOT, capture_output=True, text=True, check=False).stdout
    compiler = cmake_setting("CMAKE_CXX_COMPILER")
    return {
        "commit": commit.strip() or "unknown",
        "date": datetime.now(UTC).isoformat(timespec="seconds"),
        "processor": field(Path("/proc/cpuinfo"), "model name"),
        "cpus": len(os.sched_getaffinity(0)),
        "memory": field(Path("/proc/meminfo"), "MemTotal"),
        "kernel": platform.release(),
        "compiler": subprocess.check_output([compiler, "--version"], text=True).splitlines()[0],
        "build_type": cmake_setting("CMAKE_BUILD_TYPE"),
        "load_at_start": round(os.getloadavg()[0], 2),
    }


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(BENCHMARKS)}; by default all")
    parser.add_argument("--json", type=Path, default=BUILD / "bench.json", help="by default build/bench.json")
    parser.add_argument("--rounds", type=int, help="runs of each contender, in place of the benchmark's own number")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the length of each run")
    parser.add_argument(
        "--against", type=Path, metavar="PREFIX", help="an installed TimeWarp, to run in the same rounds"
    )
    parser.add_argument("--ross", type=Path, help="ROSS's phold program, to measure beside ours")
    parser.add_argument("--root-sim", type=Path, help="a PHOLD program on ROOT-Sim; see docs/performance.md")
    parser.add_argument("--cimba", type=Path, help="the models of `processes` on cimba; see docs/performance.md")
    arguments = parser.parse_args()
    for name in arguments.names:
        if name not in BENCHMARKS:
            parser.error(f"there is no benchmark named {name}")
    if not arguments.scale > 0 or (arguments.rounds is not None and arguments.rounds < 1):
        parser.error("--rounds and --scale must be positive")
    for peer in filter(None, (arguments.ross, arguments.root_sim, arguments.cimba)):
        if not os.access(peer, os.X_OK):
            parser.error(f"{peer} is not a program")
    if arguments.against and not os.access(arguments.against / "bin/tw-phold", os.X_OK):
        parser.error(f"{arguments.against} is not an installed TimeWarp: it has no bin/tw-phold")
    return arguments


def runnable(names: list[str], other: Installed | None) -> list[str]:
    """A benchmark that the other build lacks is refused if it was named, and otherwise left out with a note."""
    chosen = []
    for name in names or BENCHMARKS:
        needed = [other.program(each) for each in PART_PROGRAMS.get(name, [])] if other else []
        if missing := [path for path in needed if not path.exists()]:
            cause = f"there is no {missing[0]}; see docs/performance.md"
            if names:
                raise SystemExit(f"bench: cannot run {name}: {cause}")
            print(f"bench: leaving out {name}: {cause}", file=sys.stderr)
        else:
            chosen.append(name)
    return chosen


def run_benchmarks(arguments: argparse.Namespace, scratch: Path) -> None:
    peers = [peer and peer.resolve() for peer in (arguments.ross, arguments.root_sim, arguments.cimba)]
    other = Installed(arguments.against.resolve(), scratch) if arguments.against else None
    plan = Plan(arguments.rounds, arguments.scale, peers[0], peers[1], other, peers[2])
    names = runnable(arguments.names, other)
    context = circumstances() | {"rounds": plan.rounds, "scale": plan.scale, "against": other and str(other.prefix)}
    if other and "workloads" in names:
        print(f"bench: building the workloads against {other.prefix}", file=sys.stderr)
        other.build_workloads()
    print("".join(f"- {key}: {value}\n" for key, value in context.items() if value is not None), flush=True)
    results: dict[str, object] = {}

    def save() -> None:
        arguments.json.write_text(json.dumps(context | {"benchmarks": results}, indent=2, ensure_ascii=False) + "\n")

    save()
    for name in names:
        tables = BENCHMARKS[name](plan)
        print(*(table.markdown() for table in tables), sep="\n", flush=True)
        results[name] = [asdict(table) for table in tables]
        save()
    print(f"bench: wrote {arguments.json}", file=sys.stderr)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        run_benchmarks(parse_arguments(), Path(scratch))


if __name__ == "__main__":
    main()
