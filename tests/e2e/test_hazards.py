"""Kernels, counters and programs on which a recording could go wrong unnoticed."""
import json
import os
import platform
import sys

import pytest

from counting import ABSENT, INTEL_FORMAT, machine, pmu
from harness import share, truth
from recording import NO_BPF, covers, health


@pytest.fixture
def with_bpf(sh):
    if cause := json.loads(sh.dwell("doctor", "--json").stdout)["bpf"]["cause"]:
        pytest.skip(f"needs BPF: {cause}")


def test_doctor_shows_why_bpf_was_refused(sh, with_bpf):
    (sh / "no-types").write_text("not BTF\n" * 8)
    script = 'mount --bind no-types /sys/kernel/btf/vmlinux && exec "$@"'

    def doctor(*flags):
        return sh.run("unshare", "-m", "sh", "-c", script, "-", sh.tool, "doctor", *flags).stdout

    assert "dwell doctor -v" in doctor() and "log:" not in doctor()
    assert "log: libbpf: " in doctor("-v")
    assert "BTF" in json.loads(doctor("-v", "--json"))["bpf"]["log"]


@pytest.mark.guest
@pytest.mark.bpf
@pytest.mark.statistical
def test_precise_event_gets_whole_stacks(sh, with_bpf):
    sh.dwell("record", "-g", "-e", "cpu-clock:pp", sh.program("misjudged"), "calls")
    assert any(sample.frames[:5] == ["leaf", *["descend"] * 3, "main"] for sample in sh.samples())


@pytest.mark.statistical
def test_io_urings_threads_are_sampled(sh, with_bpf):
    done = sh.dwell("record", "-g", "-e", "cpu-clock", sh.program("misjudged"), "io_uring",
                    status=None)
    if done.returncode == 77:
        pytest.skip("this kernel or sandbox has no io_uring")
    samples = sh.samples()
    assert covers(samples, truth(done.stdout)["cpu_s"])
    assert share(samples, lambda sample: sample.comm.startswith("iou-wrk")) > 50


@pytest.fixture
def return_probe(sh, with_bpf):
    group = f"returns{os.getpid()}"
    sh.dwell("probe", "-x", sh.program("misjudged"), "--add", f"{group}:out=descend%return")
    yield f"{group}:out__return"
    sh.dwell("probe", "-d", f"{group}:*")


@pytest.mark.guest
@pytest.mark.bpf
@pytest.mark.statistical
def test_return_probe_cuts_no_stack(sh, return_probe):
    sh.dwell("record", "-g", "-e", "cpu-clock", "-e", f"{return_probe}/call-graph=no/",
             "./misjudged", "calls")
    leaves = [sample.frames for sample in sh.samples() if sample.frames[:1] == ["leaf"]]
    assert leaves and all(frames[1:5] == [*["descend"] * 3, "main"] for frames in leaves)


@pytest.mark.statistical
def test_run_keeps_every_hit_of_a_probe(sh, return_probe):
    sh.dwell("run", "-o", "out", "-e", "cpu-clock", "-e", return_probe, "./misjudged", "calls")
    hits = [sample for sample in sh.samples("out/perf.data") if sample.event == return_probe]
    assert len(hits) == 3000
    assert {hit.period for hit in hits} == {1}


@pytest.mark.root
@pytest.mark.statistical
@pytest.mark.skipif(len(os.sched_getaffinity(0) & {0, 1}) < 2, reason="needs CPUs 0 and 1")
@pytest.mark.parametrize("method", [{}, NO_BPF], ids=["bpf", "no-bpf"])
def test_every_kind_of_core_counts_as_running(sh, method):
    env = machine(sh, pmu("cpu_core", ABSENT, INTEL_FORMAT, cpus=0),
                  pmu("cpu_atom", ABSENT + 1, INTEL_FORMAT, cpus=1), sockets=(0, 0))
    program = sh.program("misjudged")
    done = sh.dwell("run", "--json", "-o", "out", "-e", "cycles", "sh", "-c",
                    f"taskset -c 0 {program} steady && taskset -c 1 {program} steady",
                    env={**env, **method})
    summary = json.loads(done.stderr.splitlines()[-1])
    assert summary["cpu_ns"] == pytest.approx(0.4e9, rel=0.25)
    assert health(sh, "out/perf.data")["cpu_counted_ns"] == pytest.approx(0.4e9, rel=0.25)


has_counters = pytest.mark.skipif(platform.machine() != "aarch64",
                                  reason="only the arm64 guest has a PMU")


@pytest.mark.statistical
@has_counters
@pytest.mark.guest_only
def test_default_event_is_as_precise_as_can_be(sh):
    sh.dwell("record", "-g", sh.program("misjudged"), "steady")
    assert "precise_ip: 3" in sh.dwell("evlist", "-v").stdout
    assert any("main" in sample.frames for sample in sh.samples() if sample.event == "cycles")


@has_counters
@pytest.mark.guest_only
@pytest.mark.statistical
@pytest.mark.parametrize("method", [{}, NO_BPF], ids=["bpf", "no-bpf"])
def test_cycles_in_bursts_give_the_true_cpu_time(sh, method):
    done = sh.dwell("run", "--json", "-e", "cycles", sh.program("misjudged"), "bursts", env=method)
    summary = json.loads(done.stderr.splitlines()[-1])
    assert summary["cpu_ns"] / 1e9 == pytest.approx(truth(done.stdout)["cpu_s"], rel=0.15)


@pytest.mark.statistical
@pytest.mark.parametrize("wait, reason", [
    ("select.poll().poll(200)", "sleep"),
    ("signal.sigtimedwait([signal.SIGUSR1], 0.2)", "sleep"),
    ("select.select([os.pipe()[0]], [], [], 0.2)", "pipe or socket"),
])
def test_both_methods_give_one_reason(sh, with_bpf, wait, reason):
    for env in ({}, NO_BPF):
        sh.dwell("record", "--off-cpu", "-e", "cpu-clock", sys.executable, "-Sc",
                 f"import os, select, signal; {wait}", env=env)
        rows = sh.dwell("report", "--stdio", "-n", "--no-children", "-g", "none", "--sort",
                        "reason").stdout.split("offcpu-time")[1].splitlines()
        blocked = [row for row in rows if "%" in row and "for a CPU" not in row]
        assert blocked[0].strip().endswith(reason), rows
