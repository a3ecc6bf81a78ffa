"""A model built with sanitizers, on the ordinary installed engine."""

import pytest
from building import FOLDER, build, cmake

from harness import BUILD, SEQUENTIAL, THREADS, run

pytestmark = pytest.mark.slow

INSTALL = BUILD / "cmake_install.cmake"
FLAGS = "-g -fsanitize=address,undefined -fno-sanitize-recover=all"


@pytest.fixture(scope="module")
def careless():
    # The libraries and their package, without the programs.
    cmake(f"-DCMAKE_INSTALL_PREFIX={FOLDER / 'prefix'}", "-DCMAKE_INSTALL_LOCAL_ONLY=ON", "-P", INSTALL)
    definitions = f"-DCMAKE_PREFIX_PATH={FOLDER / 'prefix'}", f"-DCMAKE_CXX_FLAGS={FLAGS}"
    return build("modeller", "careless", *definitions) / "careless"


@pytest.mark.parametrize(("layout", "options"), [(SEQUENTIAL, ""), (SEQUENTIAL, "--check"), (THREADS, "")])
def test_a_sound_model_draws_no_report(careless, layout, options):
    done = run(careless, layout, options)
    assert (done.stdout, done.stderr) == ("190\n190\n", "")


@pytest.mark.parametrize(
    ("mistake", "finding", "origin"),
    [("overflow", "heap-buffer-overflow", "allocated by"), ("dangling", "heap-use-after-free", "freed by")],
)
def test_a_bad_access_is_reported_with_its_line_and_the_block_s_origin(careless, mistake, finding, origin):
    failed = run(
        careless, SEQUENTIAL, f"--mistake {mistake}", status=1, env={"ASAN_OPTIONS": "fast_unwind_on_malloc=0"}
    )
    access, _, block = failed.stderr.partition(origin)
    assert f"AddressSanitizer: {finding}" in access
    assert "Careless::err()" in access and "careless.cpp:" in access
    assert "Careless::on(" in block


def test_undefined_behaviour_is_reported(careless):
    failed = run(careless, SEQUENTIAL, "--mistake arithmetic", status=1)
    assert "careless.cpp:" in failed.stderr and "signed integer overflow" in failed.stderr


def test_a_failing_event_is_still_the_engine_s_to_report(careless):
    failed = run(careless, SEQUENTIAL, "--mistake throw", status=1)
    assert "failed at time 10" in failed.stderr and "on purpose" in failed.stderr
    assert "Sanitizer" not in failed.stderr
