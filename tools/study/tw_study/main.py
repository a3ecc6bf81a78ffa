"""The command line of tw-study."""

from __future__ import annotations

import argparse
import fcntl
import math
import os
import re
import shlex
import signal
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from tw_study.command import check_options, find_program
from tw_study.differences import add_baseline_option, choose_baseline, read_baseline
from tw_study.gather import finished_as_planned, gather
from tw_study.plan import MOST_RUNS, PLAN_FILE, Replication, make_plan, read_plan, write_plan
from tw_study.precision import next_count, read_goal
from tw_study.program import INCOMPLETE, InputError, new_parser
from tw_study.runner import Runner
from tw_study.summary import print_summary, remove_summary, write_summary

EXAMPLE = "example: tw-study run load --seeds 10 --vary utilization 0.25 0.5 0.75 -- tw-pcs --end-time 600"
DEFAULT_MAX_SEEDS = 100


def seed_range(text: str) -> range:
    match = re.fullmatch(r"(?:([0-9]{1,20})-)?([0-9]{1,20})", text)
    if not match or not int(match[1] or 1) <= int(match[2]) < 2**64:
        raise argparse.ArgumentTypeError(f"takes a count such as 10 or a range such as 11-20, not '{text}'")
    return range(int(match[1] or 1), int(match[2]) + 1)


def make_parser(version: str) -> argparse.ArgumentParser:
    parser = new_parser("tw-study", version, "Replicates a model's runs.", EXAMPLE)
    tasks = parser.add_subparsers(dest="task", required=True)
    usage = "tw-study run FOLDER [OPTION...] -- MODEL [ITS OPTION...]"
    run = tasks.add_parser(
        "run", help="run what is not yet done, then gather", usage=usage, epilog=EXAMPLE, allow_abbrev=False
    )
    run.add_argument("folder", type=Path, help="where the runs and summary.csv go")
    run.add_argument("--seeds", type=seed_range, default="10", help="N for 1 to N, or FIRST-LAST (default 10)")
    run.add_argument(
        "--vary",
        nargs="+",
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help="an option, without its dashes, and its values; several make a grid",
    )
    run.add_argument("--from", dest="parent", type=Path, metavar="SNAPSHOT", help="branch every run from this snapshot")
    add_baseline_option(run)
    run.add_argument(
        "--until",
        nargs=2,
        metavar=("RESULT", "WIDTH"),
        help="add seeds until its interval is within ± WIDTH, such as 0.05 or 2%%",
    )
    run.add_argument("--max-seeds", type=int, metavar="N", help=f"where --until gives up (default {DEFAULT_MAX_SEEDS})")
    run.add_argument("--jobs", type=int, help="runs at a time (default: one for each CPU, or 1 with a launcher)")
    run.add_argument("--launcher", default="", help="what starts each run, such as 'mpirun -np 8' or 'srun -n 64'")
    run.add_argument("--replace", action="store_true", help="replace runs of another program, options or inputs")
    collect = tasks.add_parser("gather", help="write summary.csv from the runs in a folder, such as a job array's")
    collect.add_argument("folder", type=Path)
    add_baseline_option(collect)
    return parser


def read_grid(varied: list[list[str]]) -> dict[str, list[str]]:
    grid = {}
    for name, *values in varied:
        if not values or "=" in name:
            raise InputError(f"--vary takes a name and then values, with spaces between; not '{name}' alone")
        if name in grid:
            raise InputError(f"--vary {name} is given twice")
        grid[name] = values
    return grid


def keep_earlier_runs(study: Path, missing: list[Replication]) -> None:
    earlier = [each for each in missing if each.stamp(study).exists() and not each.is_stamped(study)]
    if earlier:
        raise InputError(
            f"this would replace {len(earlier)} finished runs, such as {study / earlier[0].name}, which had another"
            " program, other options or other input files; name a new folder, or add --replace"
        )


def run_missing(runner: Runner, plan: list[Replication], baseline: dict[str, str], jobs: int, replace: bool) -> None:
    study = runner.study
    missing = [each for each in plan if isinstance(finished_as_planned(study, each), str)]
    if not replace:
        keep_earlier_runs(study, missing)
    print(f"{len(missing)} to run, {len(plan) - len(missing)} already done", file=sys.stderr)

    def adopt() -> None:
        # It would describe the earlier plan if this one were interrupted.
        remove_summary(study)
        write_plan(study, runner.command, plan, baseline)

    # An earlier plan stands until this one has a finished run, so that a mistyped command loses nothing.
    if adopted := len(missing) < len(plan) or not (study / PLAN_FILE).exists():
        adopt()
    if not missing:
        return
    with closing(runner.run(missing, min(jobs, len(missing)))) as endings:
        for count, ending in enumerate(endings, 1):
            line = f"[{count}/{len(missing)}] {ending.replication.name}"
            if ending.status != 0:
                cause = f"status {ending.status}" if ending.status > 0 else f"signal {-ending.status}"
                line += f" failed with {cause}{ending.last_words}"
            print(line, file=sys.stderr)
            if not adopted and (adopted := ending.replication.is_stamped(study)):
                adopt()
    if not adopted:
        raise InputError(f"no run finished, so {study} keeps its earlier plan and summary")


