"""`report --latency` and parallelism, mostly on a made-up recording whose answer is known."""
import re

import pytest

from harness import RECORDINGS
from perf_data import Builder

CONTEXT_SWITCH, SWITCH, SWITCH_OUT, EXIT, COMMAND_LINE = 1 << 26, 14, 1 << 13, 4, 11


def write_phases(sh, flag="--latency"):
    """`load` runs alone for 30 ticks, two threads `solve` for 20 each, and `save` alone for 10.

    One solver blocks and the other exits, which has no switch record."""
    b = Builder()
    b.event(flags=CONTEXT_SWITCH)
    b.features[COMMAND_LINE] = b.pack("I", 2) + b.string("record") + b.string(flag)
    names = {10: b"load", 11: b"solve", 12: b"solve", 13: b"save"}

    def switch(tid, time, misc=0):
        return b.side(SWITCH, b"", tid, time, misc)

    def ticks(start, count, *tids):
        return [b.sample(start + tick, tid, 1000) for tick in range(count) for tid in tids]

    (sh / "perf.data").write_bytes(b.file(
        *(b.comm(tid, name) for tid, name in names.items()),
        *ticks(100, 30, 10), switch(10, 190, SWITCH_OUT), switch(11, 191), switch(12, 192),
        *ticks(200, 20, 11, 12), switch(11, 290, SWITCH_OUT),
        b.side(EXIT, b.pack("iiiiQ", 12, 1, 12, 1, 291), 12, 291), switch(13, 292),
        *ticks(300, 10, 13)))


def table(sh, *words):
    lines = sh.dwell("report", "--stdio", *words).stdout.splitlines()
    heading = next(line for line in lines if re.search("Overhead|Latency", line))
    return [heading.split()[1:], *(line.split() for line in lines if line and line[0] != "#")]


def test_latency_shares_out_the_time_that_passed(sh):
    write_phases(sh)
    assert table(sh, "--sort", "comm") == [
        ["Overhead", "Latency", "Command"],
        ["50.00%", "33.33%", "solve"], ["37.50%", "50.00%", "load"], ["12.50%", "16.67%", "save"]]
    assert table(sh, "--sort", "comm", "--latency", "--percent-limit", "40") == [
        ["Latency", "Overhead", "Command"], ["50.00%", "37.50%", "load"]]
    assert table(sh, "--sort", "latency,parallelism") == [
        ["Latency", "Parallelism"], ["66.67%", "1"], ["33.33%", "2"]]


def test_filters_leave_the_shares_as_they_were(sh):
    write_phases(sh)
    for flags in (("--parallelism", "2-8"), ("--comms", "solve")):
        assert table(sh, "--sort", "comm", *flags)[1:] == [["50.00%", "33.33%", "solve"]]
    assert table(sh, "--sort", "latency,comm", "--parallelism=1", "--percentage", "relative")[1:] \
        == [["75.00%", "load"], ["25.00%", "save"]]


def test_a_hierarchy_by_parallelism(sh):
    write_phases(sh)
    assert table(sh, "-H", "--sort", "latency,parallelism,comm") == [
        ["Latency", "Parallelism", "/", "Command"],
        ["66.67%", "1"], ["50.00%", "load"], ["16.67%", "save"],
        ["33.33%", "2"], ["33.33%", "solve"]]
    text = sh.dwell("report", "-H", "--sort", "latency,parallelism,comm,symbol").stdout
    assert "#           Latency  Parallelism / Command / Symbol" in text


def test_switch_events_alone_add_no_column(sh):
    write_phases(sh, "--switch-events")
    assert table(sh, "--sort", "comm")[0] == ["Overhead", "Command"]
    assert table(sh, "--sort", "comm", "--latency")[1] == ["50.00%", "37.50%", "load"]


def test_mistakes(sh):
    plain = ("report", "-f", "-i", RECORDINGS / "dwell-v1.perf.data")
    for flag in ("--latency", "--parallelism=1", "--sort=parallelism", "--fields=latency,sym"):
        assert "'dwell record --latency'" in sh.refused(*plain, flag)
    write_phases(sh)
    assert "--disable-order" in sh.refused("report", "--latency", "--disable-order")
    assert "never 0" in sh.refused("report", "--parallelism", "0")


@pytest.mark.parametrize("unprivileged", [False, True])
def test_one_thread_has_as_much_latency_as_overhead(sh, unprivileged):
    sh.dwell("record", "--latency", "--off-cpu", "-g", "-e", "cpu-clock", sh.program("split"), 30,
             unprivileged=unprivileged)
    rows = table(sh, "-f", "--latency", "--no-children", "-g", "none", "--sort", "parallelism")
    assert rows[:2] == [["Latency", "Overhead", "Parallelism"], ["100.00%", "100.00%", "1"]]
