"""`sched`, on made-up schedules whose answers are known, and on a recording of perf's."""
import re

import pytest

from harness import RECORDINGS
from tools.made_up_trace import IDLE, RECORD_EXIT, SCHEDULER, Task, Trace, write_schedule

PERFS = ("-f", "-i", RECORDINGS / "sched-stat.perf.data")
FUNCTIONS = ("__schedule", "schedule", "pipe_read", "vfs_read", "io_schedule")


def write_story(sh, events=SCHEDULER, name=b"client"):
    """Two CPUs, in ms from 1 s on. `hog` has CPU 0 throughout but for 4-5. `client` is woken at 1,
    runs 4-5, sleeps, is woken at 8 and moved at 9, runs 11-13 on CPU 1, and exits."""
    trace = Trace(events, 2, FUNCTIONS)
    hog, client = Task(10, b"hog"), Task(21, name, pid=20, prio=110)
    disk = Task(30, b"disk", cpu=1)

    def at(ms):
        trace.now_ns = 10**9 + ms * 10**6

    def ran(cpu, task, ms):
        trace.fire("sched:sched_stat_runtime", cpu, task, task.comm, task.tid, ms * 10**6)

    at(-1)
    for task in (hog, client, disk):
        trace.begin(task)
    at(0)
    trace.switch(0, IDLE, "R", hog)
    trace.switch(1, disk, "D", IDLE, ("__schedule", "schedule", "io_schedule"))
    at(1)
    trace.wake(0, hog, client)
    at(2)
    trace.wake(0, hog, client, "sched:sched_wakeup")
    at(4)
    ran(0, hog, 4)
    trace.switch(0, hog, "R", client)
    at(5)
    ran(0, client, 1)
    trace.switch(0, client, "S", hog, ("__schedule", "schedule", "pipe_read", "vfs_read"))
    at(8)
    trace.wake(0, hog, client)
    at(9)
    trace.move(0, hog, client, 1)
    at(11)
    trace.switch(1, IDLE, "R", client)
    at(12)
    trace.life(RECORD_EXIT, client)
    at(13)
    ran(1, client, 2)
    trace.switch(1, client, "X", IDLE)
    trace.write(sh / "perf.data")


def lines(sh, *words, pattern=r"\d\.\d{3}"):
    text = sh.dwell("sched", *words).stdout
    return [" ".join(line.split()) for line in text.splitlines() if re.search(pattern, line)]


def test_latency(sh):
    write_story(sh)
    assert lines(sh, "latency", "--holders") == [
        "client:21 | 3.000 ms | 2 | avg: 3.000 ms | max: 3.000 ms | max start: 1.001000 s "
        "| max end: 1.004000 s | hog[10]",
        "hog:10 | 4.000 ms | 2 | avg: 0.500 ms | max: 1.000 ms | max start: 1.004000 s "
        "| max end: 1.005000 s | client[21/20]",
        "TOTAL: | 7.000 ms | 4 |"]
    assert lines(sh, "lat", "-s", "runtime")[0].startswith("hog:10 ")
    assert lines(sh, "latency", "-C", "1")[1] == "TOTAL: | 2.000 ms | 1 |"
    assert not sh.dwell("sched", "latency").stderr


@pytest.mark.parametrize("events, start", [
    ((*SCHEDULER, "sched:sched_wakeup"), "1.001000"),
    (("sched:sched_switch", "sched:sched_wakeup"), "1.002000")])
def test_sched_wakeup_serves_only_without_sched_waking(sh, events, start):
    write_story(sh, events)
    assert f"max start: {start}" in lines(sh, "latency")[0]


def test_timehist(sh):
    write_story(sh)
    assert lines(sh, "timehist", "-wMP", "--state", "-t", "21") == [
        "1.001000 [0000] hog[10] awakened: client[21/20]",
        "1.005000 [0000] client[21/20] 0.000 3.000 1.000 0.000 S pipe_read <- vfs_read",
        "1.008000 [0000] hog[10] awakened: client[21/20]",
        "1.009000 [0000] hog[10] migrated: client[21/20] cpu 0 => 1",
        "1.013000 [0001] client[21/20] 0.000 0.000 2.000 0.000 X"]
    assert lines(sh, "timehist", "-n", "--show-prio", "--prio", "100-110", "--no-call-graph",
                 "-C", "0") == ["1.005000 [0000] client[21/20] 110 0.000 3.000 1.000 next: hog[10]"]
    assert lines(sh, "timehist", "-p", "10", "--time", "1.001,1.003") == [
        "1.003000 [0000] hog[10] 0.000 0.000 2.000"]


