"""The module, the trampoline and the interrupter, under a real kernel."""

import pytest

from guest import LOAD, Job, boot, skipped_tests
from harness import BUILD

MODULE_TEST = BUILD / "tests/guest/module_test"
SUITES = {
    suite: Job(f"{MODULE_TEST} --gtest_filter={suite}.*", "root" if suite == "Administrator" else "member")
    for suite in ("Registers", "Delivery", "Lifetime", "Requests", "Rate", "Administrator")
}


@pytest.fixture(scope="module")
def outcomes(kernel):
    return boot(kernel, [LOAD, *SUITES.values()], [MODULE_TEST])


def test_loads(outcomes):
    outcomes[LOAD].expect()


@pytest.mark.parametrize("suite", SUITES)
def test_suite(outcomes, suite):
    # The emulated CPU has no shadow stacks.
    assert skipped_tests(outcomes[SUITES[suite]]) <= {"Requests.RefusesAShadowStack"}
