"""`stat`, with `stat record` and `stat report`."""
import contextlib
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from counting import (SOFTWARE, broadwell_server, columns, counts, machine, pmu, record_counts,
                      rows, write_tree, writes)
from harness import NOBODY, SANITIZER_REPORT, wait_until

pytestmark = pytest.mark.root
WRITE = "syscalls:sys_enter_write"
USUAL = ["task-clock", "context-switches", "cpu-migrations", "page-faults", "cycles",
         "instructions", "branches", "branch-misses"]
arm64 = pytest.mark.skipif(os.uname().machine != "aarch64", reason="only that guest has a PMU")


@contextlib.contextmanager
def writer(sh):
    """A process that makes one write for each line that it is given."""
    with sh.start("cat", stdin=subprocess.PIPE) as cat:
        def echo(times):
            for _ in range(times):
                print(file=cat.stdin, flush=True)
                cat.stdout.readline()
        echo(1)
        cat.echo = echo
        yield cat


def wait_for_counting(stat):
    """dwell polls once its counters are on."""
    wait_until(lambda: "poll" in Path(f"/proc/{stat.pid}/wchan").read_text())


def shape(text):
    """The layout without its figures."""
    return re.sub(r"[ \d.]*\d( [KMG]?/sec *)?", lambda m: "0" * len(m[0]), text)


@pytest.mark.statistical
@pytest.mark.parametrize("words, events", [
    ("ls", USUAL),
    ("-B sleep 0.01", USUAL),
    ("-d true", USUAL + ["L1-dcache-loads", "L1-dcache-load-misses", "LLC-loads",
                         "LLC-load-misses"]),
    ("-e instructions,cycles,branches,branch-misses,cache-misses true", None),
    ("-B -e context-switches,cpu-migrations,cache-references,cache-misses,cycles,instructions,"
     "page-faults sleep 0.01", None),
    ("-e L1-dcache-loads,L1-dcache-load-misses,L1-dcache-stores,LLC-loads,LLC-load-misses,"
     "LLC-stores,LLC-prefetches sleep 0.01", None),
    ("-e cpu/event=0x2e,umask=0x41/ sleep 0.01", ["cpu/event=0x2e,umask=0x41/"]),
])
def test_everyday_lines(sh, words, events):
    words = words.split()
    shown = columns(sh.dwell("stat", *words, env=broadwell_server(sh)).stderr)
    assert list(shown) == (events or words[words.index("-e") + 1].split(","))
    assert int(shown.get("page-faults", 1)) > 0


@pytest.mark.statistical
@pytest.mark.perf("6.1")
@pytest.mark.parametrize("words", ["", "-x,", "-j", "-I 5000"])
def test_layout_is_perfs(sh, words):
    command = ["stat", *words.split(), "-e", "task-clock,faults,software/config=99/",
               "sleep", "0.1"]  # With -I, perf prints nothing if its command ends at once.
    ours, theirs = sh.dwell(*command).stderr, sh.run("perf", *command).stderr
    if words in ("-x,", "-j"):
        ours, theirs = (re.sub(r"[\d.]+|[KM](?=/sec)", "", text) for text in (ours, theirs))
    assert shape(ours) == shape(theirs)


@pytest.mark.guest
def test_counts_are_exact_and_include_children(sh):
    command = ["sh", "-c", f"{' '.join(writes(1000))}; true"]
    assert counts(sh, "-e", WRITE, *command) == {WRITE: 1000}
    assert counts(sh, "-i", "-e", WRITE, *command) == {WRITE: 0}


def test_a_group_goes_on_without_its_unsupported_leader(sh):
    found = counts(sh, "-e", f"{{software/config=99/,{WRITE},faults}}", *writes(5))
    assert (found["software/config=99/"], found[WRITE]) == ("<not supported>", 5)


def test_a_process_until_ctrl_c(sh):
    with writer(sh) as cat, sh.start(sh.tool, "stat", "-e", WRITE, "-p", cat.pid) as stat:
        wait_for_counting(stat)
        cat.echo(12)
        stat.send_signal(signal.SIGINT)
        text = stat.communicate()[1]
        assert columns(text) == {WRITE: "12"} and f"process id '{cat.pid}'" in text
        assert stat.returncode == 130 and cat.poll() is None


def test_it_ends_with_its_target(sh):
    with writer(sh) as cat, sh.start(sh.tool, "stat", "-j", "-e", WRITE, "--per-thread", "-t",
                                     cat.pid) as stat:
        wait_for_counting(stat)
        cat.echo(3)
        cat.stdin.close()
        [row] = rows(stat.communicate()[1])
        assert (row["thread"], row["count"], stat.returncode) == (f"cat-{cat.pid}", 3, 0)


