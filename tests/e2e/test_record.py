"""What `record` captures: targets, events, rates and the flags that shape a recording."""
import os
import re
import signal
from collections import Counter
from pathlib import Path

import pytest

from harness import seconds_in, share, truth, wait_until
from recording import (CLOCK, NO_BPF, attachable, covers, every_method, has_samples, health,
                       recording, script)

root = pytest.mark.root


def record(sh, *words, **options):
    return sh.dwell("record", *words, **options)


def kinds_of_record(sh):
    stats = sh.dwell("report", "-f", "--stats").stdout.split("stats:")[1]
    rows = re.findall(r"(\w+) events:\s+(\d+)", stats)
    return Counter({kind: int(count) for kind, count in rows})


@pytest.mark.statistical
@pytest.mark.guest
@every_method
def test_command_gets_whole_stacks_and_its_true_time(sh, method):
    done = record(sh, *CLOCK, "-g", "-F", 999, sh.program("split"), 60, **method)
    real, samples = truth(done.stdout), sh.samples()
    heavy = [s for s in samples if "heavy" in s.frames]
    assert covers(heavy, real["heavy_s"])
    assert all("main" in s.frames and "[truncated]" not in s.frames for s in heavy)
    assert {s.comm for s in samples} <= {"split", "dwell-exec"}
    assert "none lost" in done.stderr
    assert done.stderr.count("without privileges") == ("unprivileged" in method)
    assert done.stderr.count("without BPF") == ("env" in method)


@pytest.mark.statistical
@root
@pytest.mark.alone
def test_a_program_that_keeps_time_is_not_sampled_in_step(sh):
    real = truth(record(sh, *CLOCK, "-g", "-F", 1000, sh.program("metronome")).stdout)
    samples = sh.samples()
    for name in ("first", "second"):
        seen = seconds_in([s for s in samples if name in s.frames])
        assert 0.6 < seen / real[f"{name}_s"] < 1.5


@pytest.mark.statistical
@every_method
def test_attaching_names_what_was_there_and_ends_with_the_target(sh, method):
    with attachable(sh, **method) as target, \
            recording(sh, *CLOCK, "-g", "-F", 999, "-p", target.pid, **method) as recorder:
        target.burst()
        target.end()
        recorder.finish()
    for name in ("first", "second"):
        own = [s for s in sh.samples() if s.comm == name and "burst" in s.frames]
        assert seconds_in(own) > 0.025 and all("work" in s.frames for s in own)


@every_method
def test_one_thread_is_recorded_alone_until_ctrl_c(sh, method):
    with attachable(sh, **method) as target, \
            recording(sh, *CLOCK, "-t", target.second, **method) as recorder:
        target.burst()
        recorder.process.send_signal(signal.SIGINT)
        recorder.finish()
        assert {s.tid for s in sh.samples()} == {target.second}
        target.burst()


@pytest.mark.statistical
def test_command_beside_a_pid_only_sets_the_length(sh):
    with attachable(sh) as target:
        record(sh, "-p", target.pid, "--", sh.program("split"), 10)
        assert not re.search(r"\bsplit\b", script(sh, "--show-task-events"))
        with recording(sh, "-p", target.pid, "--", "sleep", 1000) as recorder:
            target.end()
            recorder.finish()


@pytest.mark.statistical
@root
def test_user_is_recorded_with_all_processes(sh):
    uid = 61000 + os.getpid() % 1000
    with sh.start(sh.program("split"), 10**6, user=uid):
        record(sh, *CLOCK, "-u", uid, "--", "sleep", 0.2)
    assert {s.comm for s in sh.samples()} == {"split"}


@pytest.mark.statistical
@root
def test_children_that_live_under_a_millisecond_get_their_share(sh):
    done = record(sh, *CLOCK, "-g", "-F", 999, sh.program("spawner"), 400, 200000)
    brief = [s for s in sh.samples() if "brief" in s.frames]
    assert len({s.tid for s in brief}) > 20 and all("main" in s.frames for s in brief)
    assert seconds_in(brief) > 0.25 * truth(done.stdout)["children_s"]


@pytest.mark.statistical
@every_method
def test_no_inherit_leaves_children_out(sh, method):
    record(sh, *CLOCK, "-i", "sh", "-c", f"{sh.program('split')} 10; true", **method)
    assert not re.search(r"\bsplit\b", script(sh, "--show-task-events", "--show-mmap-events"))


@pytest.mark.statistical
def test_clock_is_thinned_to_the_asked_rate(sh):
    done = record(sh, *CLOCK, "-F", 200, sh.program("split"), 80, unprivileged=True)
    samples, cpu_s = sh.samples(), truth(done.stdout)["cpu_s"]
    assert len(samples) == pytest.approx(200 * cpu_s, rel=0.3)
    assert seconds_in(samples) == pytest.approx(cpu_s, rel=0.3)


