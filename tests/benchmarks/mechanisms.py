"""What each mode of preemption, each write tracker and each transport is worth."""

import json
import os
import statistics
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from builds import PART_BENCHMARKS, our_program
from harness import RANKS, THREADS, Layout, Run, program
from measuring import (
    AGAINST,
    Cell,
    Plan,
    Table,
    against,
    compare,
    contender,
    interleave,
    lasting,
    median,
    median_ratio,
    output_of,
    rate_ratio,
)

# What one run of a part's benchmark measured: by row, and then by column.
Figures = dict[str, dict[str, Any]]

PREEMPTION_WORKLOADS = {
    **{f"PCS {name}": ("tw-pcs", f"--preset {name}") for name in ("myrinet", "myrinet-long", "time-sharing", "ipi")},
    **{
        f"PHOLD {us} µs": ("tw-phold", f"--lps 4 --population 1 --remote 1 --lookahead 0 --fan-out 1 --work-us {us}")
        for us in (5, 15, 45, 135, 405)
    },
    # Two nodes for each worker, as in the time-sharing paper.
    **{f"Data store, batches of {size}": ("tw-datastore", f"--nodes 4 --batch {size}") for size in (10, 20)},
}
# At the default period no worker would tick, since these events are shorter. This is the time-sharing paper's.
# A named mode is always logged, so `auto` is held to that as well.
PREEMPTION_MODES = {
    "off": "",
    "poll": "",
    "tick": "--tick-us 50 --tick-alpha -1",
    "ipi": "",
    "auto": "--safe-window off",
}
NOT_IN_EVERY_RELEASE = ("myrinet-long", "--safe-window")
# Messages often come before the running event, but seldom doom it, so preemption has costs and little to gain.
OVERHEAD_WORKLOAD = "--lps 32 --population 1 --remote 1 --lookahead 0"
OVERHEAD_EVENT_US = (0, 5, 15, 45, 135, 405)
MYRINET_UTILIZATIONS = (0.1, 0.4, 0.75)
STATE_AND_WRITTEN_BYTES = [*((16 << 10, kib << 10) for kib in (3, 7, 11, 15)), (1 << 20, 64), (1 << 20, 3 << 10)]
MICRO_PROGRAMS = [name for name in PART_BENCHMARKS if name != "transport_benchmark"]
# The column that stands in place of a row's figures where its mode did not act.
REFUSED = "Refused"


def totals(runs: Sequence[Run], kind: str) -> Counter[str]:
    """How often each mechanism of that kind acted, without those that never did."""
    return sum((Counter(each.mechanisms[kind]) for each in runs), Counter())


def preemption_refusal(mode: str, runs: Sequence[Run]) -> str | None:
    """`off` and `auto` name no mechanism. Any other mode must have left an event by its own in every run."""
    if mode in ("off", "auto") or all(each.mechanisms["preempt"][mode] for each in runs):
        return None
    others = (name for name, _ in totals(runs, "preempt").most_common() if name != mode)
    return f"ran as {next(others, 'off')}"


def checkpoint_refusal(mode: str, runs: Sequence[Run]) -> str | None:
    """A tracker must have taken most of the checkpoints."""
    method = next((name for name, _ in totals(runs, "checkpoint").most_common()), "no checkpoint")
    return None if mode in ("auto", method) else f"ran as {method}"


def acted(runs: Sequence[Run], kind: str) -> str:
    counts = totals(runs, kind)
    return ", ".join(f"{name} {count / counts.total():.0%}" for name, count in counts.most_common())


def paired_if_possible(plan: Plan, options: str) -> Plan:
    """Leaves out another build that is too old for these options."""
    needed = [word for word in NOT_IN_EVERY_RELEASE if word in options]
    if not needed or plan.other is None or not plan.other.program("tw-pcs").exists():
        return plan
    known = output_of([plan.other.program("tw-pcs"), "--help"])
    return plan if all(word in known for word in needed) else replace(plan, other=None)


