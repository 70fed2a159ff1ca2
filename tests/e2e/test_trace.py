"""trace lists system calls with what they are on, adds them up exactly, and records them."""
import os
import platform
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import RECORDINGS, truth, wait_until
from recording import NO_BPF, thread_states

pytestmark = pytest.mark.root
bpf = pytest.mark.bpf
LINE = re.compile(r"^ *(\S+) \( *([\d.]*)(?: ms| *)\): (.*?)/(\d+) (.*\)) +(?:= (.*)|\.\.\.)$",
                  re.M)
CONTINUED = " ... [continued]: "
ROW = re.compile(r"^   (\w+) +(\d+) +(\d+)((?: +[\d.]+){5})%(?:  (.*))?$", re.M)
BOTH_WAYS = pytest.mark.parametrize("env", [pytest.param({}, id="bpf", marks=bpf),
                                            pytest.param(NO_BPF, id="tracepoints")])


def trace(sh, *words, **options):
    return sh.dwell("trace", *words, **options).stderr


def calls(text):
    """Each call as 'name(arguments) = result', also if it was slow enough to get two lines."""
    shown = []
    for line in LINE.finditer(text):
        call = line[5]
        if call.startswith(CONTINUED) and shown and shown[-1].endswith(" = None"):
            call = call.removeprefix(CONTINUED)
            shown.pop()
        shown.append(f"{call} = {line[6]}")
    return shown


def counts(text):
    """The calls and the errors of each row, by its call or by its call and file."""
    found = {}
    for name, count, errors, _, on in ROW.findall(text):
        before = found.get(key := (name, on) if on else name, (0, 0))
        found[key] = (before[0] + int(count), before[1] + int(errors))
    return found


def stacks(text):
    return [re.findall(r"^ {39}(.*)$", block, re.M) for block in re.split(LINE, text)[7::7]]


@bpf
@pytest.mark.guest
@pytest.mark.libraries
def test_arguments_are_decoded(sh):
    text = trace(sh, sh.program("caller"), "files")
    shown, notes = calls(text), f"3<{sh / 'notes.txt'}>"
    assert shown[0].startswith('execve(filename: "./caller", argv: ["./caller", "files"], envp: 0x')
    for expected in (
            'openat(dfd: CWD, filename: "notes.txt", flags: WRONLY|CREAT|TRUNC|CLOEXEC, mode: 0640)'
            ' = 3',
            rf'write(fd: {notes}, buf: "one\n\0\"two\"", count: 10) = 10',
            f'write(fd: {notes}, buf: "01234567890123456789012345678901"..., count: 40) = 40',
            f"close(fd: {notes}) = 0",
            f'read(fd: {notes}, buf: "one", count: 3) = 3',
            "clock_nanosleep(which_clock: REALTIME, rqtp: { tv_sec: 0, tv_nsec: 60000000 }) = 0"):
        assert expected in shown
    assert sum('"missing", mode: R_OK) = -1 ENOENT (No such' in call for call in shown) == 3
    assert shown[-1] == "exit_group() = ?"
    assert r'"\x1b[2Jname\n\xff"' in text and "\033" not in text


@bpf
def test_a_path_that_the_kernel_has_to_fault_in(sh):
    assert '"untouched"' in trace(sh, "--failure", sh.program("caller"), "untouched")


@bpf
@pytest.mark.guest
def test_peers(sh):
    done = sh.dwell("trace", "-S", "--summary-mode", "peer", sh.program("caller"), "sockets")
    server = f"127.0.0.1:{truth(done.stdout)['port']:.0f}"
    shown = "\n".join(calls(done.stderr))
    assert "socket(family: INET, type: STREAM) = 3" in shown
    assert f"uservaddr: {server}, addrlen: 16) = 0" in shown
    assert f"accept4(fd: 3<local {server}>, flags: CLOEXEC) = 5<127.0.0.1:" in shown
    assert shown.count(f'write(fd: 4<{server}>, buf: "ping", count: 4) = 4') == 5
    rows = counts(done.stderr)
    assert rows["write", server] == (5, 0) and rows["connect", server] == (1, 0)
    assert rows["write"] == (1, 0)


