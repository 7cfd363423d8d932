import os
import signal
import sys

import pytest

from lc3hw.sim.engines.behavioural import Tiers, use_tiers

pytest.register_assert_rewrite("tests.sim.suite")

# A background job ignores Ctrl-C, and so would every command that the tests start.
signal.signal(signal.SIGINT, signal.default_int_handler)


#: The markers of tests that need one kind of operating system, and whether this is of that kind.
PLATFORM_MARKERS = {"posix": os.name == "posix", "linux": sys.platform == "linux"}


@pytest.fixture(autouse=True)
def tiers():
    """Each test starts in the Python interpreter, whatever ran before it in this process."""
    with use_tiers(fresh := Tiers()):
        yield fresh


def pytest_configure(config):
    config.addinivalue_line("markers", "posix: needs signals, a shell or a pseudo-terminal")
    config.addinivalue_line("markers", "linux: needs /dev/full, /proc, `ulimit -v` or the like")


def pytest_collection_modifyitems(items):
    for item in items:
        for name, is_supported in PLATFORM_MARKERS.items():
            if item.get_closest_marker(name) and not is_supported:
                item.add_marker(pytest.mark.skip(reason=f"needs {name}"))
        if item.get_closest_marker("slow"):
            item.add_marker(pytest.mark.timeout(900))  # unless it has a limit of its own
