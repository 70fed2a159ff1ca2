"""export: folded stacks, pprof and the Firefox Profiler's format, and what goes into a page."""
import gzip
import json
import os
import random
import re
import shutil
import time
from collections import Counter

import pytest

from exported import (HOSTILE_SHOWN, HOSTILE_THREAD_SHOWN, firefox, firefox_stacks, folded,
                      needs_go, pprof, record, record_hostile_names)
from harness import NOBODY, RECORDINGS
from tools.made_up_recording import PERIOD_NS, write_recording

INLINING = """\
static inline __attribute__((always_inline)) void inner(void)
{
    for (volatile long i = 0; i < 30000000; i++); /* hot line */
}
int main(void)
{
    inner();
}
""" + "\n" * 10 + "/* distant secret */\n"


def pprof_total(sh, sample_type):
    top = pprof(sh, "-top", "-unit=ns", f"-sample_index={sample_type}")
    return int(re.search(r"of (\d+)\w* total", top)[1])


def report_totals(sh, *words):
    report = sh.dwell("report", "--stdio", "-g", "none", *words).stdout
    return [int(total) for total in re.findall(r"Event count \(approx.\): (\d+)", report)]


def make_up(sh, name="perf.data", stacks=([0, 1], [0, 1], [0, 2]), thread=(7, 7, "app")):
    write_recording(sh / name, ["main", "left", "right"], [thread], [(0, s) for s in stacks])


def record_inlining(sh, source="inlining.c"):
    (sh / source).write_text(INLINING)
    sh.run("cc", "-O1", "-g", "-Wl,--build-id=0x0123456789abcdef", "-xc", "-o", "inlining", source)
    record(sh, "./inlining")


def page_text(sh, *words):
    return sh.dwell("export", "--format", "html", "-o", "-", *words).stdout


def test_folded_has_a_line_for_each_stack_heaviest_first(sh):
    make_up(sh)
    assert sh.dwell("export", "--format", "folded").stdout == (
        f"app;main;left {2 * PERIOD_NS}\napp;main;right {PERIOD_NS}\n")


def test_stacks_that_threads_share_are_added_up_for_each(sh):
    dice, names = random.Random(1), ["a", "b", "c"]
    samples = [(dice.randrange(2), dice.choices(range(3), k=dice.randint(1, 7)))
               for _ in range(3000)]
    threads = [(7, 7, "one"), (7, 8, "two")]
    write_recording(sh / "perf.data", names, threads, samples)
    due = Counter((threads[thread][2], *(names[i] for i in stack)) for thread, stack in samples)
    lines = sh.dwell("export", "--format", "folded").stdout.splitlines()
    assert sorted(lines) == sorted(f"{';'.join(stack)} {count * PERIOD_NS}"
                                   for stack, count in due.items())


def test_reports_filters_apply(sh):
    make_up(sh)
    assert folded(sh, "--symbols", "right") == {("app", "main", "right"): PERIOD_NS}
    assert not folded(sh, "-d", "no-such-binary")


def test_recordings_merge_by_name(sh):
    make_up(sh, "a.data")
    write_recording(sh / "b.data", ["right", "main"], [(9, 9, "app")], [(0, [1, 0])] * 4)
    merged = {("app", "main", "left"): 2 * PERIOD_NS, ("app", "main", "right"): 5 * PERIOD_NS}
    assert folded(sh, "a.data", "b.data") == folded(sh, "-i", "a.data", "-i", "b.data") == merged
    first, second = firefox(sh, "a.data", "b.data")["threads"]
    assert first["samples"]["time"][-1] <= second["samples"]["time"][0]


def test_many_recordings_merge_with_few_descriptors(sh):
    make_up(sh)
    done = sh.run("prlimit", "--nofile=24", sh.tool, "export", "--format", "folded",
                  *["perf.data"] * 100)
    assert f"app;main;right {100 * PERIOD_NS}\n" in done.stdout


def test_stacks_of_8000_frames_stay_whole(sh):
    make_up(sh, stacks=[[0, *[1] * 7998, 2]])
    stack = ("app", "main", *["left"] * 7998, "right")
    assert list(folded(sh)) == list(firefox_stacks(firefox(sh))) == [stack]