def test_a_sleeping_target_is_not_counted(sh):
    with writer(sh) as cat:
        wait_until(lambda: ") S " in Path(f"/proc/{cat.pid}/stat").read_text())
        done = sh.dwell("stat", "-a", "-e", "cs", "-p", cat.pid, "true")
    assert columns(done.stderr) == {"cs": "<not counted>"}
    assert "PID/TID switch overriding SYSTEM" in done.stderr


@pytest.mark.statistical
def test_every_system_call_of_many_threads(sh):
    with sh.start(sh.program("stuck_pool"), "deadlock") as pool:
        pool.stdout.readline()
        words = [sh.tool, "stat", "-j", "-e", "syscalls:sys_*", "-p", pool.pid, "true"]
        threads = len(os.listdir(f"/proc/{pool.pid}/task"))
        line = sh.run("setpriv", "--bounding-set=-sys_resource", "prlimit", "--nofile=500", *words,
                      status=1).stderr
        events, needed = map(int, re.search(rf"(\d+) events on {threads} threads: this needs (\d+) "
                                            "file descriptors", line).groups())
        assert events * threads < needed < events * threads + 100
        words[4] = "syscalls:sys_*_p*"
        assert len(rows(sh.run("prlimit", "--nofile=100:4096", *words).stderr)) > 20


@pytest.mark.statistical
def test_every_system_call_of_a_process(sh):
    with writer(sh) as cat, sh.start(sh.tool, "stat", "-j", "-e", "syscalls:sys_*", "-p", cat.pid,
                                     "sleep", 600) as stat:
        wait_for_counting(stat)
        cat.echo(4)
        stat.terminate()
        found = {row["event"]: row["count"] for row in rows(stat.communicate()[1])}
    assert len(found) > 400 and found[WRITE] == 4 and found["syscalls:sys_enter_mmap"] == 0


@pytest.mark.statistical
def test_intervals_add_up_to_the_summary(sh):
    script = "; sleep 0.03; ".join([" ".join(writes(100))] * 3)
    *intervals, summary = rows(sh.dwell("stat", "-j", "-I", 10, "--summary", "-e", WRITE,
                                        "sh", "-c", script).stderr)
    assert len(intervals) > 1 and summary["count"] == 300
    assert sum(row["count"] for row in intervals if row["count"] != "<not counted>") == 300


@pytest.mark.statistical
def test_interval_count_ends_it(sh):
    with writer(sh) as cat:
        text = sh.dwell("stat", "-x,", "-I", 10, "--interval-count", 3, "-e", "cs", "-p", cat.pid)
    stamps = [float(line.split(",")[0]) for line in text.stderr.splitlines()]
    assert len(stamps) == 3 and stamps[2] >= 0.03


def test_repeats_give_the_mean_and_its_error(sh):
    (sh / "n").write_text("")
    script = "dd if=n of=/dev/null bs=1 status=none"  # 10, 20 and 30 writes.
    words = ["-r", 3, "--pre", "printf 0123456789 >> n", "-e", WRITE, "sh", "-c", script]
    [row] = rows(sh.dwell("stat", "-j", *words).stderr)
    assert (row["count"], row["variance"]) == (20, 28.87)
    text = sh.dwell("stat", "--table", *words).stderr
    assert "(3 runs)" in text and "( +- 11.55% )" in text and text.count(") #") == 3


@pytest.mark.statistical
def test_delay_and_timeout(sh):
    found = counts(sh, "-D", 60_000, "-e", WRITE, *writes(5))
    assert found == {WRITE: "<not counted>"}
    found = counts(sh, "-D", 10, "--timeout", 50, "-e", "duration_time", "sleep", 600)
    assert 50e6 <= found["duration_time"] < 100e9


def test_control_switches_the_counters(sh):
    os.mkfifo(sh / "ctl")
    os.mkfifo(sh / "ack")
    with writer(sh) as cat, sh.start(sh.tool, "stat", "-D", -1, "--control", "fifo:ctl,ack", "-e",
                                     WRITE, "-p", cat.pid) as stat:
        with open(sh / "ctl", "w") as control, open(sh / "ack") as answers:
            for times, command in [(1, "enable"), (2, "disable"), (4, "stop")]:
                cat.echo(times)
                print(command, file=control, flush=True)
                answers.readline()
        assert columns(stat.communicate()[1]) == {WRITE: "2"}


