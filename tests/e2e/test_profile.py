"""What every view shares: the roles of events, labels, filters and dates."""
import os
import re
import time

import pytest

from exported import firefox, firefox_stacks, folded, needs_go, pprof, record
from perf_data import Builder, recording_on_cpus
from tools.made_up_recording import write_recording

MS = 10**6
HARDWARE, FREQUENCY = 0, 1 << 10
EVENT_UPDATE, UPDATE_NAME = 78, 2


def named(builder, event, name):
    head = builder.pack("QQ", UPDATE_NAME, event)
    return builder.record(EVENT_UPDATE, head + name.ljust(32, b"\0"))


def wall_times(sh, *words):
    """Running and blocked milliseconds for each thread."""
    text = sh.dwell("report", "--stdio", "-q", "--wall", "-g", "none", "--no-children",
                    "-F", "running,blocked,comm", *words).stdout
    return {comm: (float(running), float(blocked))
            for running, blocked, comm in map(str.split, text.strip().splitlines())}


@pytest.fixture
def hybrid(sh):
    """At 1000 Hz, "big" runs for 30 ms on one kind of core, and "little" for 10 on the other."""
    b = Builder()
    for pmu in 4, 10:
        b.event(HARDWARE, pmu << 32, flags=FREQUENCY)
    b.event(config=10)
    (sh / "perf.data").write_bytes(b.file(
        named(b, 3, b"offcpu-time"), b.comm(10, b"big"), b.comm(11, b"little"),
        *(b.sample((100 + i) * MS, 10, 4 * MS, event=1) for i in range(30)),
        *(b.sample((130 + i) * MS, 11, 2 * MS, event=2) for i in range(10)),
        b.sample(150 * MS, 10, 5 * MS, event=3)))


def test_all_kinds_of_core_count_as_running(sh, hybrid):
    assert wall_times(sh) == {"big": (30, 5), "little": (10, 0)}
    assert folded(sh, "--wall").total() == 45 * MS
    assert {stack[0] for stack in folded(sh)} == {"big", "little"}
    assert firefox_stacks(firefox(sh)).total() == pytest.approx(45)


@needs_go
def test_pprof_opens_on_the_time_of_all_kinds_of_core(sh, hybrid):
    sh.dwell("export", "--format", "pprof")
    assert "of 40ms total" in pprof(sh, "-top")


def test_two_clocks_count_the_time_once(sh):
    b = Builder()
    for config in 0, 1, 10:
        b.event(config=config)
    (sh / "perf.data").write_bytes(b.file(
        named(b, 3, b"offcpu-time"), b.comm(10, b"app"),
        *(b.sample(9 * MS, period=MS, event=event) for event in (1, 2, 3))))
    assert wall_times(sh) == {"app": (1, 1)}


@pytest.mark.parametrize("ranges, blocked", [
    ("11,12", 1000), ("12.5,14", 500), (",10.25", 250), ("10,11 10.5,11.5 12.9,", 1600)])
def test_a_range_of_time_clips_waits(sh, ranges, blocked):
    b = Builder()
    b.event(config=10)
    (sh / "perf.data").write_bytes(b.file(
        named(b, 1, b"offcpu-time"), b.comm(10, b"app"), b.sample(13000 * MS, period=3000 * MS)))
    assert wall_times(sh, "--time", ranges) == {"app": (0, blocked)}
    assert folded(sh, "--time", ranges).total() == blocked * MS


@pytest.fixture
def two_cpus(sh):
    (sh / "perf.data").write_bytes(recording_on_cpus(0, 0, 0, 5))


def test_a_label_is_a_sort_key_and_a_filter(sh, two_cpus):
    rows = sh.dwell("report", "-q", "-s", "cpu").stdout
    assert rows.split() == ["75.00%", "000", "25.00%", "005"]
    assert folded(sh, "--label", "cpu=5").total() == MS
    assert folded(sh, "--label", "cpu=5", "--label", "cpu=0").total() == 4 * MS
    assert folded(sh, "--label", "cpu=5", "--label", "reason=lock").total() == 0
    assert "cpu, cgroup, reason" in sh.refused("report", "--label", "core=5")


@needs_go
def test_labels_reach_pprof(sh, two_cpus):
    sh.dwell("export", "--format", "pprof")
    assert re.search(r"cpu: Total 4.0ms\s+3.0ms \(75.00%\): 0\s+1.0ms \(25.00%\): 5",
                     pprof(sh, "-tags"))


def test_a_filter_does_not_turn_a_regression_into_noise(sh):
    for name, parsed in ("old", 0), ("new", 400):
        write_recording(sh / name, ["parse", "render"], [(7, 7, "app")],
                        [(0, [0])] * parsed + [(0, [1])] * (500 - parsed))
    gate = "diff", "old", "new", "--fail-above", 5, "-S"
    for more in [], ["--children"]:
        assert "parse grew from 0.00% to 80.00%" in sh.dwell(*gate, "parse", *more, status=1).stderr
        assert "no sample passes" in sh.dwell(*gate, "pares", *more, status=2).stderr
    assert "no relative shares" in sh.dwell(*gate, "parse", "--percentage=relative",
                                            status=2).stderr


def test_verbose_tells_overloads_apart(sh):
    write_recording(sh / "perf.data", ["_Z4worki", "_Z4workd"], [(7, 7, "app")],
                    [(0, [0])] * 3 + [(0, [1])])

    def rows(*words):
        text = sh.dwell("report", "-q", "-g", "none", "--no-children", "-s", "sym", *words).stdout
        return re.findall(r"\[k\] (\S+)", text)

    assert rows() == ["work", "work"]
    assert rows("-v") == ["work(int)", "work(double)"]
    assert rows("-v", "--no-demangle") == ["_Z4worki", "_Z4workd"]


def test_an_export_is_dated_by_the_recordings_clock(sh):
    before = time.time()
    record(sh, sh.program("split"), 3)
    os.utime(sh / "perf.data", (1e9, 1e9))
    assert before <= firefox(sh)["meta"]["startTime"] / 1000 <= time.time()
