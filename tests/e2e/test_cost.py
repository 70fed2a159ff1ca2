"""What recording costs is measured and bounded, and the weights stay true meanwhile."""
import os
import re
import statistics

import pytest

from harness import seconds_in, truth
from recording import CLOCK, NO_BPF, health

pytestmark = [pytest.mark.root, pytest.mark.bpf]


@pytest.fixture
def urgent(sh):
    """Starts a command that keeps its pace on a busy machine."""
    words = ("chrt", "--fifo", 1)
    if sh.run(*words, "true", status=None).returncode:
        pytest.skip("real-time scheduling is not allowed here")
    return words


def running_and_waiting(sh):
    samples = sh.samples()
    return ([s for s in samples if s.event == "cpu-clock"],
            [s for s in samples if s.event == "offcpu-time"])


@pytest.mark.statistical
def test_running_time_is_the_schedulers_count_and_waits_are_the_rest(sh):
    real = truth(sh.dwell("run", "--", sh.program("bursts"), 2).stdout)
    running, waiting = running_and_waiting(sh)
    assert seconds_in(running) == pytest.approx(real["cpu_s"], rel=0.03, abs=0.008)
    assert seconds_in(running + waiting) == pytest.approx(real["wall_s"], rel=0.03)
    # Health tells what the clock itself covered.
    figures = health(sh)
    with_stacks = [s for s in running if s.frames != ["[too brief to sample]"]]
    assert figures["cpu_scaled_ns"] / 1e9 == pytest.approx(seconds_in(with_stacks))
    assert figures["cpu_sampled_ns"] == pytest.approx(len(with_stacks) * 1.007e6, rel=0.02)


def test_record_leaves_a_clocks_periods_alone(sh):
    sh.dwell("record", *CLOCK, "-g", "--off-cpu", sh.program("split"), 40)
    assert len({sample.period for sample in running_and_waiting(sh)[0]}) == 1
    assert health(sh)["cpu_scaled_ns"] == 0


@pytest.mark.statistical
@pytest.mark.alone
def test_a_storm_of_waits_gives_fewer_samples_with_the_same_sum(sh, urgent):
    def record(*options):
        # Each CPU has an allowance of its own, and two of them would outlast this storm.
        done = sh.dwell("record", *CLOCK, "-g", "--off-cpu", *options, *urgent,
                        "taskset", "-c", min(os.sched_getaffinity(0)), sh.program("bursts"), 1)
        real = truth(done.stdout)
        waiting = running_and_waiting(sh)[1]
        assert real["wall_s"] - real["cpu_s"] - 0.05 < seconds_in(waiting) < real["wall_s"] + 0.05
        return {sample.period for sample in waiting}

    # A summed sample weighs a whole number of quanta, which a long wait hardly ever does.
    assert 2_000_000 in record()
    assert 2_000_000 not in record("--off-cpu-threshold", "999us")


@pytest.mark.statistical
def test_the_threshold_rises_in_a_storm_of_long_waits_unless_it_was_given(sh, urgent):
    def record(*options):
        script = f"for i in $(seq 8); do {sh.program('bursts')} 1 1200 & done; wait"
        sh.dwell("record", *CLOCK, "-g", "--off-cpu", *options, *urgent,
                 "taskset", "-c", min(os.sched_getaffinity(0)), "sh", "-c", script)
        waiting = [s for s in running_and_waiting(sh)[1] if s.comm == "bursts"]
        assert seconds_in(waiting) == pytest.approx(8, rel=0.1)
        return health(sh)["cost"]["highest_threshold_ns"]

    assert record() > 1e6
    assert re.search(r"^Wait threshold +rose", sh.dwell("report", "--health").stdout, re.M)
    assert record("--off-cpu-threshold", "1ms") == 0


def test_health_gives_the_cost(sh):
    sh.dwell("record", *CLOCK, "-g", "--off-cpu", sh.program("pingpong"), 50000)
    figures = health(sh)
    parts = [figures["cost"][f"{key}_ns"] for key in ("recorder", "interrupts", "stacks", "hooks")]
    assert all(parts)
    assert figures["cost"]["percent"] == pytest.approx(
        100 * sum(parts) / figures["cpu_counted_ns"], rel=0.01)
    assert re.search(r"^Cost .*% of the target's", sh.dwell("report", "--health").stdout, re.M)


def test_without_bpf_the_kernels_part_is_called_unknown(sh):
    sh.dwell("record", *CLOCK, sh.program("split"), 20, env=NO_BPF)
    assert re.search(r"in the kernel +not measured", sh.dwell("report", "--health").stdout)


@pytest.mark.statistical
@pytest.mark.parametrize("command", ["run", "record"])
def test_a_limit_lowers_the_rate_and_keeps_the_weights(sh, command):
    done = sh.dwell(command, "--max-overhead", "1%", "-F", 10000, "--", sh.program("split"), 300)
    figures, running = health(sh), running_and_waiting(sh)[0]
    assert seconds_in(running) == pytest.approx(figures["cpu_counted_ns"] / 1e9, rel=0.25)
    assert len(running) < 2000 * seconds_in(running)
    assert 0 < figures["cost"]["lowest_rate_hz"] < 2000
    assert ("over the limit of 1%" in done.stderr) == (figures["cost"]["percent"] > 1)


@pytest.mark.statistical
def test_plenty_of_samples_lower_the_rate(sh):
    script = f"{sh.program('pingpong')} 55000; sleep 0.6; exec {sh.program('split')} 60"
    sh.dwell("run", "--off-cpu-threshold", "1ns", "--", "sh", "-c", script)
    rate_hz = health(sh)["cost"]["lowest_rate_hz"]
    assert 0 < rate_hz < 500
    text = sh.dwell("script", "-G", "--comms", "split", "-F", "period,event").stdout
    periods = [int(period) for period in re.findall(r"(\d+) +cpu-clock", text)]
    assert statistics.median(periods) == pytest.approx(1e9 / rate_hz, rel=0.3)


@pytest.mark.parametrize("words, options, said", [
    (("0",), {}, "not a share"),
    (("lots",), {}, "not a share"),
    (("2%", "-e", "page-faults"), {}, "one clock"),
    (("2%",), {"env": NO_BPF}, "takes BPF"),
])
def test_a_limit_that_cannot_be_kept_is_refused(sh, words, options, said):
    done = sh.dwell("record", "--max-overhead", *words, "true", status=None, **options)
    assert done.returncode and said in done.stderr
