"""PHOLD against a bare sequential loop and other simulators; PCS against the sequential mode; and growth."""

import statistics
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from harness import BUILD, KINDS, RANKS, SEQUENTIAL, THREADS, Layout, Run, program
from measuring import (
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
from peers import ROOT_SIM, ROSS, Case

CASES = {"A": Case(1024, 16, 0.25, 0.1, 800), "B": Case(2**20, 1, 0.25, 0.1, 6), "C": Case(64, 1, 1, 0, 150_000)}
PHOLD_ROWS = [
    ("A", SEQUENTIAL),
    ("A", THREADS),
    ("A", RANKS),
    ("A", Layout(8, 1)),
    ("B", THREADS),
    ("C", THREADS),
    ("C", RANKS),
]


def baseline_rate(case: Case) -> float:
    return float(output_of([BUILD / "tests/benchmarks/baseline", *case.arguments()]))


def phold_row(plan: Plan, name: str, layout: Layout) -> dict[str, Cell]:
    case = replace(CASES[name], end_time=CASES[name].end_time * plan.scale)
    simulate = plan.contender("tw-phold", layout, case.options())
    runs: list[Run] = []

    def our_rate() -> float:
        runs.append(simulate())
        return float(runs[-1].engine["event_rate"])

    contenders: dict[str, Callable[[], float]] = {"baseline": partial(baseline_rate, case), "TimeWarp": our_rate}
    tunings: dict[str, Cell] = {}
    for peer, path in ((ROSS, plan.ross), (ROOT_SIM, plan.root_sim)):
        if path:
            tunings[f"{peer.name}'s tuning"] = tuning = peer.tune(path, case, layout)
            contenders[peer.name] = partial(peer.rate, path, case, layout, tuning)
    rates = interleave(contenders, plan.rounds or 9)
    baseline = rates.pop("baseline")
    return {
        "Case": name,
        "Ranks × threads": str(layout),
        "Baseline, M events/s": statistics.median(baseline) / 1e6,
        "M events/s": median(runs, "event_rate") / 1e6,
        **{who: median_ratio(each, baseline) for who, each in rates.items()},
        "Efficiency": median(runs, "efficiency"),
        "Peak MiB": median(runs, "peak_rss_bytes") / 2**20,
        **against(runs),
        **tunings,
    }


def pcs_rows(plan: Plan) -> list[dict[str, Cell]]:
    options = "--preset time-sharing"
    if plan.scale != 1:
        options = lasting(4 * plan.scale, program("tw-pcs"), SEQUENTIAL, options)
    runs = compare({str(layout): plan.contender("tw-pcs", layout, options) for layout in KINDS}, plan.rounds or 3)
    return [
        {
            "Ranks × threads": str(layout),
            "Events/s": median(runs[str(layout)], "event_rate"),
            "Speed-up": rate_ratio(runs[str(layout)], runs[str(SEQUENTIAL)]),
            "Efficiency": median(runs[str(layout)], "efficiency"),
            "Peak MiB": median(runs[str(layout)], "peak_rss_bytes") / 2**20,
            **against(runs[str(layout)]),
        }
        for layout in KINDS
    ]


def speed(plan: Plan) -> list[Table]:
    return [
        Table("PHOLD, in multiples of the baseline", [phold_row(plan, *row) for row in PHOLD_ROWS]),
        Table("PCS with --preset time-sharing", pcs_rows(plan)),
    ]


def growth(plan: Plan) -> list[Table]:
    table = Table("PHOLD with 16 events on each LP, at ten times the LPs and ten times the length")
    sizes = [(10_000, 50 * plan.scale), (100_000, 50 * plan.scale), (10_000, 500 * plan.scale)]
    for layout in KINDS:
        cases = [replace(CASES["A"], lps=lps, end_time=end_time) for lps, end_time in sizes]
        contenders = {case.options(): plan.contender("tw-phold", layout, case.options()) for case in cases}
        for case, runs in zip(cases, interleave(contenders, plan.rounds or 3).values(), strict=True):
            table.rows.append(
                {
                    "Ranks × threads": str(layout),
                    "LPs": case.lps,
                    "End time": case.end_time,
                    "ns an event": 1e9 / median(runs, "event_rate"),
                    "Peak MiB of a rank": median(runs, "peak_rss_bytes") / 2**20,
                    **against(runs),
                }
            )
    return [table]
