"""What --heap costs beside heaptrack, and whether the two agree on real programs."""
import bisect
import math
import re
import shutil
import subprocess
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path

from .common import ROOT, Bench, Word, median

INTERVAL = 16 << 10
# Of 30 honest estimates, one is this many standard errors off in about one run of a hundred.
MOST_ERRORS = 3.6
# The two tools leave out different frames of these.
PLUMBING = re.compile(r"lib(c|stdc\+\+|heaptrack\w*|dwell-heap)\.so|ld-linux")
PYTHON = ("import ast, json, argparse, inspect; tree = ast.parse(inspect.getsource(argparse));"
          "[json.loads(json.dumps(ast.dump(tree).split())) for _ in range(3)]")

# The offsets of a stack's calls in their pages, which are the same in every run.
Stack = tuple[int, ...]
Runner = Callable[[list[Word]], object]


def heaptrack_sizes(path: Path) -> dict[Stack, Counter[int]]:
    """For each stack in heaptrack's raw data, how many blocks of each size it asked for."""
    text = subprocess.run(["zstd" if path.suffix == ".zst" else "gzip", "-dc", path],
                          capture_output=True, text=True, check=True).stdout
    starts: list[tuple[int, str]] = []
    stacks: list[Stack] = [()]
    sizes: dict[Stack, Counter[int]] = defaultdict(Counter)
    for kind, *words in map(str.split, text.splitlines()):
        if kind == "m" and len(words) > 4:
            bisect.insort(starts, (int(words[2], 16) + int(words[3], 16), words[1]))
        elif kind == "t":
            address, callers = int(words[0], 16), stacks[int(words[1], 16)]
            module = starts[bisect.bisect(starts, (address, "~")) - 1][1]
            stacks.append(callers if PLUMBING.search(module) else (address % 4096, *callers))
        elif kind == "+":
            sizes[stacks[int(words[1], 16)]][int(words[0], 16)] += 1
    return sizes


def dwell_bytes(bench: Bench) -> Counter[Stack]:
    text = bench.run(bench.dwell, "script", "-F", "event,period,ip,dso", "--no-inline", "--frames",
                     "native", "--max-stack", 8000).stdout
    sums: Counter[Stack] = Counter()
    for sample in text.split("\n\n"):
        head, *frames = sample.strip().splitlines() or [""]
        if "heap-alloc" in head:
            # Past the first frame, script shows where a call returns to.
            calls = [(int(frame.split()[0], 16) - (depth > 0)) % 4096
                     for depth, frame in enumerate(frames) if not PLUMBING.search(frame)]
            sums[tuple(calls)] += int(head.split()[0])
    return sums


def compare(bench: Bench, name: str, run_under: Runner) -> None:
    run_under(["heaptrack", "--raw", "-o", name])
    run_under([bench.dwell, "record", "-F", 99, f"--heap={INTERVAL}", "--"])
    theirs = heaptrack_sizes(next(bench.folder.glob(f"{name}.raw.*")))
    ours = dwell_bytes(bench)
    exact = Counter({stack: sum(size * count for size, count in sizes.items())
                     for stack, sizes in theirs.items()})
    worst_errors = worst_percent = 0.0
    for stack, size in exact.most_common(10):
        variance = sum(count * each * each * math.exp(-each / INTERVAL)
                       / -math.expm1(-each / INTERVAL)
                       for each, count in theirs[stack].items() if each)
        # Two runs of a program differ a little too.
        error = max(math.sqrt(variance), size / 1000)
        worst_errors = max(worst_errors, abs(ours[stack] - size) / error)
        worst_percent = max(worst_percent, 100 * abs(ours[stack] / size - 1))
    bench.target(f"{name}: the ten largest stacks, off heaptrack's",
                 f"at most {worst_percent:.1f}%, or {worst_errors:.1f} standard errors",
                 f"{MOST_ERRORS}", worst_errors <= MOST_ERRORS)


def serve_redis(bench: Bench, tool: list[Word]) -> None:
    socket = bench.folder / "redis.sock"
    with bench.start(*tool, "redis-server", "--port", 0, "--unixsocket", socket,
                     "--save", "") as server:
        while not socket.exists() and server.poll() is None:
            time.sleep(0.05)
        bench.run("redis-benchmark", "-s", socket, "-c", 1, "-P", 16, "-n", 16000, "-d", 200,
                  "-t", "set,lpush,hset,lpop")
        bench.run("redis-cli", "-s", socket, "shutdown", "nosave")
        server.communicate()


def measure_cost(bench: Bench) -> None:
    def slowdown(job: list[Word], *tool: Word, times: int = 5) -> float:
        return median(lambda: bench.run(*tool, *job).truth("wall_s")
                      / bench.run(*job).truth("wall_s"), times)

    program = bench.workload("leaky")
    record: list[Word] = [bench.dwell, "record", "-F", 99, "--heap"]
    ours = slowdown([program], *record)
    bench.target("a program that only allocates", f"{ours:.2f} x", "1.3 x", ours <= 1.3)
    bench.show("the same, without BPF",
               f"{slowdown([program], 'env', 'DWELL_NO_BPF=1', *record):.2f} x")
    if shutil.which("heaptrack"):
        bench.show("the same, under heaptrack",
                   f"{slowdown([program], 'heaptrack', '--raw', '-o', 'cost', times=1):.1f} x")


def compare_all(bench: Bench) -> None:
    bench.env.update(PYTHONMALLOC="malloc", PYTHONHASHSEED="0")
    compare(bench, "python3", lambda tool: bench.run(*tool, "/usr/bin/python3", "-c", PYTHON))
    # heaptrack does not follow a child, so the compiler proper is run by itself.
    compiler = bench.run("gcc", "-print-prog-name=cc1").stdout.strip()
    bench.run("gcc", "-E", "-D_GNU_SOURCE", "-I", ROOT / "src", "-o", "input.i",
              ROOT / "src" / "base" / "options.c")
    compare(bench, "gcc", lambda tool: bench.run(*tool, compiler, "-quiet", "-O2", "input.i"))
    if shutil.which("redis-server"):
        compare(bench, "redis", lambda tool: serve_redis(bench, tool))


def run(bench: Bench) -> None:
    measure_cost(bench)
    if shutil.which("heaptrack"):
        compare_all(bench)
    else:
        bench.show("comparison skipped", "needs heaptrack")
