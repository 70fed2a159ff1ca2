"""What a language's frames cost the target, at 999 Hz and a depth of 50, and at the start."""
import shutil
import statistics
from collections.abc import Callable

from .common import Bench, Word, median

RECORD = ("record", "-o", "perf.data", "-e", "cpu-clock", "-g", "-F", 999)
PYTHON = "/usr/bin/python3"
DEEP = """
import time
def descend(depth):
    return descend(depth - 1) if depth else sum([i * i % 7 for i in range(20000)])
began = time.perf_counter()
for _ in range(1500):
    descend(50)
print("truth seconds", time.perf_counter() - began)
"""


def run(bench: Bench) -> None:
    def under(*tool: Word) -> Callable[[], float]:
        return lambda: bench.run(*tool, "-c", DEEP, check=False).truth("seconds")

    # Under another name it is not recognized, and has only its native frames.
    nameless = shutil.copy(PYTHON, bench.folder / "nameless")
    ways = {"bare": under(PYTHON), "native": under(bench.dwell, *RECORD, nameless),
            "all": under(bench.dwell, *RECORD, PYTHON)}
    if shutil.which("py-spy"):
        ways["py-spy"] = under("py-spy", "record", "--native", "-r", 999, "-o", "spy.svg", "--",
                               PYTHON)
    # In turn, so that drift cancels.
    rounds = [{name: measure() for name, measure in ways.items()} for _ in range(7)]

    def points(name: str, base: str) -> float:
        return statistics.median(100 * (took[name] - took[base]) / took["bare"] for took in rounds)

    bench.show("CPython with native frames alone", f"{points('native', 'bare'):+.1f}%")
    added = points("all", "native")
    bench.target("its own frames add", f"{added:+.1f} points", "2 points", added <= 2)
    if "py-spy" in ways:
        bench.show("under py-spy --native", f"{points('py-spy', 'bare'):+.1f}%")
    starts = [median(lambda: bench.run(bench.dwell, *RECORD, program, "-V").wall_s)
              for program in (nameless, PYTHON)]
    bench.show("loading its BPF walker", f"{1000 * (starts[1] - starts[0]):.0f} ms")
