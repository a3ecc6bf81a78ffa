"""The Myrinet paper's experiment: tw-pcs --preset myrinet-long, from its own source, on eight simulated nodes."""

import json
import os
import subprocess

from harness import BUILD, SEQUENTIAL, program, run
from measuring import Table
from predictor import TIMEOUT_S, Figures, Inputs, gain, predict_modes, ratio
from setups import MYRINET

UTILIZATIONS = (0.1, 0.4, 0.75)
SEEDS = 3
# Events come in proportion to the utilization, so this gives each run about 20,000.
END_TIME_AT_FULL_LOAD = 45
CELLS_PER_RANK = 25


def options_for(ranks: int, utilization: float, end_time: float) -> str:
    return f"--preset myrinet-long --cells {CELLS_PER_RANK * ranks} --utilization {utilization} --end-time {end_time}"


def predict_pcs(options: str, inputs: Inputs) -> Figures:
    command = [str(BUILD / "tests/projection/predict_pcs"), *options.split(), "--quiet"]
    environment = os.environ | {"TW_PREDICT": " ".join(f"{name}={value}" for name, value in inputs.items())}
    return dict(json.loads(subprocess.check_output(command, env=environment, timeout=TIMEOUT_S)))


def pcs_row(utilization: float) -> dict[str, str | float | None]:
    options = options_for(8, utilization, END_TIME_AT_FULL_LOAD / utilization)
    real = run(program("tw-pcs"), SEQUENTIAL, options).engine
    # The time for each call to the engine at which one simulated worker takes as long as the real one.
    trial_us = 100
    call_us = trial_us * real["wall_seconds"] / predict_pcs(options, {"call_us": trial_us})["wall_seconds"]
    runs = predict_modes(
        MYRINET | {"call_us": call_us}, ["poll", "auto"], SEEDS, lambda each: predict_pcs(options, each)
    )

    def off_and_polled(part: str, whole: str) -> str:
        return " → ".join(f"{ratio(runs[mode], part, whole):.3f}" for mode in ("off", "poll"))

    return {
        "Channels busy": f"{utilization:.0%}",
        "Mean event, µs (real)": 1e6 / real["event_rate"],
        "Gain by polling": str(gain(runs["poll"], runs["off"])),
        "By `auto`": str(gain(runs["auto"], runs["off"])),
        "RF": off_and_polled("rollbacks", "processed"),
        "RECE": off_and_polled("revoked", "committed"),
        "F": ratio(runs["poll"], "preempted_rollbacks", "rollbacks"),
        "Speed-up": ratio(runs["poll"], "committed", "wall_seconds") / real["event_rate"],
    }


def myrinet() -> list[Table]:
    """Timing the real model needs an idle core."""
    return [Table("PCS myrinet-long on 8 nodes (simulated)", [pcs_row(each) for each in UTILIZATIONS])]
