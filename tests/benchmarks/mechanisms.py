"""What each mode of preemption, each write tracker and each transport is worth."""

import json

from harness import BUILD, RANKS, ROOT, THREADS, program
from measuring import Plan, Table, compare, contender, lasting, median, output_of, rate_ratio

PREEMPTION_WORKLOADS = {
    **{f"PCS {preset}": ("tw-pcs", f"--preset {preset}") for preset in ("myrinet", "time-sharing", "ipi")},
    **{
        f"PHOLD {us} µs": ("tw-phold", f"--lps 4 --population 1 --remote 1 --lookahead 0 --fan-out 1 --work-us {us}")
        for us in (5, 15, 45, 135, 405)
    },
}
STATE_AND_WRITTEN_BYTES = [*((16 << 10, kib << 10) for kib in (3, 7, 11, 15)), (1 << 20, 64), (1 << 20, 3 << 10)]


def preemption(plan: Plan) -> list[Table]:
    tables = {layout: Table(f"Preemption on {layout} (ranks × threads)") for layout in (THREADS, RANKS)}
    for name, (model, workload) in PREEMPTION_WORKLOADS.items():
        options = lasting(0.6 * plan.scale, program(model), THREADS, f"{workload} --load-sharing off")
        for layout, table in tables.items():
            modes = ("off", "poll", "tick", "ipi")
            contenders = {mode: contender(program(model), layout, f"{options} --preempt {mode}") for mode in modes}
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
            {
                mode: contender(program(model), THREADS, f"{options} --checkpoint {mode}")
                for mode, model in models.items()
            },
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
            }
            for mode, runs in samples.items()
        ]
    return [table]


def transports(_plan: Plan) -> list[Table]:
    lines = output_of([*RANKS.launcher(), BUILD / "tests/comm/transport_benchmark"]).splitlines()
    return [Table("Transports between two ranks of one host", [json.loads(line) for line in lines])]


def micro(plan: Plan) -> list[Table]:
    """Each tests/benchmarks/NAME_benchmark.cpp, a Google Benchmark program."""
    tables = []
    for source in sorted((ROOT / "tests/benchmarks").glob("*_benchmark.cpp")):
        options = {
            "format": "json",
            "time_unit": "ns",
            "min_time": 0.1 * plan.scale,
            "repetitions": max(2, plan.rounds or 5),
            "enable_random_interleaving": "true",
        }
        flags = [f"--benchmark_{key}={value}" for key, value in options.items()]
        results = json.loads(output_of([BUILD / "tests/benchmarks" / source.stem, *flags]))["benchmarks"]
        medians = [each for each in results if each.get("aggregate_name") == "median"]
        medians.sort(key=lambda each: (each["family_index"], each["per_family_instance_index"]))
        rows = [{"Benchmark": each["run_name"], f"Time, {each['time_unit']}": each["real_time"]} for each in medians]
        tables.append(Table(source.stem, rows))
    return tables