@pytest.mark.root
@needs_go
@pytest.mark.statistical
def test_every_format_has_the_totals_of_report(sh):
    record(sh, sh.program("waits"), 3, waits=True)
    running, waiting = report_totals(sh)
    assert folded(sh).total() == running
    assert folded(sh, "--event", "offcpu-time").total() == folded(sh, "--wakers").total() == waiting
    assert folded(sh, "--wall").total() == running + waiting
    assert round(1e6 * firefox_stacks(firefox(sh)).total()) == running + waiting
    sh.dwell("export", "--format", "pprof")
    assert [pprof_total(sh, name) for name in ("cpu", "off_cpu", "wall")] == [
        running, waiting, running + waiting]
    tags = pprof(sh, "-tags", "-sample_index=off_cpu")
    for key, value in ("thread", "waiter"), ("wait", "lock"), ("waker", "holder"):
        assert re.search(rf"^ *{key}: .*\n(.+\n)*.*: {value}$", tags, re.M), tags


@pytest.mark.root
@pytest.mark.statistical
def test_a_wait_is_followed_by_its_waker(sh):
    record(sh, sh.program("waits"), 3, waits=True)
    stacks = folded(sh, "--wakers")
    assert all(stack.count("--") == 1 for stack in stacks)
    stack = next(stack for stack in stacks if "wait_lock" in stack)
    waker = stack[stack.index("--") + 1:]
    assert stack[0] == "waiter" and waker[0] == "holder" and "hold_lock" in waker
    assert next(stack for stack in stacks if "long_sleep" in stack)[-2:] == ("--", "[timer]")
    assert "--event offcpu-time" in sh.dwell("export", "--format", "folded").stderr
    markers = [data for thread in firefox(sh)["threads"] for data in thread["markers"]["data"]]
    assert ("lock", "holder") in {(data["reason"], data.get("waker")) for data in markers}


@needs_go
@pytest.mark.statistical
def test_perfs_own_file_exports_too(sh):
    shutil.copy(RECORDINGS / "arm64-burst.perf.data", sh / "perf.data")
    [total] = report_totals(sh)
    assert folded(sh).total() == firefox_stacks(firefox(sh)).total() == total
    sh.dwell("export", "--format", "pprof")
    assert f"of {total} total" in pprof(sh, "-top")


@needs_go
@pytest.mark.statistical
@pytest.mark.libraries
def test_pprof_has_build_ids_lines_and_inlined_frames(sh):
    record_inlining(sh)
    sh.dwell("export", "--format", "pprof")
    raw = pprof(sh, "-raw")
    assert re.search(r"^Mappings\n\d+: \S+ \S+/inlining 0123456789abcdef", raw, re.M), raw
    assert re.search(r"inner \S*inlining.c:3\b.*\n +main \S*inlining.c:7\b", raw), raw
    assert "inner" not in {stack[-1] for stack in folded(sh, "--no-inline")}


def test_firefox_tables_are_consistent(sh):
    record_inlining(sh)
    sh.dwell("export", "-o", "profile.json.gz")
    profile = json.loads(gzip.decompress((sh / "profile.json.gz").read_bytes()))
    assert {stack: round(ms * 1e6) for stack, ms in firefox_stacks(profile).items()} == folded(sh)
    [thread] = profile["threads"]
    for table in (value for value in thread.values() if isinstance(value, dict)):
        assert {len(column) for column in table.values() if isinstance(column, list)} == {
            table["length"]}
    assert thread["samples"]["time"] == sorted(thread["samples"]["time"])
    assert 3 in thread["frameTable"]["line"] and 1 in thread["frameTable"]["inlineDepth"]
    program = next(library for library in profile["libs"] if library["name"] == "inlining")
    assert program["breakpadId"] == "67452301AB89EFCD" + "0" * 17