def preemption_rows(
    plan: Plan, model: str, layout: Layout, options: str, modes: Iterable[str]
) -> list[dict[str, Cell]]:
    contenders = {}
    for mode in modes:
        words = f"{options} --load-sharing off --preempt {mode} {PREEMPTION_MODES[mode]}"
        contenders[mode] = paired_if_possible(plan, words).contender(model, layout, words)
    samples = compare(contenders, plan.rounds or 3)

    def figures_of(mode: str, runs: list[Run]) -> dict[str, Cell]:
        if refusal := preemption_refusal(mode, runs):
            return {REFUSED: refusal}
        return {
            "ER, events/s": median(runs, "event_rate"),
            "Against off": rate_ratio(runs, samples["off"]),
            "RF": median(runs, "rollback_frequency"),
            "RECE": median(runs, "revoked_per_committed"),
            "F": median(runs, "preempted_fraction"),
            "Peek hits": median(runs, "peek_hits"),
            "Abandoned": median(runs, "abandoned"),
            "Left at": acted(runs, "preempt"),
            **against(runs),
        }

    return [{"Mode": mode, **figures_of(mode, runs)} for mode, runs in samples.items()]


def preemption_tables(
    plan: Plan, title: str, workloads: Mapping[str, tuple[str, str]], modes: Sequence[str]
) -> list[Table]:
    tables = {layout: Table(f"{title} on {layout} (ranks × threads)") for layout in (THREADS, RANKS)}
    for name, (model, workload) in workloads.items():
        options = lasting(0.6 * plan.scale, program(model), THREADS, f"{workload} --load-sharing off --preempt off")
        for layout, table in tables.items():
            table.rows += [{"Workload": name, **row} for row in preemption_rows(plan, model, layout, options, modes)]
    return list(tables.values())


def preemption(plan: Plan) -> list[Table]:
    return preemption_tables(plan, "Preemption", PREEMPTION_WORKLOADS, list(PREEMPTION_MODES))


def overhead(plan: Plan) -> list[Table]:
    workloads = {f"PHOLD {us} µs": ("tw-phold", f"{OVERHEAD_WORKLOAD} --work-us {us}") for us in OVERHEAD_EVENT_US}
    return preemption_tables(plan, "What preemption costs where it cannot pay,", workloads, ["off", "auto"])


def myrinet(plan: Plan) -> list[Table]:
    """The Myrinet paper's experiment, with its 25 cells on each rank."""
    table = Table("PCS myrinet-long on two ranks")
    for utilization in MYRINET_UTILIZATIONS:
        workload = f"--preset myrinet-long --utilization {utilization} --load-sharing off"
        options = lasting(2 * plan.scale, program("tw-pcs"), THREADS, workload)
        rows = preemption_rows(plan, "tw-pcs", RANKS, options, ["off", "poll", "auto"])
        table.rows += [{"Channels busy": f"{utilization:.0%}", **row} for row in rows]
    return [table]


def numa(plan: Plan) -> list[Table]:
    """The NUMA paper's experiment: one rank with a worker on every core. A host with one node has every row refused."""
    table = Table("Traffic, with memory placed by NUMA node")
    layout = Layout(threads=len(os.sched_getaffinity(0)))
    modes = {"off": "--numa off", "no daemon": "--numa-daemons 0", "auto": ""}
    for preset in ("balanced", "unbalanced"):
        options = lasting(2 * plan.scale, program("tw-traffic"), layout, f"--preset {preset} --dynamics queues")
        contenders = {mode: contender(program("tw-traffic"), layout, f"{options} {own}") for mode, own in modes.items()}
        samples = compare(contenders, plan.rounds or 3)
        off = samples.pop("off")
        for mode, runs in samples.items():
            row: dict[str, Cell] = {REFUSED: "ran as off"}
            if all(each.mechanisms["numa"] for each in runs):
                row = {"Against off": rate_ratio(runs, off), "Pages moved": median(runs, "pages_moved")}
            table.rows.append({"Preset": preset, "Placement": mode, **row})
    return [table]


