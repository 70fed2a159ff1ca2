"""inject copies a recording, adds build ids, and moves the scheduler's delays to their tasks."""
import lzma
import re
from collections import Counter
from pathlib import Path

import pytest

from harness import RECORDINGS

SCHED = RECORDINGS / "sched-stat.perf.data"
DELAYS = ",".join(f"sched:sched_stat_{kind}" for kind in ("sleep", "wait", "blocked", "iowait"))


def traced(sh, tool, file):
    """Each sample's event, tid, period, fields and stack."""
    text = sh.run(tool, "script", "-f", "-i", file, "-F", "tid,period,event,trace,ip,sym").stdout
    text = re.sub(r"(?m)^(\t *\w+) .*", r"\1", text)  # perf cannot leave out a pipe's symbols
    found = re.findall(r"^ *(-?\d+) +(\d+) +sched:(\w+): (.*)\n((?:\t.*\n)*)", text, re.M)
    return [(event, tid, period, fields, stack) for tid, period, event, fields, stack in found]


@pytest.mark.parametrize("reader", ["dwell", pytest.param("perf", marks=pytest.mark.perf)])
@pytest.mark.parametrize("output", ["merged.data", "-"])
def test_each_delay_moves_to_its_task_and_stack(sh, reader, output):
    done = sh.dwell("inject", "-v", "-s", "-f", "-i", SCHED, "-o", output, errors=None)
    if output == "-":
        (sh / "merged.data").write_bytes(done.stdout)
    tool = sh.tool if reader == "dwell" else reader
    stacks, due, unmatched = {}, Counter(), 0
    for event, tid, period, fields, stack in traced(sh, tool, SCHED):
        if event == "sched_switch":
            stacks[re.search(r"prev_pid=(\d+)", fields)[1]] = stack
        elif delay := re.search(r" pid=(\d+) delay=(\d+)", fields):
            unmatched += delay[1] not in stacks
            if delay[1] in stacks:
                tid, period, stack = delay[1], delay[2], stacks[delay[1]]
        due[event, tid, period, fields, stack] += 1
    assert due.total() == 296
    assert Counter(traced(sh, tool, "merged.data")) == due
    assert f"{unmatched} of 100 delays" in done.stderr.decode()


def test_the_sleeps_are_named_and_placed(sh):
    (sh / "kallsyms").write_bytes(lzma.open(RECORDINGS / "sched-stat.kallsyms.xz").read())
    sh.dwell("inject", "-s", "-f", "-i", SCHED, "-o", "merged.data")
    text = sh.dwell("script", "-i", "merged.data", "--kallsyms", "kallsyms",
                    "-F", "comm,period,event,ip,sym").stdout
    sleeps = re.findall(r"^sleep +(\d+) +sched:sched_stat_sleep: \n(?:\t.*\n)*?\t.* do_nanosleep$",
                        text, re.M)
    assert sorted(round(int(ns) / 1e8) for ns in sleeps) == [1, 2]


def test_missing_events_get_the_record_line(sh):
    (sh / "merged.data").write_text("earlier")
    message = sh.refused("inject", "-s", "-f", "-i", RECORDINGS / "kprobe.perf.data",
                         "-o", "merged.data")
    assert f"dwell record -a -g -e sched:sched_switch,{DELAYS}" in message
    assert (sh / "merged.data").read_text() == "earlier"


def test_dwells_additions_survive_a_pipe_and_a_file(sh):
    def views(file):
        return [sh.dwell(*words, "-f", "-i", file).stdout for words in (
            ["script", "-F", "+reason,+waker"], ["report", "--health", "--json"],
            ["export", "--format", "folded", "--event", "offcpu-time", "--wakers"])]

    original = RECORDINGS / "dwell-v1.perf.data"
    piped = sh.dwell("inject", "-f", "-i", original, errors=None).stdout
    sh.dwell("inject", "-o", "copy.data", input=piped, errors=None)
    assert views("copy.data") == views(original)


@pytest.mark.statistical
@pytest.mark.perf
@pytest.mark.parametrize("output", ["ids.data", "-"])
def test_build_ids_are_added(sh, output):
    piped = sh.run("perf", "record", "--no-bpf-event", "-e", "cpu-clock:u", "-o", "-", "--", "sh",
                   "-c", f"{sh.program('split')} 10 >/dev/null", errors=None).stdout
    line = sh.dwell("buildid-list", "-i", "split").stdout.strip() + f" {sh / 'split'}"
    assert line.encode() not in sh.dwell("buildid-list", input=piped, errors=None).stdout
    done = sh.dwell("inject", "-b", "-o", output, input=piped, errors=None)
    if output == "-":
        (sh / "ids.data").write_bytes(done.stdout)
    for tool in (sh.tool, "perf"):
        assert line in sh.run(tool, "buildid-list", "-i", "ids.data").stdout


@pytest.mark.statistical
@pytest.mark.guest_only
def test_one_recording_gives_the_profiles_of_delays(sh):
    switch = Path("/proc/sys/kernel/sched_schedstats")
    before = switch.read_text()
    switch.write_text("1")
    try:
        sh.dwell("record", "-a", "-g", "-e", f"sched:sched_switch,{DELAYS}", "--", "sh", "-c",
                 "sleep 0.3; true")
    finally:
        switch.write_text(before)
    sh.dwell("inject", "-v", "-s", "-i", "perf.data", "-o", "merged.data")
    merged = sh.samples("merged.data")
    assert Counter(s.event for s in merged) == Counter(s.event for s in sh.samples())
    sleeps = [s.period for s in merged
              if s.event == "sched:sched_stat_sleep" and "do_nanosleep" in s.frames]
    assert any(0.29e9 <= period for period in sleeps)
