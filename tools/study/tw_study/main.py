"""The command line of tw-study."""

import argparse
import fcntl
import os
import re
import shlex
import signal
import sys
from contextlib import closing, suppress
from pathlib import Path

from tw_study.command import find_program
from tw_study.estimates import Estimate, as_csv, estimates_of, series_estimates_of
from tw_study.figures import with_error
from tw_study.gather import finished_as_planned, gather
from tw_study.plan import PLAN_FILE, Replication, make_plan, read_plan, write_plan
from tw_study.program import INCOMPLETE, InputError, new_parser, replace_file
from tw_study.runner import Runner

EXAMPLE = "example: tw-study run load --seeds 10 --vary utilization 0.25 0.5 0.75 -- tw-pcs --end-time 600"
SERIES_FILE = "summary-series.csv"
SUMMARY_FILE = "summary.csv"
MOST_LINES = 40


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
    run.add_argument("--jobs", type=int, help="runs at a time (default: one for each CPU, or 1 with a launcher)")
    run.add_argument("--launcher", default="", help="what starts each run, such as 'mpirun -np 8' or 'srun -n 64'")
    run.add_argument("--replace", action="store_true", help="replace runs of another program, options or inputs")
    collect = tasks.add_parser("gather", help="write summary.csv from the runs in a folder, such as a job array's")
    collect.add_argument("folder", type=Path)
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


def run_missing(runner: Runner, plan: list[Replication], jobs: int, replace: bool) -> None:
    study = runner.study
    missing = [each for each in plan if isinstance(finished_as_planned(study, each), str)]
    if not replace:
        keep_earlier_runs(study, missing)
    print(f"{len(missing)} to run, {len(plan) - len(missing)} already done", file=sys.stderr)

    def adopt() -> None:
        # It would describe the earlier plan if this one were interrupted.
        (study / SUMMARY_FILE).unlink(missing_ok=True)
        write_plan(study, runner.command, plan)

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


def run_study(options: argparse.Namespace, command: list[str]) -> None:
    try:
        launcher = shlex.split(options.launcher)
    except ValueError as error:
        raise InputError(f"--launcher: {error}") from None
    if launcher:
        find_program(launcher[0])
    if options.jobs is not None and options.jobs < 1:
        raise InputError("--jobs must be at least 1")
    study: Path = options.folder
    plan = make_plan(study, command, read_grid(options.vary), options.seeds)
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
        for ending in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(ending) != signal.SIG_IGN:
                signal.signal(ending, signal.default_int_handler)
        jobs = options.jobs or (1 if launcher else len(os.sched_getaffinity(0)))
        run_missing(Runner(study, launcher, command), plan, jobs, options.replace)


def print_table(varied: list[str], estimates: list[Estimate]) -> None:
    rows = [[*varied, "result", "runs", "mean ± 95%"]]
    for each in estimates[:MOST_LINES]:
        rows.append([*each.point, each.result, str(len(each.values)), with_error(each.mean, each.half_width)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
    if len(estimates) > MOST_LINES:
        print(f"and {len(estimates) - MOST_LINES} more")


def summarise(folder: Path) -> int:
    study = gather(folder)
    for why in study.left_out[:5]:
        print(f"tw-study: left out: {why}", file=sys.stderr)
    if not study.runs:
        raise InputError(f"{folder} holds no finished run")
    estimates = estimates_of(study)
    replace_file(folder / SUMMARY_FILE, as_csv(study, estimates))
    if periods := series_estimates_of(study):
        replace_file(folder / SERIES_FILE, as_csv(study, periods, by_period=True))
    else:
        (folder / SERIES_FILE).unlink(missing_ok=True)
    print_table(study.varied, [each for each in estimates if each.is_main])
    print(f"{folder / SUMMARY_FILE}: from {len(study.runs)} of {len(study.runs) + len(study.left_out)} runs")
    return INCOMPLETE if study.left_out else 0


def main(words: list[str], version: str) -> int:
    split = words.index("--") if "--" in words else len(words)
    parser, command = make_parser(version), words[split + 1 :]
    options = parser.parse_args(words[:split])
    if (options.task == "run") != bool(command):
        parser.error("run takes the model and its options after --, and gather takes none")
    if command:
        run_study(options, command)
    return summarise(options.folder)
