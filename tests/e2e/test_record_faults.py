"""`record` under stress: overload, --lossless, long recordings, and things that go wrong."""
import contextlib
import os
import re
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import seconds_in, truth, wait_until
from recording import (CLOCK, NO_BPF, attachable, every_method, has_samples, health, is_running,
                       read_pid, recording, script, thread_states)

root = pytest.mark.root


def endless(sh):
    """A command that leaves its pid in the file `pid`, and works until it is ended."""
    return "sh", "-c", f"echo $$ >pid; exec {sh.program('split')} 1000000 >/dev/null 2>&1"


def limited(which, value):
    return {"preexec_fn": lambda: resource.setrlimit(which, (value, value))}


@contextlib.contextmanager
def stalled(sh, *words, status=0, **options):
    """Records into a pipe that nobody reads until the block ends; then into perf.data."""
    with sh.start(sh.tool, "record", *CLOCK, "-g", "-o", "-", *words, errors=None,
                  **options) as recorder:
        yield recorder
        data, said = recorder.communicate(timeout=100)
        assert recorder.returncode == status and b"Sanitizer" not in said, said
    (sh / "perf.data").write_bytes(data)


def crowded(sh, rounds):
    return "sh", "-c", f"echo $$ >pid; exec {sh.program('overcommit')} 8 {rounds} >truth"


def is_held(pid):
    return set(thread_states(pid)) == {"t"}


def catches(pid, number):
    caught = re.search(r"SigCgt:\s*(\w+)", Path(f"/proc/{pid}/status").read_text())[1]
    return int(caught, 16) >> (number - 1) & 1


def stays_held(pid):
    """Short holds come and go; only the one for a stalled pipe lasts."""
    until = time.monotonic() + 0.7
    while is_held(pid):
        if time.monotonic() > until:
            return True
        time.sleep(0.05)
    return False


@pytest.mark.statistical
@every_method
def test_overload_cuts_stacks_then_drops_and_counts_both(sh, method):
    with stalled(sh, "-F", 5000, "--queue-size", "1M", "-m", "2M", *crowded(sh, 8000), **method):
        pid = read_pid(sh / "pid")
        wait_until(lambda: not is_running(pid))
    samples, figures = sh.samples(), health(sh)
    cut = sum(sample.frames[-1:] == ["[truncated]"] for sample in samples)
    assert cut >= figures["cut_stacks"]["overload"] > 200
    due = 5000 * truth((sh / "truth").read_text())["cpu_s"]
    assert len(samples) + figures["lost_samples"] > 0.6 * due
    assert "fell behind" in sh.dwell("report", "--health").stdout


@pytest.mark.statistical
@root
@pytest.mark.alone
def test_an_idle_cpu_is_not_throttled(sh):
    sh.dwell("record", *CLOCK, "-g", "-F", 10000, "sleep", 1)
    assert health(sh)["throttled_ns"] == 0


@pytest.mark.statistical
def test_samples_that_the_kernel_drops_are_counted(sh):
    with attachable(sh) as target, \
            recording(sh, *CLOCK, "-F", 4000, "-m", 1, "-p", target.pid) as recorder:
        recorder.process.send_signal(signal.SIGSTOP)
        for _ in range(3):
            target.burst()
        recorder.process.send_signal(signal.SIGCONT)
        recorder.tell("stop")
        assert "lost" in recorder.finish()
    lost = health(sh)["lost_samples"]
    assert lost > 0 and lost + len(sh.samples()) > 800


@pytest.mark.statistical
@root
def test_lost_mappings_are_read_from_proc(sh):
    job = f"read go; {sh.program('spawner')} 2500 0; {endless(sh)[-1]}"
    with recording(sh, *CLOCK, "-F", 499, "taskset", 1, "sh", "-c", job,
                   stdin=subprocess.PIPE) as recorder:
        recorder.process.send_signal(signal.SIGSTOP)
        recorder.process.stdin.write("\n")
        recorder.process.stdin.flush()
        maps = Path(f"/proc/{read_pid(sh / 'pid')}/maps")
        wait_until(lambda: re.search("split.*libc", maps.read_text(), re.S))
        recorder.process.send_signal(signal.SIGCONT)
        wait_until(lambda: has_samples(sh / "perf.data", 1000) and "heavy" in script(sh))
        recorder.tell("stop")
        assert "/proc" in recorder.finish()


@pytest.mark.statistical
@pytest.mark.parametrize("env", [pytest.param({}, marks=root), NO_BPF], ids=["bpf", "no-bpf"])
def test_lossless_holds_the_target_and_does_not_blame_it(sh, env):
    with stalled(sh, "--off-cpu", "--lossless", "--queue-size", "256K", "-F", 999,
                 *crowded(sh, 100000), env=env, status=128 + signal.SIGKILL):
        pid = read_pid(sh / "pid")
        wait_until(lambda: stays_held(pid))
        os.kill(pid, signal.SIGKILL)
    samples, figures = sh.samples(), health(sh)
    assert figures["lost_samples"] == 0 and figures["held_ns"] > 0.5e9
    assert all("worker" in s.frames for s in samples if "churn" in s.frames[:1])
    main_waits = seconds_in([s for s in samples if s.tid == pid and s.event == "offcpu-time"])
    assert main_waits < (figures["duration_ns"] - figures["held_ns"]) / 1e9 + 0.25