@needs_go
def test_hostile_names_stay_text(sh):
    record_hostile_names(sh)
    thread, *_, function = folded(sh).most_common()[0][0]
    assert thread == HOSTILE_THREAD_SHOWN.replace(";", ":")
    assert function.rstrip("_") == HOSTILE_SHOWN.replace(";", ":")
    thread, *_, function = firefox_stacks(firefox(sh)).most_common()[0][0]
    assert (thread, function.rstrip("_")) == (HOSTILE_THREAD_SHOWN, HOSTILE_SHOWN)
    sh.dwell("export", "--format", "pprof")
    raw = pprof(sh, "-raw")
    assert HOSTILE_SHOWN in raw and "\x1b" not in raw and "\ufffd" not in raw


def test_a_name_cannot_pass_for_the_mark_of_a_waker(sh):
    make_up(sh, thread=(7, 7, "--"))
    assert {stack[0] for stack in folded(sh)} == {"[--]"}


@pytest.mark.parametrize("kind", ["folded", "pprof", "firefox", "html"])
def test_an_empty_profile_says_why(sh, kind):
    make_up(sh)
    done = sh.dwell("export", "--format", kind, "--comms", "nobody", "-o", "out")
    assert "filters leave none of the recording's 3 samples" in done.stderr
    make_up(sh, stacks=[])
    assert "empty profile: " in sh.dwell("export", "--format", kind, "-o", "out").stderr


@pytest.mark.parametrize("words, remedy", [
    ([], "--format folded, pprof"),
    (["--format", "svg"], "unknown format 'svg'"),
    (["--format", "folded", "--event", "cycles"], "choose from: cpu-clock"),
    (["--format", "folded", "--wakers"], "record with --off-cpu"),
    (["--format", "pprof", "--wakers"], "only for --format folded"),
    (["--format", "html", "-o", "perf.data"], "the recording itself"),
    (["--format", "html", "perf.data", "missing.data"], "missing.data"),
    (["--format", "pprof", "-o", "/dev/full"], "free some space"),
])
def test_a_mistake_is_refused_with_its_remedy(sh, words, remedy):
    make_up(sh)
    assert remedy in sh.refused("export", *words)
    assert not list(sh.folder.glob("profile*")) and not (sh / "perf.data.old").exists()


def test_only_dwells_own_page_is_replaced_unasked(sh):
    make_up(sh)
    (sh / "profile.html").write_text("<h1>About me</h1>")
    assert "did not write it" in sh.refused("export", "--format", "html")
    (sh / "profile.html").unlink()
    for _ in range(2):
        sh.dwell("export", "--format", "html")
    assert (sh / "profile.html").stat().st_mode & 0o777 == 0o600
    assert (sh / "profile.html.old").exists()


@pytest.mark.statistical
def test_a_page_has_only_the_source_around_hot_lines(sh):
    record_inlining(sh)
    page = page_text(sh)
    assert "hot line" in page and "distant secret" not in page and '"outdated":true' not in page
    assert "hot line" not in page_text(sh, "--no-source")
    os.utime(sh / "inlining.c", (time.time() + 60,) * 2)
    assert '"outdated":true' in page_text(sh)


def test_a_page_takes_no_text_from_what_is_not_source(sh):
    record_inlining(sh, source="id_rsa")
    assert "hot line" not in page_text(sh)
    record_inlining(sh)
    (sh / "inlining.c").unlink()
    (sh / "inlining.c").symlink_to("id_rsa")
    assert "hot line" not in page_text(sh)
    (sh / "inlining.c").unlink()
    os.mkfifo(sh / "inlining.c")
    assert "inlining.c" in page_text(sh)


def test_a_link_under_symfs_cannot_lead_to_what_is_not_source(sh):
    record_inlining(sh)
    copy = sh / "root" / sh.folder.relative_to("/")
    copy.mkdir(parents=True)
    shutil.copy(sh / "inlining", copy)
    (sh / "inlining.c").rename(copy / "inlining.c")
    assert "hot line" in page_text(sh, "--symfs", "root")
    (copy / "inlining.c").rename(sh / "root/id_rsa")
    (copy / "inlining.c").symlink_to("/id_rsa")
    assert "hot line" not in page_text(sh, "--symfs", "root")


@pytest.mark.root
def test_another_users_binary_cannot_name_a_private_file(sh):
    record_inlining(sh)
    (sh / "inlining.c").chmod(0o600)
    os.chown(sh / "inlining", NOBODY, NOBODY)
    assert "hot line" not in page_text(sh)