def test_the_exit_status_is_the_commands(sh):
    sh.dwell("stat", "sh", "-c", "exit 7", status=7)
    assert "sh: Killed" in sh.dwell("stat", "sh", "-c", "kill -9 $$", status=137).stderr
    (sh / "out").write_text("earlier")
    assert "cannot run no-such" in sh.refused("stat", "-o", "out", "no-such")
    assert (sh / "out").read_text() == "earlier"


def test_output_to_a_file(sh):
    for words in ([], ["--append"]):
        assert not sh.dwell("stat", "-x", ";", "-o", "out", *words, "-e", WRITE, *writes(2)).stderr
    assert (sh / "out").read_text().count(f"\n2;;{WRITE};") == 2
    assert "No space" in sh.refused("stat", "-o", "/dev/full", "true")


def test_appending_to_what_is_not_a_plain_file(sh):
    append = ["stat", "-x;", "-e", "cs", "--append", "-o"]
    assert ";cs;" in sh.dwell(*append, "/dev/stdout", "true").stdout
    os.mkfifo(sh / "planted")
    os.chown(sh / "planted", NOBODY, NOBODY)
    assert "another user" in sh.refused(*append, "planted", "true", timeout=30)


def test_only_columns_follow_the_locale(sh):
    if not shutil.which("localedef"):
        pytest.skip("needs localedef")
    (sh / "numbers").write_text('LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3;3\n'
                                "END LC_NUMERIC\n")
    sh.run("localedef", "-c", "-i", "./numbers", "./xx_XX", status=None)
    if not (sh / "xx_XX/LC_NUMERIC").exists():
        pytest.skip("localedef lacks its character maps")

    # glibc's newlocale leaks its copy of LOCPATH.
    env = {"LOCPATH": str(sh.folder), "LC_ALL": "xx_XX", "LSAN_OPTIONS": "detect_leaks=0"}

    def printed(*words):
        return sh.dwell("stat", *words, "-e", WRITE, *writes(1234), env=env).stderr

    assert " 1.234 " in printed() and " 1234 " in printed("--no-big-num")
    assert re.match(rf"1234;;{WRITE};\d+;100\.00;", printed("-B", "-x;"))
    assert rows(printed("-j"))[0]["count"] == 1234


@pytest.mark.statistical
def test_an_ordinary_user_counts_user_space(sh):
    if Path("/proc/sys/kernel/perf_event_paranoid").read_text() != "2\n":
        pytest.skip("needs perf_event_paranoid=2")
    assert counts(sh, "-e", "faults", "true", unprivileged=True)["faults:u"] > 0
    assert "paranoid=1" in sh.refused("stat", "-e", "faults:k", "true", unprivileged=True)
    with writer(sh) as cat:
        assert "another user's" in sh.refused("stat", "-p", cat.pid, "true", unprivileged=True)


@pytest.mark.parametrize("words, problem", [
    ("-A true", "needs -a"), ("--per-thread true", "needs -p"), ("-x, -j true", "only one"),
    ("--interval-count 2 true", "needs -I"), ("-p 4194303", "no process"),
    ("-C 9999 true", "CPU 9999 is not online"), ("-T true", "not built"),
    ("-G no-such -e cs true", "cgroup"), ("-o no/such true", "no/such"),
])
def test_bad_options_are_refused(sh, words, problem):
    assert problem in sh.refused("stat", *words.split())


@pytest.mark.perf("6.1")
@pytest.mark.parametrize("words", [[], ["-I", "10"]])
def test_recorded_counts_go_both_ways(sh, words):
    def lines(text):
        return re.findall(r"^[ \d.]*(?:msec)? +(?:faults|task-clock)", text, re.M)

    for recorder in (sh.tool, "perf"):
        with sh.start(recorder, "stat", "-e", "faults,task-clock", *words, "record", "-o",
                      "stat.data", "--", "timeout", 60, "cat", stdin=subprocess.PIPE) as stat:
            # With -I, perf prints nothing if its command ends before it has read an interval.
            live = next(filter(None, map(lines, stat.stderr))) if words else []
            stat.stdin.close()
            text = stat.stderr.read()
            assert stat.wait() == 0 and not SANITIZER_REPORT.search(text), text
        live += lines(text)
        assert live
        for reader in (sh.tool, "perf"):
            assert lines(sh.run(reader, "stat", "report", "-i", "stat.data").stderr) == live


@pytest.mark.perf
def test_recorded_tracepoints_and_pipes(sh):
    sh.dwell("stat", "record", "-o", "perf.data", "-e", WRITE, *writes(9))
    assert columns(sh.run("perf", "stat", "report", "-i", "perf.data").stderr) == {WRITE: "9"}
    for reader in (sh.tool, "perf"):
        script = f"{sh.tool} stat record -e {WRITE} {' '.join(writes(9))} | {reader} stat report"
        text = sh.run("sh", "-c", script).stderr
        assert columns(text) == {WRITE: "9"} and "stats for 'pipe':" in text


