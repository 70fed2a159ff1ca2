"""Every form of perf.data, and files that are cut short, damaged or hostile."""
import json
import os
import re
import shutil
import signal
from collections import Counter

import pytest

import installed
import perf_data as pd
from harness import NOBODY, RECORDINGS, wait_until

COUNT_FORMAT = ("name: count\nID: 5\nformat:\n"
                "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
                "\tfield:int value;\toffset:%d;\tsize:4;\tsigned:1;\n\nprint fmt: %s\n")


@pytest.fixture
def clock():
    builder = pd.Builder()
    builder.event()
    return builder


def script(sh, data, *words):
    (sh / "perf.data").write_bytes(data)
    return sh.dwell("script", *words)


def periods(sh, data):
    done = script(sh, data, "-F", "period")
    return [int(line) for line in done.stdout.split()], done.stderr


def numbered(builder, count):
    return [builder.sample(time=n, period=n) for n in range(1, count + 1)]


@pytest.mark.parametrize("form", ["file", "pipe"])
@pytest.mark.parametrize("order, attr_size", [("<", 64), ("<", 128), ("<", 256), (">", 128)])
def test_byte_orders_and_attribute_sizes(sh, form, order, attr_size):
    b = pd.Builder(order, attr_size)
    b.event(fields=pd.CALLCHAIN | pd.BRANCH_STACK, flags=pd.EXCLUDE_KERNEL | pd.PRECISE_IP_2)
    b.event(pd.TRACEPOINT, 5, pd.RAW)
    b.features = {pd.HOSTNAME: b.string("far-away"), pd.TRACING_DATA: b.tracing_data(
        "test", COUNT_FORMAT % (4, '"value=%d", REC->value'))}
    branch = b.pack("QQQ", 1, 0x1010, 0x1020) + b.bit_fields((1, 1), (0, 3), (300, 16), (4, 4))
    data = getattr(b, form)(
        b.comm(10, b"worker"), b.mmap(10, 0x1000, 0x1000, b"/no/such/file"),
        b.sample(2_000_000, event=2, more=b.raw(b.pack("HHi", 5, 0, -7))),
        b.sample(1_000_000, period=9, more=b.words(pd.USER, 0x1004, 0x1800) + branch))
    assert script(sh, data, "-F", "sw:comm,tid,time,period,event,ip,dso,brstack").stdout == (
        "worker    10     0.001000:          9 cpu-clock:uhpp: \n"
        "\t               4 (/no/such/file)\n"
        "\t             800 (/no/such/file)\n"
        " 0x1010(/no/such/file)/0x1020(/no/such/file)/M/-/-/300/CALL \n"
        "          worker    10     0.002000:     test:count: value=-7\n")
    assert "# hostname : far-away\n" in sh.dwell("script", "--header-only").stdout


@pytest.mark.parametrize("form", ["file", "pipe"])
def test_either_form_comes_through_a_pipe(sh, clock, form):
    data = getattr(clock, form)(*numbered(clock, 30000))
    done = sh.dwell("script", "-F", "period", input=data, errors=None)
    assert list(map(int, done.stdout.split())) == list(range(1, 30001))


def test_a_folder_is_merged_by_time(sh, clock):
    (sh / "folder").mkdir()
    (sh / "folder" / "data").write_bytes(clock.file(clock.comm(10, b"worker")))
    samples = numbered(clock, 30)
    for part in range(3):
        (sh / "folder" / f"data.{part}").write_bytes(clock.round().join(samples[part::3]))
    (sh / "folder" / "data.3").touch()
    lines = sh.dwell("script", "-i", "folder", "-F", "comm,period").stdout.splitlines()
    assert [line.split() for line in lines] == [["worker", str(n)] for n in range(1, 31)]