@BOTH_WAYS
@pytest.mark.guest
@pytest.mark.statistical
def test_choosing_calls(sh, env):
    def names(*flags):
        text = trace(sh, *flags, sh.program("caller"), "files", env=env)
        return [call.partition("(")[0] for call in calls(text)]

    assert names("-e", "wri*,clock_nanosleep") == 2 * ["write"] + 2 * ["clock_nanosleep"]
    left = set(names("-e", "!write,m*"))
    assert "close" in left and not left & {"write", "mmap"}
    assert names("-e", "write", "--max-events", 1) == ["write"]
    failed = calls(trace(sh, "--failure", sh.program("caller"), "files", env=env))
    assert len(failed) >= 3 and all(" = -1 E" in call for call in failed)
    slow = LINE.findall(trace(sh, "--duration", 50, sh.program("caller"), "files", env=env))
    assert all(float(line[1]) >= 50 for line in slow if line[1])
    assert any("clock_nanosleep(" in line[4] and float(line[1]) >= 60 for line in slow if line[1])


@bpf
@pytest.mark.guest
@pytest.mark.statistical
def test_the_summary_is_exact_at_any_rate(sh):
    count = 2000 if os.environ.get("DWELL_GUEST") else 200000
    text = trace(sh, "-s", sh.program("caller"), "threads", count)
    assert counts(text)["getppid"] == (4 * count, 0), text
    assert len(re.findall(r"^ asker \(\d+\), \d+ events, 2[45]\.\d%$", text, re.M)) == 4


@bpf
@pytest.mark.statistical
def test_lost_lines_are_told_and_leave_the_summary_exact(sh):
    """Nobody reads the output until the calls are over."""
    job = f"{sh.program('caller')} threads 30000; echo done"
    with sh.start(sh.tool, "trace", "-S", "-e", "getppid", "--queue-size", "64K",
                  "sh", "-c", job) as tracer:
        assert tracer.stdout.readline() == "done\n"
        text = tracer.communicate()[1]
    assert "LOST" in text and "missing from the list, not the summary" in text
    assert counts(text)["getppid"][0] in (120000, 120001)  # The shell asks too.


@bpf
@pytest.mark.statistical
def test_calls_on_too_many_files_are_still_counted(sh):
    text = trace(sh, "-s", "--summary-mode", "file", "-e", "unlinkat", sh.program("caller"),
                 "names", 70000)
    rows = counts(text)
    assert sum(count for count, _ in rows.values()) == 70000
    assert rows["unlinkat", "/dev/null/0"] == (1, 1)
    assert ("unlinkat", "[others]") in rows and "too many rows" in text


@BOTH_WAYS
def test_summary_figures(sh, env):
    text = trace(sh, "-S", "--errno-summary", "-e", "clock_nanosleep,*access*",
                 sh.program("caller"), "files", env=env)
    short, long = sorted(float(line[1]) for line in LINE.findall(text)
                         if "nanosleep" in line[4] and line[1])
    row = next(row for row in ROW.findall(text) if row[0] == "clock_nanosleep")
    assert list(map(float, row[3].split())) == pytest.approx(
        [short + long, short, (short + long) / 2, long, 100 * (long - short) / (long + short)],
        abs=0.02)
    assert re.search(r"access\w* +(\d) +\1 .*\n\t+ENOENT: \1\n", text)


@bpf
def test_a_recording_tells_what_the_live_trace_does(sh):
    job = (sh.program("caller"), "files")
    live = counts(trace(sh, "-s", "--summary-mode", "file", *job))
    assert live["write", str(sh / "notes.txt")] == (2, 0)
    assert live["openat", str(sh / "notes.txt")] == (2, 0)
    trace(sh, "record", *job)
    assert counts(trace(sh, "-i", "perf.data", "-s", "--summary-mode", "file")) == live
    os.chmod(sh / "perf.data", 0o644)
    shown = calls(trace(sh, "-i", "perf.data", "-e", "write", unprivileged=True))
    assert len(shown) == 2 and shown[0].startswith(f"write(fd: 3<{sh / 'notes.txt'}>, buf: 0x")
    assert b"0123456789" not in (sh / "perf.data").read_bytes()
    trace(sh, "record", "--no-paths", *job)
    assert b"notes.txt" not in (sh / "perf.data").read_bytes()


