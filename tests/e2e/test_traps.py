"""Every program in tests/traps gets the stacks that its first comment names."""
import platform
import re
import shlex
import shutil
from pathlib import Path

import pytest

from harness import TESTS, share

TRAPS = sorted((TESTS / "traps").glob("*.c"))
# These need the whole stack, where an ordinary user gets a copy of its top.
NEED_BPF = {"altstack", "sparse"}
RECORD = ("record", "-e", "cpu-clock", "--call-graph", "dwarf", "-F", "1999")


def said(source, key):
    return re.findall(rf"^ \* {key}: (.*?)(?: \*/)?$", source.read_text(), re.M)


def is_under(frames, names):
    callers = reversed(frames)
    return all(name in callers for name in names)


def build(sh, source):
    text = source.read_text()
    if "x86-64" in text and platform.machine() != "x86_64":
        pytest.skip("holds x86-64 code")
    if "-fuse-ld=lld" in text and not shutil.which("ld.lld"):
        pytest.skip("needs lld")
    script = "\n".join(said(source, "build")) or "$CC -o trap $SOURCE"
    compiler = f"cc -O2 -g -fomit-frame-pointer -pthread -I{source.parent}"
    sh.run("sh", "-ec", script, env={"SOURCE": str(source), "CC": compiler})
    return shlex.split("".join(said(source, "run")) or "./trap")


def check(sh, source):
    samples = sh.samples()
    for tid in {sample.tid for sample in samples}:
        Path(f"/tmp/perf-{tid}.map").unlink(missing_ok=True)
    for names in (line.split(" > ") for line in said(source, "expect")):
        inside = [s for s in samples if names[-1] in s.frames and s.comm != "env"]
        assert len(inside) >= 20, {tuple(s.frames) for s in samples}
        wrong = [s for s in inside if not is_under(s.frames, names) or "[truncated]" in s.frames]
        assert share(inside, wrong.__contains__) <= 1, {tuple(s.frames) for s in wrong}
    for name in said(source, "forbid"):
        # A stray sample may catch the decoy while it is being made.
        assert sum(name in s.frames for s in samples) <= 1


@pytest.mark.statistical
@pytest.mark.parametrize("source", [
    pytest.param(path, id=path.stem, marks=[pytest.mark.root] * (path.stem in NEED_BPF))
    for path in TRAPS])
def test_trap(sh, source):
    sh.dwell(*RECORD, "--", *build(sh, source))
    check(sh, source)


@pytest.mark.statistical
@pytest.mark.parametrize("name", ["deleted", "signal"])
def test_trap_without_privileges(sh, name):
    source = TESTS / "traps" / f"{name}.c"
    sh.dwell(*RECORD, "--", *build(sh, source), unprivileged=True)
    check(sh, source)


@pytest.mark.statistical
@pytest.mark.perf
@pytest.mark.parametrize("name", ["coroutine", "debuglink", "jit", "trampoline", "vdso"])
def test_trap_in_a_recording_by_perf(sh, name):
    """Here the process is gone, so generated code cannot be read."""
    source = TESTS / "traps" / f"{name}.c"
    sh.run("perf", *RECORD, "-N", "--no-bpf-event", "-m", "4M", "-o", "perf.data", "--",
           *build(sh, source))
    check(sh, source)