@pytest.mark.parametrize("kind", [81, 83])
def test_records_span_compressed_records(sh, clock, kind):
    plain = b"".join(numbered(clock, 50))
    packed = pd.zstd_frame_start() + b"".join(
        pd.zstd_stored(plain[at:at + 77]) for at in range(0, len(plain), 77))
    pieces = [packed[at:at + 53] for at in range(0, len(packed), 53)]
    if kind == 83:
        pieces = [clock.pack("Q", len(piece)) + pd.padded(piece) for piece in pieces]
    records = [clock.record(kind, piece) for piece in pieces]
    assert periods(sh, clock.file(*records)) == (list(range(1, 51)), "")
    seen, warning = periods(sh, clock.file(*records[:-1]))
    assert seen == list(range(1, 50)) and "incomplete" in warning


def test_a_decompression_bomb_is_stopped(sh, clock):
    blocks = pd.zstd_repeated(8, 1 << 17) * 16000
    bomb = [clock.record(81, pd.zstd_frame_start()), *[clock.record(81, blocks)] * 20]
    seen, warning = periods(sh, clock.file(clock.sample(1), *bomb))
    assert seen == [1] and "past the limit" in warning


def test_unknown_records_and_features_get_one_note_each(sh, clock):
    clock.features = {pd.HOSTNAME: clock.string("here"), 77: b"new", 200: b"newer"}
    strangers = [clock.record(kind, bytes(16)) for kind in (40, 99, 0x20000, 0x10001)]
    seen, notes = periods(sh, clock.file(clock.sample(1), *strangers, clock.sample(2)))
    assert seen == [1, 1]
    assert len(notes.splitlines()) == notes.count("unknown") == 2


def test_extras_of_a_later_version_are_stepped_over(sh, clock):
    later = clock.record(65, b"dwell\0" + clock.pack("H", 99) + b"anything")
    seen, notes = periods(sh, clock.file(later, clock.sample(1)))
    assert seen == [1] and "newer dwell" in notes


@pytest.mark.parametrize("junk", [b"", b"\x09", bytes(64), b"[ perf record: Woken up ]\n"])
def test_a_killed_perf_leaves_all_that_precedes_the_junk(sh, clock, junk):
    clock.features = {pd.HOSTNAME: clock.string("here")}
    whole = clock.file(*numbered(clock, 5), finished=False)
    seen, warning = periods(sh, whole + junk)
    assert seen == [1, 2, 3, 4, 5]
    assert f"perf.data ends early, at offset {len(whole):#x}" in warning


@pytest.mark.parametrize("fields, missing", [(0, 4), (pd.CALLCHAIN, 12)])
def test_junk_may_begin_within_a_record(sh, fields, missing):
    b = pd.Builder()
    b.event(fields=fields)
    samples = [b.sample(n, period=n, more=b.words(1) if fields else b"") for n in (1, 2, 3)]
    whole = b.pipe(*samples)
    seen, warning = periods(sh, whole[:-missing] + b"[ perf record: Woken up 1 times ]\n")
    assert seen == [1, 2]
    assert f"ends early, at offset {whole.index(samples[2]):#x}" in warning
    assert "SAMPLE (9)" in warning


def test_damage_in_the_middle_is_located(sh, clock):
    samples = numbered(clock, 4000)
    data = clock.file(*samples[:2000], clock.pack("IHH", 9, 0, 0), *samples[2000:])
    seen, warning = periods(sh, data)
    assert len(seen) == 2000
    assert f"damaged at offset {data.index(samples[2000]) - 8:#x}" in warning
    assert "only the 50%" in warning


def test_a_sample_that_lies_about_its_size_is_an_error(sh):
    b = pd.Builder()
    b.event(fields=pd.CALLCHAIN)
    (sh / "perf.data").write_bytes(b.file(b.sample(1, more=b.pack("Q", 2**61))))
    assert re.search(r"perf.data.*sample at 0x100.*past its end", sh.refused("script"))


def patched(data, offset, value):
    return data[:offset] + value.to_bytes(8, "little") + data[offset + 8:]


