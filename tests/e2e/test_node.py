"""JavaScript's frames in Node."""
import re
import shutil
import subprocess

import pytest

import installed
from harness import TESTS, wait_until
from recording import health, thread_states

TIERS = TESTS / "programs" / "tiers.js"
RECORD = ("-e", "cpu-clock", "-g", "-F", 999)
VERSIONS = pytest.mark.parametrize("node", installed.versions("node", "nodejs"))
METHODS = pytest.mark.parametrize("method", [pytest.param({}, id="bpf", marks=pytest.mark.root),
                                             pytest.param({"DWELL_NO_BPF": "1"}, id="plain")])
FRAME = re.compile(r"^\t *\w+ (.*) \((.*)\)\n(?:  (.*):(\d+))?", re.M)


def line_of(comment):
    return 1 + next(at for at, text in enumerate(TIERS.read_text().splitlines()) if comment in text)


def known(node):
    version = subprocess.check_output([node, "--version"], text=True)
    if not 20 <= int(version[1:].split(".")[0]) <= 24:
        pytest.skip(f"dwell does not know Node {version}")
    return node


def record(sh, node, case, *flags, **settings):
    shutil.copy(TIERS, sh.folder)
    return sh.dwell("record", *RECORD, "--", known(node), *flags, "tiers.js", case, **settings)


def stacks(sh):
    """Each is a list of (function, binary, file, line), leaf first."""
    text = sh.dwell("script", "-f", "-F", "ip,sym,dso,srcline", "--max-stack", 1000).stdout
    return [FRAME.findall(block + "\n") for block in text.split("\n\n")]


def own(stack):
    return tuple(name for name, _, file, _ in reversed(stack) if file == "tiers.js")


def callers_of_burn(found):
    return {names[:names.index("burnFor")] for names in map(own, found)
            if "burn" in names and "burnFor" in names}


@pytest.mark.statistical
@METHODS
@VERSIONS
def test_methods_generators_and_callbacks_lie_among_the_native_frames(sh, node, method):
    said = record(sh, node, "kinds", env=method).stderr
    found = stacks(sh)
    top = "(top level of tiers.js)"
    assert callers_of_burn(found) == {
        (top, "kinds", "toJSON", "größe"), (top, "kinds", "produce"),
        ("kinds", f"(anonymous at tiers.js:{line_of('[0].forEach')})")}
    called_back = [stack for stack in found if "größe" in own(stack)]
    assert all(any("Json" in frame[0] for frame in stack) for stack in called_back)
    assert {int(line) for stack in called_back for name, _, _, line in stack
            if name == "toJSON"} == {line_of("calling line")}
    assert not re.search(r"no name(?!, in \S*libnode)", said)  # Debian strips that.
    assert health(sh)["language_stacks"]["whole"] > 0.8 * len(found)


@pytest.mark.statistical
@pytest.mark.parametrize("tier, flags", [
    ("Ignition", "--no-sparkplug --no-maglev --no-opt"),
    ("Sparkplug", "--always-sparkplug --no-maglev --no-opt"),
    ("TurboFan", "--no-maglev")])
def test_each_tier_has_lines_and_inlined_functions(sh, tier, flags):
    record(sh, installed.program("node"), "kinds", *flags.split())
    inner = [[(name, int(line)) for name, _, file, line in stack if file == "tiers.js"][:2]
             for stack in stacks(sh) if own(stack)[-2:] == ("burn", "step")]
    right = [("step", line_of("innermost line")), ("burn", line_of("hot line"))]
    assert inner.count(right) > max(20, len(inner) / 2)


@pytest.mark.statistical
@METHODS
def test_a_function_that_has_no_frame_yet_keeps_its_caller(sh, method):
    shutil.copy(TIERS, sh.folder)
    sh.dwell("record", *RECORD, "-F", 4999, known(installed.program("node")), "--always-sparkplug",
             "--no-maglev", "--no-opt", "tiers.js", "darting", env=method)
    chains = [own(stack)[1:] for stack in stacks(sh) if {"ping", "pong"} & set(own(stack))]
    assert len(chains) > 300
    assert set(chains) <= {("darting", "ping", "pong", "ping", "pong")[:n] for n in range(2, 6)}


