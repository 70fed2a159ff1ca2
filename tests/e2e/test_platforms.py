"""Recording under each privilege and each lack of a kernel feature. These change the machine."""
import os
import platform
import signal

import pytest

from harness import NOBODY, share, truth, wait_until
from recording import health, setting

pytestmark = pytest.mark.guest_only
RECORD = ("record", "-e", "cpu-clock", "-g", "-F", "499")
AS_NOBODY = ("setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups")
CAPABILITIES = ("--inh-caps=+perfmon,+bpf", "--ambient-caps=+perfmon,+bpf")
WITHOUT_BPF = ("setpriv", "--bounding-set=-bpf,-sys_admin")
WITHOUT_BTF = ("unshare", "--mount", "sh", "-c", 'mount -t tmpfs none /sys/kernel/btf; exec "$@"',
               "-")
COPY = ("dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=300")


def paranoid(level):
    return setting("/proc/sys/kernel/perf_event_paranoid", level)


def assert_true_profile(sh, done):
    """Of the workload split."""
    real = truth(done.stdout)
    samples = [sample for sample in sh.samples() if sample.comm == "split"]
    heavy = [sample for sample in samples if "heavy" in sample.frames]
    assert len(heavy) >= 30
    assert share(heavy, lambda s: "main" in s.frames) >= 95
    assert share(samples, lambda s: "heavy" in s.frames) == pytest.approx(
        100 * real["heavy_s"] / real["cpu_s"], abs=20)


@pytest.mark.statistical
def test_whole_machine_with_stacks_and_waits(sh):
    with sh.start("sleep", 99) as bystander:
        done = sh.dwell(*RECORD, "-a", "--off-cpu", "--", sh.program("split"), 100)
    assert_true_profile(sh, done)
    samples = sh.samples()
    assert any(sample.comm == "swapper" for sample in samples)
    assert any(sample.tid == bystander.pid and sample.event.startswith("offcpu-time")
               for sample in samples)


@pytest.mark.old_kernel
@pytest.mark.statistical
@pytest.mark.parametrize("level", [-1, 0, 1, 2])
def test_ordinary_user_gets_what_the_paranoid_level_allows(sh, level):
    with paranoid(level):
        done = sh.dwell(*RECORD, sh.program("split"), 100, unprivileged=True)
        whole = sh.dwell("record", "-o", "all.data", "-a", "true", unprivileged=True, status=None)
    assert_true_profile(sh, done)
    assert ("kernel" in health(sh)["missing"]) == (level == 2)
    assert (whole.returncode == 0) == (level <= 0), whole.stderr
    assert level <= 0 or "perf_event_paranoid" in whole.stderr


@pytest.mark.old_kernel
def test_debians_paranoid_level_gets_the_remedy(sh):
    with paranoid(3):
        assert "perf_event_paranoid" in sh.refused(*RECORD, "true", unprivileged=True)


@pytest.mark.statistical
def test_two_capabilities_give_all_that_root_has(sh):
    sh.run(*AS_NOBODY, *CAPABILITIES, sh.tool, *RECORD, "--off-cpu", sh.program("waits"), 3)
    figures = health(sh)
    assert figures["method"] == "per-cpu" and not figures["missing"]
    folded = sh.dwell("export", "-f", "--format", "folded", "--wakers").stdout
    assert any("wait_lock" in line and "hold_lock" in line for line in folded.splitlines())


@pytest.mark.statistical
def test_hidden_kernel_addresses_cost_only_the_kernels_names(sh):
    with setting("/proc/sys/kernel/kptr_restrict", 2):
        sh.dwell(*RECORD, "--off-cpu", sh.program("waits"), 3)
        folded = sh.dwell("export", "--format", "folded", "--wakers").stdout
    assert any("main;long_sleep" in line and ";--;[timer] " in line
               for line in folded.splitlines())
    assert "hrtimer_nanosleep" not in folded


@pytest.mark.old_kernel
@pytest.mark.statistical
def test_kernel_frames_sit_on_user_frames(sh):
    sh.dwell(*RECORD, *COPY)
    reading = [sample for sample in sh.samples() if "vfs_read" in sample.frames]
    assert len(reading) >= 10
    assert share(reading, lambda s: any("__libc_start" in name for name in s.frames)) >= 95


@pytest.mark.statistical
def test_offline_cpu_is_left_out(sh):
    with setting("/sys/devices/system/cpu/cpu1/online", 0):
        done = sh.dwell(*RECORD, "--off-cpu", sh.program("split"), 100)
        refusal = sh.refused("record", "-o", "none.data", "-C", 1, "true")
    assert truth(done.stdout) and health(sh)["method"] == "per-cpu"
    assert sum("heavy" in sample.frames for sample in sh.samples()) >= 30
    assert "CPU 1" in refusal


@pytest.mark.statistical
def test_kernel_without_btf_falls_back_and_says_so(sh):
    done = sh.run(*WITHOUT_BTF, sh.tool, *RECORD, sh.program("split"), 100)
    assert "BTF" in done.stderr
    assert_true_profile(sh, done)
    assert health(sh)["method"] == "per-task"


@pytest.mark.statistical
@pytest.mark.old_kernel
def test_root_gets_the_best_method_that_the_kernel_has(sh):
    done = sh.dwell(*RECORD, "--off-cpu", sh.program("split"), 100)
    assert_true_profile(sh, done)
    too_old = platform.release().startswith("5.")
    assert health(sh)["method"] == ("per-task" if too_old else "per-cpu")
    assert ("Linux 6.0" in done.stderr) == too_old


def attach_to_crowd(sh, prefix, event, threads, seconds):
    """Returns the workload's own figures, the samples, and how long the recorder ran."""
    with sh.start(sh.program("crowd"), threads, seconds, 1) as crowd:
        wait_until(lambda: len(os.listdir(f"/proc/{crowd.pid}/task")) == threads + 2)
        crowd.send_signal(signal.SIGSTOP)  # However long attaching takes, no work is missed.
        sh.run(*prefix, sh.tool, "record", "-e", event, "-F", 49, "-p", crowd.pid, "--",
               "sh", "-c", f"kill -CONT {crowd.pid}; exec sleep 999")
        return truth(crowd.stdout.read()), sh.samples(), health(sh)["duration_ns"] / 1e9


@pytest.mark.old_kernel
@pytest.mark.statistical
def test_crowd_gets_its_share_without_bpf(sh):
    real, samples, _ = attach_to_crowd(sh, WITHOUT_BPF, "cpu-clock", 800, 2)
    assert health(sh)["method"] == "per-task"
    used = real["crowd_s"] + real["soloist_s"]
    assert share(samples, lambda s: s.comm == "crowd") == pytest.approx(
        100 * real["crowd_s"] / used, abs=15)
    # Emulation is too slow for some of the clock's ticks, so only the upper bound is tight.
    assert 20 <= len(samples) <= 1.3 * 49 * used


@pytest.mark.statistical
@pytest.mark.skipif(platform.machine() != "aarch64", reason="only this guest has a PMU")
@pytest.mark.parametrize("prefix", [(), WITHOUT_BPF], ids=["bpf", "no-bpf"])
def test_cycles_do_not_burst_on_hundreds_of_threads(sh, prefix):
    _, samples, took = attach_to_crowd(sh, prefix, "cycles", 300, 2)
    assert 20 <= len(samples) <= 1.1 * 49 * os.cpu_count() * took
    assert sum(sample.period == 1 for sample in samples) < 10
