"""`record --off-cpu` with BPF: all of a thread's time, why it waited, and who ended the wait."""
import os
import re
import signal
from collections import Counter
from pathlib import Path

import pytest

from harness import seconds_in, share, truth, wait_until

pytestmark = [pytest.mark.root, pytest.mark.bpf]
RECORD = ("record", "-e", "cpu-clock", "-g", "--off-cpu", "-F", "999")


def waits(sh):
    return [sample for sample in sh.samples() if sample.event.startswith("offcpu-time")]


def reasons(sh):
    """Nanoseconds by thread name and reason."""
    text = sh.dwell("report", "--stdio", "--no-children", "-g", "none", "-t", ";",
                    "-F", "period,comm,reason").stdout
    rows = re.findall(r"^\s*(\d+)\s*;\s*(\S+)\s*;\s*(.*?)\s*$", text, re.M)
    return Counter({(comm, reason): int(period) for period, comm, reason in rows})


def blame(sh):
    """Yields the sleeper's frames, the waker's, and the weight."""
    text = sh.dwell("export", "--format", "folded", "--event", "offcpu-time", "--wakers").stdout
    for line in text.splitlines():
        stacks, weight = line.rsplit(" ", 1)
        sleeper, _, waker = stacks.partition(";--;")
        yield sleeper.split(";"), waker.split(";"), int(weight)


def chief_waker(blamed, name):
    """The frames of what ended most of the waiting of a function or thread."""
    return max((weight, waker) for sleeper, waker, weight in blamed
               if name in sleeper and waker != ["[none]"])[1]


@pytest.mark.statistical
@pytest.mark.guest
@pytest.mark.alone
def test_running_and_waiting_add_up_to_wall_time(sh):
    real = truth(sh.dwell(*RECORD, sh.program("waits"), 12).stdout)
    samples = [sample for sample in sh.samples() if sample.comm == "waiter"]
    # When the host stalls a virtual CPU, the ticks of that time are gone. Waits lose nothing.
    least = 0.5 if os.environ.get("DWELL_GUEST") else 0.9
    assert least <= seconds_in(samples) / real["wall_s"] <= 1.05
    for name in ("wait_lock", "wait_pipe", "long_sleep", "short_sleeps"):
        inside = [sample for sample in samples if name in sample.frames]
        assert least - 0.1 <= seconds_in(inside) / real[name] <= 1.25, name
        assert share(inside, lambda s: "main" in s.frames) >= 95


@pytest.mark.many_cpus
@pytest.mark.libraries
@pytest.mark.statistical
@pytest.mark.guest
def test_each_wait_has_its_reason_and_its_waker(sh):
    due = {"on-lock": "lock", "on-sleep": "sleep", "on-pipe": "pipe or socket",
           "on-socket": "pipe or socket", "on-child": "waiting for a child",
           "on-cpu": "waiting for a CPU"}
    # Only in a guest is there certain to be a disk.
    file = ["/var/tmp/reasons"] if os.environ.get("DWELL_GUEST") else []
    sh.dwell(*RECORD, sh.program("reasons"), *file)
    seen, blamed = reasons(sh), list(blame(sh))
    for comm, reason in due.items():
        assert seen[comm, reason] > 0.03e9, (comm, seen)
    for name in ("lock", "pipe", "socket"):
        assert {"main", f"end_{name}"} <= set(chief_waker(blamed, f"wait_{name}"))
    assert chief_waker(blamed, "wait_sleep") == ["[timer]"]
    assert chief_waker(blamed, "on-child")[0] == "child"
    if file:
        assert seen["on-disk", "disk"] and seen["on-fault", "page fault"], seen
        assert any("wait_disk" in sleeper and waker == ["[interrupt]"]
                   for sleeper, waker, _ in blamed)


