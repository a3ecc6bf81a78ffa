"""The models of workloads/, which are written as users write them, against our own sequential mode."""

import math
import statistics

from harness import KINDS, SEQUENTIAL
from measuring import AGAINST, Cell, Plan, Table, against, compare, median, rate_ratio

END_TIMES = {
    "fabric": 1000,
    "circuit": 4000,
    "cache": 2200,
    "epidemic": 1000,
    "jobshop": 5000,
    "dispatch": 160_000,
    "gossip": 8000,
    "supply": 1200,
}
STORM_SIDE = 224
PARALLEL = ["fabric", "circuit", "storm", "cache", "epidemic", "jobshop", "gossip", "supply"]
# It has no parallelism and shows only whether cores do harm, so the mean leaves it out.
SERIAL = ["dispatch"]


def length(name: str, scale: float) -> str:
    """At a scale of 1 this is the model's default. The storm ends when it has crossed its map."""
    if name == "storm":
        return f"--side {max(2, round(STORM_SIDE * math.sqrt(scale)))}"
    return f"--end-time {END_TIMES[name] * scale}"


def workload_rows(plan: Plan, name: str) -> list[dict[str, Cell]]:
    contenders = {str(layout): plan.contender(name, layout, length(name, plan.scale)) for layout in KINDS}
    samples = compare(contenders, plan.rounds or 5)
    return [
        {
            "Workload": name,
            "Ranks × threads": layout,
            "M events/s": median(runs, "event_rate") / 1e6,
            "Speed-up": rate_ratio(runs, samples[str(SEQUENTIAL)]),
            "Efficiency": median(runs, "efficiency"),
            "Peak MiB": median(runs, "peak_rss_bytes") / 2**20,
            **against(runs),
        }
        for layout, runs in samples.items()
    ]


def mean_row(rows: list[dict[str, Cell]], layout: str) -> dict[str, Cell]:
    mean: dict[str, Cell] = {"Workload": "Geometric mean", "Ranks × threads": layout}
    for column in ("Speed-up", AGAINST):
        cells = [row.get(column) for row in rows if row["Ranks × threads"] == layout]
        if ratios := [cell for cell in cells if isinstance(cell, float)]:
            mean[column] = statistics.geometric_mean(ratios)
    return mean


def workloads(plan: Plan) -> list[Table]:
    parallel = [row for name in PARALLEL for row in workload_rows(plan, name)]
    means = [mean_row(parallel, str(layout)) for layout in KINDS]
    serial = [row for name in SERIAL for row in workload_rows(plan, name)]
    return [Table("Models as users write them", parallel + means + serial)]