@pytest.mark.statistical
@every_method
def test_counted_event_never_passes_the_asked_rate(sh, method):
    record(sh, "-e", "page-faults", "-F", 49, sh.program("spawner"), 300, 1, **method)
    samples = sh.samples()
    slots = 49 * health(sh)["duration_ns"] / 1e9 + 2
    assert 0 < len(samples) <= os.cpu_count() * slots
    assert sum(s.period for s in samples) > 300


@pytest.mark.statistical
@root
def test_fixed_period_is_exact(sh):
    writes = ("dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=100")
    record(sh, "-e", "syscalls:sys_enter_write", "--filter", "fd == 1", *writes)
    assert len(sh.samples()) == 100
    record(sh, "-e", "syscalls:sys_enter_write", "--filter", "fd == 1", "-c", 10, "taskset", 1,
           *writes)
    assert [s.period for s in sh.samples()] == [10] * 10


@pytest.mark.statistical
@root
def test_tracepoint_beside_a_clock_gets_stacks_too(sh):
    record(sh, "-e", "cpu-clock,syscalls:sys_enter_write", "-g", sh.program("split"), 10)
    for event in ("cpu-clock", "syscalls:sys_enter_write"):
        assert any("_start" in s.frames for s in sh.samples() if s.event == event)


@pytest.mark.statistical
def test_group_leader_samples_and_reads_the_members(sh):
    done = record(sh, "-e", "{cpu-clock,task-clock}:S", "-F", 999, sh.program("split"), 30)
    members = [s for s in sh.samples() if s.event.startswith("task-clock")]
    assert seconds_in(members) == pytest.approx(truth(done.stdout)["cpu_s"], rel=0.3)


@pytest.mark.statistical
def test_thread_counts_cover_threads_that_exit_and_threads_that_stay(sh):
    with attachable(sh) as target, recording(sh, *CLOCK, "-s", "-p", target.pid) as recorder:
        target.burst()
        recorder.tell("stop")
        recorder.finish()
    table = sh.dwell("report", "--stdio", "-T").stdout
    assert int(re.search(rf"{target.pid}\s+{target.first}\s+(\d+)", table)[1]) > 40e6

    record(sh, *CLOCK, "-s", sh.program("overcommit"), 4, 100)
    rows = re.findall(r"^\s*\d+\s+\d+\s+(\d+)$", sh.dwell("report", "--stdio", "-T").stdout, re.M)
    assert len(rows) == 5 and all(int(count) > 0 for count in rows)


@pytest.mark.statistical
@every_method
def test_control_turns_sampling_on_and_off(sh, method):
    with attachable(sh, **method) as target, \
            recording(sh, *CLOCK, "-D", -1, "-p", target.pid, **method) as recorder:
        for command in ("nonsense", "enable", "disable"):
            recorder.tell(command)
            target.burst()
        recorder.tell("stop")
        assert "'nonsense'" in recorder.finish()
    assert 0.05 < seconds_in(sh.samples()) < 0.19
    assert health(sh)["paused_ns"] > 0.1e9


@pytest.mark.statistical
def test_control_takes_fifos(sh):
    for name in ("ctl", "ack"):
        os.mkfifo(sh / name)
    job = f"echo enable >ctl; read answer <ack; {sh.program('split')} 5"
    record(sh, *CLOCK, "-D", -1, "--control", "fifo:ctl,ack", "sh", "-c", job)
    assert any("heavy" in s.frames for s in sh.samples())


@pytest.mark.statistical
@every_method
def test_delay_skips_the_start_but_not_its_mappings(sh, method):
    record(sh, *CLOCK, "-D", 60000, sh.program("split"), 5, **method)
    assert not sh.samples() and "libc" in script(sh, "--show-mmap-events")
    path = sh / "perf.data"
    path.unlink()
    with recording(sh, *CLOCK, "-D", "20-60000", "./split", 10**6, **method) as recorder:
        wait_until(lambda: has_samples(path, 10000))
        recorder.tell("stop")
        recorder.finish()
    assert share(sh.samples(), lambda s: s.frames[0] in ("heavy", "light")) > 50


@pytest.mark.statistical
def test_extra_fields_and_records(sh):
    record(sh, "-e", "page-faults", "-c", 1, "-d", "-R", "--sample-cpu", "--switch-events",
           "--user-regs=sp", "-k", "realtime", "sleep", 0.01)
    first = script(sh, "-F", "cpu,time,addr,uregs").splitlines()[0].split()
    assert re.fullmatch(r"\[\d+\]", first[0]) and float(first[1][:-1]) > 1.6e9
    assert int(first[2], 16) > 0 and first[-1].lower().startswith("sp:0x")
    assert kinds_of_record(sh)["SWITCH"] >= 2
    assert "[stack]" in script(sh, "--show-mmap-events")


