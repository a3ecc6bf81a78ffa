"""Records what a release promises. Usage: record.py PREFIX RELEASED_API_PROGRAM

PREFIX is an install of that release, and the program is released_api.cpp built against it. Never record a later build
over a release's files: they would then hold nothing.
"""

import json
import shutil
import sys
from pathlib import Path

from contract import COMMANDS, RELEASE, STUDY, answer_of, calibrated_options, fields_of, flags_of
from harness import ENVIRONMENT, KINDS, execute

# Each model with its defaults, with each choice, and with each option away from its default.
PHOLD = (
    "--lps 9 --population 3 --remote 0.5 --lookahead 0.2 --mean 2 --work-us 0,1 --fan-out 1 --topology mesh "
    "--state-bytes 256 --write-bytes 16 --end-time 50"
)
TNTP = "--network {release}/roads/net.tntp --trips {release}/roads/trips.csv --end-time 3600"
GMNS = "--network {release}/roads --end-time 3600"
RUNS = {
    "tw-phold": [
        "--end-time 2",
        PHOLD,
        "--lps 8 --topology all --end-time 20 --warmup 5 --seed 7 --trace {out}/trace.csv --trace-lps 1,3-4 "
        "--trace-from 2 --trace-until 15",
    ],
    "tw-phold-hooks": [PHOLD],
    "tw-pcs": [
        "--end-time 30",
        *(f"--preset {preset} --end-time 2" for preset in ("myrinet", "time-sharing", "ipi")),
        "--cells 9 --cells-per-lp 2 --channels 10 --utilization 0.9 --call-duration 50 --residence 20,inf "
        "--fading-period 7 --end-time 1000",
    ],
    "tw-datastore": [
        "--end-time 0.03",
        "--nodes 4 --partition-size 50 --batch 3 --accesses 4 --locality 0.6 --skew 0.9 --write-fraction 0.4 "
        "--clustered-allocation --batch-gap 0.02 --access-time 1e-4 --network-delay 0.001 --arrivals-until 1",
    ],
    "tw-traffic": [
        "--end-time 600",
        *(f"--preset {preset} --end-time 300" for preset in ("balanced", "unbalanced")),
        f"{GMNS} --demand-scale 2 --segment-km 1 --arrival-gap 30 --arrival-stages 3 --leave-chance 0.5 "
        "--speed-spread 0.1 --accident-rate 100 --accident-time 60 --stop-rate 2 --stop-time 30",
        f"{TNTP} --length-unit km --time-unit min --free-flow",
        f"{TNTP} --length-unit mi --time-unit h",
        f"{TNTP} --length-unit m --time-unit s",
        f"{GMNS} --length-unit ft --speed-unit m/s",
        f"{GMNS} --speed-unit km/h",
        f"{GMNS} --speed-unit mph",
    ],
    "released_api": ["", "--nodes 4 --share 1 --loud --kind b --file {release}/roads/node.csv --list 3 4"],
}


def write(name: str, entries: dict[str, object]) -> None:
    """One entry a line."""
    lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items()]
    (RELEASE / name).write_text("{\n" + ",\n".join(lines) + "\n}\n")


def main() -> None:
    programs, api = Path(sys.argv[1]).resolve() / "bin", Path(sys.argv[2]).resolve()
    write("flags.json", {command: flags_of(programs, command) for command in COMMANDS})
    write("fields.json", {str(layout): fields_of(programs, layout) for layout in KINDS})
    write("calibration.json", {**calibrated_options(programs)[1]})
    write(
        "answers.json",
        {
            f"{name} {options}".strip(): answer_of(api if name == "released_api" else programs / name, options)
            for name, runs in RUNS.items()
            for options in runs
        },
    )
    shutil.rmtree(RELEASE / "study", ignore_errors=True)
    environment = ENVIRONMENT | {"PHOLD": str(programs / "tw-phold")}
    execute([programs / "tw-study", "run", "study", *STUDY], cwd=RELEASE, env=environment).check_returncode()
    (RELEASE / "study/.lock").unlink()


if __name__ == "__main__":
    main()
