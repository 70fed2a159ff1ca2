"""--heap: who allocates, and what is still held."""
import ctypes.util
import json
import os
import re
import shutil
import signal
import subprocess
from collections import Counter

import pytest

from exported import folded, needs_go, pprof
from harness import CFLAGS, NOBODY, TESTS, truth, wait_until
from recording import CLOCK, every_method, recording

KEPT = 8 << 20
PR_SET_THP_DISABLE = 41
# Blocks of KEPT bytes are sure to be sampled, so these sums are exact but for a stray small block.
exactly_kept = pytest.approx(KEPT, rel=0.02)
every_allocator = pytest.mark.parametrize("allocator", ["c", "jemalloc", "tcmalloc_minimal",
                                                        "mimalloc"])

NEW = """
#include <new>
#include <cstdio>
struct alignas(256) Wide { char bytes[8 << 20]; };
void *volatile escaped;
#define FRAME extern "C" __attribute__((noipa))
FRAME void keep_array() { escaped = new char[8 << 20]; }
FRAME void keep_aligned() { escaped = new Wide; }
FRAME void keep_nothrow() { escaped = new (std::nothrow) char[8 << 20]; }
FRAME void drop_array() { escaped = new char[8 << 20]; delete[] (char *)escaped; escaped = 0; }
FRAME void drop_aligned() { escaped = new Wide; delete (Wide *)escaped; escaped = 0; }
FRAME int work() {
    keep_array(), keep_aligned(), keep_nothrow(), drop_array(), drop_aligned();
#ifdef THROW
    try { escaped = new char[1UL << 60]; } catch (std::bad_alloc &) { puts("caught"); }
#endif
    return 0;
}
int main() { return work(); }
"""
PLUGIN_HOST = """
#include <dlfcn.h>
int main(void) { return ((int (*)(void))dlsym(dlopen("./plugin.so", RTLD_NOW), "work"))(); }
"""
SETTLED = """
#include <stdlib.h>
#include <unistd.h>
void *volatile escaped;
int main(void) {
    for (int i = 0; i < 8; i++) escaped = malloc(8 << 20);
    for (int i = 0; i < 20; i++) { free(escaped = malloc(8 << 20)); usleep(10000); }
}
"""
OWN_ALLOCATOR = """
#include <string.h>
static char pool[64 << 20], *next = pool;
void *malloc(size_t size) { return (next += (size + 15) & ~15UL) - ((size + 15) & ~15UL); }
void free(void *block) {}
int mallctl(void) { return 0; }
__attribute__((noipa)) void fill(char *block) {
    for (int i = 0; i < 32 << 20; i += 512) ((volatile char *)block)[i] = 1; }
int main(void) { fill(malloc(32 << 20)); }
"""


def record(sh, *words, **options):
    # Without BPF, a ring holds so few copies of the usual size that a busy machine would lose some.
    done = sh.dwell("record", *CLOCK, "-F", "99", "--call-graph", "dwarf,4096", *words, **options)
    if "hardware watchpoints are at hand" in done.stderr:
        pytest.skip("needs BPF or hardware watchpoints")
    return done


def by_leaf(sh, event, file="perf.data"):
    sums = Counter()
    for stack, size in folded(sh, "-f", "--event", event, "-i", file).items():
        # A static helper may be the leaf, inlined.
        sums[next((name for name in stack[::-1] if name.startswith(("keep_", "drop_"))),
                  stack[-1])] += size
    return sums


def named(sums, prefix):
    return {name: size for name, size in sums.items() if name.startswith(prefix)}


def preloading(allocator):
    library = ctypes.util.find_library(allocator)
    if not library:
        pytest.skip(f"needs lib{allocator}")
    return {"LD_PRELOAD": library}


def build(sh, compiler, name, source, *flags):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    language = "c++" if compiler == "g++" else "c"
    sh.run(compiler, "-O2", "-g", *flags, "-o", name, "-x", language, "-", input=source)
    return f"./{name}"


def without_huge_pages():
    """So few faults would be too coarse a sample."""
    ctypes.CDLL(None).prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0)


