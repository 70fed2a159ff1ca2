"""CPython's own frames, and what all runtimes share."""
import re
import shutil
import subprocess

import pytest

import installed
from harness import TESTS, share, wait_until
from recording import health, recording, thread_states

pytestmark = pytest.mark.root
MIXED = TESTS / "programs" / "mixed.py"
HOT_LINE = 1 + next(at for at, text in enumerate(MIXED.read_text().splitlines()) if "hot" in text)
RECORD = ("-e", "cpu-clock", "-g", "-F", 999)
VERSIONS = pytest.mark.parametrize("python", [
    *installed.versions("python3", "python"),
    *installed.versions("python3", "python-freethreading")[1:]])


def record(sh, case, *options, python=None, **settings):
    shutil.copy(MIXED, sh.folder)
    command = python or [installed.program("python3")]
    return sh.dwell("record", *RECORD, *options, "--", *command, "mixed.py", case, **settings)


def folded(sh, *options):
    """Pairs of a stack, root first, and its weight."""
    lines = sh.dwell("export", "--format", "folded", *options).stdout.splitlines()
    return [(line.rpartition(" ")[0].split(";")[1:], int(line.split()[-1])) for line in lines]


def own(stack):
    """mixed.py's functions, without the class that versions before 3.11 do not know."""
    return tuple(name.rpartition(".")[2] for name in stack if name.startswith("mixed."))


@pytest.mark.statistical
@pytest.mark.guest
@pytest.mark.bpf
@VERSIONS
def test_methods_generators_and_coroutines_lie_among_the_native_frames(sh, python):
    record(sh, "kinds", python=[python])
    stacks = [stack for stack, _ in folded(sh) if "mixed.burn" in stack]
    assert {own(stack) for stack in stacks} == {
        ("<module>", "kinds", "__init__", "größe", "burn"),
        ("<module>", "kinds", "produce", "burn"),
        ("<module>", "kinds", "outer", "inner", "burn")}
    assert {stack[0] for stack in stacks} == {"_start"}
    # sorted() is C code between two methods.
    called_back = [";".join(stack) for stack in stacks if "größe" in own(stack)]
    assert all(re.search(r"__init__;([^;]+;)+mixed\.(Shop\.)?größe", text) for text in called_back)
    listing = sh.dwell("annotate", "--stdio", "burn").stdout
    shares = {int(line): float(percent)
              for percent, line in re.findall(r"^ +([\d.]+) : (\d+) ", listing, re.M)}
    assert max(shares, key=shares.get) == HOT_LINE and "# hot line" in listing


@pytest.mark.statistical
@VERSIONS
def test_a_call_that_is_beginning_or_ending_makes_up_no_frames(sh, python):
    record(sh, "darting", "-F", 4999, python=[python])
    found = {own(stack) for stack, _ in folded(sh) if "[unknown]" not in stack}
    outer = ("<module>", "darting")
    assert found - {(), outer[:1], outer} == {
        (*outer, "relay"), (*outer, "relay", "count"), (*outer, "same")}
    counts = health(sh)["language_stacks"]
    assert not counts["depth_limit"] and counts["unreadable"] < 0.02 * counts["whole"]


@pytest.mark.statistical
@VERSIONS
def test_a_wait_for_the_gil_is_blamed_on_its_holder(sh, python):
    record(sh, "gil", "--off-cpu", python=[python], env={"PYTHON_GIL": "1"})
    waits = [(stack, ns) for stack, ns in folded(sh, "--event", "offcpu-time", "--wakers",
                                                 "--label", "reason=GIL") if "mixed.nap" in stack]
    blamed = sum(ns for stack, ns in waits if "mixed.hog" in stack[stack.index("--"):])
    # On a busy machine the holder may get no CPU, and so no sample, during a wait.
    assert blamed > 0.1e9 and blamed > 0.5 * sum(ns for _, ns in waits)


@pytest.mark.statistical
@VERSIONS
def test_a_function_keeps_its_name_when_its_memory_is_reused(sh, python):
    record(sh, "fleeting", python=[python])
    text = sh.dwell("script", "--frames", "own", "-F", "ip,sym,srcline").stdout
    found = re.findall(r"made_(\d+)\s+<string>:(\d+)", text)
    assert len({number for number, _ in found}) > 50
    assert all(int(line) in (1, int(number) - 98) for number, line in found)
    order = [int(number) for number, _ in found]
    assert order == sorted(order)


@pytest.mark.statistical
def test_children_are_followed_across_fork_and_exec(sh):
    record(sh, "family")
    assert {own(stack) for stack, _ in folded(sh) if "mixed.burn" in stack} == {
        ("<module>", "family", "in_child", "burn"), ("<module>", "hog", "burn")}


@pytest.mark.statistical
def test_a_stack_that_is_too_deep_says_so(sh):
    record(sh, "deep")
    stacks = [stack for stack, _ in folded(sh) if "mixed.burn" in stack]
    assert stacks and all(stack[stack.index("mixed.descend") - 1] == "[unknown]"
                          and stack.count("mixed.descend") > 1000 for stack in stacks)
    assert health(sh)["language_stacks"]["depth_limit"] >= len(stacks)


