"""The commands that scripts call, and the command lines of the tools that drive perf."""
import bz2
import io
import json
import os
import re
import shutil
import subprocess
import tarfile

import pytest

from harness import CFLAGS, TESTS


def record(sh, *words, tool=None):
    sh.run(tool or sh.tool, "record", "-q", "-e", "cpu-clock:u", "-F", 999, "-o", "perf.data",
           *words, sh.program("split"), 20)


def build_id(sh, path):
    return sh.dwell("buildid-list", "-i", path).stdout.strip()


def cached(sh, tool=None):
    lines = sh.run(tool or sh.tool, "buildid-cache", "-l").stdout.splitlines()
    return dict(line.split(" ", 1) for line in lines)


def converted(sh, *words, tool=None):
    sh.run(tool or sh.tool, "data", "convert", "-f", "--to-json", "out.json", "-i", "perf.data",
           *words)
    return json.loads((sh / "out.json").read_text())


@pytest.mark.perf
def test_json_has_what_perfs_has(sh):
    record(sh, "-g", "--sample-cpu")
    theirs, ours = converted(sh, tool="perf"), converted(sh)
    for key in ("hostname", "arch", "nrcpus-online", "data-size", "cmdline"):
        assert ours["headers"][key] == theirs["headers"][key]

    def essence(sample):
        return ([sample[key] for key in ("timestamp", "pid", "tid", "comm")],
                [(frame["ip"], frame.get("dso")) for frame in sample["callchain"]],
                [frame.get("symbol") == "heavy" for frame in sample["callchain"]])

    assert [essence(sample) for sample in ours["samples"]] == [
        essence(sample) for sample in theirs["samples"]]
    assert any(sample["callchain"][0].get("symbol") == "heavy" for sample in ours["samples"])
    assert {sample["event"] for sample in ours["samples"]} == {"cpu-clock:u"}
    third = ours["samples"][2]["timestamp"]
    assert converted(sh, "--time", f"{third // 10**9}.{third % 10**9:09},")["samples"] == ours[
        "samples"][2:]


@pytest.mark.root
def test_json_has_the_fields_of_tracepoints_and_reads_a_pipe(sh):
    shutil.copy(shutil.which("cat"), sh / 'c"\x1b')
    data = sh.dwell("record", "-o", "-", "-e", "syscalls:sys_exit_openat,sched:sched_process_exec",
                    './c"\x1b', "absent", errors=None, status=1).stdout
    text = sh.dwell("data", "convert", "--to-json", "-", "-i", "-", input=data, errors=None).stdout
    samples = json.loads(text)["samples"]
    assert samples[0]["filename"] == './c"\x1b' and samples[-1]["comm"] == 'c"\x1b'
    assert "-2" in {sample.get("ret") for sample in samples}


def test_data_refuses_what_it_cannot_do(sh):
    (sh / "out.json").write_text("earlier")
    assert "perf.data" in sh.refused("data", "convert", "--to-json", "out.json")
    assert (sh / "out.json").read_text() == "earlier"
    assert "--to-json" in sh.refused("data", "convert")
    assert "not built" in sh.refused("data", "convert", "--to-ctf", "out")
    record(sh)
    assert "No space left" in sh.refused("data", "convert", "--to-json", "/dev/full")


def test_the_cache_keeps_builds_until_they_are_removed(sh):
    program = sh / sh.program("split")
    first = build_id(sh, program)
    sh.dwell("buildid-cache", "-a", "split")
    copy = sh / f".debug/.build-id/{first[:2]}/{first[2:]}/elf"
    assert copy.read_bytes() == program.read_bytes()
    subprocess.run(["cc", *CFLAGS, "-O0", "-Wl,--build-id=md5", "-o", program,
                    TESTS / "workloads/split.c"], check=True)
    second = build_id(sh, program)
    sh.dwell("buildid-cache", "--add", f"split,{sh.tool}")
    assert cached(sh) == {first: str(program), second: str(program),
                          build_id(sh, sh.tool): str(sh.tool)}
    sh.dwell("buildid-cache", "-r", "split")
    assert first in cached(sh) and second not in cached(sh)
    assert "was not in the cache" in sh.dwell("buildid-cache", "-r", "split").stderr
    program.unlink()
    sh.dwell("buildid-cache", "-p", "split")
    assert list(cached(sh).values()) == [str(sh.tool)]
    sh.dwell("buildid-cache", "-P")
    assert not os.listdir(sh / ".debug")
    assert "/etc/passwd" in sh.refused("buildid-cache", "-a", "/etc/passwd")
    assert "-l" in sh.refused("buildid-cache")