def checkpoints(plan: Plan) -> list[Table]:
    table = Table("Write trackers on PHOLD: 16 LPs, 2 threads, a checkpoint for each event")
    models = dict.fromkeys(("full", "diff", "pages", "auto"), "tw-phold") | {"hooks": "tw-phold-hooks"}
    for state, written in STATE_AND_WRITTEN_BYTES:
        workload = f"--lps 16 --population 16 --state-bytes {state} --write-bytes {written} --checkpoint-interval 1"
        options = lasting(0.2 * plan.scale, program("tw-phold"), THREADS, workload)
        samples = compare(
            {mode: plan.contender(model, THREADS, f"{options} --checkpoint {mode}") for mode, model in models.items()},
            plan.rounds or 3,
        )
        for mode, runs in samples.items():
            row: dict[str, Cell] = {"State, KiB": state / 1024, "Written, bytes": written, "Tracker": mode}
            if refusal := checkpoint_refusal(mode, runs):
                row[REFUSED] = refusal
            else:
                row |= {
                    "Events/s": median(runs, "event_rate"),
                    "Against full": rate_ratio(runs, samples["full"]),
                    "Bytes saved an event": median(runs, "checkpoint_bytes") / median(runs, "processed"),
                    "Taken by": acted(runs, "checkpoint"),
                    **against(runs),
                }
            table.rows.append(row)
    return [table]


def part_rounds(plan: Plan, name: str, measure: Callable[[Path], Figures], rounds: int) -> list[list[Figures]]:
    """The rounds of our program, and then those of the other build's, which are none without one."""
    programs = {"ours": our_program(name)} | ({"other": plan.other.program(name)} if plan.other else {})
    samples = interleave({who: partial(measure, path) for who, path in programs.items()}, plan.rounds or rounds)
    return [samples["ours"], samples.get("other", [])]


def series(rounds: list[Figures], row: str, column: str) -> list[float]:
    """Empty if that build has no such figure."""
    return [each[row][column] for each in rounds if column in each.get(row, {})]


def measure_transports(benchmark: Path) -> Figures:
    rows = [json.loads(line) for line in output_of([*RANKS.launcher(), benchmark]).splitlines()]
    return {row.pop("transport"): row for row in rows}


def transports(plan: Plan) -> list[Table]:
    ours, others = part_rounds(plan, "transport_benchmark", measure_transports, 1)
    table = Table("Transports between two ranks of one host")
    for name, columns in ours[0].items():
        row: dict[str, Cell] = {"transport": name}
        for column in columns:
            row[column] = statistics.median(own := series(ours, name, column))
            if other := series(others, name, column):
                row[f"{column} ÷ the other build's"] = median_ratio(own, other)
        table.rows.append(row)
    return [table]


def measure_micro(seconds: float, benchmark: Path) -> Figures:
    flags = ["--benchmark_format=json", "--benchmark_time_unit=ns", f"--benchmark_min_time={seconds}"]
    results = json.loads(output_of([benchmark, *flags]))["benchmarks"]
    return {
        each["run_name"]: {REFUSED: each["label"]}
        if "label" in each
        else {f"Time, {each['time_unit']}": each["real_time"]}
        for each in results
    }


def micro(plan: Plan) -> list[Table]:
    """Each tests/benchmarks/NAME_benchmark.cpp, a Google Benchmark program."""
    tables = []
    for benchmark in MICRO_PROGRAMS:
        ours, others = part_rounds(plan, benchmark, partial(measure_micro, 0.1 * plan.scale), 5)
        tables.append(table := Table(benchmark))
        for name, (column,) in ours[0].items():
            if column == REFUSED:
                table.rows.append({"Benchmark": name, **ours[0][name]})
                continue
            own, other = series(ours, name, column), series(others, name, column)
            row: dict[str, Cell] = {"Benchmark": name, column: statistics.median(own)}
            table.rows.append(row | ({AGAINST: median_ratio(other, own)} if other else {}))
    return tables
