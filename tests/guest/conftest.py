import os

import pytest

from kernel import Kernel


@pytest.fixture(scope="session")
def kernel():
    found = Kernel(os.environ.get("TW_GUEST_SERIES", "6.1"))
    if reason := found.missing():
        pytest.skip(f"cannot run a guest: {reason}")
    return found
