"""The tools take the first Python on PATH if it will do, and otherwise the one that the build found."""

import sys

import pytest

from harness import ENVIRONMENT, execute, program, script


def help_with(tmp_path, name, python):
    """Returns what the tool wrote, and how often the first Python on PATH was started."""
    script(tmp_path / "python3", f'echo >>{tmp_path}/starts; exec {python} "$@"')
    done = execute([program(name), "--help"], env=ENVIRONMENT | {"PATH": f"{tmp_path}:{ENVIRONMENT['PATH']}"})
    assert done.returncode == 0, done.stderr
    return done.stdout, len((tmp_path / "starts").read_text())


@pytest.fixture
def environment(tmp_path):
    """A virtual environment with no libraries."""
    assert execute([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"]).returncode == 0
    return tmp_path / "venv"


def test_a_virtual_environments_libraries_are_used(tmp_path, environment):
    (packages,) = environment.glob("lib/python*/site-packages")
    (packages / "scipy").mkdir()
    (packages / "scipy/__init__.py").write_text("print('this scipy')")
    (packages / "scipy/special.py").write_text("stdtrit = None")
    assert help_with(tmp_path, "tw-study", environment / "bin/python3")[0].startswith("this scipy\nusage: tw-study")


def test_a_python_without_the_libraries_is_passed_over(tmp_path, environment):
    text, starts = help_with(tmp_path, "tw-study", environment / "bin/python3")
    assert text.startswith("usage: tw-study") and starts == 1