@pytest.mark.perf
@pytest.mark.parametrize("output", ["-", "stat.data"])
def test_script_prints_recorded_counts_as_perf_does(sh, output):
    # perf 7.2 refuses its own file of counts, though not its pipe.
    for recorder in (sh.tool, "perf") if output == "-" else (sh.tool,):
        data = sh.run(recorder, "stat", "record", "-e", "faults,cs", "-o", output, "true",
                      errors=None).stdout
        ours, theirs = (sh.run(reader, "script", "-i", output, input=data, errors=None).stdout
                        for reader in (sh.tool, "perf"))
        assert ours.startswith(b"CPU   THREAD") and len(ours.splitlines()) == 3
        # Older perf gives a task's counts to CPU 0.
        assert [line[3:] for line in ours.splitlines()] == [
            line[3:] for line in theirs.splitlines()]


def test_a_damaged_file_gives_its_counts_or_an_error(sh):
    sh.dwell("stat", "record", "-o", "whole", "-e", WRITE, *writes(9))
    whole = (sh / "whole").read_bytes()
    for size in range(0, 700, 28):
        (sh / "cut").write_bytes(whole[:size])
        done = sh.dwell("stat", "-j", "report", "-i", "cut", status=None)
        assert [row["count"] for row in rows(done.stderr)] == ([] if done.returncode else [9])
    assert "by thread" in sh.refused("stat", "report", "-i", "whole", "--per-core")


@pytest.mark.statistical
@pytest.mark.guest_only
def test_the_whole_machine(sh):
    shown = columns(sh.dwell("stat", "-a", "-d", "sleep", 0.1).stderr)
    assert float(shown["cpu-clock"]) >= 100 * os.cpu_count() and "LLC-loads" in shown
    # Switching them all on takes an emulator many seconds, so one guest does it.
    calls = "syscalls:sys_*" if os.environ["DWELL_GUEST"] == "x86-6.12" else "syscalls:sys_*write"
    assert counts(sh, "-a", "-e", calls, *writes(50))[WRITE] >= 50


@pytest.mark.statistical
@pytest.mark.guest_only
def test_places_add_up_to_the_whole(sh):
    sh.dwell("stat", "-e", "cs", "-a", "record", "-o", "stat.data", "--", "sleep", 0.1)

    def report(*words):
        return rows(sh.dwell("stat", "report", "-j", "-i", "stat.data", *words).stderr)

    [whole] = report()
    assert [row["cpu"] for row in report("-A")] == [str(n) for n in range(os.cpu_count())]
    for split in ("--per-core", "--per-socket"):
        assert sum(row["count"] for row in report(split)) == whole["count"] > 0
    ours, theirs = (sh.run(tool, "stat", "report", "-i", "stat.data", "--per-core").stderr
                    for tool in (sh.tool, "perf"))
    assert ours == theirs