@pytest.mark.perf
def test_files_go_both_ways_with_perf(sh):
    job = (sh.program("caller"), "threads", 50)
    trace(sh, "record", "-e", "getppid", *job)
    assert sh.run("perf", "script").stdout.count("raw_syscalls:sys_exit") >= 200
    mounted = 'mount -t tracefs nodev /sys/kernel/tracing; exec "$@"'
    sh.run("unshare", "-m", "sh", "-c", mounted, "-", "perf", "record", "-o", "perf.data",
           "-m", "256", "-e", "raw_syscalls:*", *job)
    assert counts(trace(sh, "-i", "perf.data", "-s"))["getppid"] == (200, 0)
    assert "record with 'dwell trace record" in sh.refused(
        "trace", "-i", "perf.data", "-s", "--summary-mode", "file")


@BOTH_WAYS
@pytest.mark.guest
@pytest.mark.parametrize("flags", [(), ("--duration", 30)], ids=["at-entry", "at-exit"])
def test_stacks_are_whole(sh, env, flags):
    text = trace(sh, "-g", *flags, "-e", "clock_nanosleep", sh.program("caller"), "files", env=env)
    frames = [frame.split()[0] for frame in stacks(text)[-1]]
    assert frames.index("nap") < frames.index("main") and frames[-1] == "_start"


@bpf
def test_stacks_have_the_languages_frames(sh):
    python = shutil.which("python3", path="/usr/bin") or pytest.skip("needs python3")
    (sh / "shop.py").write_text(
        "import os, time\n"
        "def save():\n"
        "    os.fsync(fd)\n"
        "fd = os.open('log', os.O_CREAT | os.O_WRONLY)\n"
        "while True:\n"
        "    time.sleep(0.02)\n"
        "    save()\n")
    with sh.start(python, "shop.py") as target:
        wait_until((sh / "log").exists)
        with sh.start(sh.tool, "trace", "-g", "-e", "fsync", "-p", target.pid) as tracer:
            named = (line for line, _ in zip(tracer.stderr, range(20000)) if "shop.py" in line)
            assert [next(named, "").strip() for _ in range(2)] == [
                f"shop.save ({sh / 'shop.py'}:3)", f"shop.<module> ({sh / 'shop.py'}:7)"]


@bpf
@pytest.mark.guest
def test_attaching_shows_the_call_that_hangs(sh):
    with sh.start("cat", stdin=subprocess.PIPE) as cat:
        wait_until(lambda: "pipe" in Path(f"/proc/{cat.pid}/wchan").read_text())
        pipe = os.readlink(f"/proc/{cat.pid}/fd/0")
        with sh.start(sh.tool, "trace", "-p", cat.pid, "-e", "read") as tracer:
            first = tracer.stderr.readline()
            assert re.match(rf" +\? .* read\(fd: 0<{re.escape(pipe)}>.* \.\.\.$", first)
            cat.stdin.write("hello")
            cat.stdin.flush()
            assert re.search(r"continued\]: read\(fd: 0<.* = 5$", tracer.stderr.readline())
            assert re.match(r" +\d.* read\(fd: 0<.* \.\.\.$", tracer.stderr.readline())
            tracer.send_signal(signal.SIGINT)
            assert tracer.wait(30) == 0
        assert thread_states(cat.pid) == ["S"]


@bpf
def test_a_slow_call_that_never_returns_is_shown(sh):
    os.mkfifo(sh / "fifo")
    text = trace(sh, "--duration", 50, "-e", "openat", "sh", "-c",
                 "cat fifo >/dev/null 2>&1 & until grep -q 'partner\\|fifo' /proc/$!/wchan; "
                 "do sleep 0.02; done; sleep 0.1")
    assert re.search(r'cat/\d+ openat\(.*"fifo".*\) +\.\.\.$', text, re.M)


@bpf
def test_calls_that_seccomp_denies(sh):
    text = trace(sh, "-S", "-e", "chdir", sh.program("caller"), "denied")
    assert calls(text) == ['chdir(filename: "/denied") = -1 EPERM (Operation not permitted)']
    assert counts(text) == {"chdir": (1, 1)}


