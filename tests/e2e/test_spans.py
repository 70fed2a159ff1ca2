"""--span times every call of a function, and --slower-than narrows a recording to the slow ones."""
import json
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import wait_until
from recording import CLOCK, recording

pytestmark = [
    pytest.mark.root,
    pytest.mark.skipif(not Path("/sys/bus/event_source/devices/uprobe").exists()
                       or not Path("/sys/kernel/btf/vmlinux").exists(),
                       reason="needs uprobes and BTF"),
]
SLEEP_NS = 30e6

THROWER = """
#include <stdexcept>
#include <unistd.h>
namespace shop {
template <class T> __attribute__((noipa)) int sell(T id) {
    if (id % 5 == 0) throw std::runtime_error("sold out");
    return id;
}
__attribute__((noipa)) int forgive(int id) {
    try { return sell(id) + 1; } catch (const std::exception &) { return 0; }
}
}
int main() {
    for (int id = 0; id < 100; id++) { shop::forgive(id); if (id == 0) usleep(200000); }
}
"""

# Stacks grow and move under the calls, and slow calls share their threads with quick ones.
GOROUTINES = """
package main
import ("sync"; "time")
var sink int
//go:noinline
func grow(n int) int { var pad [256]int; pad[n%256] = n; if n == 0 { return 0 }
    return grow(n-1) + pad[sink%256] }
//go:noinline
func quick() { for i := 0; i < 100000; i++ { sink++ } }
//go:noinline
func slow() { for end := time.Now().Add(60 * time.Millisecond); time.Now().Before(end); {
    for i := 0; i < 100000; i++ { sink++ } } }
//go:noinline
func handle(id int) { grow(50)
    if id == 0 { time.Sleep(400 * time.Millisecond); slow() } else { quick() } }
func main() {
    var group sync.WaitGroup
    for id := 0; id < 200; id++ {
        group.Add(1)
        go func(id int) { handle(id); group.Done() }(id)
        time.Sleep(time.Millisecond)
    }
    group.Wait()
}
"""


def span_flags(functions):
    return [word for function in functions.split() for word in ("--span", function)]


def run(sh, functions, *command):
    done = sh.dwell("run", "--json", *span_flags(functions), "--", *command)
    return json.loads(done.stderr.splitlines()[-1])["spans"]


def reported(sh, file="perf.data"):
    return json.loads(sh.dwell("report", "-i", file, "--spans", "--json").stdout)["spans"]


def folded(sh, *words):
    lines = sh.dwell("export", "--format", "folded", "--wall", "-o", "-", *words).stdout
    return [(stack, int(ns)) for stack, _, ns in (x.rpartition(" ") for x in lines.splitlines())]


@pytest.mark.statistical
def test_calls_are_counted_and_the_slow_ones_explained(sh):
    [span] = run(sh, "handle_request", sh.program("timed"), "requests", 200)
    assert (span["function"], span["calls"], span["notes"]) == ("handle_request", 200, [])
    assert sum(bar["calls"] for bar in span["histogram"]) == 200
    assert span["p50_ns"] < 1e6 and 0.98 * SLEEP_NS < span["p99_ns"] <= span["max_ns"]
    slowest = span["slowest"][0]
    assert slowest["running_ns"] + slowest["waiting_ns"] == span["max_ns"]
    assert slowest["waiting_ns"] > 0.9 * SLEEP_NS
    assert (slowest["cause_function"], slowest["cause_state"]) == ("back_off", "sleep")
    assert reported(sh)[0]["histogram"] == span["histogram"]
    assert "handle_request: 200 calls" in sh.dwell("report", "--spans").stdout

    slow = folded(sh, "--slower-than", "20ms")
    assert all(";main;" in stack and ";handle_request" in stack for stack, _ in slow)
    assert 3.9 * SLEEP_NS < sum(ns for _, ns in slow) < span["total_ns"] + 10e6
    assert any("main;back_off" in stack for stack, _ in folded(sh))
    assert "back_off" in sh.dwell("script", "--slower-than", "20ms").stdout
    assert not sh.dwell("script", "--slower-than", "1m").stdout
    rows = sh.dwell("report", "--stdio", "-g", "none", "--sort", "span,span_time").stdout
    assert "handle_request" in rows and " ms" in rows


@pytest.mark.guest
@pytest.mark.bpf
def test_recursion_counts_each_call_and_lists_the_outermost(sh):
    [span] = run(sh, "recurse", sh.program("timed"), "recurse", 40)
    assert (span["calls"], span["unfinished_calls"], len(span["slowest"])) == (40, 0, 1)
    assert span["p50_ns"] > 0.98 * SLEEP_NS


def test_tail_calls_are_followed_or_owned_up_to(sh):
    near, far = run(sh, "tail_call tail_call_to_library", sh.program("timed"), "tail")
    assert (near["calls"], near["notes"]) == (2, []) and near["total_ns"] > 2 * SLEEP_NS
    assert (far["calls"], far["cut_calls"]) == (2, 1) and far["max_ns"] > SLEEP_NS
    assert "tail call" in far["notes"][0]