def read_launcher(text: str) -> list[str]:
    try:
        launcher = shlex.split(text)
    except ValueError as error:
        raise InputError(f"--launcher: {error}") from None
    if launcher:
        find_program(launcher[0])
    return launcher


def branch_option(parent: Path, study: Path) -> str:
    if not (parent / "snapshot.json").is_file():
        raise InputError(f"--from {parent}: it holds no snapshot.json; save one with --snapshot DIR --snapshot-at T")
    if study.resolve().is_relative_to(parent.resolve()):
        raise InputError(f"a study never writes to the snapshot's folder {parent}; name a folder outside it")
    return f"--tw-branch={parent}"


def most_seeds(options: argparse.Namespace, points: int) -> int:
    seeds: range = options.seeds
    count = seeds.stop - seeds.start
    if not options.until:
        if options.max_seeds is not None:
            raise InputError("--max-seeds needs --until")
        return count
    most: int = max(count, DEFAULT_MAX_SEEDS) if options.max_seeds is None else options.max_seeds
    if not 2 <= count <= most:
        raise InputError(f"--until starts with --seeds, which must give from 2 to {most} (--max-seeds), not {count}")
    if most * points > MOST_RUNS or seeds.start + most > 2**64:
        raise InputError(f"--max-seeds {most} could pass {MOST_RUNS:,} runs, or the largest seed")
    return most


@contextmanager
def claimed(study: Path) -> Iterator[None]:
    if (study / PLAN_FILE).exists():
        read_plan(study)
    elif study.exists() and (not study.is_dir() or any(study.glob("[!.]*"))):
        raise InputError(f"{study} holds something other than a study of tw-study's; name a new folder")
    study.mkdir(parents=True, exist_ok=True)
    with (study / ".lock").open("w") as lock:
        # Some cluster file systems have no locks.
        with suppress(OSError):
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(f"another tw-study is running in {study}") from None
        yield


def run_study(options: argparse.Namespace, command: list[str]) -> bool:
    """Gives False if the goal of --until was missed."""
    launcher = read_launcher(options.launcher)
    if options.jobs is not None and options.jobs < 1:
        raise InputError("--jobs must be at least 1")
    jobs = options.jobs or (1 if launcher else len(os.sched_getaffinity(0)))
    folder: Path = options.folder
    seeds: range = options.seeds
    grid = read_grid(options.vary)
    find_program(command[0])
    check_options(command, grid, options.parent is not None)
    if options.parent is not None:
        command = [*command, branch_option(options.parent, folder)]
    baseline = read_baseline(options.baseline, grid)
    goal = read_goal(*options.until) if options.until else None
    most = most_seeds(options, math.prod(map(len, grid.values())))
    plan = make_plan(folder, command, grid, seeds)

    with claimed(folder):
        for ending in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(ending) != signal.SIG_IGN:
                signal.signal(ending, signal.default_int_handler)
        while True:
            run_missing(Runner(folder, launcher, command), plan, baseline, jobs, options.replace)
            if goal is None:
                return True
            study = gather(folder)
            if study.left_out:
                print("tw-study: some runs failed, so no seeds are added", file=sys.stderr)
                return False
            write_summary(folder, study)
            widest = goal.widest(study)
            verdict = f"{goal.name} is {'' if widest <= 1 else 'not '}within {goal} with {len(seeds)} seeds"
            if widest <= 1 or len(seeds) == most:
                print(
                    verdict if widest <= 1 else f"tw-study: {verdict}, the most allowed (--max-seeds)", file=sys.stderr
                )
                return widest <= 1
            print(verdict, file=sys.stderr)
            seeds = range(seeds.start, seeds.start + min(most, next_count(len(seeds), widest)))
            plan = make_plan(folder, command, grid, seeds)


def summarise(folder: Path, baseline: list[list[str]]) -> bool:
    """Gives False if runs were left out."""
    study = gather(folder)
    for why in study.left_out[:5]:
        print(f"tw-study: left out: {why}", file=sys.stderr)
    if not study.runs:
        raise InputError(f"{folder} holds no finished run")
    choose_baseline(study, baseline)
    print_summary(folder, study, write_summary(folder, study))
    return not study.left_out


def main(words: list[str], version: str) -> int:
    split = words.index("--") if "--" in words else len(words)
    parser, command = make_parser(version), words[split + 1 :]
    options = parser.parse_args(words[:split])
    if (options.task == "run") != bool(command):
        parser.error("run takes the model and its options after --, and gather takes none")
    precise = run_study(options, command) if command else True
    complete = summarise(options.folder, [] if command else options.baseline)
    return 0 if precise and complete else INCOMPLETE
