import pytest

# Makes the harness's own assertions show what differed.
pytest.register_assert_rewrite("harness")


def pytest_make_parametrize_id(val):
    return str(val) if type(val).__name__ == "Layout" else None
