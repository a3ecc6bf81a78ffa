"""Finds the processes of a run's ranks, and the messages that they leave."""

import re
from pathlib import Path

from harness import Running, await_true

# What the transport says of a lost peer or a failed library call.
NETWORK_MESSAGE = re.compile(r"rank \d+ has not answered rank \d+ for \d+ s|the network failed on rank \d+")


def ranks_in(folder: Path) -> dict[int, int]:
    """The process id of each living rank whose working directory is `folder` or lies within it."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if (process / "cwd").readlink().is_relative_to(folder.resolve()):
                rank = re.search(rb"(?:^|\0)PMIX?_RANK=(\d+)", (process / "environ").read_bytes())
                if rank:
                    found[int(rank[1])] = int(process.name)
        except OSError:
            continue  # It has ended, or is another user's.
    return found


def processes_of(running: Running) -> list[int]:
    """By rank; without a launcher, the one process."""
    return [pid for _, pid in sorted(ranks_in(running.folder).items())] or [running.process.pid]


def await_no_ranks(folder: Path, timeout: float = 10) -> None:
    await_true(lambda: not ranks_in(folder), "every rank ending", timeout)
