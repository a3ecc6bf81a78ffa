"""Shows that the tester works: plants one bug at a time in a scratch copy of a source file, and expects a seed to fail.

Usage: planted_bugs.py BUILD_FOLDER [NAME...]

Only the one object file is rebuilt, and linked ahead of the engine's. The build folder must be Ninja's.
"""

import json
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
SEEDS = "1..20000"


class Bug(NamedTuple):
    file: str
    right: str
    wrong: str
    # For a header: the one source file that uses what is changed.
    user: str = ""


BUGS = {
    "anti-message-not-in-gvt": Bug(
        "engine/net/links.hpp",
        "in_flight_.event_sent(event.key);",
        "if (event.key.kind() == Kind::event) in_flight_.event_sent(event.key);",
        "engine/net/remote_router.cpp",
    ),
    "missed-dirty-chunk": Bug("engine/state/shadow.cpp", "region.mark(offset, home.size());", ""),
    "floor-raised-during-a-scan": Bug("engine/queue/mailbox.cpp", "lower(seen.floor, record.floor_at_scan);", "{}"),
    "mail-taken-during-a-scan": Bug("engine/queue/mailbox.cpp", "lower(own_.floor_at_scan, key);", ""),
    "held-batch-stays-through-a-pause": Bug(
        "engine/worker/worker.cpp", "report_work();\n  publish();", "report_work();\n  publish(0);"
    ),
    "side-channel-not-in-gvt": Bug("engine/run/control_pass.cpp", "channel.in_flight().contribute(mine);", ""),
    "side-channel-runs-during-a-scan": Bug("engine/run/control_pass.cpp", "all = channel.hold() && all;", "{}"),
    "busy-worker-is-stolen": Bug(
        "engine/worker/worker_pool.cpp", "return present == thread ||", "return present >= 0 ||"
    ),
    "twins-not-told-apart": Bug("engine/rollback/rollback_log.cpp", "++lp.incarnation;", ""),
    "abandoned-event-sends": Bug("engine/worker/fiber_pool.cpp", "place->activation->discard();", ""),
    "coasting-loses-its-place": Bug(
        "engine/worker/checkpointer.cpp",
        "for (std::size_t age = since_checkpoint; age > events_to_spare; --age) {\n"
        "    activation.load(history.recent(age));",
        "const Event* const end = &history.recent(1) + 1;\n"
        "for (std::size_t age = since_checkpoint; age > events_to_spare; --age) { activation.load(*(end - age));",
    ),
    "id-taken-for-its-position": Bug(
        "engine/net/remote_router.cpp",
        "partition.rank_of(event.destination)",
        "Partition{rank_.job.population.size(), {0, rank_.job.cluster.size()}}.rank_of(event.destination)",
    ),
    "undone-text-is-written": Bug("engine/rollback/rollback_log.cpp", "if (is_live(place)) totals_", "totals_"),
    "migration-leaves-timers-behind": Bug(
        "engine/snapshot/lp_images.cpp",
        "      pending.push(event);",
        "if (event.key.sender != event.destination) pending.push(event);",
    ),
    "pilot-text-is-written-again": Bug("engine/run/rank.cpp", "carryover_.writer.skip_what_was_written();", ""),
    "sleeping-rank-misses-the-facts": Bug("engine/run/sleeping_ranks.cpp", "from_rank_0(cluster, own)", "own"),
    "straggler-among-bare-events-is-missed": Bug(
        "engine/worker/worker.cpp", "executor_.is_surprise(pending_.top().key)", "false"
    ),
    "recovery-counts-twice": Bug("engine/rollback/recovery_point.cpp", "totals = totals_;", ""),
    "recovery-keeps-later-events": Bug("engine/run/safe_windows.cpp", "worker.discard_pending();", ""),
    "recovery-keeps-a-later-arena": Bug(
        "engine/rollback/recovery_point.cpp", "return histories_.of(lp).memory().restore_newest();", "return;"
    ),
    "replay-writes-text-again": Bug("engine/run/safe_windows.cpp", "carryover_.writer.skip_what_was_written();", ""),
    "recovery-keeps-unwritten-text": Bug("engine/run/safe_windows.cpp", "carryover_.writer.discard();", ""),
    "pause-does-not-wait-for-the-window": Bug(
        "engine/run/pause_coordinator.cpp", "safe_time_->is_over(result.gvt)", "granted_ != 0"
    ),
    "copy-misses-the-constructors-messages": Bug("engine/run/safe_windows.cpp", "has_run && ", ""),
    "cancelled-payload-leaks": Bug("engine/queue/pending_set.cpp", "release_payload(*twin, account_);", ""),
}


def compile_with(bug: Bug, build: Path, scratch: Path) -> tuple[str, str]:
    """Returns the object file with the bug, and the one that it stands in for."""
    text = (ROOT / bug.file).read_text()
    if text.count(bug.right) != 1:
        sys.exit(f"{bug.file} no longer has this once: {bug.right}")
    copy = scratch / bug.file
    copy.parent.mkdir(parents=True)
    copy.write_text(text.replace(bug.right, bug.wrong))

    source = bug.user or bug.file
    # Most sources are compiled as part of their folder's unit, which then includes the copy.
    units = [unit for unit in build.glob("*/units/*/*.cpp") if f'"{source}"' in unit.read_text()]
    compiled = {str(file) for file in (ROOT / source, *units)}
    entries = [each for each in json.loads((build / "compile_commands.json").read_text()) if each["file"] in compiled]
    # The simulated machine has its own copies of some files.
    entry = max(entries, key=lambda each: "tw_switch_points" in each["command"])
    compiler, *options = shlex.split(entry["command"])
    replaced = options[options.index("-o") + 1]
    planted = str(scratch / "planted.o")
    changes = {replaced: planted, str(ROOT / bug.file): str(copy)}
    options = [changes.get(each, each) for each in options]
    subprocess.run([compiler, f"-I{scratch}", *options, "-w"], cwd=build, check=True)
    return planted, replaced


def link_with(planted: str, replaced: str, build: Path, program: Path) -> None:
    commands = subprocess.check_output(["ninja", "-t", "commands", "tw-simulated"], cwd=build, text=True)
    (link,) = (each for each in commands.splitlines()[-1].split("&&") if " -o " in each)
    linker, *options = (each for each in shlex.split(link) if each != replaced)
    options[options.index("-o") + 1] = str(program)
    subprocess.run([linker, planted, *options], cwd=build, check=True)


def is_caught(name: str, build: Path) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "tw-simulated"
        link_with(*compile_with(BUGS[name], build, Path(folder)), build, program)
        run = subprocess.run([program, "cluster", SEEDS], capture_output=True, text=True, check=False)
    if "FAILED: seed" not in run.stderr:
        print(f"{name}: MISSED by seeds {SEEDS}", flush=True)
        return False
    *_, reason, failure = run.stderr.splitlines()
    seed = failure.removeprefix("FAILED: seed ").partition(".")[0]
    clean = subprocess.run([build / "tests/simulated/tw-simulated", "cluster", seed], capture_output=True, check=False)
    if clean.returncode != 0:
        sys.exit(f"seed {seed} fails with no bug planted")
    print(f"{name}: caught by seed {seed}: {reason}", flush=True)
    return True


def main() -> int:
    names = sys.argv[2:] or list(BUGS)
    if len(sys.argv) < 2 or not set(names) <= set(BUGS):
        sys.exit(f"{__doc__}\nThe bugs are: {', '.join(BUGS)}")
    missed = [name for name in names if not is_caught(name, Path(sys.argv[1]).resolve())]
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
