"""What newer perfs write and expect, and what tools that drive perf rely on."""
import bz2
import datetime
import gzip
import lzma
import re
import struct
import time

import pytest

from perf_data import Builder

CARRIER, AUXTRACE_INFO = 65, 70


def records(data):
    offset, size = struct.unpack_from("<QQ", data, 40)
    end = offset + size
    while offset < end:
        kind, _, length = struct.unpack_from("<IHH", data, offset)
        yield kind, length
        offset += length


def record(sh, *flags):
    sh.dwell("record", "-q", "-e", "cpu-clock:u", *flags, sh.program("split"), "20")


def test_extras_fill_the_record_that_carries_them(sh):
    sh.dwell("record", "-q", "-e", "cpu-clock:u", "sleep", "0.3")
    sizes = [size for kind, size in records((sh / "perf.data").read_bytes()) if kind == CARRIER]
    assert len(sizes) > 1 and min(sizes) >= 80


@pytest.mark.parametrize("flags", [(), ("-k", "monotonic"), ("-k", "monotonic_raw")])
def test_samples_have_a_time_of_day(sh, flags):
    began = time.time()
    record(sh, *flags)
    ended = time.time()
    sh.dwell("inject", "-i", "perf.data", "-o", "copy.data")
    for file in ("perf.data", "copy.data"):
        lines = sh.dwell("script", "-i", file, "-F", "tod", env={"TZ": "UTC"}).stdout.splitlines()
        times = [datetime.datetime.fromisoformat(line.strip() + "+00:00").timestamp()
                 for line in lines]
        assert times and began - 0.05 < min(times) and max(times) < ended + 0.05


def test_newer_sections_and_records_are_named(sh):
    build = Builder()
    build.event()
    sections = {33: struct.pack("<II", 183, 0), 34: struct.pack("<I", 128)}
    (sh / "perf.data").write_bytes(build.pipe(
        *(build.record(80, struct.pack("<Q", bit) + body) for bit, body in sections.items()),
        build.sample(1), *(build.record(kind, bytes(8)) for kind in (84, 85, 86))))
    header = sh.dwell("report", "--header-only")
    assert "e_machine : 183" in header.stdout and "cacheline size: 128" in header.stdout
    dump = sh.dwell("report", "-D")
    for name in ("BPF_METADATA", "SCHEDSTAT_CPU", "SCHEDSTAT_DOMAIN"):
        assert name in dump.stdout
    assert "unknown" not in header.stderr + dump.stderr


@pytest.mark.parametrize("tool, module", [("gzip", gzip), ("xz", lzma), ("bzip2", bz2)])
def test_a_compressed_recording_is_called_that(sh, tool, module):
    build = Builder()
    build.event()
    (sh / "packed").write_bytes(module.compress(build.file(build.sample(1, period=77))))
    assert f"'{tool} -dc FILE' into -i -" in sh.refused("report", "--stdio", "-i", "packed")
    if tool == "gzip":
        assert "77" in sh.run("sh", "-c", f"gzip -dc packed | {sh.tool} script -i -").stdout


def test_a_hardware_trace_is_not_called_an_idle_target(sh):
    build = Builder()
    build.event(kind=8)
    (sh / "perf.data").write_bytes(build.file(build.record(AUXTRACE_INFO, bytes(144))))
    message = sh.dwell("report", "--stdio", status=None).stderr
    assert "hardware trace" in message and "idle" not in message


def test_a_flag_and_its_value_may_be_one_word(sh):
    sh.dwell("record", "-q", "-F 1000", "-e cpu-clock:u", "-o spaced", "true")
    assert "sample_freq=1000" in sh.dwell("evlist", "-F", "-i", " spaced").stdout


def test_mappings_and_sources_of_data_can_be_asked_for_apart(sh):
    for flag, present, absent in (("--data-mmap", "mmap_data", "DATA_SRC"),
                                  ("--sample-mem-info", "DATA_SRC", "mmap_data")):
        sh.dwell("record", "-q", "-e", "cpu-clock:u", flag, "true")
        attributes = sh.dwell("evlist", "-v").stdout
        assert present in attributes and absent not in attributes


def test_hotspot_finds_its_build_options(sh):
    for words in (("version", "--build-options"), ("-vv",)):
        options = sh.dwell(*words).stdout
        assert "libtraceevent: [ on  ]" in options and "zstd: [ on  ]" in options


def test_perf2bolt_is_refused_addresses_in_the_words_that_it_forgives(sh):
    record(sh)
    forgiven = "Samples for '.*' event do not have ADDR attribute set. Cannot print 'addr' field."
    assert re.search(forgiven, sh.refused("script", "-F", "pid,event,addr,ip"))


@pytest.mark.slow  # The sanitizers need terabytes of address space.
def test_a_lack_of_memory_is_named(sh):
    failures = []
    for megabytes in (14, 20, 28, 40, 64):
        done = sh.run("prlimit", f"--as={megabytes << 20}", sh.tool, "run", "true", status=None)
        assert done.returncode >= 0, done.stderr
        if done.returncode and "shared libraries" not in done.stderr:
            failures.append(done.stderr)
    assert failures and all("(ulimit -v)" in message for message in failures), failures
