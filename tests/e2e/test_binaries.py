"""Code in unusual places gets its names, and dwell lets go of what no process maps."""
import collections
import platform
import shutil

import pytest

from harness import CFLAGS, TESTS, share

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
    sh.dwell(*RECORD, "-F", "9999", "./a.out")
    stacks = [s.frames for s in sh.samples() if "main" in s.frames]
    assert {"chosen@plt", "labs@plt"} & {frames[0] for frames in stacks}
    assert not [frames for frames in stacks if frames[0].startswith(("[unknown]", "a.out+"))]
