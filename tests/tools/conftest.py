import subprocess

import pytest

from harness import ENVIRONMENT, program


@pytest.fixture
def tool(tmp_path):
    """Runs tw-study or tw-report in the test's folder."""

    def run(name, *words, status=0):
        done = subprocess.run(
            [program(name), *words], cwd=tmp_path, env=ENVIRONMENT, capture_output=True, text=True, timeout=200
        )
        assert done.returncode == status and "Traceback" not in done.stderr, done.stderr
        return done

    return run
