"""What a recording cannot see is counted and named, and the advice that comes with it works."""
import os
import re
import resource

import pytest

from harness import seconds_in, share, truth
from recording import CLOCK, attachable, covers, every_method, health

KERNEL = "[kernel, not sampled]"


@pytest.fixture
def only_user_space(sh):
    sh.dwell("record", *CLOCK, "true", unprivileged=True)
    if "kernel" not in health(sh)["missing"]:
        pytest.skip("an ordinary user may sample the kernel here")


@pytest.fixture
def setuid(sh):
    if os.statvfs(sh.folder).f_flag & os.ST_NOSUID:
        pytest.skip("the folder is mounted nosuid")
    program = sh.program("elusive")
    os.chown(sh / program, 54322, -1)
    os.chmod(sh / program, 0o4755)
    return program


@pytest.mark.statistical
@pytest.mark.parametrize("mode, least, most", [("kernel", 90, 100), ("user", 0, 30)])
def test_an_ordinary_users_kernel_time_stays_in_the_total(sh, only_user_space, mode, least, most):
    done = sh.dwell("record", *CLOCK, "-g", "--off-cpu", sh.program("elusive"), mode,
                    unprivileged=True)
    running = [s for s in sh.samples() if s.event != "offcpu-time"]
    assert covers(running, truth(done.stdout)["cpu_s"])
    assert least <= share(running, lambda s: s.frames == [KERNEL]) <= most
    figures = health(sh)
    total_s = (figures["cpu_sampled_ns"] + figures["cpu_unsampled_ns"]) / 1e9
    assert total_s == pytest.approx(seconds_in(running))
    assert mode == "user" or "sudo to see the time in the kernel" in done.stderr


def test_health_tells_of_kernel_time_however_few_the_samples(sh, only_user_space):
    done = sh.dwell("record", *CLOCK, sh.program("elusive"), "kernel", unprivileged=True)
    assert "sudo to see the time in the kernel" in done.stderr


@pytest.mark.root
def test_a_setuid_command_is_named_as_the_cause(sh, setuid):
    assert "is setuid" in sh.dwell("record", *CLOCK, setuid, unprivileged=True).stderr
    assert "is setuid" in sh.dwell("stat", "-e", "task-clock", setuid).stderr


@pytest.mark.root
def test_health_counts_a_child_that_cannot_be_followed(sh, setuid):
    done = sh.dwell("record", *CLOCK, "sh", "-c", f"{setuid}; true", unprivileged=True)
    figures = health(sh)
    assert figures["cpu_counted_ns"] >= 0.95e9 * truth(done.stdout)["cpu_s"]
    assert "tasks" in figures["missing"] and "setuid" in done.stderr


@every_method
def test_a_process_that_outlives_the_command_is_named(sh, method):
    done = sh.dwell("record", *CLOCK, sh.program("elusive"), "daemon", **method)
    assert re.search(r"left elusive running as pid (\d+).* -p \1", done.stderr)
    assert "running" not in sh.dwell("record", *CLOCK, "sh", "-c", "ls | cat", **method).stderr


@every_method
def test_the_advised_limit_on_open_files_is_enough(sh, method):
    def record(limit, status):
        return sh.dwell(
            "record", *CLOCK, "-g", "--off-cpu", "-p", target.pid, "true", status=status, **method,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit)))

    with attachable(sh, 100, unprivileged="unprivileged" in method) as target:
        if advice := re.search(r"'ulimit -n (\d+)'", (done := record(16, None)).stderr):
            done = record(int(advice[1]), 0)
    assert done.returncode == 0 and "open files" not in done.stderr


def test_per_thread_leaves_children_out(sh):
    sh.dwell("record", *CLOCK, "--per-thread", "sh", "-c", f"{sh.program('elusive')}; true")
    assert "elusive" not in sh.dwell("script", "-F", "comm", status=None).stdout


@every_method
def test_run_takes_in_the_descendants_that_exist(sh, method):
    with sh.start(sh.program("elusive"), "family", unprivileged="unprivileged" in method) as parent:
        grandchild = int(parent.stdout.readline())
        for words, is_in in ((["run"], True), (["run", "-i"], False), (["record", *CLOCK], False)):
            sh.dwell(*words, "-p", parent.pid, "--", "sleep", 0.2, **method)
            tids = sh.dwell("script", "-f", "-F", "tid", status=None).stdout.split()
            assert (str(grandchild) in tids) == is_in
