"""Runs benchmarks, prints their tables as Markdown, and writes them as JSON. They need an idle machine."""

import argparse
import json
import os
import platform
import re
import subprocess
import sys
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

from harness import BUILD, ROOT
from measuring import Plan
from mechanisms import checkpoints, micro, preemption, transports
from speed import growth, speed

BENCHMARKS = {each.__name__: each for each in (speed, growth, preemption, checkpoints, transports, micro)}


def field(file: Path, name: str) -> str:
    """The value on the first line such as `name : value` or `name=value`."""
    found = re.search(rf"^{name}\s*[:=]\s*?(.*)$", file.read_text(), re.MULTILINE)
    return found[1].strip() if found else "unknown"


def circumstances() -> dict[str, object]:
    describe = ["git", "describe", "--always", "--dirty", "--abbrev=12"]
    commit = subprocess.run(describe, cwd=ROOT, capture_output=True, text=True, check=False).stdout
    compiler = field(BUILD / "CMakeCache.txt", "CMAKE_CXX_COMPILER:[A-Z]+")
    return {
        "commit": commit.strip() or "unknown",
        "date": datetime.now(UTC).isoformat(timespec="seconds"),
        "processor": field(Path("/proc/cpuinfo"), "model name"),
        "cpus": len(os.sched_getaffinity(0)),
        "memory": field(Path("/proc/meminfo"), "MemTotal"),
        "kernel": platform.release(),
        "compiler": subprocess.check_output([compiler, "--version"], text=True).splitlines()[0],
        "build_type": field(BUILD / "CMakeCache.txt", "CMAKE_BUILD_TYPE:STRING"),
        "load_at_start": round(os.getloadavg()[0], 2),
    }


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(BENCHMARKS)}; by default all")
    parser.add_argument("--json", type=Path, default=BUILD / "bench.json", help="by default build/bench.json")
    parser.add_argument("--rounds", type=int, help="runs of each contender, in place of the benchmark's own number")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the length of each run")
    parser.add_argument("--ross", type=Path, help="ROSS's phold program, to measure beside ours")
    parser.add_argument("--root-sim", type=Path, help="a PHOLD program on ROOT-Sim; see docs/performance.md")
    arguments = parser.parse_args()
    for name in arguments.names:
        if name not in BENCHMARKS:
            parser.error(f"there is no benchmark named {name}")
    if not arguments.scale > 0 or (arguments.rounds is not None and arguments.rounds < 1):
        parser.error("--rounds and --scale must be positive")
    for peer in filter(None, (arguments.ross, arguments.root_sim)):
        if not os.access(peer, os.X_OK):
            parser.error(f"{peer} is not a program")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    peers = [peer and peer.resolve() for peer in (arguments.ross, arguments.root_sim)]
    plan = Plan(arguments.rounds, arguments.scale, *peers)
    context = circumstances() | {"rounds": plan.rounds, "scale": plan.scale}
    print("".join(f"- {key}: {value}\n" for key, value in context.items() if value is not None), flush=True)
    results: dict[str, object] = {}

    def save() -> None:
        arguments.json.write_text(json.dumps(context | {"benchmarks": results}, indent=2, ensure_ascii=False) + "\n")

    save()
    for name in arguments.names or BENCHMARKS:
        tables = BENCHMARKS[name](plan)
        print(*(table.markdown() for table in tables), sep="\n", flush=True)
        results[name] = [asdict(table) for table in tables]
        save()
    print(f"bench: wrote {arguments.json}", file=sys.stderr)


if __name__ == "__main__":
    main()