def step(server):
    server.stdin.write("x\n")
    server.stdin.flush()
    assert server.stdout.readline() == "ready\n"


@pytest.mark.statistical
@every_method
def test_bytes_are_right_and_the_leak_is_what_is_live(sh, method):
    # That gives some 400 samples of the leak.
    real = truth(record(sh, "--heap=128K", sh.program("leaky"), 50000, 4000, **method).stdout)
    del real["wall_s"]
    asked, live = by_leaf(sh, "heap-alloc"), by_leaf(sh, "heap-live")
    assert {name: asked[name] for name in real} == pytest.approx(real, rel=0.2)
    assert live["keep_record"] == asked["keep_record"] > 0.98 * sum(live.values())
    assert all("main" in stack for stack in folded(sh, "-f", "--event", "heap-live"))


@pytest.mark.statistical
def test_a_flood_of_huge_blocks_is_thinned_and_hides_no_leak(sh):
    real = truth(record(sh, "--heap", sh.program("leaky"), 100000, 4 << 20).stdout)
    asked = by_leaf(sh, "heap-alloc")
    assert asked["build_reply"] == pytest.approx(real["build_reply"], rel=0.35)
    assert asked["keep_record"] == pytest.approx(real["keep_record"], rel=0.35)
    assert sum(sample.event == "heap-alloc" for sample in sh.samples()) < 50000


@pytest.mark.libraries
@every_allocator
def test_every_function_is_counted_once(sh, allocator):
    command = f"LD_PRELOAD=$LD_PRELOAD:{preloading(allocator)['LD_PRELOAD']} exec $0 functions"
    record(sh, "--heap", "sh", "-c", command, sh.program("allocating"))
    asked, live = by_leaf(sh, "heap-alloc"), by_leaf(sh, "heap-live")
    assert list(named(live, "keep_").values()) == [exactly_kept] * 12, live
    assert named(live, "drop_") == {}
    assert named(asked, "drop_") == {"drop_malloc": KEPT, "drop_realloc": 3 * KEPT}


@pytest.mark.libraries
@every_allocator
def test_new_and_delete(sh, allocator):
    preloading(allocator)
    library = ctypes.util.find_library(allocator)
    record(sh, "--heap", build(sh, "g++", "new", NEW, "-Wl,--no-as-needed", f"-l:{library}"))
    asked, live = by_leaf(sh, "heap-alloc"), by_leaf(sh, "heap-live")
    assert list(named(live, "keep_").values()) == [KEPT] * 3
    assert list(named(asked, "drop_").values()) == [KEPT] * 2 and named(live, "drop_") == {}


def test_a_plugin_in_cpp_works_in_a_program_in_c(sh):
    build(sh, "g++", "plugin.so", NEW, "-shared", "-fPIC", "-DTHROW")
    assert record(sh, "--heap", build(sh, "cc", "host", PLUGIN_HOST)).stdout == "caught\n"
    assert by_leaf(sh, "heap-live")["keep_array"] == KEPT


@pytest.mark.guest
@every_method
def test_threads_fork_and_exec(sh, method):
    record(sh, "--heap", sh.program("allocating"), "tasks", **method)
    asked, live = by_leaf(sh, "heap-alloc"), by_leaf(sh, "heap-live")
    assert named(live, "keep_") == dict.fromkeys(
        ["keep_in_thread", "keep_before_fork", "keep_in_child", "keep_after_exec"], KEPT)
    assert named(asked, "drop_").keys() == {"drop_in_another_thread", "drop_by_exec"}
    assert named(live, "drop_") == {}


@pytest.mark.parametrize("mode", ["twice", "wild"])
def test_a_bad_free_ends_as_it_would_have(sh, mode):
    bare = sh.run(sh.program("allocating"), mode, status=None)
    under = record(sh, "--heap=1", "./allocating", mode, status=None)
    assert bare.returncode == -signal.SIGABRT and under.returncode == 128 + signal.SIGABRT
    assert bare.stderr and bare.stderr in under.stderr


def test_nothing_is_loaded_unless_asked_for(sh):
    look = ("sh", "-c", "cat /proc/self/maps; env")
    assert "dwell-heap" not in record(sh, *look).stdout
    assert "libdwell-heap.so\n" in record(sh, "--heap", *look).stdout


