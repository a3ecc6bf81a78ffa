"""The inputs of each projection. docs/papers.md says which come from the papers, and which are assumed."""

from dataclasses import dataclass

from predictor import Inputs

RELEASE_US = 5

MYRINET = {"ranks": 8, "progress": "dedicated", "latency_us": 20, "packet_us": 2, "idle_us": 4}
THREADS_32 = {"threads": 32, "tick_us": 50, "interrupt_take_us": 2, "idle_us": 3}
THREADS_48 = {"threads": 48, "interrupt_latency_us": 1, "interrupt_send_us": 0.5, "interrupt_take_us": 2, "idle_us": 2}
SIGNALS = {"interrupt_latency_us": 6, "interrupt_send_us": 3, "interrupt_take_us": 5}


@dataclass(frozen=True)
class Setup:
    name: str
    paper_gain: str
    mode: str  # The one that is the paper's mechanism.
    inputs: Inputs


def pcs(lps: int, mean_event_us: float, handoffs_per_call: float, end_time: float) -> Inputs:
    """Half of all events set up a call, and the others release one."""
    costs = {"set_up_us": 2 * mean_event_us - RELEASE_US, "release_us": RELEASE_US}
    return {"model": "pcs", "lps": lps, "handoffs_per_call": handoffs_per_call, "end_time": end_time, **costs}


def phold(event_us: int, paper_gain: str) -> Setup:
    workload = {"lps": 2025, "jobs": 5, "route": "neighbour", "job_us": event_us, "end_time": 8}
    return Setup(f"PHOLD, {event_us} µs", paper_gain, "tick", THREADS_32 | workload)


def data_store(batch_us: int, paper_gain: str) -> Setup:
    requests = {"errands": 2, "errand_us": batch_us / 10, "errand_delay": 0.05}
    workload = {"lps": 64, "route": "self", "job_us": batch_us, "poll_us": 30, "end_time": 120, **requests}
    return Setup(f"Data store, {batch_us} µs", paper_gain, "tick", THREADS_32 | workload | {"tick_alpha": -0.5})


def pcs_32(utilization: int, event_us: float, paper_gain: str) -> Setup:
    inputs = {**THREADS_32, **pcs(1024, event_us, 120 / 300, 60), "tick_alpha": -1}
    return Setup(f"PCS, {utilization}% busy", paper_gain, "tick", inputs)


def pcs_48(lps: int, utilization: int, event_us: float, paper_gain: str) -> Setup:
    """The paper has IPIs and no ticks, which so high an α keeps off."""
    inputs = {**THREADS_48, **pcs(lps, event_us, 300 / 120, 18000 / lps), "tick_alpha": 1e6}
    return Setup(f"PCS, {lps} cells, {utilization}% busy", paper_gain, "ipi", inputs)


PAPERS = {
    "Time-sharing: 32 threads, ticks": [
        phold(30, "-4%"),
        phold(150, "9 to 11%"),
        phold(300, "9 to 11%"),
        data_store(300, "11%"),
        data_store(500, "15%"),
        pcs_32(25, 75, "none"),
        pcs_32(50, 112, "7%"),
        pcs_32(75, 150, "13%"),
    ],
    "IPI: 48 threads, IPIs": [
        pcs_48(48, 30, 45, "12 to 15%"),
        pcs_48(48, 90, 100, "12 to 15%"),
        pcs_48(96, 90, 100, "less"),
        pcs_48(144, 90, 100, "less"),
    ],
}


def coarse(lps: int, event_us: float, end_time: float) -> Inputs:
    """tests/programs/models/coarse.cpp on one host, with signals."""
    workload = {"lps": lps, "jobs": 2, "lengths": "exponential", "job_us": event_us, "end_time": end_time}
    return {**SIGNALS, **workload, "hosts": "one", "latency_us": 0.5, "idle_us": 2}


def scaled(ranks: int, end_time: float = 4) -> Inputs:
    """PHOLD in which any LP sends to any other, so that a rank comes to have as many peers as it can."""
    workload = {"lps": 16 * ranks, "jobs": 4, "job_us": 2, "end_time": end_time}
    return {"ranks": ranks, "progress": "dedicated", "latency_us": 2, "idle_us": 1, **workload}