def test_the_summary_keeps_threads_that_exited(sh):
    write_story(sh)
    summary = lines(sh, "timehist", "-s")
    assert "client[21/20] 20 2 3.000 1.000 1.500 2.000 33.33 1" in summary
    assert "CPU 1 idle for 11.000 msec ( 84.62%)" in summary
    assert "client[21/20] 20 2 3.000 6.000 0.000 0.000 6.000" in lines(sh, "timehist", "-s",
                                                                       "--state")
    idle = lines(sh, "timehist", "-sI")
    assert idle[0].startswith("disk[30] 1 1 11.000") and "11.000 1 io_schedule" in idle


def test_map(sh):
    write_story(sh)
    assert lines(sh, "map") == [
        "*A0 1.000000 secs A0 => hog:10", "A0 *. 1.000000 secs . => swapper:0",
        "*B0 . 1.004000 secs B0 => client:21", "*A0 . 1.005000 secs", "A0 *B0 1.011000 secs",
        "A0 *. 1.013000 secs"]
    assert lines(sh, "map", "--task-name", "cli", "--fuzzy-name", "--cpus", "0") == [
        "*A0 . 1.004000 secs A0 => client:21", "*- . 1.005000 secs"]


def test_a_symbol_that_is_used_again_is_explained_again(sh):
    write_schedule(sh / "perf.data", 6000, 1, 1200)
    meaning = {}
    switches = re.findall(r"next: \w+\[(\d+)", sh.dwell("sched", "timehist", "-n").stdout)
    for line, tid in zip(lines(sh, "map"), switches, strict=True):
        symbol = line.split()[0]
        meaning[symbol] = line.partition(":")[2] or meaning[symbol]
        assert meaning[symbol] == tid
    assert len(set(switches)) > len(meaning)


@pytest.mark.perf
def test_latency_agrees_with_perf(sh):
    """The sums of delays are the same in every version of perf that knows the wakeup event."""
    events = [event.replace("waking", "wakeup") for event in SCHEDULER]
    write_schedule(sh / "perf.data", 3000, 4, 24, events)
    rows = [re.findall(r"pool.* max: +\S+ ms", sh.run(tool, "sched", "latency", "-p").stdout)
            for tool in (sh.tool, "perf")]
    assert len(rows[0]) == 24 and sorted(rows[0]) == sorted(rows[1])


def test_a_recording_of_perfs(sh):
    rows = lines(sh, *PERFS, "timehist", "--no-call-graph")
    assert len(rows) == 88 and "29.818817 [0001] sh[134] 2.466 2.466 12.218" in rows
    done = sh.dwell("sched", "latency", *PERFS)
    assert re.search(r"sleep:\(2\) +\| +30.056 ms \| +6 ", done.stdout)
    assert "no wakeups" in done.stderr
    assert sh.dwell("sched", *PERFS, "script").stdout == sh.dwell("script", *PERFS).stdout


def test_names_stay_text(sh):
    write_story(sh, name=b"\x1b[2J\xff")
    for words in (("latency", "--holders"), ("timehist", "-SwMn"), ("map",)):
        text = sh.dwell("sched", *words).stdout
        assert r"\x1b[2J\xff" in text and "\x1b" not in text


def test_mistakes(sh):
    for view in ("latency", "timehist", "map"):
        assert "'dwell sched record" in sh.refused("sched", view, "-f", "-i",
                                                   RECORDINGS / "dwell-v1.perf.data")
    assert "did you mean 'timehist'?" in sh.refused("sched", "timhist")
    assert "record, latency" in sh.refused("sched")
    assert "not built" in sh.refused("sched", "replay")
    assert "avg, max" in sh.refused("sched", "latency", "-s", "worst")


@pytest.mark.statistical
@pytest.mark.root
def test_recording_one_process_is_called_incomplete(sh):
    with sh.start("sh", "-c", "while :; do sleep 0.01; done") as target:
        sh.dwell("sched", "record", "-g", "-p", target.pid, "--", "sleep", "0.4")
    done = sh.dwell("sched", "timehist", "--max-stack", "0")
    assert re.search(r"sleep\[\d+\].*nanosleep.* <- __libc_start_main", done.stdout)
    assert "switches are missing" in done.stderr
    assert "sched:sched_waking\n" in sh.dwell("evlist").stdout


@pytest.mark.statistical
@pytest.mark.guest_only
def test_recording_the_machine(sh):
    sh.dwell("sched", "record", "--", "sleep", "0.2")
    assert any(line.startswith("sleep:") for line in lines(sh, "latency"))
    waits = re.findall(r"sleep\[\d+\] +\d+ +\d+ +\S+ +(\S+)",
                       sh.dwell("sched", "timehist", "-s", "--state").stdout)
    assert 199 < float(waits[0]) < 2000
    assert "=> sleep:" in sh.dwell("sched", "map").stdout