def test_no_samples(sh):
    record(sh, "-n", sh.program("split"), 3)
    kinds = kinds_of_record(sh)
    assert kinds["MMAP2"] and not kinds["SAMPLE"]


@pytest.mark.statistical
def test_small_kernel_copy_cuts_deep_stacks_and_says_so(sh):
    record(sh, *CLOCK, "--call-graph", "dwarf,4096", sh.program("deep"), 20, 20, env=NO_BPF)
    busy = [s for s in sh.samples() if "bottom" in s.frames]
    assert busy and all(s.frames[-1] == "[truncated]" and len(s.frames) < 20 for s in busy)


def test_tuning_flags_of_perf_are_accepted(sh):
    done = record(sh, "--call-graph", "dwarf", "-z", "-m", "1M", "--aio", "-r", 10, "-B", "-N",
                  "-T", "-q", sh.program("split"), 10)
    assert done.stderr == "" and any("main" in s.frames for s in sh.samples())


@pytest.mark.statistical
def test_pipe_gets_the_data_and_stderr_the_commands_output(sh):
    done = record(sh, *CLOCK, "-g", "-o", "-", sh.program("split"), 10, errors=None)
    assert b"truth cpu_s" in done.stderr
    assert b"heavy" in sh.dwell("script", "-i", "-", input=done.stdout, errors=None).stdout


@pytest.mark.statistical
@pytest.mark.perf
@every_method
def test_stock_perf_finds_the_same_samples(sh, method):
    record(sh, *CLOCK, "-g", "--off-cpu", "-F", 999, sh.program("waits"), 2, **method)

    def summary(samples):
        return Counter((s.tid, s.period, s.event, "main" in s.frames) for s in samples)

    assert summary(sh.samples()) == summary(sh.samples(tool="perf"))


def test_status_output_and_the_earlier_file_are_kept(sh):
    (sh / "perf.data").write_text("earlier")
    done = record(sh, "sh", "-c", "cat; exit 3", input="typed", status=3)
    assert done.stdout == "typed" and (sh / "perf.data.old").read_text() == "earlier"
    assert (sh / "perf.data").stat().st_mode & 0o777 == 0o600


def test_command_starts_as_if_dwell_were_not_there(sh):
    job = ("sh", "-c", "grep '^Sig[BI]' /proc/self/status; ls /proc/self/fd; ulimit -n; nice")
    assert record(sh, "-g", *job).stdout == sh.run(*job).stdout


@pytest.mark.statistical
@pytest.mark.guest
def test_waits_without_privileges_add_up_to_the_wall_time(sh):
    done = record(sh, *CLOCK, "-g", "--off-cpu", sh.program("waits"), 6, unprivileged=True)
    own = [s for s in sh.samples() if s.comm == "waiter"]
    assert covers(own, truth(done.stdout)["wall_s"])
    assert share(own, lambda s: s.event == "offcpu-time") > 50


@pytest.mark.statistical
def test_blocked_threads_are_found_without_bpf(sh):
    if os.geteuid() and Path("/proc/sys/kernel/yama/ptrace_scope").exists():
        pytest.skip("only root may look into a process that is not its child")
    with attachable(sh, 3) as target:
        record(sh, *CLOCK, "-g", "--off-cpu", "-p", target.pid, "sleep", 0.1, env=NO_BPF)
    waits = [s for s in sh.samples() if "idle" in s.frames]
    assert len(waits) == 3
    assert all(s.period == pytest.approx(health(sh)["duration_ns"], rel=0.2) for s in waits)
    assert "lock" in sh.dwell("report", "--stdio", "--wall", "--sort", "reason").stdout


@pytest.mark.parametrize("flag, value, echoed", [
    ("--off-cpu-threshold", "100", "100 ns"), ("--off-cpu-thresh", "2", "2 ms"),
    ("--off-cpu-threshold", "100us", None)])
def test_bare_threshold_is_echoed_with_its_unit(sh, flag, value, echoed):
    said = record(sh, "--off-cpu", flag, value, "true", env=NO_BPF).stderr
    assert re.findall(r"threshold for waits is (.*)", said) == ([echoed] if echoed else [])


@pytest.mark.old_kernel
@pytest.mark.statistical
@pytest.mark.guest_only
@pytest.mark.parametrize("env", [{}, NO_BPF], ids=["bpf", "no-bpf"])
def test_whole_machine_and_chosen_cpus(sh, env):
    with sh.start("taskset", 2, sh.program("split"), 10**6):
        record(sh, *CLOCK, "-F", 499, "-a", "-g", "--", "sleep", 0.3, env=env)
        assert any({"heavy", "main"} <= set(s.frames) for s in sh.samples())
        record(sh, *CLOCK, "-F", 499, "-C", 0, "--", "sleep", 0.2, env=env)
    assert set(script(sh, "-F", "cpu").split()) == {"[000]"}