@pytest.mark.perf
def test_perf_and_dwell_share_the_cache(sh):
    sh.run("perf", "buildid-cache", "-a", shutil.which("true"))
    sh.dwell("buildid-cache", "-a", sh.program("split"))
    assert cached(sh) == cached(sh, "perf") and len(cached(sh)) == 2
    sh.dwell("buildid-cache", "-P")
    assert not os.listdir(sh / ".debug")


def test_record_fills_only_a_cache_that_was_named(sh):
    record(sh, "--buildid-all")
    assert not (sh / ".debug").exists()
    assert f"{build_id(sh, 'split')} {sh / 'split'}\n" in sh.dwell(
        "buildid-cache", "-M", "perf.data").stdout
    sh.env["PERF_BUILDID_DIR"] = str(sh / "cache")
    record(sh, "--buildid-all", "-N")
    assert not (sh / "cache").exists()
    record(sh, "--buildid-all")
    assert not sh.dwell("buildid-cache", "-M", "perf.data").stdout


def exclude_all_but_split(sh):
    """Keeps the C library's debug file, which is slow to compress, out of an archive."""
    record(sh)
    others = [line for line in sh.dwell("buildid-list").stdout.splitlines() if "split" not in line]
    (sh / "others").write_text("\ufeff" + "\r\n".join(others))
    return ["--exclude-buildids", "others"]


@pytest.mark.parametrize("unpack", ["dwell", "tar"])
def test_an_archive_brings_the_code_to_another_machine(sh, unpack):
    assert "--unpack perf.data.tar.bz2" in sh.dwell("archive", *exclude_all_but_split(sh)).stdout
    identity = build_id(sh, "split")
    (sh / "split").unlink()
    assert sh.dwell("annotate", "--stdio", "heavy", status=None).returncode
    if unpack == "dwell":
        sh.dwell("archive", "--unpack")
    else:
        (sh / ".debug").mkdir()
        plain = bz2.decompress((sh / "perf.data.tar.bz2").read_bytes())
        sh.run("tar", "x", "-C", ".debug", input=plain, errors=None)
    assert cached(sh) == {identity: str(sh / "split")}
    assert "heavy" in sh.dwell("annotate", "--stdio", "heavy").stdout


def test_an_archive_of_all_has_the_recording_too(sh):
    sh.dwell("archive", "--all", *exclude_all_but_split(sh))
    data = (sh / "perf.data").read_bytes()
    assert "File exists" in sh.refused("archive", "--unpack")
    (sh / "perf.data").unlink()
    sh.dwell("archive", "--unpack")
    assert (sh / "perf.data").read_bytes() == data and len(cached(sh)) == 1
    [packed] = sh.folder.glob("perf.all-*.tar.bz2")
    packed.write_bytes(packed.read_bytes()[:-200])
    assert "give a whole" in sh.refused("archive", "--unpack")


def test_an_archive_writes_only_into_the_cache(sh):
    def unpack(*members):
        with tarfile.open(sh / "given.tar.bz2", "w:bz2") as archive:
            for name, target in members:
                member = tarfile.TarInfo(name)
                member.type, member.linkname = (tarfile.SYMTYPE, target) if target else (
                    tarfile.REGTYPE, "")
                member.size = 0 if target else 9
                archive.addfile(member, io.BytesIO(b"some text"))
        return sh.dwell("archive", "--unpack", "given.tar.bz2", status=None)

    (sh / "outside").mkdir()
    assert "not a path" in unpack(("../outside/abcd/elf", None)).stderr
    assert "holds no files" in unpack((".profile", None), ("Makefile", None)).stderr
    assert not unpack(("link", str(sh / "outside")), ("link/abcd/elf", None)).returncode
    assert cached(sh) == {"abcd": "/link"}
    assert sorted(os.listdir(sh.folder)) == [".debug", "given.tar.bz2", "outside"]
    assert not os.listdir(sh / "outside")


@pytest.mark.perf
def test_inject_turns_perfs_stack_copies_into_chains(sh):
    record(sh, "--call-graph", "dwarf", tool="perf")
    sh.dwell("inject", "--convert-callchain", "-i", "perf.data", "-o", "chains.data")
    assert "STACK_USER" not in sh.dwell("evlist", "-v", "-i", "chains.data").stdout
    assert sh.samples("chains.data") == sh.samples()
    assert any({"heavy", "main"} <= set(sample.frames)
               for sample in sh.samples("chains.data", tool="perf"))


