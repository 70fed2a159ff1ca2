"""script, evlist and buildid-list print what stock perf prints."""
import os
import re
import tempfile
from pathlib import Path

import pytest

import perf_data as pd
from harness import RECORDINGS, Shell

CLOCK = ("-e", "cpu-clock:u", "-F", "2000")
RECORD_FLAGS = {
    "flat": (*CLOCK, "--sample-cpu", "--switch-events", "-k", "monotonic"),
    "chains": (*CLOCK, "-g"),
    "dwarf": (*CLOCK, "--call-graph", "dwarf"),
    "group": ("-e", "{cpu-clock:u,page-faults:u}:S"),
    "memory": ("-e", "page-faults:u", "-c", "5", "-d", "-W", "--data-page-size",
               "--user-regs=sp", "-I"),
}


@pytest.fixture(scope="module")
def made_by_perf(programs):
    """Gives a shell, and in its folder a recording of split under each name in RECORD_FLAGS."""
    with tempfile.TemporaryDirectory(prefix="dwell-test-") as folder:
        sh = Shell(Path(folder), programs)
        split = sh.program("split")
        for name, flags in RECORD_FLAGS.items():
            sh.run("perf", "record", "-N", "--no-bpf-event", *flags, "-o", name, split, 10)
        yield sh


def both(sh, *words):
    """Less what may differ: aliases and stacks outside the program, and others' BPF programs."""
    def own_part(text):
        text = re.sub(r"^\t.*(\[truncated\]|\(/usr/|\(/lib|\[vdso\]).*\n", "", text, flags=re.M)
        text = re.sub(r"^# (btf info|bpf_prog_info|\tsub_prog).*\n", "", text, flags=re.M)
        return re.sub(r" (?!heavy|light|main)\S+ (\((/|\[vdso\]))", r" \1", text)

    ours, theirs = (own_part(sh.run(tool, *words).stdout) for tool in (sh.tool, "perf"))
    assert theirs.strip()
    return ours.split("\n"), theirs.split("\n")


@pytest.mark.perf("6.1")
@pytest.mark.parametrize("line", [
    "flat script",
    "flat script --ns --reltime",
    "flat script --deltatime -L",
    "flat script -F +pid,+misc,+tod,-period",
    "flat script -F sw:pid,event",
    "flat script -S heavy -F ip,sym,srcline",
    "flat script --comms split --dsos split --time 50%/2",
    "flat script --show-task-events --show-mmap-events --show-switch-events",
    "flat script --header-only",
    "flat evlist -v",
    "flat evlist -F",
    "flat buildid-list",
    "flat buildid-list -H",
    "flat report --stats",
    "chains script -S heavy,light",
    "chains script -G",
    "dwarf script -S heavy,light --no-inline",
    "dwarf script -S heavy,light --stop-bt main",
    "dwarf script -S heavy,light --max-stack 2 --no-inline -F comm,ip,sym",
    "group script",
    "group evlist -g",
    "memory script -F addr,data_src,weight,ip,data_page_size,uregs,iregs",
])
def test_as_perf_prints_it(made_by_perf, line):
    file, *words = line.split()
    ours, theirs = both(made_by_perf, *words, "-i", file)
    assert ours == theirs


@pytest.mark.perf("6.1")
@pytest.mark.parametrize("line", [
    "sched-stat script",
    "sched-stat script -G -F +pid -C 0",
    "sched-stat script -F trace:event,trace --switch-on sched:sched_process_fork"
    " --switch-off sched:sched_process_exit --show-on-off-events",
    "sched-stat evlist --trace-fields",
    "kprobe script",
    "x86-kvm-stat script",
])
@pytest.mark.statistical
def test_tracepoints_as_perf_prints_them(sh, line):
    file, *words = line.split()
    ours, theirs = both(sh, *words, "-f", "-i", RECORDINGS / f"{file}.perf.data")
    assert ours == theirs


@pytest.mark.perf
def test_the_dump_decodes_the_same_records(made_by_perf):
    kinds = r"^.* PERF_RECORD_(?:SAMPLE|MMAP2|COMM|EXIT).*$|^\.  [0-9a-f]{4}: .*$"
    ours, theirs = (sorted(filter(re.compile(kinds).match, lines))
                    for lines in both(made_by_perf, "script", "-D", "-i", "flat"))
    assert ours == theirs


@pytest.mark.perf
def test_the_id_of_a_binary(made_by_perf):
    sh = made_by_perf
    own = sh.dwell("buildid-list", "-i", "split").stdout.strip()
    assert f"{own} {sh / 'split'}\n" in sh.dwell("buildid-list", "-i", "flat").stdout


@pytest.fixture
def one_sample(sh):
    b = pd.Builder()
    b.event()
    (sh / "perf.data").write_bytes(b.file(b.comm(10, b"a\n\x1b[31m\xff"), b.sample(1)))


def test_rounds_are_shown(sh):
    b = pd.Builder()
    b.event()
    (sh / "perf.data").write_bytes(b.file(b.round()))
    assert sh.dwell("script", "--show-round-events").stdout == "PERF_RECORD_FINISHED_ROUND\n"


def test_names_stay_text(sh, one_sample):
    assert sh.dwell("script", "-F", "comm").stdout == "a\\x0a\\x1b[31m\\xff \n"


@pytest.mark.parametrize("words, advice", [
    (["-s", "count.py"], "dwell script -F comm,"),
    (["flamegraph"], "dwell script -F comm,"),
    (["-F", "coom"], "did you mean 'comm'"),
    (["-F", "+pid,tid"], "before every field"),
    (["-F", "fast:comm"], "hw, sw, trace"),
    (["-F", "insn"], "not built"),
    (["-F", "cpu"], "--sample-cpu"),
    (["-F", "tod"], "-k monotonic"),
    (["--switch-on", "cycles"], "evlist"),
    (["--itrace=i100"], "not decoded"),
])
def test_mistakes_get_advice(sh, one_sample, words, advice):
    assert advice in sh.refused("script", *words)


def test_a_full_disk_is_an_error(sh, one_sample):
    with open("/dev/full", "wb") as full:
        assert "No space" in sh.refused("script", stdout=full)


def test_a_reader_that_leaves_gets_no_complaint(sh, one_sample):
    reader, writer = os.pipe()
    os.close(reader)
    assert sh.dwell("script", stdout=writer, status=None).stderr == ""
    os.close(writer)


@pytest.mark.statistical
def test_counts_of_each_thread(sh):
    b = pd.Builder()
    b.event()
    reads = [b.side(8, b.pack("iiQ", 10, tid, count), tid, 1)
             for tid, count in [(11, 5), (12, 70), (11, 2)]]
    (sh / "perf.data").write_bytes(b.file(b.sample(1), *reads))
    rows = sh.dwell("report", "--stdio", "-T").stdout.split("# PID")[1].splitlines()
    assert [row.split() for row in rows] == [
        ["TID", "cpu-clock:HG"], ["10", "11", "7"], ["10", "12", "70"]]
