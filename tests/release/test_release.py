"""All that release 0.1 offered still works. Additions pass; removals and changes fail.

The files in 0.1/ were recorded from that release, and are never made anew. Its snapshots are held by
programs/test_shipped_snapshots.py and programs/test_snapshots.py, and the reading of its studies by
tools/test_study.py.
"""

import json
import re
import shutil

import pytest

from contract import (
    COMMANDS,
    MODELS,
    RELEASE,
    STUDY,
    answer_of,
    calibrated_options,
    describe_flag,
    fields_of,
    flag_losses,
    flags_of,
    losses,
    types_of,
)
from harness import (
    BUILD,
    ENVIRONMENT,
    HAS_STORE_HOOKS,
    KINDS,
    RANKS,
    SEQUENTIAL,
    THREADS,
    execute,
    program,
    run,
    runnable,
)

PROGRAMS = BUILD / "bin"
FLAGS, FIELDS, ANSWERS, CALIBRATED = (
    json.loads((RELEASE / f"{name}.json").read_text()) for name in ("flags", "fields", "answers", "calibration")
)
SMALL_RUN = next(command.partition(" ")[2] for command in ANSWERS if command.startswith("tw-phold-hooks"))
ENGINE_FLAGS = [flag for flag in FLAGS["tw-phold"] if all(flag in FLAGS[model] for model in MODELS)]
# They need a kernel module or a processor's sampling, so here the help alone holds them.
NEED_A_SPECIAL_HOST = {"kmod", "pebs"}
# With those of the recorded runs, of the harness and of the tests below, these are all of the engine's flags.
TUNING = (
    "--memory-limit 256M --tick-us 100 --tick-alpha 0.5 --ipi-latency-us 5 --ipi-beta 2 --checkpoint-interval 3 "
    "--numa-daemons 2 --numa-period 0.5 --timeline {out}/timeline.json --config {release}/empty.conf"
)


def assert_small_run_is_as_released(options, layout):
    now = answer_of(program("tw-phold-hooks" if HAS_STORE_HOOKS else "tw-phold"), f"{SMALL_RUN} {options}", layout)
    assert not list(losses(ANSWERS[f"tw-phold-hooks {SMALL_RUN}"], now))


@pytest.mark.parametrize("command", COMMANDS)
def test_each_flag_is_offered_with_its_choices_range_and_default(command):
    assert not list(flag_losses(FLAGS[command], flags_of(PROGRAMS, command)))


def assert_answer_is_as_released(command, layout=SEQUENTIAL, more_options=""):
    name, _, options = command.partition(" ")
    model = runnable(BUILD / "tests/release" / name) if name == "released_api" else program(name)
    assert not list(losses(ANSWERS[command], answer_of(model, f"{options} {more_options}", layout)))


@pytest.mark.parametrize("command", ANSWERS)
def test_a_command_gives_the_released_answer(command):
    assert_answer_is_as_released(command)


@pytest.mark.parametrize("layout", [THREADS, RANKS])
@pytest.mark.parametrize("model", ["tw-phold", "tw-pcs", "tw-datastore", "tw-traffic"])
def test_each_model_gives_it_in_parallel(model, layout):
    command = next(command for command in ANSWERS if command.startswith(f"{model} "))
    assert_answer_is_as_released(command, layout, "--load-sharing off")


@pytest.mark.parametrize("model", MODELS)
def test_those_commands_use_each_of_a_models_flags(model):
    words = {
        word for command in ANSWERS if command.startswith(model.removesuffix("-hooks")) for word in command.split()
    }
    for flag in FLAGS[model].keys() - ENGINE_FLAGS:
        assert {flag, *FLAGS[model][flag].get("choices", ())} <= words


