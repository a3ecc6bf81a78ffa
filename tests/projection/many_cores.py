"""Predicts the benchmarks' workloads, from their own sources, on machines larger than this one."""

import json
import math
import os
import statistics
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from builds import our_program
from harness import BUILD, SEQUENTIAL, THREADS, Layout
from measuring import Table, compare, contender, median, rate_ratio
from predictor import TIMEOUT_S, Figures, Inputs
from user_models import PARALLEL, length

ROUNDS = 3
# The share of its default length for which each model is timed.
TIMED_SHARE = 0.4
# The option that sizes each model, and its default, which is meant for two cores.
SIZES = {
    "fabric": ("leaves", 64),
    "circuit": ("width", 1024),
    "storm": ("side", 224),
    "cache": ("servers", 32),
    "epidemic": ("people", 100_000),
    "jobshop": ("halls", 32),
    "gossip": ("peers", 1000),
    "supply": ("shops", 3000),
}
# One process holds the whole simulated machine, so a model grows no further than this.
MOST_TIMES_THE_DEFAULT = 32
MACHINES = {
    "8 cores": {"threads": 8},
    "32 cores": {"threads": 32},
    "128 cores": {"threads": 128},
    "64 nodes of 4 cores": {"ranks": 64, "threads": 4},
}


@dataclass(frozen=True)
class Measured:
    """On this machine."""

    costs: Inputs
    speedup_on_two_threads: float


def measure(name: str) -> Measured:
    model, options = our_program(name), length(name, TIMED_SHARE)
    contenders = {
        "bare": contender(model, SEQUENTIAL, options),
        "logged": contender(model, Layout(threads=1), f"{options} --checkpoint full"),
        "two": contender(model, THREADS, options),
    }
    runs = compare(contenders, ROUNDS)
    costs = {f"{kind}_us": 1e6 / median(runs[kind], "event_rate") for kind in ("bare", "logged")}
    return Measured(costs, rate_ratio(runs["two"], runs["bare"]))


def cores_of(machine: dict[str, int]) -> int:
    return machine.get("ranks", 1) * machine["threads"]


def predict_workload(name: str, machine: dict[str, int], costs: Inputs) -> Figures:
    option, default = SIZES[name]
    times = min(cores_of(machine) / 2, MOST_TIMES_THE_DEFAULT)
    size = round(default * (math.sqrt(times) if option == "side" else times))
    inputs = " ".join(f"{key}={value}" for key, value in {**machine, **costs}.items())
    command = [str(BUILD / f"tests/projection/predict_{name}"), f"--{option}", str(size), "--quiet"]
    return dict(
        json.loads(subprocess.check_output(command, env=os.environ | {"TW_PREDICT": inputs}, timeout=TIMEOUT_S))
    )


def workloads() -> list[Table]:
    """Timing the real models needs an idle machine."""
    measured = {name: measure(name) for name in PARALLEL}
    machines = {"two": {"threads": 2}, **MACHINES}
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        pending = {
            (name, label): pool.submit(predict_workload, name, machine, measured[name].costs)
            for name in PARALLEL
            for label, machine in machines.items()
        }
    speedups = {key: float(each.result()["speedup"]) for key, each in pending.items()}

    errors = {name: speedups[name, "two"] / measured[name].speedup_on_two_threads - 1 for name in PARALLEL}
    typical = statistics.median(map(abs, errors.values()))
    check = Table(f"Two threads: the simulated speed-up is off the real one by a median of {typical:.0%}")
    many = Table("Speed-up, and its share of the cores, with the model sized to match (all simulated)")
    for name in PARALLEL:
        check.rows.append(
            {
                "Workload": name,
                **{
                    f"{kind} event, ns (real)": 1e3 * float(str(us))
                    for kind, us in zip(("Bare", "Logged"), measured[name].costs.values(), strict=True)
                },
                "Speed-up, real": measured[name].speedup_on_two_threads,
                "Speed-up, simulated": speedups[name, "two"],
                "Error": f"{errors[name]:+.0%}",
            }
        )
        cells = {
            label: f"{speedups[name, label]:.1f} ({speedups[name, label] / cores_of(each):.0%})"
            for label, each in MACHINES.items()
        }
        many.rows.append({"Workload": name, **cells})
    return [check, many]
