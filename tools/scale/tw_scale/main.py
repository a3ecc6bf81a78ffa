"""tw-scale: runs a model sequentially and then on 1, 2, 4, ... workers or ranks."""

from __future__ import annotations

import argparse
import csv
import io
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tw_study.command import find_program, is_the_models_own
from tw_study.program import INCOMPLETE, InputError, new_parser, replace_file
from tw_study.results import TIME_PARTS, Results, read_results

DESCRIPTION = """Runs a model sequentially, and then on 1, 2, 4, ... threads or ranks. Checks that every run gives the
same answer, and reports the speed-up and where the workers' time went."""
EXAMPLES = """examples: tw-scale -- tw-pcs --cells 4096;
tw-scale --ranks 64 --launcher 'srun --mpi=pmix --nodes={n} --ntasks={n}' -- ./model --end-time 1000"""
MOST = 1 << 20
# The engine's options that every run would share, and why they cannot be given.
RESERVED = {
    "sync": "tw-scale makes the sequential run itself",
    "json": "tw-scale reads each run's results itself",
    **dict.fromkeys(("help", "version"), "nothing would run"),
    **dict.fromkeys(("check", "placement"), "it fixes the layout"),
}
# The sequential run has no other ranks, so it is not given these. Each takes a value.
ONLY_WITH_RANKS = ("threads", "transport")


@dataclass(frozen=True)
class Step:
    name: str
    command: list[str]


def count(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= MOST:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number from 1 to {MOST}")
    return int(text)


def parse(arguments: list[str], version: str) -> argparse.Namespace:
    parser = new_parser("tw-scale", version, DESCRIPTION, EXAMPLES)
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument("--threads", type=count, metavar="N", help="up to N threads; by default one for each CPU")
    kind.add_argument("--ranks", type=count, metavar="N", help="up to N ranks, or whatever the launcher makes of N")
    parser.add_argument("--launcher", metavar="COMMAND", help="what starts the ranks; by default 'mpirun -np {n}'")
    parser.add_argument("--rounds", type=count, default=1, metavar="N", help="take each figure as the median of N runs")
    parser.add_argument("--out", type=Path, metavar="DIR", help="keep scaling.csv and each step's results there")
    parser.add_argument("command", nargs="+", metavar="MODEL", help="the model and its options, after --")
    return parser.parse_args(arguments)


def doublings(most: int) -> list[int]:
    return [*(1 << power for power in range((most - 1).bit_length())), most]


def without(names: list[str], command: list[str]) -> list[str]:
    flags = [f"--{name}" for name in names]
    pairs = zip(["", *command], command)
    return [word for before, word in pairs if word.partition("=")[0] not in flags and before not in flags]


def engine_options(command: list[str], names: list[str]) -> list[str]:
    """Those of `names` that the command gives the engine, as it spells them."""
    given = {word[2:].partition("=")[0] for word in command[1:] if word.startswith("--")}
    plain = [name for name in names if name in given and not is_the_models_own(name, command)]
    return plain + [f"tw-{name}" for name in names if f"tw-{name}" in given]


def plan_steps(options: argparse.Namespace) -> list[Step]:
    model = [find_program(options.command[0]), *options.command[1:]]
    for name in engine_options(model, list(RESERVED)):
        raise InputError(f"leave out --{name}: {RESERVED[name.removeprefix('tw-')]}")
    for_ranks = engine_options(model, list(ONLY_WITH_RANKS))
    sequential = Step("sequential", [*without(for_ranks, model), "--tw-sync", "sequential"])
    if options.ranks is None:
        if options.launcher or for_ranks:
            raise InputError(
                f"{'--launcher' if options.launcher else f'the model option --{for_ranks[0]}'} needs --ranks"
            )
        counts = doublings(options.threads or len(os.sched_getaffinity(0)))
        return [sequential, *(Step(f"threads-{n}", [*model, "--tw-threads", str(n)]) for n in counts)]

    try:
        launcher = shlex.split(options.launcher or "mpirun -np {n}")
    except ValueError as error:
        raise InputError(f"--launcher cannot be read: {error}") from None
    if not any("{n}" in word for word in launcher):
        raise InputError("--launcher must say where the number goes, as in 'mpirun -np {n}'")
    find_program(launcher[0])
    steps = [sequential]
    for n in doublings(options.ranks):
        # The first step may be one process, which refuses a transport.
        own = without([name for name in for_ranks if name.endswith("transport")], model) if n == 1 else model
        steps.append(Step(f"step-{n}", [*(word.replace("{n}", str(n)) for word in launcher), *own]))
    return steps


def run_step(step: Step, folder: Path) -> Results | None:
    file = folder / f"{step.name}.json"
    command = [*step.command, "--tw-quiet", "--tw-json", str(file)]
    print(f"tw-scale: {shlex.join(step.command)}", file=sys.stderr, flush=True)
    status = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, check=False).returncode
    if status != 0:
        print(f"tw-scale: the step {step.name} ended with status {status}", file=sys.stderr)
    return read_results(file) if status == 0 else None