@bpf
def test_no_call_gets_a_wrong_name(sh):
    done = sh.dwell("trace", "-S", sh.program("caller"), "numbers", status=None)
    shown = "\n".join(calls(done.stderr))
    assert "syscall_999(0x7, " in shown and "writev" not in done.stderr
    assert "cachestat(fd: 99) = -1 EBADF" in shown or re.search(r"(451|cachestat)\(.*ENOSYS", shown)
    if platform.machine() == "x86_64" and done.returncode == 0:
        assert counts(done.stderr)["syscall32_20"] == (1, 0)


def test_other_events(sh):
    text = trace(sh, "--no-comm", "-e", "syscalls:sys_enter_exit_group,sched:sched_process_exec",
                 "sh", "-c", "exit 3", status=3)
    assert re.fullmatch(r' +0\.000 (\d+) sched:sched_process_exec\(filename: "\S+sh", pid: \1, .*\n'
                        r" +[\d.]+ \1 syscalls:sys_enter_exit_group\(error_code: 3\)\n", text)
    faults = trace(sh, "-F", "all", "--max-events", 3, "true", status=None)
    assert len(re.findall(r"true/\d+ m..fault \[.*\] => ", faults)) == 3
    between = trace(sh, "-e", "write,close,syscalls:sys_enter_write,syscalls:sys_enter_read",
                    "--switch-on", "syscalls:sys_enter_write", "--switch-off",
                    "syscalls:sys_enter_read", sh.program("caller"), "files")
    assert [call.partition("(")[0] for call in calls(between)][-2:] == ["write", "close"]
    assert between.count("close(") == 1 and "syscalls:" not in between


def test_output_file(sh):
    done = sh.dwell("trace", "-o", "calls.txt", "-e", "write", "echo", "hello")
    assert done.stdout == "hello\n" and "write(" not in done.stderr
    assert calls((sh / "calls.txt").read_text())[0].endswith("count: 6) = 6")
    assert "/dev/full" in trace(sh, "-o", "/dev/full", "true", status=1)


@pytest.mark.parametrize("words, said", [
    (("-e", "opnat"), "'opnat' is not a system call; did you mean 'openat'?"),
    (("-e", "read,zz*"), "no system call matches 'zz*'"),
    (("-e", "read,,write"), "a name is missing"),
    (("-e", "!read,sched:sched_switch"), "give events an -e of their own"),
    (("-e", "read", "--filter", "fd == 1"), "--filter is for tracepoints"),
    (("--summary-mode", "files"), "use thread, total, cgroup, file or peer"),
    (("--switch-on", "sched:sched_switch"), "add it with -e"),
    (("--duration", "soon"), "--duration"),
    (("-o", "no/such/folder"), "no/such"),
    (("-s", "record"), "write 'dwell trace record OPTIONS'"),
    (("record", "-e", "wirte"), "did you mean 'write'?"),
    (("record", "-F", "99"), "not sampled"),
    (("-i", "perf.data"), "-i cannot be combined with a command"),
])
def test_bad_input_is_refused_before_the_command_runs(sh, words, said):
    assert said in sh.refused("trace", *words, "touch", "ran")
    assert not (sh / "ran").exists()


def test_a_recording_without_calls_gets_the_line_that_works(sh):
    assert "'dwell trace record -- COMMAND'" in sh.refused(
        "trace", "-f", "-i", RECORDINGS / "sched-stat.perf.data")


def test_an_ordinary_user_is_told_what_it_takes(sh):
    assert "root" in sh.refused("trace", "true", unprivileged=True)


@BOTH_WAYS
@pytest.mark.guest_only
@pytest.mark.old_kernel
def test_the_whole_machine(sh, env):
    job = (sh.program("caller"), "threads", 100)
    text = trace(sh, "-a", "-S", "-e", "getppid,write", "--summary-mode", "cgroup", *job, env=env)
    assert counts(text)["getppid"][0] >= 400 and " cgroup /" in text
    assert not [line for line in LINE.findall(text) if line[2] == "dwell"]
    cpu = max(os.sched_getaffinity(0))
    for chosen in {0, cpu}:
        text = trace(sh, "-C", chosen, "-s", "-e", "getppid", "taskset", "-c", cpu, *job, env=env)
        assert (counts(text).get("getppid", (0, 0))[0] >= 400) == (chosen == cpu)
