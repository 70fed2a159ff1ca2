"""HotSpot's frames."""
import os
import re
import subprocess

import pytest

import installed
from harness import TESTS
from recording import health
from test_python import RECORD, folded

MIXED = TESTS / "programs" / "Mixed.java"
HOT_LINE = 1 + next(at for at, text in enumerate(MIXED.read_text().splitlines()) if "hot" in text)
# HotSpot knows what is inlined only at calls and safepoints, so these are to have real frames.
REAL_CALLS = ("-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Mixed$*::grow")
NEXT_SHAPE = {"Circle": "Square", "Square": "Star", "Star": "Circle"}


@pytest.fixture(scope="module")
def classes(programs):
    folder = programs.folder / "classes"
    subprocess.run([installed.program("javac"), "--release", "11", "-d", folder, MIXED], check=True)
    return folder


def record(sh, classes, *words, java=None, **options):
    for compiled in classes.iterdir():
        (sh / compiled.name).write_bytes(compiled.read_bytes())
    sh.dwell("record", *RECORD, "--", java or installed.program("java"),
             "-XX:-UsePerfData", "-XX:+UseG1GC", *REAL_CALLS, *words, **options)
    os.chown(sh / "perf.data", os.getuid(), os.getgid())
    return folded(sh)


def own(stack):
    return tuple(name[len("Mixed"):].lstrip(".$") for name in stack
                 if name.startswith("Mixed") and "ambda" not in name)


def check_kinds(sh, stacks):
    whole = [stack for stack, _ in stacks if "[truncated]" not in stack]
    assert {own(stack) for stack in whole if "Mixed.burn" in stack} == {
        ("main", "repeat", "inlined", "burn"),
        ("main", "throughTheVm", "Lazy.<clinit>", "repeat", "inlined", "burn")}
    assert all(re.search(r"Class\.forName0;.*;Mixed\$Lazy", ";".join(stack))
               for stack in whole if "Mixed$Lazy.<clinit>" in stack)
    # No frame is skipped or made up between two calls.
    chains = [chain for chain in map(own, whole) if any(name.endswith(".grow") for name in chain)]
    assert len(chains) > 5
    for chain in chains:
        shapes = [name.split(".")[0] for name in chain[2:]]
        assert chain[:2] == ("repeat", "dispatch") and len(shapes) <= 6, chain
        assert shapes[1:] == [NEXT_SHAPE[shape] for shape in shapes[:-1]], chain
    own_ns = [(stack, ns) for stack, ns in stacks if own(stack)]
    assert (sum(ns for stack, ns in own_ns if "[truncated]" in stack)
            < 0.03 * sum(ns for _, ns in own_ns))
    lines = sh.dwell("script", "--frames", "own", "-F", "ip,sym,srcline").stdout
    in_burn = re.findall(r"Mixed\.burn\s+Mixed\.java:(\d+)", lines)
    assert in_burn.count(str(HOT_LINE)) > 0.9 * len(in_burn) > 0


@pytest.mark.statistical
@pytest.mark.parametrize("java", installed.versions("java", "openjdk"))
def test_compiled_and_inlined_methods_lie_among_the_native_frames(sh, classes, java):
    check_kinds(sh, record(sh, classes, "Mixed", "kinds", java=java))
    assert "a-pool-of-workers-number-7" in sh.dwell("script", "-G", "-F", "comm").stdout


@pytest.mark.statistical
@pytest.mark.parametrize("flag", ["-Xint", "-XX:TieredStopAtLevel=1"])
def test_each_way_of_running_java_gives_the_same_stacks(sh, classes, flag):
    check_kinds(sh, record(sh, classes, flag, "Mixed", "kinds"))


@pytest.mark.statistical
def test_java_needs_no_privileges(sh, classes):
    check_kinds(sh, record(sh, classes, "Mixed", "kinds", unprivileged=True))


@pytest.mark.statistical
def test_hotspots_own_switches_show_no_frame_twice_and_the_source_is_found(sh, classes):
    switches = ("-XX:+PreserveFramePointer", "-XX:+UnlockDiagnosticVMOptions",
                "-XX:+DumpPerfMapAtExit")
    stacks = record(sh, classes, *switches, "Mixed", "kinds")
    pid = sh.dwell("script", "-G", "-F", "pid").stdout.split()[0]
    os.remove(f"/tmp/perf-{pid}.map")
    check_kinds(sh, stacks)
    assert all(";".join(stack).count("Mixed.burn") <= 1 for stack, _ in stacks)
    (sh / "src/main/java").mkdir(parents=True)
    (sh / "src/main/java/Mixed.java").write_text(MIXED.read_text())
    (sh / "src/main/java/Mixed.java").chmod(0o600)
    assert "// hot line" in sh.dwell("annotate", "--stdio", "Mixed.burn").stdout


@pytest.mark.statistical
def test_a_method_keeps_its_name_when_its_class_is_unloaded(sh, classes):
    record(sh, classes, "Mixed", "reuse")
    found = re.findall(r"Tenant(\d+)\.work(\d+)", sh.dwell("script", "-F", "ip,sym").stdout)
    order = [int(tenant) for tenant, work in found if tenant == work]
    assert len(order) == len(found) and order == sorted(order) and len(set(order)) > 10


@pytest.mark.statistical
@pytest.mark.slow
@pytest.mark.parametrize("version", [21, 25])
def test_a_virtual_threads_frozen_frames_are_counted_as_cut(sh, classes, version):
    stacks = record(sh, classes, "Mixed", "virtual",
                    java=installed.program("java", f"openjdk={version}"))
    assert {own(stack) for stack, _ in stacks if "Mixed.burn" in stack} == {("napThenBurn", "burn")}
    cut = health(sh)["cut_stacks"]
    assert cut["frozen"] > 20 and cut["no_rule"] < cut["frozen"] / 4


@pytest.mark.root
def test_a_vm_that_is_stuck_shows_where(sh, classes):
    with sh.start(installed.program("java"), "-XX:-UsePerfData", "-cp", classes, "Mixed", "stuck",
                  stdin=subprocess.PIPE) as target:
        target.stdout.readline()
        sh.dwell("record", *RECORD, "--off-cpu", "-p", target.pid, "--", "sleep", 0.3)
    waits = [";".join(stack) for stack, _ in folded(sh, "--event", "offcpu-time")]
    assert any(re.search(r"JavaMain;.*;Mixed\.main;.*java\.io\.FileInputStream\.readBytes;.*read",
                         stack) for stack in waits)
    assert not health(sh)["language_stacks"].get("unknown_version")