@pytest.mark.guest
def test_killed_recorder_never_leaves_the_target_stopped(sh):
    with sh.start(sh.tool, "record", *CLOCK, "-g", "--lossless", "--queue-size", "256K", "-o", "-",
                  *crowded(sh, 100000)) as recorder:
        pid = read_pid(sh / "pid")
        wait_until(lambda: is_held(pid))
        recorder.kill()
        recorder.wait()
        wait_until(lambda: "R" in thread_states(pid) and "t" not in thread_states(pid))


def test_holding_loses_no_signal(sh):
    job = f"echo $$ >pid; exec {sh.program('signalled')} >truth"
    with stalled(sh, "-F", 10000, "--lossless", "--queue-size", "64K", "sh", "-c", job):
        pid = read_pid(sh / "pid")
        wait_until(lambda: catches(pid, signal.SIGTERM) and stays_held(pid))
        os.kill(pid, signal.SIGTERM)
    real = truth((sh / "truth").read_text())
    assert real["handled"] == real["sent"] > 0 and health(sh)["held_ns"] > 0


def test_lossless_refuses_a_target_under_a_debugger(sh):
    with sh.start(sh.program("signalled"), "traced") as debugger:
        traced = debugger.stdout.readline().strip()
        assert "debugger" in sh.refused("record", "--lossless", "-p", traced)


def parts(sh):
    return sorted(path.name for path in sh.folder.glob("perf.data.2*"))


@pytest.mark.statistical
def test_parts_by_size_are_readable_alone_and_lose_nothing(sh):
    done = sh.dwell("record", *CLOCK, "-g", "-F", 999, "--switch-output=8K",
                    "--switch-output-exec", "echo >>handed", sh.program("split"), 100)
    assert len(parts(sh)) >= 3 and sorted((sh / "handed").read_text().split()) == parts(sh)
    each = [sh.samples(part) for part in parts(sh)]
    assert all(any("main" in s.frames for s in samples) for samples in each[:-1])
    assert f"({sum(map(len, each))} samples)" in done.stderr


@pytest.mark.statistical
def test_parts_by_signal_and_time_and_only_the_newest_are_kept(sh):
    with attachable(sh) as target:
        with recording(sh, "--switch-output", "-p", target.pid) as recorder:
            recorder.process.send_signal(signal.SIGUSR2)
            wait_until(lambda: parts(sh))
            recorder.tell("stop")
            recorder.finish()
        earlier = parts(sh)
        with recording(sh, "--switch-output=50ms", "--switch-max-files", 2, "-p", target.pid,
                       "--switch-output-exec", 'echo "$1" >>handed; exit 7') as recorder:
            wait_until(lambda: (sh / "handed").exists()
                       and len((sh / "handed").read_text().split()) > 3)
            recorder.tell("stop")
            assert "with status 7" in recorder.finish()
    newest = sorted((sh / "handed").read_text().split())[-2:]
    assert len(earlier) == 2 and parts(sh) == earlier + newest


@pytest.mark.statistical
@pytest.mark.parametrize("env", [pytest.param({}, marks=root), NO_BPF], ids=["bpf", "no-bpf"])
def test_each_part_has_its_share_of_an_endless_wait(sh, env):
    with attachable(sh) as target:
        sh.dwell("record", "--off-cpu", "--switch-output=100ms", "-p", target.pid, "sleep", 0.4,
                 env=env)
    waited = [seconds_in([s for s in sh.samples(part) if s.tid == target.first])
              for part in parts(sh)]
    assert len(waited) > 1 and all(waited[:-1])
    lasted = sum(health(sh, part)["duration_ns"] for part in parts(sh)) / 1e9
    assert sum(waited) == pytest.approx(lasted, rel=0.2)


@pytest.mark.statistical
def test_size_limit_ends_the_recording_and_the_command(sh):
    done = sh.dwell("record", *CLOCK, "-g", "--max-size", "20K", *endless(sh))
    assert "size limit" in done.stderr and sh.samples()
    assert (sh / "perf.data").stat().st_size < 40000 and not is_running(read_pid(sh / "pid"))


@pytest.mark.statistical
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_signal_to_the_recorder_leaves_a_readable_file_and_a_running_target(sh, number):
    with recording(sh, *CLOCK, "-g", *endless(sh)) as recorder:
        wait_until(lambda: has_samples(sh / "perf.data") and "heavy" in script(sh))
        recorder.process.send_signal(number)
        if number == signal.SIGKILL:
            recorder.finish(-number)
        else:
            said = recorder.finish(128 + number)
            assert number.name in said and "runs on" in said
        assert is_running(read_pid(sh / "pid"))
    assert any({"heavy", "main"} <= set(s.frames) for s in sh.samples())
    assert health(sh)["complete"] == (number != signal.SIGKILL)