@pytest.mark.statistical
def test_maglevs_calls_have_lines_and_inlined_functions(sh):
    (sh / "calls.js").write_text("""function leaf() { return JSON.stringify(new Array(200)); }
        function inlined() {
            return leaf(); }
        function outer() { for (let i = 0; i < 2; i++)
            inlined(); }
        %NeverOptimizeFunction(leaf); [inlined, outer].map(f => %PrepareFunctionForOptimization(f));
        outer(); %OptimizeMaglevOnNextCall(outer);
        for (let i = 0; i < 20000; i++) outer();
        setTimeout(() => {}, 100);""")
    node = installed.program("node", "nodejs=24")
    flags = ("--allow-natives-syntax", "--no-turbofan", "--no-use-osr")
    sh.dwell("record", *RECORD, node, *flags, "calls.js")
    found = [[(name, line) for name, _, file, line in stack if file == "calls.js"][:3]
             for stack in stacks(sh) if any("JsonStringify" in frame[0] for frame in stack)]
    right = [("leaf", "1"), ("inlined", "3"), ("outer", "5")]
    assert found.count(right) > max(20, 0.9 * len(found))


@pytest.mark.statistical
@METHODS
@VERSIONS
def test_no_name_is_wrong_while_the_collector_moves_and_frees(sh, node, method):
    record(sh, node, "fleeting", "--expose-gc", "--stress-compaction", env=method)
    made = [frame for stack in stacks(sh) for frame in stack if frame[0].startswith("made_")]
    numbers = [int(name[5:]) for name, *_ in made]
    assert len(set(numbers)) > 10 and numbers == sorted(numbers)
    assert all(file == f"{name}.js" and int(line) in (0, int(name[5:]) + 1)
               for name, _, file, line in made)


@pytest.mark.statistical
@pytest.mark.slow
def test_an_ordinary_user_gets_the_frames_of_workers(sh):
    record(sh, installed.program("node"), "workers", unprivileged=True)
    assert callers_of_burn(stacks(sh)) == {
        ("(top level of tiers.js)", "workers", "größe"),
        (f"(anonymous at tiers.js:{line_of('new Worker')})",)}


@pytest.mark.root
@VERSIONS
def test_a_process_that_is_stuck_shows_where(sh, node):
    shutil.copy(TIERS, sh.folder)
    with sh.start(known(node), "tiers.js", "stuck", stdin=subprocess.PIPE) as target:
        target.stdout.readline()
        wait_until(lambda: set(thread_states(target.pid)) == {"S"})
        sh.dwell("record", *RECORD, "--off-cpu", "-p", target.pid, "--", "sleep", 0.3)
    assert ("(top level of tiers.js)", "stuck") in map(own, stacks(sh))


@pytest.mark.statistical
def test_nodes_own_switches_show_no_frame_twice(sh):
    shutil.copy(TIERS, sh.folder)
    script = (f"echo $$; exec {known(installed.program('node'))} --perf-basic-prof "
              "--interpreted-frames-native-stack tiers.js kinds")
    pid = int(sh.dwell("record", *RECORD, "sh", "-c", script).stdout)
    try:
        found = [stack for stack in stacks(sh) if "größe" in own(stack)]
        native = sh.dwell("script", "--frames", "native", "-F", "ip,sym").stdout
    finally:
        sh.run("rm", "-f", f"/tmp/perf-{pid}.map")
    assert found and all(sum("toJSON" in frame[0] for frame in stack) == 1 for stack in found)
    assert re.search(r"toJSON .*tiers\.js", native)


def test_a_version_that_is_not_known_gets_a_note(sh):
    (sh / "future.c").write_text("""
        int _ZN2v88internal7Version6major_E = 99, _ZN2v88internal7Version6minor_E = 1;
        int main(void) { for (volatile int i = 0; i < 100000000; i++); }""")
    sh.run("cc", "-o", "node", "future.c")
    said = sh.dwell("record", *RECORD, "./node").stderr
    assert "cannot read the frames of Node with V8 99.1" in said and "--perf-basic-prof" in said
