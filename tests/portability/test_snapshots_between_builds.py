"""A snapshot moves between this build and the native one, which `./dev matrix` names, in both directions."""

import os
from pathlib import Path

import pytest

from harness import BUILD, SEQUENTIAL, THREADS, program, run

NATIVE = Path(os.environ.get("TW_NATIVE_BUILD_DIR", BUILD)).resolve()
RUNS = {
    "tw-datastore": ("--nodes 4 --partition-size 50", 0.4),
    "tw-pcs": ("--cells 9 --cells-per-lp 2 --channels 10", 600),
    "tw-phold": ("--lps 9 --state-bytes 256 --write-bytes 16", 50),
    "tw-traffic": ("", 200),
}

pytestmark = pytest.mark.skipif(NATIVE == BUILD, reason="it takes two builds; ./dev matrix makes them")


@pytest.mark.parametrize("is_saved_here", [True, False], ids=["from-here", "to-here"])
@pytest.mark.parametrize("name", RUNS)
def test_it_continues_to_the_same_digest(tmp_path, name, is_saved_here):
    options, end_time = RUNS[name]
    options = f"{options} --end-time {end_time}"
    saver, resumer = (program(name), NATIVE / "bin" / name)[:: 1 if is_saved_here else -1]
    whole = run(saver, THREADS, f"{options} --snapshot {tmp_path} --snapshot-at {end_time / 2}")
    resumed = run(resumer, SEQUENTIAL, f"{options} --resume {tmp_path}")
    assert 0 < resumed.engine["processed"] < resumed.engine["committed"] == whole.engine["committed"]
    assert resumed.report["digest"] == whole.report["digest"]
