"""A build with conda's compiler runs on the glibc of its system root, which is RHEL 8's."""

import os
from pathlib import Path

import pytest

from harness import SEQUENTIAL, THREADS, program, run, script

LIBRARIES = Path(os.environ.get("CONDA_BUILD_SYSROOT", "/absent"), "lib64")

pytestmark = pytest.mark.skipif(not (LIBRARIES / "ld-2.28.so").exists(), reason="it takes the build of environment.yml")


@pytest.mark.parametrize(("name", "options"), [("tw-pcs", "--end-time 30"), ("dark_side", ""), ("coarse", "")])
def test_a_model_gives_the_same_answer(tmp_path, name, options):
    on_old = script(tmp_path / name, f'exec {LIBRARIES}/ld-2.28.so --library-path {LIBRARIES} {program(name)} "$@"')
    assert run(on_old, THREADS, options).answer == run(program(name), SEQUENTIAL, options).answer
