"""Events of up to 1 KiB travel without malloc."""

import re

import pytest

from harness import RANKS, SEQUENTIAL, THREADS, program, run

PARCELS = program("parcels")


def mallocs_an_event(layout, options):
    counting = {"LD_PRELOAD": str(program("libcount_mallocs.so"))}
    done = run(PARCELS, layout, options if layout.ranks else f"{options} --load-sharing off", env=counting)
    assert done.stdout == run(PARCELS, SEQUENTIAL, options).stdout
    calls = re.findall(r"mallocs: (\d+)", done.stderr)
    assert calls
    return max(map(int, calls)) / done.engine["committed"]


@pytest.mark.parametrize("layout", [THREADS, RANKS], ids=str)
@pytest.mark.parametrize("windows", ["auto", "off"])
@pytest.mark.parametrize("size", [32, 1024])
def test_a_short_payload_needs_no_malloc(layout, windows, size):
    # Starting MPI takes some tens of thousands.
    assert mallocs_an_event(layout, f"--bytes {size} --end-time 4000 --safe-window {windows}") < 0.15


def test_a_longer_one_does():
    assert mallocs_an_event(THREADS, "--bytes 1032") >= 1