@pytest.mark.guest
@pytest.mark.bpf
def test_a_call_that_is_jumped_out_of_has_no_time(sh):
    [span] = run(sh, "jump_out", sh.program("timed"), "jump", 100)
    assert (span["calls"], span["unfinished_calls"]) == (100, 25)


@pytest.mark.statistical
@pytest.mark.skipif(not shutil.which("c++"), reason="needs a C++ compiler")
def test_exceptions_pass_through(sh):
    sh.run("c++", "-O2", "-g", "-o", "shop", "-x", "c++", "-", input=THROWER)
    sell, forgive = run(sh, "shop::sell forgive", "./shop")
    assert (sell["calls"], sell["unfinished_calls"]) == (100, 20) and sell["max_ns"] < 200e6
    assert (forgive["calls"], forgive["unfinished_calls"]) == (100, 0)


@pytest.mark.statistical
@pytest.mark.skipif(not shutil.which("go"), reason="needs Go")
def test_go_calls_belong_to_their_goroutines(sh):
    (sh / "main.go").write_text(GOROUTINES)
    sh.run("go", "build", "-ldflags=-s", "-o", "server", "main.go", env={"CGO_ENABLED": "0"})
    handle, grow = run(sh, "handle main.grow", "./server")
    assert (handle["calls"], handle["unfinished_calls"]) == (200, 0)
    assert (grow["calls"], grow["unfinished_calls"]) == (200 * 51, 0)
    assert handle["slowest"][0]["waiting_ns"] > 390e6
    slow = [stack + ";" for stack, _ in folded(sh, "--slower-than", "450ms")]
    assert any("main.slow;" in stack for stack in slow)
    assert not any("main.quick;" in stack for stack in slow)


def test_children_are_timed_and_a_shell_may_start_them(sh):
    sh.dwell("record", *CLOCK, "--span", "brief", "sh", "-c", f"{sh.program('timed')} fork 5000")
    [span] = reported(sh)
    assert (span["calls"], span["notes"]) == (10000, [])
    assert sh.dwell("report", "--stdio").stdout and sh.run("perf", "report", "--stdio").stdout


def serving(sh):
    return sh.start("./timed", "serve", 50, stdin=subprocess.PIPE)


def ask(server):
    print(file=server.stdin, flush=True)
    assert "truth" in server.stdout.readline()


def code_of(pid):
    lines = Path(f"/proc/{pid}/maps").read_text().splitlines()
    text = next(line for line in lines if "r-xp" in line and line.endswith("/timed"))
    start, end = (int(address, 16) for address in text.split()[0].split("-"))
    with open(f"/proc/{pid}/mem", "rb") as memory:
        memory.seek(start)
        return memory.read(end - start)


@pytest.mark.parametrize("killed", [False, True])
def test_attaching_probes_no_bystander_and_leaves_no_probe(sh, killed):
    sh.program("timed")
    with serving(sh) as target, serving(sh) as bystander:
        assert target.stdout.readline() and bystander.stdout.readline()
        clean = code_of(target.pid)
        with recording(sh, *CLOCK, "--span", "handle_request", "-p", target.pid) as recorder:
            assert code_of(target.pid) != clean and code_of(bystander.pid) == clean
            ask(target)
            ask(bystander)
            (recorder.process.kill if killed else recorder.process.terminate)()
            recorder.process.wait()
        wait_until(lambda: code_of(target.pid) == clean)
        ask(target)
    assert killed or reported(sh)[0]["calls"] == 50


@pytest.mark.statistical
def test_the_parts_of_a_recording_add_up(sh):
    sh.dwell("record", *CLOCK, "--span", "handle_request", "--switch-output", "100ms",
             sh.program("timed"), "requests", 500)
    parts = [reported(sh, part) for part in sh.folder.glob("perf.data.*")]
    assert len(parts) > 1 and sum(span["calls"] for part in parts for span in part) == 500


@pytest.mark.parametrize("words, said", [
    ("--span handle_reqest", "the nearest are handle_request"),
    ("--span melted", "everywhere; mark it noinline, or time a function that it is in: mould"),
    ("--span absent.so:brief", "cannot open absent.so"),
    ("--span brief --span brief", "twice"),
    ("--span brief -C 0", "-a, -C or -G"),
])
def test_what_cannot_be_timed_is_refused(sh, words, said):
    assert said in sh.refused("record", *CLOCK, *words.split(), sh.program("timed"))
    assert not (sh / "perf.data").exists()


def test_reading_needs_spans_a_unit_and_a_file(sh):
    assert "sudo" in sh.refused("run", "--span", "brief", sh.program("timed"), unprivileged=True)
    sh.dwell("record", *CLOCK, "true")
    assert "record with --span" in sh.refused("report", "--slower-than", "1ms")
    assert "no unit" in sh.dwell("report", "--slower-than", "20", status=None).stderr
    data = sh.dwell("record", *CLOCK, "--span", "brief", "-o", "-", "./timed", "fork", errors=None)
    piped = sh.dwell("report", "--spans", "-i", "-", input=data.stdout, errors=None, status=1)
    assert b"from a pipe" in piped.stderr
