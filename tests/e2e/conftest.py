import os
import shutil
import tempfile
from pathlib import Path

import pytest

from harness import Programs, Shell


def pytest_runtest_setup(item):
    if item.get_closest_marker("root") and os.geteuid() != 0:
        pytest.skip("needs root")
    if item.get_closest_marker("perf") and not shutil.which("perf"):
        pytest.skip("needs stock perf to compare with")
    if item.get_closest_marker("guest_only") and not os.environ.get("DWELL_GUEST"):
        pytest.skip("looks at the whole machine or changes it, so it runs in a guest")


@pytest.fixture(scope="session")
def programs():
    """Compiles test programs, once each."""
    with tempfile.TemporaryDirectory(prefix="dwell-programs-") as folder:
        os.chmod(folder, 0o755)
        yield Programs(Path(folder))


@pytest.fixture
def sh(programs):
    """A scratch folder that any user may write, and ways to run things in it."""
    with tempfile.TemporaryDirectory(prefix="dwell-test-") as folder:
        os.chmod(folder, 0o777)
        yield Shell(Path(folder), programs)
