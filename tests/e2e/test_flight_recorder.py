"""record --overwrite keeps the latest data in memory, and writes it at a trigger."""
import json
import signal
import time
from pathlib import Path

import pytest

from harness import seconds_in, truth, wait_until
from recording import CLOCK, every_method, health, recording, script

needs_probes = pytest.mark.skipif(not Path("/sys/bus/event_source/devices/uprobe").exists()
                                  or not Path("/sys/kernel/btf/vmlinux").exists(),
                                  reason="needs uprobes and BTF")

# One thread sleeps throughout, while the other goes from one phase to the next.
PHASES = """
import os, threading, time
def spin(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        sum(range(1000))
def early(): spin(0.3)
def late(): spin(1.2)
def doze(): time.sleep(1000)
threading.Thread(target=doze, daemon=True).start()
early()
late()
os._exit(0)
"""


def parts_of(sh):
    return sorted(sh.folder.glob("perf.data.2*"))


def seconds_spanned(sh, file):
    times = [float(word.rstrip(":")) for word in script(sh, "-F", "time", file=file).split()]
    return times[-1] - times[0]


@pytest.mark.statistical
@every_method
def test_nothing_is_written_until_a_signal_and_then_only_the_latest(sh, method):
    program = sh.program("split")
    with recording(sh, *CLOCK, "-g", "-z", "--overwrite", "--keep", "400ms", program, 100000,
                   **method) as recorder:
        time.sleep(1.3)
        assert not list(sh.folder.glob("perf.data*"))
        recorder.process.send_signal(signal.SIGUSR2)
        part, = wait_until(lambda: parts_of(sh))
        recorder.tell("stop")
        said = recorder.finish()
    assert f"Dump {part.name}" in said
    by_perf = sh.samples(part, tool="perf")
    (sh / program).unlink()  # Each part has its own names.
    for file in (part, sh / "perf.data"):
        samples = sh.samples(file)
        assert 0.3 < seconds_spanned(sh, file) < 0.9
        assert sum("main" in sample.frames for sample in samples) > 0.9 * len(samples)
        assert {sample.comm for sample in samples} == {"split"}
        figures = health(sh, file)
        assert figures["complete"] and 0.2e9 < figures["duration_ns"] < 1e9
    assert len(by_perf) == len(sh.samples(part))
    assert f"({len(by_perf) + len(samples)} samples)" in said


@pytest.mark.statistical
@pytest.mark.root
@pytest.mark.bpf
def test_keep_alone_holds_waits_and_language_frames_cut_to_the_window(sh):
    sh.dwell("record", "--overwrite", "--keep", "400ms", "/usr/bin/python3", "-c", PHASES)
    samples = sh.samples()
    assert any("late" in sample.frames for sample in samples)
    assert not any("early" in sample.frames for sample in samples)
    assert 0.35 < seconds_in([sample for sample in samples if "doze" in sample.frames]) < 0.9


@pytest.mark.statistical
def test_memory_is_bounded(sh):
    done = sh.dwell("record", *CLOCK, "-g", "--overwrite", "--keep-size", "40K",
                    sh.program("split"), 400)
    assert "raise --keep-size" in done.stderr
    assert 0 < seconds_in(sh.samples()) < 0.7 * truth(done.stdout)["cpu_s"]


@pytest.mark.statistical
@pytest.mark.root
@needs_probes
def test_a_slow_call_writes_a_part_with_its_cause(sh):
    sh.dwell("record", "--overwrite", "--keep", "2s", "--span", "serve", "--slower-than", "90ms",
             sh.program("slow_tail"))
    first, *_, last = parts_of(sh)
    slow = sh.dwell("export", "--format", "folded", "--slower-than", "90ms", "-i", first).stdout
    assert "serve;compact" in slow
    calls = [json.loads(sh.dwell("report", "--spans", "--json", "-i", part).stdout)["spans"][0]
             ["calls"] for part in (first, last)]
    assert 11 <= calls[0] < 60 < calls[1]


@pytest.mark.statistical
@pytest.mark.parametrize("flight", [(), ("--overwrite",)], ids=["parts", "flight"])
def test_an_event_writes_a_part_and_a_storm_only_a_few(sh, flight):
    storm = "for i in 1 2 3 4 5 6; do sleep 0.2; done"
    began = time.monotonic()
    said = sh.dwell("record", *CLOCK, *flight, "--switch-output-event", "page-faults",
                    "sh", "-c", storm).stderr
    parts = parts_of(sh)
    assert [sample.event.split(":")[0] for sample in sh.samples(parts[0])].count("page-faults")
    if flight:
        assert 2 <= len(parts) <= 2 + time.monotonic() - began
        assert "came in a storm" in said
    else:
        assert len(parts) > 3


@pytest.mark.parametrize("words, said", [
    (["--keep", "1s"], "add --overwrite"),
    (["--overwrite", "--keep", "0"], "keep nothing"),
    (["--overwrite", "--slower-than", "1s"], "--span"),
    (["--overwrite", "--span", "main", "--slower-than", "1"], "no unit"),
    (["--overwrite", "--switch-output", "1M"], "--keep-size"),
    (["--overwrite", "--switch-output-event", "page-fault"], "page-faults"),
])
def test_bad_input(sh, words, said):
    assert said in sh.refused("record", *words, "true")
    assert not list(sh.folder.glob("perf.data*"))