@pytest.mark.statistical
@pytest.mark.guest
def test_threads_that_never_resume_show_where_they_are_stuck(sh):
    with sh.start(sh.program("stuck_pool"), "deadlock") as target:
        assert target.stdout.readline() == "stuck\n"
        wait_until(lambda: all(") S " in stat.read_text()
                               for stat in Path(f"/proc/{target.pid}/task").glob("*/stat")))
        sh.dwell(*RECORD, "-p", target.pid, "--", "sleep", "0.3")
    samples = waits(sh)
    assert len({sample.tid for sample in samples}) == 43
    for comm in ("left", "right"):
        own = [sample for sample in samples if sample.comm == comm]
        assert all("take_both" in sample.frames for sample in own)
        assert seconds_in(own) >= 0.3
    seen = reasons(sh)
    assert seen["left", "lock"] and seen["pool", "sleep"]


@pytest.mark.statistical
def test_sweep_goes_on_when_its_ring_is_full(sh):
    with sh.start(sh.program("deep_sleepers"), 300, 200) as target:
        assert target.stdout.readline() == "asleep\n"
        sh.dwell(*RECORD, "-p", target.pid, "--", "sleep", "0.1")
    assert len({sample.tid for sample in waits(sh)
                if sample.frames.count("descend") == 200}) == 300


@pytest.mark.statistical
def test_waker_outside_the_target_is_only_named(sh):
    os.mkfifo(sh / "fifo")
    with sh.start(sh.tool, *RECORD, "sh", "-c", "echo $$; exec cat fifo") as recorder:
        stat = Path(f"/proc/{int(recorder.stdout.readline())}/stat")
        wait_until(lambda: "(cat) S" in stat.read_text())
        sh.run("sh", "-c", "sleep 0.2; exec dd of=fifo status=none")
        assert recorder.wait(60) == 0
    assert max((weight, waker) for _, waker, weight in blame(sh))[1] == ["dd"]


@pytest.mark.statistical
def test_threshold_parts_single_waits_from_summed_ones(sh):
    for threshold, due_ns in (("10ms", 10_000_000), ("30us", None)):
        sh.dwell(*RECORD, "--off-cpu-threshold", threshold, sh.program("waits"), 5)
        naps = [sample.period for sample in waits(sh) if "short_sleeps" in sample.frames]
        if due_ns:
            assert 2 <= len(naps) < 250 and min(naps) >= due_ns
        else:
            assert len(naps) >= 450


@pytest.mark.statistical
def test_time_before_the_recording_is_not_counted(sh):
    done = sh.dwell(*RECORD, "-D", 500, "sleep", "1")
    figures = sh.dwell("report", "--health", "--json").stdout
    duration_ns, paused_ns = (int(re.search(rf'"{key}": *(\d+)', figures)[1])
                              for key in ("duration_ns", "paused_ns"))
    assert 0 < seconds_in(waits(sh)) <= (duration_ns - paused_ns) / 1e9 + 0.1, done.stderr


@pytest.mark.statistical
@pytest.mark.guest_only
def test_waits_of_a_cgroup_and_of_the_groups_below_it(sh):
    group = Path("/sys/fs/cgroup/waits")
    (group / "inner").mkdir(parents=True)
    try:
        with (sh.start("sh", "-c", f"echo $$ >{group}/inner/cgroup.procs; echo; exec sleep 99")
              as inside, sh.start("sleep", 99)):
            inside.stdout.readline()
            sh.dwell(*RECORD, "-a", "-G", "waits", "--", "sleep", "0.2")
    finally:
        (group / "inner").rmdir()
        group.rmdir()
    assert {sample.tid for sample in waits(sh)} == {inside.pid}


@pytest.mark.guest_only
def test_killed_recorder_leaves_no_program_behind(sh):
    def programs():
        return re.findall(r"(bpf_prog_\w+)\s+\[bpf\]", Path("/proc/kallsyms").read_text())

    with sh.start(sh.tool, *RECORD, "sh", "-c", "echo; exec sleep 99") as recorder:
        recorder.stdout.readline()
        assert any(name.endswith("on_switch") for name in programs())
        recorder.send_signal(signal.SIGKILL)
        wait_until(lambda: not programs())
    assert not Path("/sys/kernel/tracing/kprobe_events").read_text()
