"""What each mode of preemption, each write tracker and each transport is worth."""

import json
import statistics
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from builds import PART_BENCHMARKS, our_program
from harness import RANKS, THREADS, program
from measuring import (
    AGAINST,
    Cell,
    Plan,
    Table,
    against,
    compare,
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
    **{f"PCS {preset}": ("tw-pcs", f"--preset {preset}") for preset in ("myrinet", "time-sharing", "ipi")},
    **{
        f"PHOLD {us} µs": ("tw-phold", f"--lps 4 --population 1 --remote 1 --lookahead 0 --fan-out 1 --work-us {us}")
        for us in (5, 15, 45, 135, 405)
    },
}
STATE_AND_WRITTEN_BYTES = [*((16 << 10, kib << 10) for kib in (3, 7, 11, 15)), (1 << 20, 64), (1 << 20, 3 << 10)]
MICRO_PROGRAMS = [name for name in PART_BENCHMARKS if name != "transport_benchmark"]


def preemption(plan: Plan) -> list[Table]:
    tables = {layout: Table(f"Preemption on {layout} (ranks × threads)") for layout in (THREADS, RANKS)}
    for name, (model, workload) in PREEMPTION_WORKLOADS.items():
        options = lasting(0.6 * plan.scale, program(model), THREADS, f"{workload} --load-sharing off")
        for layout, table in tables.items():
            modes = ("off", "poll", "tick", "ipi")
            contenders = {mode: plan.contender(model, layout, f"{options} --preempt {mode}") for mode in modes}
            samples = compare(contenders, plan.rounds or 3)
            table.rows += [
                {
                    "Workload": name,
                    "Mode": mode,
                    "ER, events/s": median(runs, "event_rate"),
                    "Against off": rate_ratio(runs, samples["off"]),
                    "RF": median(runs, "rollback_frequency"),
                    "RECE": median(runs, "revoked_per_committed"),
                    "F": median(runs, "preempted_fraction"),
                    **against(runs),
                }
                for mode, runs in samples.items()
            ]
    return list(tables.values())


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
        table.rows += [
            {
                "State, KiB": state / 1024,
                "Written, bytes": written,
                "Tracker": mode,
                "Events/s": median(runs, "event_rate"),
                "Against full": rate_ratio(runs, samples["full"]),
                "Bytes saved an event": median(runs, "checkpoint_bytes") / median(runs, "processed"),
                **against(runs),
            }
            for mode, runs in samples.items()
        ]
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
    return {each["run_name"]: {f"Time, {each['time_unit']}": each["real_time"]} for each in results}


def micro(plan: Plan) -> list[Table]:
    """Each tests/benchmarks/NAME_benchmark.cpp, a Google Benchmark program."""
    tables = []
    for benchmark in MICRO_PROGRAMS:
        ours, others = part_rounds(plan, benchmark, partial(measure_micro, 0.1 * plan.scale), 5)
        tables.append(table := Table(benchmark))
        for name, (column,) in ours[0].items():
            own, other = series(ours, name, column), series(others, name, column)
            row: dict[str, Cell] = {"Benchmark": name, column: statistics.median(own)}
            table.rows.append(row | ({AGAINST: median_ratio(other, own)} if other else {}))
    return tables