@every_method
def test_the_target_outlives_the_recorder(sh, method):
    command = f"{sh.program('allocating')} serve && ./allocating tasks && echo done"
    with recording(sh, "--heap", "sh", "-c", command, stdin=subprocess.PIPE, **method) as recorder:
        process = recorder.process
        assert process.stdout.readline() == "ready\n"
        process.kill()
        process.wait()
        step(process)
        out, err = process.communicate("")
    assert out == "done\n" and "preloaded" not in err


def test_each_part_has_what_was_held_at_its_end(sh):
    words = ("--heap", "--switch-output=signal", sh.program("allocating"), "serve")
    with recording(sh, *CLOCK, *words, stdin=subprocess.PIPE) as recorder:
        assert recorder.process.stdout.readline() == "ready\n"
        for count in (1, 2):
            step(recorder.process)
            recorder.tell("ping")
            wait_until(lambda: sum(s.event == "heap-alloc" and "drop_malloc" in s.frames
                                   for s in sh.samples()))
            recorder.process.send_signal(signal.SIGUSR2)
            wait_until(lambda: len(list(sh.folder.glob("perf.data.2*"))) == count
                       and (sh / "perf.data").exists())
        recorder.finish()
    parts = sorted(sh.folder.glob("perf.data.2*"))
    assert [by_leaf(sh, "heap-live", part)["keep_malloc"] for part in parts] == [
        KEPT, 2 * KEPT, 2 * KEPT]
    assert by_leaf(sh, "heap-alloc", parts[1])["keep_malloc"] == KEPT


@pytest.mark.statistical
@pytest.mark.guest
@every_method
def test_a_running_process_shows_its_resident_growth(sh, method):
    with sh.start(sh.program("allocating"), "serve", stdin=subprocess.PIPE,
                  unprivileged=method.get("unprivileged")) as server:
        assert server.stdout.readline() == "ready\n"
        with recording(sh, *CLOCK, "--heap", "-p", server.pid, **method) as recorder:
            step(server)
            recorder.process.send_signal(signal.SIGINT)
            assert "where resident memory grew" in recorder.finish()
    asked, live = by_leaf(sh, "heap-alloc"), by_leaf(sh, "heap-live")
    assert live["keep_pages"] == pytest.approx(KEPT, rel=0.1)
    assert asked["drop_pages"] > KEPT and "drop_pages" not in live


def test_a_static_program_is_measured_by_its_resident_memory(sh):
    source = (TESTS / "workloads" / "leaky.c").read_text()
    program = build(sh, "cc", "static", source, "-static", *CFLAGS)
    done = sh.dwell("record", "--heap", program, 20000, preexec_fn=without_huge_pages)
    assert "./static is statically linked" in done.stderr
    assert sum(by_leaf(sh, "heap-live").values()) == pytest.approx(20000 * 1024, rel=0.3)
    assert "static is statically linked, so --heap misses" in record(
        sh, "--heap", "sh", "-c", "./static 1; true").stderr


@pytest.mark.root
@pytest.mark.bpf
def test_a_setuid_program_is_measured_to_its_end(sh):
    program = sh / sh.program("allocating")
    os.chown(program, NOBODY, NOBODY)
    program.chmod(0o4755)
    if os.statvfs(program).f_flag & os.ST_NOSUID:
        pytest.skip("the folder is mounted nosuid")
    said = sh.run("sh", "-c", '(sleep 1.5; echo x) | "$0" record --heap ./allocating serve',
                  sh.tool).stderr
    assert "./allocating is setuid or setgid" in said
    stacks = folded(sh, "--event", "heap-live")
    kept = sum(size for stack, size in stacks.items() if {"main", "keep_pages"} <= set(stack))
    assert kept == pytest.approx(KEPT, rel=0.15)


def test_an_allocator_of_its_own_is_named(sh):
    done = sh.dwell("record", "--heap", build(sh, "cc", "own", OWN_ALLOCATOR),
                    preexec_fn=without_huge_pages)
    assert "./own brings its own allocator, jemalloc" in done.stderr
    assert by_leaf(sh, "heap-live")["fill"] > 8 << 20