@pytest.mark.guest
@pytest.mark.bpf
def test_a_process_that_is_stuck_shows_where(sh):
    with sh.start(installed.program("python3"), MIXED, "stuck", stdin=subprocess.PIPE) as target:
        target.stdout.readline()
        wait_until(lambda: thread_states(target.pid) == ["S"])
        sh.dwell("record", *RECORD, "--off-cpu", "-p", target.pid, "--", "sleep", 0.3)
    assert {own(stack) for stack, _ in folded(sh, "--event", "offcpu-time")} == {
        ("<module>", "stuck")}


def test_a_process_in_another_pid_namespace_is_read(sh):
    with sh.start("unshare", "--pid", "--fork", "--mount-proc", "sh", "-c",
                  f"read go; {installed.program('python3')} {MIXED} hog",
                  stdin=subprocess.PIPE) as outer:
        children = f"/proc/{outer.pid}/task/{outer.pid}/children"
        shell = wait_until(lambda: sh.run("cat", children).stdout.strip())
        with recording(sh, *RECORD, "-p", shell) as recorder:
            outer.communicate("\n")
            recorder.finish()
    assert ("<module>", "hog", "burn") in {own(stack) for stack, _ in folded(sh)}


def test_frames_chooses_what_is_shown(sh):
    record(sh, "kinds")
    native = [stack for stack, _ in folded(sh, "--frames", "native")]
    assert not any(map(own, native)) and any("_PyEval_EvalFrameDefault" in s for s in native)
    mine = [stack for stack, _ in folded(sh, "--frames", "own") if "mixed.burn" in stack]
    assert mine and all(len(own(stack)) == len(stack) for stack in mine)
    table = sh.dwell("report", "--stdio", "-q", "--no-children", "-g", "none", "-s", "dso,sym",
                     "--frames", "own").stdout
    assert re.match(r"\s*[\d.]+%\s+\[python\]\s+\[\.\] mixed\.burn", table)
    assert "use all, native or own" in sh.refused("script", "--frames", "python")


@pytest.mark.statistical
@pytest.mark.perf
def test_the_frames_survive_inject_and_perf_steps_over_them(sh):
    record(sh, "hog", "--off-cpu")
    sh.dwell("inject", "-i", "perf.data", "-o", "copy.data")
    assert folded(sh, "-i", "copy.data") == folded(sh)
    theirs = sh.samples(tool="perf")
    assert len(theirs) == len(sh.samples())
    assert share(theirs, lambda sample: "_PyEval_EvalFrameDefault" in sample.frames) > 50


@pytest.mark.statistical
def test_the_runtimes_own_switch_shows_no_frame_twice(sh):
    record(sh, "kinds", python=[installed.program("python3", "python=3.13"), "-X", "perf"])
    stacks = [stack for stack, _ in folded(sh) if "mixed.burn" in stack]
    assert stacks and not [name for stack in stacks for name in stack[:-1] if "py::" in name]
    assert any("py::burn" in ";".join(stack) for stack, _ in folded(sh, "--frames", "native"))


def test_without_bpf_one_note_names_the_switch(sh):
    said = record(sh, "hog", env={"DWELL_NO_BPF": "1"}).stderr
    assert said.count("-X perf") == 1 and "takes BPF" in said
    counts = health(sh)["language_stacks"]
    assert counts["no_bpf"] > 0 and counts["whole"] == 0
    assert any("_PyEval_EvalFrameDefault" in stack for stack, _ in folded(sh))


def test_a_version_that_is_not_known_gets_a_note(sh):
    (sh / "future.c").write_text("""
        const unsigned long Py_Version = 0x036300f0;
        long _PyRuntime[64] = {1};
        void _PyEval_EvalFrameDefault(void) { for (volatile int i = 0; i < 50000000; i++); }
        int main(void) { _PyEval_EvalFrameDefault(); }""")
    sh.run("cc", "-o", "python3.99", "future.c")
    assert "cannot read the frames of CPython 3.99" in sh.dwell(
        "record", *RECORD, "./python3.99").stderr
    assert health(sh)["language_stacks"]["unknown_version"] > 0


def test_a_target_cannot_have_a_private_file_shown_as_its_source(sh):
    (sh / "secret").write_text("hidden\n" * 9)
    (sh / "link.py").symlink_to("secret")
    shutil.copy(MIXED, sh.folder)
    for name in ("secret", "mixed.py"):
        (sh / name).chmod(0o600)
    (sh / "claims.py").write_text(
        "for path in 'secret', 'link.py': exec(compile('sum(range(3000000))', path, 'exec'))\n"
        "import sys; sys.argv[1:] = ['in_child']; import mixed")
    sh.dwell("record", *RECORD, installed.program("python3"), "claims.py")
    listing = sh.dwell("annotate", "--stdio", "--frames", "own").stdout
    assert "secret:1" in listing and "link.py:1" in listing and "hidden" not in listing
    assert "# hot line" in listing


def test_a_module_in_a_package_has_its_whole_name(sh):
    (sh / "shop/views").mkdir(parents=True)
    for package in ("shop", "shop/views"):
        (sh / package / "__init__.py").touch()
    shutil.copy(MIXED, sh / "shop/views/cart.py")
    sh.dwell("record", *RECORD, installed.program("python3"), "-m", "shop.views.cart", "in_child")
    assert any("shop.views.cart.burn" in stack for stack, _ in folded(sh))
