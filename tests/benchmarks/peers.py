"""PHOLD on other simulators, each tuned for the case by short trial runs."""

import re
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from harness import Layout
from measuring import output_of

TRIAL_LENGTH = 0.1


@dataclass(frozen=True)
class Case:
    lps: int
    population: int
    remote: float
    lookahead: float
    end_time: float

    def arguments(self) -> list[object]:
        return [self.lps, self.population, self.remote, self.lookahead, self.end_time]

    def options(self) -> str:
        return "--lps {} --population {} --remote {} --lookahead {} --end-time {}".format(*self.arguments())


@dataclass(frozen=True)
class Peer:
    name: str
    rate: Callable[[Path, Case, Layout, str], float]  # Committed events a second, with a tuning.
    tunings: Callable[[Case, Layout], list[str]]

    def tune(self, phold: Path, case: Case, layout: Layout) -> str:
        trial = replace(case, end_time=case.end_time * TRIAL_LENGTH)

        def trial_rate(tuning: str) -> float:
            try:
                return self.rate(phold, trial, layout, tuning)
            except subprocess.CalledProcessError as error:
                print(f"bench: {self.name} ends with status {error.returncode} given {tuning}", file=sys.stderr)
                return 0

        tunings = self.tunings(case, layout)
        return max(tunings, key=trial_rate) if len(tunings) > 1 else tunings[0]


def workers(layout: Layout) -> int:
    return (layout.ranks or 1) * (layout.threads or 1)


def ross_rate(phold: Path, case: Case, layout: Layout, tuning: str) -> float:
    """ROSS has no threads, so it gets a rank for each worker. Its mean includes the lookahead."""
    ranks = workers(layout)
    options = {
        "synch": 3 if ranks > 1 else 1,
        "nlp": case.lps // ranks,
        "start-events": case.population,
        "remote": case.remote,
        "lookahead": case.lookahead,
        "mean": 1 + case.lookahead,
        "end": case.end_time,
        "extramem": 100_000,
    }
    flags = [f"--{key}={value}" for key, value in options.items()]
    text = output_of([*Layout(ranks).launcher(), phold, *flags, *tuning.split()])
    (rate,) = re.findall(r"Event Rate \(events/sec\)\s+([\d.]+)", text)
    return float(rate)


def ross_tunings(case: Case, layout: Layout) -> list[str]:
    """More KPs make a rollback narrower, and fossil collection longer."""
    if workers(layout) == 1:
        return [""]
    return [
        f"--batch={batch} --gvt-interval={interval} --nkp={min(kps, case.lps // workers(layout))}"
        for batch, interval in ((2, 64), (4, 512), (16, 16), (16, 256), (64, 64))
        for kps in (16, 128)
    ]


def root_sim_rate(phold: Path, case: Case, layout: Layout, gvt_period_us: str) -> float:
    text = output_of([*layout.launcher(), phold, *case.arguments(), layout.threads, gvt_period_us])
    ranks = re.findall(r"^committed (\d+) in ([\d.]+) s$", text, re.MULTILINE)
    if len(ranks) != (layout.ranks or 1):
        raise SystemExit(f"bench: each rank of {phold} must print 'committed N in S s', but the output was:\n{text}")
    return sum(int(events) for events, _ in ranks) / max(float(seconds) for _, seconds in ranks)


def root_sim_tunings(_case: Case, layout: Layout) -> list[str]:
    return ["100", "1000", "10000", "100000"] if layout.threads else ["1000"]


ROSS = Peer("ROSS", ross_rate, ross_tunings)
ROOT_SIM = Peer("ROOT-Sim", root_sim_rate, root_sim_tunings)