def test_a_child_without_the_library_gets_a_note(sh):
    said = record(sh, "--heap", "env", "-i", sh.program("allocating")).stderr
    assert "allocating started without the preloaded library" in said


@pytest.mark.parametrize("words, reason", [
    (["--heap=0"], "out of range"), (["--heap=lots"], "lots"),
    (["-e", "cpu-clock/name=heap-alloc/"], "choose another name"),
    (["--heap", "--no-inherit"], "exclude each other")])
def test_bad_settings_are_refused(sh, words, reason):
    assert reason in sh.refused("record", *words, "true")


@pytest.mark.statistical
def test_the_summary_names_the_leak_and_the_busiest(sh):
    said = sh.dwell("run", "--heap", "--json", sh.program("leaky")).stderr
    heap = json.loads(said.splitlines()[-1])["heap"]
    leak, peak, allocated = heap["answer"]
    assert leak.startswith("Likely leak: keep_record only grows")
    assert "by keep_record" in peak and "by build_reply" in allocated
    assert heap["peak_bytes"] == pytest.approx(100000 * 1024, rel=0.25)
    assert [row["name"] for row in heap["functions"] if row["only_grows"]] == ["keep_record"]


def test_what_is_held_from_the_start_is_no_leak(sh):
    said = sh.dwell("run", "--heap", build(sh, "cc", "settled", SETTLED)).stderr
    assert "no share grows steadily" in said and "Likely leak" not in said


@pytest.mark.statistical
def test_diff_tells_more_bytes_from_noise(sh):
    for name, rounds in (("a", 20000), ("b", 20000), ("c", 50000)):
        record(sh, "--heap=128K", "-o", name, sh.program("leaky"), rounds, 16)

    def leak_row(other):
        table = sh.dwell("diff", "a", other).stdout.partition("heap-live")[2]
        return next(line for line in table.splitlines() if "keep_record" in line)

    assert "noise" in leak_row("b")
    # Its share is the same, about all.
    assert re.match(r" *[12]\d(\.\d)? MB +\+[23]\d(\.\d)? MB .* grew ", leak_row("c"))


def test_report_shows_bytes(sh):
    record(sh, "--heap", sh.program("allocating"), "functions")
    table = sh.dwell("report", "--stdio", "--no-children", "-g", "none").stdout
    assert re.search(r"% +24 MB .* drop_realloc$", table, re.M)


@needs_go
def test_pprof_has_the_usual_names(sh):
    record(sh, "--heap", sh.program("allocating"), "functions")
    sh.dwell("export", "--format", "pprof", "-o", "profile.pb.gz")
    top = {index: pprof(sh, "-top", f"-sample_index={index}")
           for index in ("alloc_space", "inuse_space")}
    assert "drop_malloc" in top["alloc_space"] and "drop_malloc" not in top["inuse_space"]
    assert "8MB" in next(line for line in top["inuse_space"].splitlines() if "keep_malloc" in line)


@pytest.mark.perf
def test_stock_perf_reads_both_events(sh):
    record(sh, "--heap", sh.program("allocating"), "functions")
    kept = [(sample.event, sample.period) for sample in sh.samples(tool="perf")
            if sample.frames[:1] == ["keep_malloc"]]
    assert kept == [("heap-alloc", KEPT), ("heap-live", KEPT)]


@pytest.mark.root
@pytest.mark.bpf
@pytest.mark.statistical
def test_blocks_have_the_frames_of_python(sh):
    if not os.path.exists("/usr/bin/python3"):
        pytest.skip("needs python3")
    script = ("import time\ndef hoard(): return bytearray(8 << 20)\n"
              "time.sleep(0.5); sum(range(10**6)); time.sleep(0.2); hoard(); time.sleep(0.2)")
    said = sh.dwell("record", "--heap", "/usr/bin/python3", "-c", script).stderr
    assert "PYTHONMALLOC=malloc" in said
    stacks = folded(sh, "--event", "heap-alloc", "--frames", "own")
    assert sum(size for stack, size in stacks.items() if stack[-1] == "hoard") == exactly_kept
