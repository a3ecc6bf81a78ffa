import pytest

from harness import execute, program


@pytest.fixture
def tool(tmp_path):
    """Runs tw-study or tw-report in the test's folder."""

    def run(name, *words, status=0):
        done = execute([program(name), *words], cwd=tmp_path, timeout=200)
        assert done.returncode == status and "Traceback" not in done.stderr, done.stderr
        return done

    return run