@pytest.mark.parametrize("spoil, cause", [
    (lambda data: b"", "empty"),
    (lambda data: b"\x7fELF" + data, "not a perf.data file"),
    (lambda data: data[:50], "offset 0x32"),
    (lambda data: patched(data, 8, 17), "offset 0x8"),
    (lambda data: patched(data, 16, 0), "offset 0x10"),
    (lambda data: patched(data, 32, 2**63), "events at offset 0x70"),
    (lambda data: patched(data, 40, 2**40), "data at offset"),
    (lambda data: patched(data, 0xf8, 2**62), "ids of the event at offset 0x70"),
])
def test_a_bad_header_is_refused(sh, clock, spoil, cause):
    (sh / "bad.data").write_bytes(spoil(clock.file(clock.sample(1))))
    message = sh.refused("script", "-i", "bad.data")
    assert "bad.data" in message and cause in message


def test_what_is_no_recording_is_refused(sh):
    assert "dwell record" in sh.refused("script")
    assert "is a folder" in sh.refused("script", "-i", ".")
    assert "not a perf.data file" in sh.refused("script", "-i", "/dev/zero")


@pytest.mark.root
def test_another_users_file_needs_force(sh, clock):
    (sh / "perf.data").write_bytes(clock.file(clock.sample(1)))
    os.chown(sh / "perf.data", NOBODY, NOBODY)
    assert "-f" in sh.refused("script")
    assert sh.dwell("script", "-f").stdout


def traced(sh, text, value=0, offset=4):
    b = pd.Builder()
    b.event(pd.TRACEPOINT, 5, pd.RAW)
    b.features = {pd.TRACING_DATA: b.tracing_data("test", COUNT_FORMAT % (offset, text))}
    data = b.file(b.sample(1, more=b.raw(b.pack("HHi", 5, 0, value))))
    return script(sh, data, "-F", "trace").stdout.strip()


@pytest.mark.parametrize("text", [
    '"%d", 1 / REC->value', '"%d", 1 % (1 - 1)', '"%d", 8 / 2 / 4', '"%d", ' + "(" * 30000,
    '"%d", 1' + " + 1" * 15000, '"%d", 8 / sizeof(int)', '"%d", 0 ? 1 : REC->value[0]',
    '"%2000000000d", 1', '"%s", __print_hex(1, 4)', '"%s", __print_hex(REC->value, 1 << 30)',
    '"%s", __print_flags(REC->absent, "|", { 1, "a" })', '"%s", __get_str(value)', '"%d',
    '"%s", __print_symbolic(1, { -1 ? 1 : 2, "a" })',
], ids=lambda text: text[:30])
def test_a_hostile_print_format_gives_way_to_the_fields(sh, text):
    assert traced(sh, text, 7) == "[FAILED TO PARSE] value=7"


def test_places_and_lengths_of_a_tracepoint_are_checked(sh):
    text = '"%s", __print_hex(REC->value, REC->value)'
    assert traced(sh, text, 2) == "02 00"
    assert traced(sh, text, 2**30) == "[unreadable]"
    assert traced(sh, text, offset=2**31) == "[unreadable]"


def test_deferred_call_chains_are_joined_in_order(sh):
    b = pd.Builder()
    b.event(fields=pd.CALLCHAIN, flags=pd.DEFER_CALLCHAIN)

    def sample(time, tid, cookie):
        return b.sample(time, tid, more=b.words(pd.KERNEL, time, pd.USER_DEFERRED, cookie))

    data = b.file(sample(1, 10, 77), sample(2, 11, 88), sample(3, 10, 77), sample(4, 12, 99),
                  b.deferred(11, 5, 88, 0xb1), b.deferred(10, 6, 77, 0xa1, 0xa2))
    stacks = [text.split() for text in script(sh, data, "-F", "tid,ip").stdout.split("\n\n")]
    assert stacks == [["10", "1", "a1", "a2"], ["11", "2", "b1"], ["10", "3", "a1", "a2"],
                      ["12", "4", "0"], []]
    assert sh.samples()[-1].frames[-1] == "[truncated]"