@pytest.mark.perf
def test_the_header_places_each_cpu_as_perfs_does(sh):
    def places(tool):
        sh.run(tool, "record", "-e", "cpu-clock:u", "-o", "perf.data", "true")
        text = sh.run("perf", "report", "--header-only", "-I", "-i", "perf.data").stdout
        return re.findall(r"^# (?:sibling (?:sockets|threads).*|CPU \d+: Core ID \d+)", text, re.M)

    assert places(sh.tool) == places("perf") != []


def test_kallsyms(sh):
    (sh / "list").write_text(
        "ffffffff81000000 T first\nffffffff81000040 t twin\nffffffff81000040 T alias\n"
        "ffffffff81000100 T last\nffffffff82000000 D data\nffffffffc0001000 t twin\t[ext4]\n"
        "ffffffffc0001020 t other\t[ext4]\n")
    kernel, module = (f"0xffffffff{start}-0xffffffff{end}"
                      for start, end in (("81000040", "81000100"), ("c0001000", "c0001020")))
    assert sh.dwell("kallsyms", "--kallsyms", "list", "twin", "alias", "data").stdout == (
        f"twin: [kernel] [kernel.kallsyms] {kernel} ({kernel})\n"
        f"twin: [ext4] [ext4] {module} ({module})\n"
        f"alias: [kernel] [kernel.kallsyms] {kernel} ({kernel})\ndata: not found\n")
    (sh / "list").write_text("0000000000000000 T first\n")
    assert "as root" in sh.refused("kallsyms", "--kallsyms", "list", "first")


def test_check_answers_by_its_status(sh):
    assert sh.dwell("check", "feature", "zstd,have_libdw_support").stdout == (
        "                  zstd: [ on  ]  # HAVE_ZSTD_SUPPORT\n"
        "                 dwarf: [ on  ]  # HAVE_LIBDW_SUPPORT\n")
    for words in (["-q", "feature", "libperl"], ["feature", "-q", "bpf,nonsense"]):
        done = sh.dwell("check", *words, status=1)
        assert not done.stdout + done.stderr
    assert "did you mean 'zstd'?" in sh.refused("check", "feature", "zsdt")


def test_list_writes_a_file(sh):
    assert not sh.dwell("list", "-j", "-o", "events.json", "sw").stdout
    events = json.loads((sh / "events.json").read_text())
    assert "task-clock" in {event["EventName"] for event in events}


@pytest.mark.perf("6.1")
@pytest.mark.parametrize("words", [
    "script -F pid,event,ip", "script --show-mmap-events --no-itrace",
    "script --show-task-events --no-itrace"])
def test_perf2bolt_reads_what_perf_would_print(sh, words):
    record(sh)

    def lines(tool):
        text = sh.run(tool, *words.split(), "-f", "-i", "perf.data").stdout
        return [line.split() for line in text.splitlines()
                if "-F" in words or "PERF_RECORD" in line]

    assert lines(sh.tool) == lines("perf") != []


def test_flamegraph_finds_the_command_the_event_and_the_frames(sh):
    record(sh, "-g")
    text = sh.dwell("script", "--header", "-F", "comm,pid,tid,time,event,ip,sym,dso,trace").stdout
    assert re.search(r"^# cmdline : .* \./split 20 $", text, re.M)
    assert re.search(r"^split +\d+/\d+ +[\d.]+: +cpu-clock:u: *\n(\t.*\n)*"
                     r"\t +[0-9a-f]+ heavy \(.*/split\)$", text, re.M)


@pytest.mark.root
def test_hotspot_records_with_all_its_boxes_ticked(sh):
    usage = sh.dwell("record", "--help").stdout
    assert "--sample-cpu" in usage and "--switch-events" in usage
    sh.dwell("record", "-o", "perf.data", "--call-graph", "dwarf,8192", "--event", "cpu-clock",
             "--switch-events", "--event", "sched:sched_switch", "--aio", "-z", "--sample-cpu",
             "-m", "16M", "sh", "-c", f"sleep 0.01; {sh.program('split')} 20")
    samples = sh.samples()
    assert any("heavy" in sample.frames for sample in samples)
    assert any(sample.event == "sched:sched_switch" for sample in samples)
