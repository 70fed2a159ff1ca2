"""Kernels, counters and programs on which a recording could go wrong unnoticed."""
import json
import os
import sys

import pytest

from harness import share, truth
from recording import NO_BPF, covers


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
def test_precise_event_gets_whole_stacks(sh, with_bpf):
    sh.dwell("record", "-g", "-e", "cpu-clock:pp", sh.program("elusive"), "calls")
    assert any(sample.frames[:5] == ["leaf", *["descend"] * 3, "main"] for sample in sh.samples())


@pytest.mark.statistical
def test_io_urings_threads_are_sampled(sh, with_bpf):
    done = sh.dwell("record", "-g", "-e", "cpu-clock", sh.program("elusive"), "io_uring",
                    status=None)
    if done.returncode == 77:
        pytest.skip("this kernel or sandbox has no io_uring")
    samples = sh.samples()
    assert covers(samples, truth(done.stdout)["cpu_s"])
    assert share(samples, lambda sample: sample.comm.startswith("iou-wrk")) > 50


@pytest.fixture
def return_probe(sh, with_bpf):
    group = f"returns{os.getpid()}"
    sh.dwell("probe", "-x", sh.program("elusive"), "--add", f"{group}:out=descend%return")
    yield f"{group}:out__return"
    sh.dwell("probe", "-d", f"{group}:*")


@pytest.mark.guest
@pytest.mark.bpf
def test_return_probe_cuts_no_stack(sh, return_probe):
    sh.dwell("record", "-g", "-e", "cpu-clock", "-e", f"{return_probe}/call-graph=no/",
             "./elusive", "calls")
    leaves = [sample.frames for sample in sh.samples() if sample.frames[:1] == ["leaf"]]
    assert leaves and all(frames[1:5] == [*["descend"] * 3, "main"] for frames in leaves)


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