def test_a_throttle_lasts_until_it_is_lifted_or_for_a_tick(sh, clock):
    def mark(kind, time, stream):
        return clock.side(kind, clock.pack("QQQ", time, 1, stream), 10, time)

    throttle, unthrottle = 5, 6
    (sh / "perf.data").write_bytes(clock.file(
        clock.sample(1), mark(throttle, 100, 1), mark(throttle, 200, 2), mark(unthrottle, 400, 1),
        mark(unthrottle, 500, 1), mark(unthrottle, 10**9, 2)))
    health = json.loads(sh.dwell("report", "--health", "--json").stdout)
    assert health["throttled_ns"] == 300 + 10**7


def test_format_version_1_stays_readable(sh):
    """The program that was recorded exists nowhere, so every name comes from the file."""
    recording = RECORDINGS / "dwell-v1.perf.data"
    samples = sh.samples(recording)
    assert Counter(sample.event for sample in samples) == {"cpu-clock": 14, "offcpu-time": 37}
    assert not any("[unknown]" in sample.frames for sample in samples)
    text = sh.dwell("script", "-f", "-i", recording, "-F", "comm,reason,waker,ip,sym").stdout
    assert re.search(r"^waiter \[lock\] holder:\d+ \n(\t.*\n)*\t.* wait_lock$", text, re.M)
    assert re.search(r"^waiter \[sleep\] \[timer\] \n(\t.*\n)*\t.* long_sleep$", text, re.M)
    folded = sh.dwell("export", "-f", "-i", recording, "--format", "folded", "--event",
                      "offcpu-time", "--wakers").stdout
    assert re.search(r"wait_lock;.*;--;.*hold_lock", folded)
    assert "PERF_RECORD_COMMAND_LINE" in sh.dwell("script", "-f", "-i", recording, "-D").stdout


@pytest.mark.statistical
@pytest.mark.perf
@pytest.mark.parametrize("flags", [["--threads"], ["-z"], ["-z", "--threads"]], ids=" ".join)
def test_perfs_other_forms(sh, flags):
    sh.run("perf", "record", "-N", "-B", "--no-bpf-event", *flags, "-e", "cpu-clock", "-g",
           "-o", "perf.data", sh.program("split"), 30)
    ours, theirs = (sh.run(tool, "script", "-F", "comm,tid,time,period").stdout.split()
                    for tool in (sh.tool, "perf"))
    assert ours and ours == theirs


@pytest.mark.statistical
@pytest.mark.perf
@pytest.mark.parametrize("flags", [["-z"], ["-o", "-"], ["-z", "-o", "-"]], ids=" ".join)
def test_perf_reads_what_dwell_writes(sh, flags):
    done = sh.dwell("record", "-g", "-e", "cpu-clock,page-faults/period=5/", *flags,
                    "--", "sh", "-c", f"{sh.program('split')} 30 >/dev/null", errors=None)
    if done.stdout:
        (sh / "perf.data").write_bytes(done.stdout)
    ours, theirs = (sh.run(tool, "script", "-G", "-F", "tid,time,period,event").stdout.split()
                    for tool in (sh.tool, "perf"))
    assert "page-faults/period=5/:" in ours and ours == theirs
    assert ("COMPRESSED" in sh.dwell("report", "--stats").stdout) == ("-z" in flags)
    header_size = int.from_bytes((sh / "perf.data").read_bytes()[8:16], "little")
    assert (header_size == 16) == ("-" in flags)


@pytest.mark.statistical
def test_samply_reads_a_finished_and_a_killed_recording(sh):
    samply = installed.program("samply")
    with sh.start(sh.tool, "record", "-g", "-e", "cpu-clock", sh.program("split"), 100000) as job:
        wait_until(lambda: any(file.stat().st_size > 50000 for file in sh.folder.glob("*.data")))
        shutil.copy(sh / "perf.data", sh / "killed.data")
        job.send_signal(signal.SIGINT)
        job.wait()
    for file in ("perf.data", "killed.data"):
        sh.run(samply, "import", file, "--save-only", "-o", "profile.json")
        threads = json.loads((sh / "profile.json").read_text())["threads"]
        assert sum(thread["samples"]["length"] for thread in threads) == len(sh.samples(file)) > 0