@pytest.mark.statistical
@pytest.mark.parametrize("whole_group", [True, False])
def test_ctrl_c_ends_the_command_and_the_recording(sh, whole_group):
    with recording(sh, *CLOCK, *endless(sh)) as recorder:
        wait_until(lambda: has_samples(sh / "perf.data"))
        (os.killpg if whole_group else os.kill)(recorder.process.pid, signal.SIGINT)
        recorder.finish(128 + signal.SIGINT)
    assert health(sh)["complete"]


@pytest.mark.statistical
@pytest.mark.parametrize("name", ["SEGV", "KILL"])
def test_target_that_dies_keeps_its_profile(sh, name):
    number = signal.Signals[f"SIG{name}"]
    done = sh.dwell("record", *CLOCK, "sh", "-c", f"{sh.program('split')} 5; kill -{name} $$",
                    status=128 + number)
    assert signal.strsignal(number) in done.stderr and "heavy" in script(sh)


@pytest.mark.statistical
def test_closed_pipe_is_named_and_the_target_runs_on(sh):
    with sh.start(sh.tool, "record", *CLOCK, "-o", "-", *endless(sh), errors=None) as recorder:
        pid = read_pid(sh / "pid")
        recorder.stdout.close()
        assert recorder.wait(60) == 1 and is_running(pid)
        assert b"Broken pipe" in recorder.stderr.read()


@pytest.mark.statistical
def test_file_that_cannot_grow_stays_readable(sh):
    with sh.start(sh.tool, "record", *CLOCK, "-g", "-F", 999, *endless(sh),
                  **limited(resource.RLIMIT_FSIZE, 40000)) as recorder:
        assert recorder.wait(60) == 1 and is_running(read_pid(sh / "pid"))
        assert "free some space" in recorder.stderr.read()
    assert sh.samples()


@pytest.mark.statistical
@pytest.mark.guest_only
def test_full_disk_leaves_what_was_written(sh):
    (sh / "small").mkdir()
    sh.run("mount", "-t", "tmpfs", "-o", "size=32k", "none", "small")
    try:
        with sh.start(sh.tool, "record", *CLOCK, "-g", "-F", 499, "-o", "small/perf.data",
                      *endless(sh)) as recorder:
            assert recorder.wait(60) == 1 and is_running(read_pid(sh / "pid"))
            assert "No space left" in recorder.stderr.read()
        assert sh.samples("small/perf.data")
    finally:
        sh.run("umount", "small")


@pytest.mark.statistical
def test_too_few_descriptors_are_named(sh):
    with attachable(sh, 100, unprivileged=True) as target:
        said = sh.dwell("record", *CLOCK, "-p", target.pid, "true", status=1, unprivileged=True,
                        **limited(resource.RLIMIT_NOFILE, 64 + 4 * os.cpu_count())).stderr
    assert "ulimit -n" in said and not (sh / "perf.data").exists()


@pytest.mark.statistical
@pytest.mark.alone
def test_no_lockable_memory_shrinks_the_rings_and_the_copy(sh):
    done = sh.dwell("record", *CLOCK, "-g", "-F", 199, sh.program("split"), 30, unprivileged=True,
                    **limited(resource.RLIMIT_MEMLOCK, 0))
    assert "ulimit -l" in done.stderr and any("main" in s.frames for s in sh.samples())


@pytest.mark.statistical
@root
def test_two_recorders_at_once_see_the_same(sh):
    with attachable(sh) as target, \
            recording(sh, *CLOCK, "-g", "-o", "one", "-p", target.pid) as one, \
            recording(sh, *CLOCK, "-g", "-o", "two", "-p", target.pid) as two:
        target.burst()
        target.end()
        one.finish()
        two.finish()
    assert all(seconds_in(sh.samples(file)) > 0.07 for file in ("one", "two"))


@pytest.mark.statistical
@root
@pytest.mark.slow
def test_ten_thousand_threads_need_no_descriptor_each(sh):
    with attachable(sh, 10000) as target, \
            recording(sh, *CLOCK, "-g", "--off-cpu", "-p", target.pid,
                      **limited(resource.RLIMIT_NOFILE, 256 + 8 * os.cpu_count())) as recorder:
        target.burst()
        recorder.tell("stop")
        assert "none lost" in recorder.finish()
    assert len({s.tid for s in sh.samples()}) == 10003


@pytest.mark.statistical
@every_method
def test_fork_storm_is_followed(sh, method):
    sh.dwell("record", *CLOCK, "-F", 999, sh.program("spawner"), 800, 0, 50, **method)
    assert script(sh, "--show-task-events").count("PERF_RECORD_EXIT") == 801