@pytest.mark.old_kernel
@pytest.mark.statistical
@pytest.mark.guest_only
def test_one_cpu_and_one_cgroup(sh):
    words = ["-e", WRITE, "--filter", "count == 1"]
    text = sh.dwell("stat", "-j", "-A", "-C", "0,1", *words, "taskset", 2, *writes(70)).stderr
    assert [row["count"] // 70 for row in rows(text)] == [0, 1]
    group = Path("/sys/fs/cgroup/counted")
    (group.parent / "cgroup.subtree_control").write_text("+pids")
    group.mkdir()
    try:
        script = f"{' '.join(writes(500))}; echo $$ > {group}/cgroup.procs; {' '.join(writes(70))}"
        assert counts(sh, *words, "-G", "counted", "sh", "-c", script) == {WRITE: 70}
    finally:
        group.rmdir()


def machine_with_caches(sh):
    """Two CPUs that are a cluster each, and share only their L3."""
    env = machine(sh, sockets=(0, 0))
    for cpu in (0, 1):
        files = {"topology/cluster_id": 8 * cpu, "topology/core_id": cpu}
        for index, (level, kind, shared) in enumerate(
                [(1, "Data", cpu), (1, "Instruction", "0-1"), (2, "Unified", cpu),
                 (3, "Unified", "0-1")]):
            files |= {f"cache/index{index}/{name}": value for name, value
                      in [("level", level), ("type", kind), ("shared_cpu_list", shared)]}
        write_tree(sh / f"sys/devices/system/cpu/cpu{cpu}", files)
    return env


SHARED_PLACES = [
    ("--per-cache", "cache", {"S0-D0-L3-ID0": [0, 1]}),
    ("--per-cache=l1", "cache", {"S0-D0-L1-ID0": [0], "S0-D0-L1-ID1": [1]}),
    ("--per-cluster", "cluster", {"S0-D0-CLS0": [0], "S0-D0-CLS8": [1]}),
]


@pytest.mark.skipif(os.cpu_count() < 2, reason="a file describes only the CPUs that there are")
def test_recorded_counts_by_cache_and_cluster(sh):
    env = machine_with_caches(sh)
    record_counts(sh, {"cs": [5, 7]}, env=env)
    for flag, key, places in SHARED_PLACES:
        found = rows(sh.dwell("stat", "report", "-j", flag).stderr)
        assert {row[key]: (row["aggregate-number"], row["count"]) for row in found} == {
            name: (len(cpus), sum([5, 7][cpu] for cpu in cpus)) for name, cpus in places.items()}
    assert "their last is L3" in sh.refused("stat", "report", "--per-cache=L4")
    assert "not a level" in sh.refused("stat", "report", "--per-cache=3")
    shutil.rmtree(sh / "sys")
    record_counts(sh, {"cs": [5, 7]}, env=machine(sh, sockets=(0, 0)))
    for flag in ("--per-cache", "--per-cluster"):
        assert "are not known" in sh.refused("stat", "report", flag)


@pytest.mark.guest_only
@pytest.mark.parametrize("flag, key, places", SHARED_PLACES)
def test_counts_by_cache_and_cluster(sh, flag, key, places):
    live = sh.dwell("stat", "-j", "-a", flag, "-e", "cs", "record", "-o", "perf.data", "true",
                    env=machine_with_caches(sh)).stderr
    assert [row[key] for row in rows(live)] == list(places)
    assert rows(sh.dwell("stat", "report", "-j").stderr) == rows(live)


@pytest.mark.guest_only
def test_uncore_counts_by_package(sh):
    aliases = {"time": "event=0", "time.per-pkg": 1}
    env = machine(sh, pmu("uncore_toy", SOFTWARE, {"event": "config:0-7"}, aliases, cpumask="0-1"),
                  sockets=(0, 0))
    text = sh.dwell("stat", "-j", "-A", "-e", "toy/time/,toy/event=0/", "true", env=env).stderr
    assert [row["cpu"] for row in rows(text)] == ["0", "0", "1"]


@pytest.mark.guest_only
@pytest.mark.skipif(os.uname().machine != "x86_64", reason="libpfm4 knows one ISA")
def test_lines_for_a_broadwell_server(sh):
    events = ("sq_misc.split_lock,offcore_response.all_data_rd.llc_miss.remote_dram,"
              "power/energy-pkg/,uncore_imc/cas_count_read/")
    text = sh.dwell("stat", "-j", "-e", events, "-a", "-I", 10, "--interval-count", 1,
                    env=broadwell_server(sh)).stderr
    assert [(row["event"], row["unit"], row["count"]) for row in rows(text)] == [
        (name, unit, "<not supported>")
        for name, unit in zip(events.split(","), ["", "", "Joules", "MiB"])]


@pytest.mark.statistical
@arm64
@pytest.mark.guest_only
def test_multiplexed_counts_are_scaled(sh):
    events = ",".join(["cycles:uD"] + ["cycles:u"] * 12)
    pinned, *shared = rows(sh.dwell("stat", "-j", "-e", events, sh.program("split"), 60).stderr)
    assert pinned["pcnt-running"] == 100
    for row in shared:
        assert 20 < row["pcnt-running"] < 90
        assert row["count"] == pytest.approx(pinned["count"], rel=0.3)
    crowd = "{" + ",".join(["cycles"] * 12) + "}"
    assert "add :W" in sh.refused("stat", "-e", crowd, "true")
    assert counts(sh, "-e", crowd + ":W", sh.program("split"), 20)["cycles"] > 0


@pytest.mark.statistical
@arm64
@pytest.mark.guest_only
@pytest.mark.instructions
def test_instructions_per_cycle_under_multiplexing(sh):
    events = ",".join(["instructions:uD", "cycles:u"] + ["instructions:u"] * 10)
    pinned, cycles, *shared = rows(sh.dwell("stat", "-j", "-e", events, sh.program("split"),
                                            20).stderr)
    assert pinned["metric-unit"] == "insn per cycle"
    assert pinned["metric-value"] == pytest.approx(pinned["count"] / cycles["count"], rel=1e-3)
    for row in shared:
        assert row["pcnt-running"] < 90
        assert row["count"] == pytest.approx(pinned["count"], rel=0.1)
