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
TRIAL_LIMIT_S = 15
RUN_LIMIT_S = 120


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
    command: Callable[[Path, Case, Layout, str], list[object]]  # With a tuning.
    read_rate: Callable[[str, Layout], float]
    tunings: Callable[[Case, Layout], list[str]]

    def rate(self, phold: Path, case: Case, layout: Layout, tuning: str, limit_s: float = RUN_LIMIT_S) -> float:
        """Committed events a second, or 0 if the run fails or thrashes past the limit."""
        # Unlike Python's own timeout, this gives mpirun the time to end its ranks.
        command = ["timeout", "--kill-after=5", limit_s, *self.command(phold, case, layout, tuning)]
        try:
            return self.read_rate(output_of(command), layout)
        except subprocess.CalledProcessError as error:
            print(f"bench: status {error.returncode} counts as a rate of 0: {' '.join(error.cmd)}", file=sys.stderr)
            return 0

    def tune(self, phold: Path, case: Case, layout: Layout) -> str:
        trial = replace(case, end_time=case.end_time * TRIAL_LENGTH)
        return max(self.tunings(case, layout), key=lambda each: self.rate(phold, trial, layout, each, TRIAL_LIMIT_S))


def workers(layout: Layout) -> int:
    return (layout.ranks or 1) * (layout.threads or 1)


def ross_command(phold: Path, case: Case, layout: Layout, tuning: str) -> list[object]:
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
    return [*Layout(ranks).launcher(), phold, *flags, *tuning.split()]


def ross_rate(text: str, _layout: Layout) -> float:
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


def root_sim_command(phold: Path, case: Case, layout: Layout, tuning: str) -> list[object]:
    return [*layout.launcher(), phold, *case.arguments(), layout.threads, *tuning.split()]


def root_sim_rate(text: str, layout: Layout) -> float:
    ranks = re.findall(r"^committed (\d+) in ([\d.]+) s$", text, re.MULTILINE)
    if len(ranks) != (layout.ranks or 1):
        raise SystemExit(f"bench: each rank of ROOT-Sim must print 'committed N in S s', but the output was:\n{text}")
    return sum(int(events) for events, _ in ranks) / max(float(seconds) for _, seconds in ranks)


def root_sim_tunings(_case: Case, layout: Layout) -> list[str]:
    """A GVT period in microseconds, and the events between checkpoints, where 0 lets ROOT-Sim choose."""
    if not layout.threads:
        return ["1000 0"]
    return [f"{period} {interval}" for period in (100, 1000, 10000, 100000) for interval in (0, 4, 16, 64)]


ROSS = Peer("ROSS", ross_command, ross_rate, ross_tunings)
ROOT_SIM = Peer("ROOT-Sim", root_sim_command, root_sim_rate, root_sim_tunings)
