import pytest

# Makes the harness's own assertions show what differed.
pytest.register_assert_rewrite("harness")

from harness import has_transport  # noqa: E402


def pytest_make_parametrize_id(val):
    return str(val) if type(val).__name__ == "Layout" else None


def pytest_runtest_setup(item):
    transport = item.callspec.params.get("transport", "mpi") if hasattr(item, "callspec") else "mpi"
    if transport != "mpi" and not has_transport(transport):
        pytest.skip(f"this build has no {transport} transport")
