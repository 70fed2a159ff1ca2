"""Code in unusual places gets its names, and dwell lets go of what no process maps."""
import collections
import platform
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import CFLAGS, TESTS, share, wait_until

RECORD = ("record", "-q", "-e", "cpu-clock:u", "-g")
on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="holds x86-64 code")


def needs_linker(linker):
    if not shutil.which(f"ld.{linker}"):
        pytest.skip(f"needs {linker}")


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
def test_attaching_to_code_that_was_moved_to_anonymous_memory(sh, linker):
    needs_linker(linker)
    sh.run("cc", *CFLAGS, f"-fuse-ld={linker}", "-o", "moved", TESTS / "programs" / "moved_code.c")
    with sh.start("./moved") as server:
        assert server.stdout.readline() == "moved\n"
        sh.dwell(*RECORD, "-F", "4999", "-p", server.pid, "--", "sleep", "0.2")
    assert share(sh.samples(), lambda s: s.frames[:3] == ["leaf", "middle", "main"]) > 90


@on_x86
@pytest.mark.statistical
@pytest.mark.parametrize("keeps_dump", [True, False])
def test_thousands_of_functions_at_one_address_keep_their_own_samples(sh, keeps_dump):
    sh.dwell(*RECORD, "-F", "4999", sh.program("generate"), "dump", 0, 20000)
    if not keeps_dump:
        next(sh.folder.glob("jit-*.dump")).unlink()
    numbers = [int(s.frames[0].split("_")[1]) for s in sh.samples()
               if s.frames[0].startswith("function_")]
    assert len(numbers) > 50 and numbers == sorted(numbers)
    assert max(collections.Counter(numbers).values()) < len(numbers) / 10


STUB_CALLER = """#include <stdlib.h>
static long same(long number) { return number; }
static void *choose(void) { return same; }
long chosen(long) __attribute__((ifunc("choose")));
int main(void)
{
    volatile long sum = 0;
    for (long i = 0; i < 15000000; i++) sum += chosen(i) + labs(i);
}"""


@pytest.mark.statistical
@pytest.mark.libraries
@pytest.mark.parametrize("linker, flags", [
    ("bfd", ""), ("bfd", "-static"), ("gold", ""), ("lld", ""), ("lld", "-static"), ("mold", ""),
    pytest.param("bfd", "-fcf-protection -Wl,-z,ibtplt", marks=on_x86),
    pytest.param("lld", "-Wl,-z,retpolineplt", marks=on_x86)])
def test_stubs_are_named_after_their_targets(sh, linker, flags):
    needs_linker(linker)
    (sh / "caller.c").write_text(STUB_CALLER)
    sh.run("cc", "-O1", "-fno-builtin", f"-fuse-ld={linker}", *flags.split(), "caller.c")
    stacks, stubs = [], {"chosen@plt", "labs@plt"}
    for _ in range(12):  # Some CPUs seldom take an interrupt in a stub of one instruction.
        sh.dwell(*RECORD, "-F", "9999", "./a.out")
        stacks += [s.frames for s in sh.samples() if "main" in s.frames]
        if stubs & {frames[0] for frames in stacks}:
            break
    assert stubs & {frames[0] for frames in stacks}
    assert not [frames for frames in stacks if frames[0].startswith(("[unknown]", "a.out+"))]


LOST_FRAME = r"""__asm__("lost: mov %rsp, %r11; and $-32, %rsp;"
        "1: imul %rax, %rax; dec %rdi; jnz 1b; mov %r11, %rsp; ret");
void lost(long);
__attribute__((noinline)) void caller(void) { lost(50000000); __asm__ volatile(""); }
int main(void) { caller(); return 0; }"""


@on_x86
def test_assembly_that_cannot_be_unwound_does_not_skip_its_caller(sh):
    (sh / "lost.c").write_text(LOST_FRAME)
    sh.run("cc", "-O2", "-fno-omit-frame-pointer", "lost.c")
    sh.dwell(*RECORD, "-F", "4999", "./a.out")
    callers = {s.frames[1] for s in sh.samples() if s.frames[0] == "lost"}
    assert callers and callers <= {"caller", "[truncated]"}


@pytest.mark.statistical
def test_files_of_exited_processes_are_closed_and_keep_their_names(sh):
    """More programs come and go than dwell remembers. They are too large for it to copy."""
    (sh / "brief.c").write_text(
        "volatile int sum; int main(void) { while (++sum < 2000000); return 0; }")
    sh.run("cc", "-o", "brief", "brief.c")
    script = """truncate -s 5M brief
    for n in $(seq 150); do cp brief copy-$n; ./copy-$n; done; rm copy-*; echo deleted; read end"""
    with sh.start(sh.tool, *RECORD, "-F", "4999", "sh", "-c", script,
                  stdin=subprocess.PIPE) as recorder:
        assert recorder.stdout.readline() == "deleted\n"
        wait_until(lambda: "copy-" not in Path(f"/proc/{recorder.pid}/maps").read_text())
        recorder.communicate("\n")
    listed = sh.dwell("buildid-list").stdout
    assert "copy-" in listed
    assert len({s.comm for s in sh.samples() if s.frames[0] == "main"}) > 100
