"""Go has whole stacks across the runtime's own stack and C, and lines even when it is stripped."""
import os
import re
import shutil
import tempfile

import pytest

import installed
from harness import TESTS, share

SOURCE = TESTS / "programs" / "go"
RECORD = ("record", "-q", "-e", "cpu-clock", "-g", "-F", "1999")
STRIPPED = "-ldflags=-s -w"
# Compiling the standard library takes seconds, so the cases share what Go has compiled.
GO_ENV = {"GOCACHE": f"{tempfile.gettempdir()}/dwell-tests-go-{os.geteuid()}", "CC": "cc",
          "CGO_ENABLED": "1", "GOFLAGS": "-buildvcs=false", "GOTOOLCHAIN": "local"}
MAIN = ["runtime.goexit", "runtime.main", "main.main"]
CALLBACK = ["runtime.cgocall", "runtime.asmcgocall", "call_back", "crosscall2", "main.calledBack"]
# Each is how some stacks go, from their root, with other frames in between.
ON_TWO_STACKS = [
    [*MAIN, "main.readClock", "time.Now"],
    [*MAIN, "main.allocate", "runtime.mallocgc", "runtime.systemstack"],
    ["runtime.goexit", "main.descend", "runtime.morestack", "runtime.copystack"],
    [*MAIN, "main.faultOnce", "main.load", "runtime.sigpanic"],
    [*MAIN, "main.callC", "runtime.asmcgocall", "spin_in_c"],
    [*MAIN, "main.beCalledBack", *CALLBACK, *CALLBACK, "main.compute"],
    ["in_thread", "call_back", "main.calledBack", "main.compute"],
]


def build(sh, go, *flags, env=None):
    sh.run("env", "-C", SOURCE, go, "build", "-o", sh / "program", *flags,
           env={**GO_ENV, **(env or {})}, timeout=300)


def goes(frames, names):
    callers = (frame.removesuffix(".abi0") for frame in reversed(frames))
    return all(name in callers for name in names)


def check_stacks(sh, ways):
    samples = [s for s in sh.samples() if any(f.startswith("runtime.") for f in s.frames)]
    assert share(samples, lambda s: "[truncated]" in s.frames) < 2
    for names in ways:
        assert any(goes(s.frames, names) for s in samples), names
    for leaf, callers in (("main.compute", {"main.main", "main.calledBack"}),
                          ("main.readClock", {"main.main"})):
        assert {s.frames[s.frames.index(leaf) + 1] for s in samples if leaf in s.frames} <= callers


def place_of(comment):
    lines = (SOURCE / "main.go").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(comment))


def check_lines(sh):
    text = sh.dwell("script", "-F", "ip,sym,srcline").stdout
    assert re.search(rf"main\.step\b.*\n\s*\S*main\.go:{place_of('inlined line')}\b.*\n"
                     rf".*main\.compute\b.*\n\s*\S*main\.go:{place_of('call line')}\b", text)


@pytest.mark.statistical
@pytest.mark.root
@pytest.mark.parametrize("go", installed.versions("go"))
def test_stacks_cross_the_system_stack_and_c(sh, go):
    build(sh, go, "-ldflags=-w")
    sh.dwell(*RECORD, "./program")
    check_stacks(sh, ON_TWO_STACKS)
    check_lines(sh)


@pytest.mark.statistical
@pytest.mark.guest
@pytest.mark.guest_only
@pytest.mark.bpf
def test_stacks_on_other_kernels_and_processors(sh):
    sh.dwell("record", "-q", "-e", "cpu-clock", "-g", "-F", "299", sh.program("go_stacks"), "1s")
    check_stacks(sh, ON_TWO_STACKS)
    # An emulated CPU takes interrupts only after jumps, so never at the inlined line.
    text = sh.dwell("script", "-F", "ip,sym,srcline").stdout
    assert re.search(r"main\.compute\b.*\n\s*\S*main\.go:\d", text)


@pytest.mark.statistical
@pytest.mark.slow
@pytest.mark.parametrize("flags, env", [
    pytest.param([STRIPPED], {}, id="external"),
    pytest.param([STRIPPED], {"CGO_ENABLED": "0"}, id="internal"),
    pytest.param(["-buildmode=pie", STRIPPED], {"CGO_ENABLED": "0"}, id="internal-pie"),
    pytest.param(["-buildmode=pie", f"{STRIPPED} -extldflags=-fuse-ld=lld"], {}, id="lld-pie")])
def test_a_stripped_program_has_names_lines_and_inlined_functions(sh, flags, env):
    if "lld" in flags[-1] and not shutil.which("ld.lld"):
        pytest.skip("needs lld")
    build(sh, installed.program("go", "go=1.26"), *flags, env=env)
    sh.dwell(*RECORD, "./program", "30ms")
    assert any(s.frames == ["main.compute", *reversed(MAIN)] for s in sh.samples())
    check_lines(sh)


@pytest.mark.statistical
def test_without_bpf_the_other_stack_is_marked_as_cut(sh):
    build(sh, installed.program("go"))
    sh.dwell(*RECORD, "./program", "50ms", unprivileged=True)
    samples = sh.samples()
    assert any(goes(s.frames, [*MAIN, "main.compute"]) for s in samples)
    assert {s.frames[-1] for s in samples if s.frames[0] == "spin_in_c"} == {"[truncated]"}


@pytest.mark.statistical
@pytest.mark.slow
def test_go_optimizes_by_the_pprof_export(sh):
    go = installed.program("go", "go=1.26")
    build(sh, go, STRIPPED)
    sh.dwell(*RECORD, "./program", "50ms")
    sh.dwell("export", "--format", "pprof", "-o", "cpu.pprof")
    # This is the step of 'go build -pgo' that reads the profile. It lists calls, each with its
    # line counted from the start of the caller.
    calls = sh.run(go, "tool", "preprofile", "-i", "cpu.pprof", env=GO_ENV, timeout=300).stdout
    distance = place_of("call line") - place_of("outer function")
    assert re.search(rf"^main\.compute\nmain\.step\n{distance} \d+$", calls, re.M)