@pytest.mark.parametrize(
    ("flag", "choice"),
    [
        (flag, choice)
        for flag in ("--preempt", "--interrupts", "--checkpoint", "--load-sharing")
        for choice in FLAGS["tw-phold"][flag]["choices"]
        if choice not in NEED_A_SPECIAL_HOST
    ]
    + [("--sync", "optimistic")],
)
def test_each_mode_runs(flag, choice):
    assert_small_run_is_as_released(f"{flag} {choice}", THREADS)


@pytest.mark.parametrize("transport", FLAGS["tw-phold"]["--transport"]["choices"])
def test_each_transport_runs(transport):
    assert_small_run_is_as_released(f"--transport {transport} --load-sharing off", RANKS)


def test_ranks_give_the_released_answer_with_the_default_options():
    assert_small_run_is_as_released("", RANKS)


@pytest.mark.parametrize("prefix", ["--", "--tw-"])
def test_the_engines_other_flags_run_under_both_names(prefix):
    def named(options):
        return re.sub("(^| )--", rf"\1{prefix}", options)

    assert_small_run_is_as_released(named(f"{TUNING} --snapshot {{out}}/saved --snapshot-every 1000"), THREADS)
    assert_small_run_is_as_released(named("--check"), SEQUENTIAL)


@pytest.mark.parametrize("name", sorted({command.split()[0] for command in COMMANDS}))
def test_each_program_tells_its_version_and_has_short_help(name):
    for flag, shown in (("--version", r"\d+\.\d+"), ("-h", "--help")):
        done = execute([program(name), flag])
        assert done.returncode == 0 and re.search(shown, done.stdout), done.stderr


@pytest.mark.parametrize("layout", KINDS)
def test_each_result_field_keeps_its_type(layout):
    assert not list(losses(FIELDS[str(layout)], fields_of(PROGRAMS, layout)))


def test_calibration_gives_the_released_options_and_a_model_takes_them(tmp_path):
    text, keys = calibrated_options(PROGRAMS)
    assert CALIBRATED and not list(losses(CALIBRATED, keys))
    (tmp_path / "host.conf").write_text(text)
    run(program("tw-phold"), THREADS, f"{SMALL_RUN} --config {tmp_path}/host.conf")


def test_a_released_study_goes_on_without_repeating_a_run(tmp_path):
    shutil.copytree(RELEASE, tmp_path, dirs_exist_ok=True)
    how = {"cwd": tmp_path, "env": ENVIRONMENT | {"PHOLD": str(program("tw-phold"))}}
    more_seeds = ["--seeds", "3", *STUDY[2:]]
    done = execute([program("tw-study"), "run", "study", *more_seeds], **how)
    assert done.returncode == 0 and "2 to run, 4 already done" in done.stderr, done.stderr
    then, now = ((folder / "study/summary.csv").read_text().splitlines() for folder in (RELEASE, tmp_path))
    assert set(then[0].split(",")) <= set(now[0].split(","))


def test_additions_pass_and_nothing_else_does():
    then = types_of({"a": 1, "list": [{"b": 0.5}]})
    assert not list(losses(then, types_of({"a": 2, "new": "", "list": [{"b": 1.5, "new": 1}]})))
    assert list(losses(then, types_of({"a": 1.0, "list": [{}]}))) == [
        "/a was 'int', and is 'float'",
        "/list/[]/b is gone",
    ]


@pytest.mark.parametrize(
    ("then", "now", "kept"),
    [
        ("(one of a, b; default a)", "(one of a, c, b; default a)", True),
        ("(one of a, b; default a)", "(one of a; default a)", False),
        ("(one of a, b; default a)", "(one of a, b; default b)", False),
        ("(from 1 to 64)", "(at least 0)", True),
        ("(at least 1)", "(from 1 to 64)", False),
        ("(default 1)", "(at least 1; default 1)", False),
    ],
)
def test_a_flag_may_only_take_more(then, now, kept):
    assert kept == (not list(flag_losses({"--x": describe_flag(then)}, {"--x": describe_flag(now)})))
    assert list(flag_losses({"--x": describe_flag(then)}, {})) == ["/--x is gone"]