def row_of(name: str, runs: list[Results], sequential_seconds: float) -> dict[str, str]:
    """Of the run that took the median time."""
    run = sorted(runs, key=lambda each: each.engine["wall_seconds"])[(len(runs) - 1) // 2]
    seconds = run.engine["wall_seconds"]
    parts = {part: sum(worker.seconds[part] for worker in run.workers) for part in TIME_PARTS}
    return {
        "run": name,
        "ranks": run.layout["ranks"],
        "threads": run.layout["threads"],
        "seconds": f"{seconds:.3f}",
        "speedup": f"{sequential_seconds / seconds:.2f}" if seconds > 0 else "",
        "efficiency": f"{run.engine['efficiency']:.3f}",
        **{part: f"{time / (sum(parts.values()) or 1):.2f}" for part, time in parts.items()},
        "digest": run.digest,
    }


def report(runs: dict[str, list[Results]], out: Path | None) -> None:
    sequential_seconds = statistics.median_low(each.engine["wall_seconds"] for each in runs["sequential"])
    rows = [row_of(name, its, sequential_seconds) for name, its in runs.items()]
    lines = [list(rows[0]), *(list(row.values()) for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines)]
    for line in lines:
        print("  ".join(cell.rjust(width) for cell, width in zip(line, widths)))
    print(
        "\nEfficiency is committed over processed events. "
        f"From {TIME_PARTS[0]} to {TIME_PARTS[-1]}: shares of the workers' time."
    )
    if out:
        csv.writer(text := io.StringIO(), lineterminator="\n").writerows(lines)
        replace_file(out / "scaling.csv", text.getvalue())


def answer(run: Results) -> tuple[object, ...]:
    statistics = run.counters, run.tallies, run.levels, run.ratios, run.histograms, run.series
    return run.digest, run.outcome, run.end_time, statistics


def main(arguments: list[str], version: str) -> int:
    options = parse(arguments, version)
    steps = plan_steps(options)
    runs: dict[str, list[Results]] = {}
    # Beside the output or the user, since rank 0 may run on a node that has another temporary folder.
    with tempfile.TemporaryDirectory(prefix=".tw-scale-", dir="." if options.ranks else None) as scratch:
        folder = (options.out or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        # Round by round, so that a drift in the machine's speed touches all steps alike.
        for step in steps * options.rounds:
            if (run := run_step(step, folder)) is None:
                break
            runs.setdefault(step.name, []).append(run)
    if runs:
        report(runs, options.out)
    wrong = [name for name, its in runs.items() if any(answer(each) != answer(runs["sequential"][0]) for each in its)]
    if wrong:
        print(f"tw-scale: the answer is not the first sequential run's in {', '.join(wrong)}", file=sys.stderr)
    elif run is not None:
        print("Every run gave the same answer.")
    return INCOMPLETE if wrong or run is None else 0
