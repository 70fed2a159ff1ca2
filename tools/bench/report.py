"""`report` beside perf and samply, how it scales, and how often `diff` is right."""
import random
import re
import shutil
import sys

from tools.bench.common import Bench, Run, Word
from tools.made_up_recording import write_recording

PYTHON_JOB = """
import ast, glob, os, re, zlib
for name in sorted(glob.glob(os.path.dirname(ast.__file__) + "/*.py")):
    tree = ast.parse(open(name, encoding="utf-8").read())
    compile(tree, name, "exec")
    zlib.compress(" ".join(re.findall(r"\\w+", ast.dump(tree))).encode())
"""
TABLE = ("report", "--stdio", "--no-inline", "-g", "none")
DIFF_PAIRS = 20


def fastest(bench: Bench, times: int, *command: Word) -> Run:
    return min((bench.run(*command) for _ in range(times)), key=lambda run: run.wall_s)


def beside_perf(bench: Bench, what: str, words: tuple[str, ...], bar: int, times: int) -> Run:
    ours, theirs = fastest(bench, 5, bench.dwell, *words), fastest(bench, times, "perf", *words)
    ratio = theirs.wall_s / ours.wall_s
    bench.target(f"{what}: time", f"{ours.wall_s:.3f} s, perf {theirs.wall_s:.2f} s: {ratio:.1f} x",
                 f"{bar} x", ratio >= bar)
    bench.target(f"{what}: peak memory", f"{ours.peak_mb:.0f} MB, perf {theirs.peak_mb:.0f} MB",
                 "half", ours.peak_mb < theirs.peak_mb / 2)
    return ours


def peers(bench: Bench) -> None:
    bench.run("perf", "record", "-e", "cpu-clock", "--call-graph", "dwarf", "-F", "4000", "-m",
              "32M", sys.executable, "-c", PYTHON_JOB)
    bench.show("perf's DWARF recording of CPython", f"{bench.size() / 1e6:.0f} MB")
    ours = beside_perf(bench, "table", TABLE, 10, 2)
    if shutil.which("samply"):
        samply = fastest(bench, 3, "samply", "import", "perf.data", "--save-only",
                         "--unstable-presymbolicate", "-o", "profile.json")
        ratio = samply.wall_s / ours.wall_s
        bench.target("table: beside samply's import", f"{samply.wall_s:.2f} s: {ratio:.1f} x",
                     "3 x", ratio >= 3)
    beside_perf(bench, "call graphs and inlines", ("report", "--stdio"), 15, 1)


def scaling(bench: Bench) -> None:
    """Hardly two samples have the same stack, so nothing is saved by their number."""
    def measure(samples: int) -> Run:
        dice = random.Random(1)
        stacks = ((dice.randrange(8), [0, 1, 2, *(dice.choices(range(3, 40), k=12))])
                  for _ in range(samples))
        write_recording(bench.folder / "made-up.data", [f"function_{i}" for i in range(40)],
                        [(1, 1 + i, "worker") for i in range(8)], stacks)
        return fastest(bench, 3, bench.dwell, "report", "-i", "made-up.data")

    small, large = measure(100_000), measure(1_000_000)
    ratio = large.wall_s / small.wall_s
    bench.target("a million distinct stacks, and a tenth of that",
                 f"{large.wall_s:.2f} s and {large.peak_mb:.0f} MB: {ratio:.1f} x the time", "12 x",
                 ratio <= 12)


def verdicts(bench: Bench) -> None:
    def record(name: str, percent: int) -> str:
        bench.run(bench.dwell, "record", "-o", name, "-F", "20000", bench.workload("slowed"),
                  percent, 450)
        return name

    def compare(before: str, after: str) -> str:
        return bench.run(bench.dwell, "diff", before, after).stdout

    false_alarms = found = 0
    for _ in range(DIFF_PAIRS):
        baseline = record("baseline", 0)
        false_alarms += bool(re.search("grew|shrank", compare(baseline, record("same", 0))))
        found += bool(re.search("grew .* middle$", compare(baseline, record("slower", 20)), re.M))
    bench.target("diff: a program against itself", f"{false_alarms} of {DIFF_PAIRS} flagged",
                 "1 in 20", false_alarms <= DIFF_PAIRS / 20)
    bench.target("diff: a function 20% slower", f"{found} of {DIFF_PAIRS} flagged", "19 in 20",
                 found >= DIFF_PAIRS * 19 / 20)


def run(bench: Bench) -> None:
    if shutil.which("perf"):
        peers(bench)
    scaling(bench)
    verdicts(bench)
