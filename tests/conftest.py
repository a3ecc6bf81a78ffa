import re

import pytest

# Makes the harness's own assertions show what differed.
pytest.register_assert_rewrite("harness")

from harness import HAS_STORE_HOOKS, IS_OPEN_MPI, IS_X86, has_transport  # noqa: E402


def pytest_make_parametrize_id(val):
    return str(val) if type(val).__name__ == "Layout" else None


def pytest_runtest_setup(item):
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    uses_hooks = item.get_closest_marker("store_hooks") or any(
        re.match("hooks$|tw-phold-hooks", each) for each in parameters.values() if isinstance(each, str)
    )
    if uses_hooks and not HAS_STORE_HOOKS:
        pytest.skip("store hooks need GCC on x86-64")
    if item.get_closest_marker("open_mpi") and not IS_OPEN_MPI:
        pytest.skip("it relies on a setting or a habit of Open MPI")
    if parameters.get("fault") == "divide" and not IS_X86:
        pytest.skip("integer division by zero is a fault only on x86-64")
    transport = parameters.get("transport", "mpi")
    if transport != "mpi" and not has_transport(transport):
        pytest.skip(f"this build has no {transport} transport")