@pytest.mark.statistical
@pytest.mark.old_kernel
@pytest.mark.guest_only
def test_cgroup_includes_a_process_that_moves_in_later(sh):
    group = Path("/sys/fs/cgroup/recorded")
    group.mkdir()
    try:
        with attachable(sh) as inside, attachable(sh) as outside, \
                recording(sh, *CLOCK, "-F", 499, "-g", "-G", group.name) as recorder:
            (group / "cgroup.procs").write_text(str(inside.pid))
            inside.burst()
            outside.burst()
            recorder.tell("stop")
            recorder.finish()
    finally:
        wait_until(lambda: not (group / "cgroup.procs").read_text())
        group.rmdir()
    assert {s.tid for s in sh.samples() if "burst" in s.frames} == {inside.first, inside.second}
    assert str(outside.pid) not in script(sh, "--show-task-events", "-F", "pid").split()


@pytest.mark.statistical
@pytest.mark.guest_only
def test_tracepoints_of_the_whole_machine(sh):
    events = ("{sched:sched_switch,sched:sched_stat_sleep,sched:sched_stat_wait,"
              "sched:sched_process_exit}")
    done = record(sh, "-e", events, "-g", "-a", "sleep", 0.1)
    assert "kernel.sched_schedstats=1" in done.stderr
    assert any(s.comm == "sleep" and s.event == "sched:sched_switch" for s in sh.samples())
    with recording(sh, "-e", "block:block_rq_insert,block:block_rq_issue", "-a") as recorder:
        sh.run("dd", "if=/dev/vda", "of=/dev/null", "iflag=direct", "count=3")
        recorder.process.send_signal(signal.SIGINT)
        recorder.finish()
    assert script(sh).count("block:block_rq_issue") >= 3


@pytest.mark.parametrize("words, cause", [
    (["no-such-program"], "cannot run no-such-program"),
    (["./perf.data"], "may be executed"),
    (["-e", "no-such-event", "true"], "no-such-event"),
    (["-e", "duration_time", "true"], "dwell stat"),
    (["-p", 2**22 + 1], "no process"),
    (["-t", 2**22 + 1], "no thread"),
    (["-u", "no-such-user"], "no user"),
    (["-C", 9999, "true"], "9999"),
    (["-G", "no-such-group", "true"], "cgroup"),
    (["-o", "no/such/folder", "true"], "cannot write"),
    (["-F", 0, "true"], "positive"),
    (["-F", 99, "-c", 5, "true"], "exclude each other"),
    (["-F", 10**9, "--strict-freq", "true"], "perf_event_max_sample_rate"),
    (["-m", "lots", "true"], "lots"),
    (["-D", "30-20", "true"], "10-20,30-40"),
    (["-k", "sundial", "true"], "monotonic"),
    (["-z99", "true"], "22"),
    (["--user-regs=zz", "true"], "not a register"),
    (["--call-graph", "magic", "true"], "dwarf"),
    (["--off-cpu", "--off-cpu-threshold", "soon", "true"], "100us"),
    (["--off-cpu-threshold", "1ms", "true"], "add --off-cpu"),
    (["--control", "fifo:perf.data", "true"], "mkfifo"),
    (["--control", "fd:99", "true"], "descriptor 99"),
    (["--lossless", "-a", "true"], "whole machine"),
    (["--switch-output=5", "true"], "100M, 30s"),
    (["--switch-output=1s", "-o", "-", "true"], "plain file"),
    (["--switch-max-files", 3, "true"], "add --switch-output"),
    (["--kcore", "true"], "not built"),
])
def test_bad_input_gets_one_line_and_leaves_the_earlier_recording(sh, words, cause):
    (sh / "perf.data").write_text("earlier")
    assert cause in sh.refused("record", *words)
    assert [path.name for path in sh.folder.glob("perf.*")] == ["perf.data"]
    assert (sh / "perf.data").read_text() == "earlier"


@root
def test_refused_permission_names_the_remedy(sh):
    with attachable(sh) as target:
        assert "root" in sh.refused("record", "-p", target.pid, unprivileged=True)


@pytest.mark.parametrize("words", [["--call-graph", "lbr", "-s", "-F", 49], ["-b"],
                                   ["-e", "cache-misses"]])
def test_hardware_works_or_is_named_as_missing(sh, words):
    done = record(sh, *words, sh.program("split"), 3, status=None)
    assert re.search("Captured" if done.returncode == 0 else "LBR|hardware counters|not support",
                     done.stderr)
