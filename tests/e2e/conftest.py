import functools
import os
import re
import shutil
import signal
import subprocess
import tempfile
import warnings
from pathlib import Path

import pytest
from _pytest.runner import runtestprotocol

import installed
from harness import SANITIZER_REPORT, Crash, Hang, Programs, Shell
from tools import browsers

NEVER_CHANCE = (Crash, Hang, subprocess.TimeoutExpired)


@functools.cache
def perf_version():
    said = subprocess.run(["perf", "version"], capture_output=True, text=True).stdout
    return ".".join(re.findall(r"\d+", said)[:2])


def pytest_configure():
    """A shell starts background jobs with signals ignored, which the cases would inherit."""
    for number in (signal.SIGHUP, signal.SIGQUIT):
        signal.signal(number, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_runtest_setup(item):
    if item.get_closest_marker("root") and os.geteuid() != 0:
        pytest.skip("needs root")
    if perf := item.get_closest_marker("perf"):
        if not shutil.which("perf"):
            pytest.skip("needs stock perf to compare with")
        if perf.args and perf_version() != perf.args[0]:
            pytest.skip(f"compares with the text of perf {perf.args[0]}")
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


@pytest.fixture(scope="module",
                params=["chromium", pytest.param("firefox", marks=pytest.mark.slow)])
def driver(request):
    if request.param == "firefox":
        started = browsers.start_firefox(*map(installed.program, ("firefox", "geckodriver")))
    elif browsers.has_chromium():
        started = browsers.start_chromium()
    else:
        pytest.skip("needs chromium and chromium-driver")
    with started:
        started.get("about:blank")
        yield started


@pytest.fixture
def page(driver, sh):
    """Where the browser tells of them, a console error or a request fails the case."""
    from page import Page  # It needs Selenium.
    opened = Page(driver, sh)
    if driver.name == "firefox":
        yield opened
        return
    opened.requests()
    yield opened
    assert driver.get_log("browser") == []
    assert opened.requests() - {"data:,"} == {(sh / "page.html").as_uri()}


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(call):
    """Tells a figure that is off, or a missing sample, from a crash, a hang or a broken fixture."""
    report = (yield).get_result()
    report.may_be_chance = (report.failed and call.when == "call"
                            and not call.excinfo.errisinstance(NEVER_CHANCE)
                            and not SANITIZER_REPORT.search(report.longreprtext))


def pytest_runtest_protocol(item, nextitem):
    """Runs a case marked `statistical` once more if that may be chance, and warns of it.

    Such a case holds samples of a real program against the truth, so a stall of a shared or
    emulated machine can fail it.
    """
    if not item.get_closest_marker("statistical"):
        return None
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    reports = runtestprotocol(item, nextitem=nextitem, log=False)
    failures = [report for report in reports if report.failed]
    if failures and all(report.may_be_chance for report in failures):
        warnings.warn(f"{item.nodeid} failed, and was run again: {failures[0].longreprtext[-600:]}")
        reports = runtestprotocol(item, nextitem=nextitem, log=False)
    for report in reports:
        item.ihook.pytest_runtest_logreport(report=report)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True
