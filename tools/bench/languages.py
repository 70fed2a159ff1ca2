"""What a language's frames cost the target, at 999 Hz and a depth of 50, and at the start."""
import re
import shutil
import statistics
from collections.abc import Callable
from dataclasses import dataclass

from .common import Bench, Word, median

RECORD = ("record", "-o", "perf.data", "-e", "cpu-clock", "-g", "-F", 999)
SYSTEM_PATH = "/usr/bin"  # A version manager puts scripts on the PATH.


@dataclass
class Runtime:
    title: str
    command: str
    file: str
    source: str  # Works for about a second, 50 calls deep, and prints how long that took.
    library: str = ""  # The name of the library that may hold the runtime begins so.


RUNTIMES = [
    Runtime("CPython", "python3", "deep.py", """
import time
def descend(depth):
    return descend(depth - 1) if depth else sum([i * i % 7 for i in range(20000)])
began = time.perf_counter()
for _ in range(600):
    descend(50)
print("truth seconds", time.perf_counter() - began)
""", "libpython"),
    Runtime("Ruby", "ruby", "deep.rb", """
def descend(depth) = depth > 0 ? descend(depth - 1) : (1..20000).sum { |i| i * i % 7 }
began = Time.now
1000.times { descend(50) }
puts "truth seconds #{Time.now - began}"
""", "libruby"),
    Runtime("PHP", "php", "deep.php", """<?php
function descend($depth) {
    if ($depth) return descend($depth - 1);
    for ($sum = $i = 0; $i < 100000; $i++) $sum += $i * $i % 7;
    return $sum;
}
$began = microtime(true);
for ($round = 0; $round < 1000; $round++) descend(50);
echo "truth seconds ", microtime(true) - $began, "\\n";
"""),
    Runtime("Node", "node", "deep.js", """
function descend(depth) {
    if (depth) return descend(depth - 1) + 1;
    let x = 1;
    for (let i = 0; i < 200000; i++) x = (x * 31 + i) % 1000003;
    return x;
}
const began = performance.now();
for (let round = 0; round < 1000; round++) descend(50);
console.log("truth seconds", (performance.now() - began) / 1000);
""", "libnode"),
    Runtime("HotSpot", "java", "Deep.java", """
class Deep {
    static long sink;
    static long descend(int depth) {
        if (depth > 0) return descend(depth - 1) + 1;
        for (int i = 0; i < 200000; i++) sink = (sink * 31 + i) % 1000003;
        return sink;
    }
    public static void main(String[] args) {
        long began = System.nanoTime();
        for (int round = 0; round < 1000; round++) descend(50);
        System.out.println("truth seconds " + (System.nanoTime() - began) / 1e9);
    }
}
"""),
]


def unrecognized(bench: Bench, runtime: Runtime, program: str) -> list[Word]:
    """The arguments of `record` under which the runtime has only its native frames."""
    if runtime.command == "java":  # It opens its library by name. This copies no stack at all.
        return ["--call-graph", "fp", program]
    # A copy keeps its soname, and so stands in for the library.
    libraries = re.findall(r"=> (/\S+/(\S+))", bench.run("ldd", program).stdout)
    preloads = [f"LD_PRELOAD={shutil.copy(path, bench.folder / 'nameless.so')}"
                for path, name in libraries if runtime.library and name.startswith(runtime.library)]
    return ["env", *preloads, shutil.copy(program, bench.folder / "nameless")]


def beside_py_spy(bench: Bench, python: str, bare_s: float) -> str:
    """Once only: it stops the target for each sample, and so takes many times as long."""
    if not shutil.which("py-spy"):
        return "not installed"
    spied = bench.run("py-spy", "record", "--native", "-r", 999, "-o", "spy.svg", "--", python,
                      "deep.py", check=False)
    return f"{100 * (spied.truth('seconds') / bare_s - 1):+.0f}%"


def measure(bench: Bench, runtime: Runtime, program: str) -> None:
    def under(*words: Word) -> Callable[[], float]:
        return lambda: bench.run(*words, runtime.file, check=False).truth("seconds")

    (bench.folder / runtime.file).write_text(runtime.source)
    native = unrecognized(bench, runtime, program)
    ways = {"bare": under(program), "native": under(bench.dwell, *RECORD, *native),
            "all": under(bench.dwell, *RECORD, program)}
    # In turn, so that drift cancels.
    rounds = [{name: seconds() for name, seconds in ways.items()} for _ in range(5)]

    def points(name: str, base: str) -> float:
        return statistics.median(100 * (took[name] - took[base]) / took["bare"] for took in rounds)

    bench.show(f"{runtime.title} with native frames alone", f"{points('native', 'bare'):+.1f}%")
    added = points("all", "native")
    bench.target(f"{runtime.title}'s own frames add", f"{added:+.1f} points", "2 points",
                 added <= 2)
    if runtime.command == "python3":
        bench.show("under py-spy --native", beside_py_spy(bench, program, rounds[-1]["bare"]))
        starts = [median(lambda: bench.run(bench.dwell, *RECORD, path, "-V").wall_s)
                  for path in ("./nameless", program)]
        bench.show("loading its BPF walker", f"{1000 * (starts[1] - starts[0]):.0f} ms")


def run(bench: Bench) -> None:
    for runtime in RUNTIMES:
        program = shutil.which(runtime.command, path=SYSTEM_PATH)
        if program:
            measure(bench, runtime, program)
        else:
            bench.show(runtime.title, "not installed")
