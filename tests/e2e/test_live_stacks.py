"""Stacks that BPF copies: only their live part, however deep, and only the target's."""
import os
import signal
from pathlib import Path

import pytest

from harness import seconds_in, share, truth, wait_until
from recording import NO_BPF, has_samples, health, recording

pytestmark = [pytest.mark.root, pytest.mark.bpf]
RECORD = ("record", "-e", "cpu-clock", "-g", "-F", "499")


def inside(samples, name):
    found = [sample for sample in samples if name in sample.frames]
    assert len(found) >= 10, name
    return found


def has_callers(sample, *names):
    """Whether these are among its frames, outermost first."""
    frames = reversed(sample.frames)
    return all(name in frames for name in names)


@pytest.mark.libraries
@pytest.mark.statistical
@pytest.mark.guest
def test_stack_past_the_kernels_limit_is_whole(sh):
    real = truth(sh.dwell(*RECORD, sh.program("deep"), 200, 100).stdout)
    busy = inside(sh.samples(), "bottom")
    assert share(busy, lambda s: s.frames.count("descend") == 200 and "main" in s.frames) >= 99
    figures = health(sh)
    assert figures["method"] == "per-cpu" and not figures["missing"]
    assert figures["cpu_counted_ns"] / 1e9 == pytest.approx(real["cpu_s"], rel=0.25)


@pytest.mark.statistical
@pytest.mark.alone
def test_megabytes_of_stack_lower_the_rate_and_keep_the_weight(sh):
    real = truth(sh.dwell(*RECORD, "-F", 4000, sh.program("deep"), 7000, 300).stdout)
    samples = sh.samples()
    busy = inside(samples, "bottom")
    assert share(busy, lambda s: s.frames.count("descend") == 7000 and "main" in s.frames) >= 90
    assert health(sh)["thinned_samples"] > len(busy)
    assert seconds_in(samples) == pytest.approx(real["cpu_s"], rel=0.25)


@pytest.mark.statistical
@pytest.mark.guest
def test_familiar_stacks_take_little_room_while_the_recorder_stalls(sh):
    """Whole, the copies of a second and a half would fill the rings twice over."""
    def seconds_run():
        return int(Path(f"/proc/{target.pid}/schedstat").read_text().split()[0]) / 1e9

    with sh.start(sh.program("deep"), 28, 10 ** 6) as target, \
            recording(sh, *RECORD[1:], "-F", 999, "-p", target.pid) as recorder:
        wait_until(lambda: has_samples(sh / "perf.data", 100000))
        recorder.process.send_signal(signal.SIGSTOP)
        began = seconds_run()
        wait_until(lambda: seconds_run() > began + 1.5)
        recorder.process.send_signal(signal.SIGCONT)
        recorder.tell("stop")
        recorder.finish()
    figures = health(sh)
    assert figures["lost_samples"] == 0 and not figures["cut_stacks"].get("overload")
    busy = inside(sh.samples(), "bottom")
    assert share(busy, lambda s: s.frames.count("descend") == 28 and "main" in s.frames) >= 99


@pytest.mark.statistical
@pytest.mark.guest
def test_stacks_of_odd_extent(sh):
    sh.dwell(*RECORD, sh.program("odd_stacks"))
    samples = sh.samples()
    for leaf, callers in [("on_alternate", ["main", "interrupted", "handler"]),
                          ("on_own_mapping", ["coroutine", *["descend"] * 100]),
                          ("on_given_stack", ["given_stack", *["descend"] * 100])]:
        assert share(inside(samples, leaf), lambda s: has_callers(s, *callers)) >= 95, leaf
    # Nothing says where this one ends, so its copy is capped, and the recording says so.
    capped = inside(samples, "in_large_mapping")
    assert all(50 <= sample.frames.count("descend") < 100 for sample in capped)
    assert health(sh)["cut_stacks"]["size_limit"] >= len(capped)


@pytest.mark.statistical
def test_other_processes_on_the_same_cpu_leave_no_trace(sh):
    pin = ("taskset", "-c", min(os.sched_getaffinity(0)))
    with sh.start(*pin, sh.program("deep"), 10, 100000):
        sh.dwell(*RECORD, "--off-cpu", *pin, sh.program("split"), 40)
    assert "split" in {sample.comm for sample in sh.samples()} <= {"split", "taskset"}
    assert f"{sh.folder}/deep".encode() not in (sh / "perf.data").read_bytes()


@pytest.mark.statistical
@pytest.mark.guest
def test_recorder_in_a_pid_namespace_writes_that_namespaces_ids(sh):
    job = f"echo $$; exec {sh.program('split')} 40"
    done = sh.run("unshare", "--pid", "--fork", "--mount-proc", sh.tool, *RECORD, "sh", "-c", job)
    busy = inside(sh.samples(), "heavy")
    assert {sample.tid for sample in busy} == {int(done.stdout.split()[0])}
    assert share(busy, lambda s: "main" in s.frames) >= 95
    assert health(sh)["method"] == "per-cpu"


@pytest.mark.statistical
@pytest.mark.parametrize("env", [{}, NO_BPF], ids=["bpf", "no-bpf"])
@pytest.mark.parametrize("shift_s", [100000, -5])
def test_recorder_in_a_time_namespace_sees_waits(sh, env, shift_s):
    if not os.path.exists("/proc/self/timens_offsets"):
        pytest.skip("this kernel has no time namespaces")
    sh.run("unshare", "--time", f"--monotonic={shift_s}", "--fork", sh.tool, *RECORD, "--off-cpu",
           "sleep", 0.5, env=env)
    assert 0.45 < seconds_in([s for s in sh.samples() if s.event.startswith("offcpu-time")]) < 4


@pytest.mark.statistical
def test_target_in_a_pid_namespace_gets_the_recorders_ids(sh):
    sh.dwell(*RECORD, "unshare", "--pid", "--fork", sh.program("split"), 40)
    busy = inside(sh.samples(), "heavy")
    assert all(sample.comm == "split" and sample.tid != 1 for sample in busy)


@pytest.mark.statistical
def test_command_lines_of_brief_processes_are_kept(sh):
    job = "for n in $(seq 100); do /bin/true brief-$n-; done; /bin/true long-$(seq -s x 20000)"
    sh.dwell(*RECORD, "sh", "-c", job)
    written = (sh / "perf.data").read_bytes()
    assert all(f"/bin/true\0brief-{n}-\0".encode() in written for n in range(1, 101))
    assert b"/bin/true\0long-1x2x3x" in written
