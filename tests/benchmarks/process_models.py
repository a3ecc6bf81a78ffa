"""Models that are written as processes, beside the same on SimPy and on cimba."""

import re
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from harness import BUILD, RANKS, SEQUENTIAL, THREADS, program
from measuring import Cell, Plan, Table, compare, contender, interleave, median, median_ratio, output_of, rate_ratio

MM1 = BUILD / "tests/benchmarks/mm1"
CLINIC = program("clinic")
SIMPY = [sys.executable, "-B", Path(__file__).parent / "processes/on_simpy.py"]
CUSTOMERS = 5_000_000
END_TIME = 20_000
# SimPy does this share of the work, which still takes it seconds.
SIMPY_SHARE = 0.05


@dataclass(frozen=True)
class Model:
    title: str
    name: str  # As on_simpy.py and the program on cimba know it.
    length: int  # Customers, or the clinic's end time.


MODELS = [
    Model("M/M/1, two processes and a store", "store", CUSTOMERS),
    Model("M/M/1, a process for each customer", "resource", CUSTOMERS),
    Model("Ring of clinics", "clinic", END_TIME),
]


def customers_in(text: str) -> int:
    """From the line that the other programs print, or from the clinic's summary."""
    counts = re.findall(r"^(?:customers|  wait\.\w+) +([\d,]+)", text, re.MULTILINE)
    if not counts:
        raise SystemExit(f"bench: the program must print 'customers N', but the output was:\n{text}")
    return sum(int(count.replace(",", "")) for count in counts)


def customer_rate(command: Sequence[object]) -> float:
    """Customers a second, over the whole process."""
    began = time.perf_counter()
    text = output_of(command)
    return customers_in(text) / (time.perf_counter() - began)


def contenders(plan: Plan, model: Model) -> dict[str, Callable[[], float]]:
    length = max(round(model.length * plan.scale), round(10 / SIMPY_SHARE))
    ours: list[object] = [MM1, "--style", model.name, "--customers", length]
    commands: dict[str, Sequence[object]] = {
        "TimeWarp": [CLINIC, "--end-time", length] if model.name == "clinic" else ours,
        "SimPy": [*SIMPY, model.name, round(length * SIMPY_SHARE)],
    }
    if plan.cimba:
        commands["cimba"] = [plan.cimba, model.name, length]
    return {name: partial(customer_rate, command) for name, command in commands.items()}


def peer_rows(plan: Plan, model: Model) -> list[dict[str, Cell]]:
    rates = interleave(contenders(plan, model), plan.rounds or 7)
    return [
        {
            "Model": model.title,
            "Simulator": name,
            "M customers/s": statistics.median(its) / 1e6,
            "TimeWarp, in multiples": median_ratio(rates["TimeWarp"], its),
        }
        for name, its in rates.items()
    ]


def clinic_rows(plan: Plan) -> list[dict[str, Cell]]:
    options = f"--end-time {END_TIME * plan.scale}"
    layouts = (SEQUENTIAL, THREADS, RANKS)
    samples = compare({str(layout): contender(CLINIC, layout, options) for layout in layouts}, plan.rounds or 7)
    return [
        {
            "Ranks × threads": layout,
            "M events/s": median(runs, "event_rate") / 1e6,
            "Speed-up": rate_ratio(runs, samples[str(SEQUENTIAL)]),
        }
        for layout, runs in samples.items()
    ]


def processes(plan: Plan) -> list[Table]:
    return [
        Table("Processes, beside other simulators", [row for model in MODELS for row in peer_rows(plan, model)]),
        Table("The ring of clinics on two cores", clinic_rows(plan)),
    ]
