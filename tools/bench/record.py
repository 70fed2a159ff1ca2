"""What recording whole stacks costs, beside perf and beside the interrupts alone. Needs root."""
import json
import math
import os
import re
import statistics
from dataclasses import dataclass
from pathlib import Path

from .common import ROOT, Bench, Word, spread

ROUNDS = {99: 3, 999: 11, 10000: 3}  # By the rate. A target of one point takes many.
RECORD = ("record", "-q", "-o", "perf.data", "-e", "cpu-clock", "--call-graph", "dwarf")


@dataclass
class Cost:
    """The job is timed from inside, which leaves out the recorder's start and end."""

    wall_s: float
    recorder_cpu_s: float
    peak_mb: float
    size: int


def measure(bench: Bench, tool: tuple[Word, ...], job: str) -> Cost:
    for name in ("perf.data", "perf.data.old"):
        (bench.folder / name).unlink(missing_ok=True)
    script = (f"TIMEFORMAT='%R %U %S'; time {{ {job}; }} >/dev/null 2>&1; "
              "grep VmHWM /proc/$PPID/status")
    run = bench.run(*tool, "bash", "-c", script)
    wall_s, user_s, system_s = map(float, run.stderr.split()[-3:])
    size = bench.size() if "record" in tool else 0
    return Cost(wall_s, run.cpu_s - user_s - system_s, int(run.stdout.split()[1]) / 1024, size)


def count_samples(bench: Bench) -> tuple[int, int]:
    """Those in perf.data, and those that were lost."""
    figures = json.loads(bench.run(bench.dwell, "report", "--health", "--json").stdout)
    return max(figures["samples"], 1), figures["lost_samples"]


def compare(bench: Bench, name: str, job: str, rate: int) -> None:
    tools: dict[str, tuple[Word, ...]] = {
        "bare": (), "ticks": (bench.workload("ticks"), rate),
        "dwell": (bench.dwell, *RECORD, "-F", rate), "perf": ("perf", *RECORD, "-F", rate)}
    costs: dict[str, list[Cost]] = {tool: [] for tool in tools}
    counts = {}
    for _ in range(ROUNDS[rate]):  # In turn, so that drift cancels.
        for tool, words in tools.items():
            costs[tool].append(measure(bench, words, job))
            if "record" in words:
                counts[tool] = count_samples(bench)
    slowdown = {tool: [100 * (cost.wall_s / bare.wall_s - 1)
                       for cost, bare in zip(runs, costs["bare"])] for tool, runs in costs.items()}
    bench.show(f"{name}, {rate} Hz: interrupts alone", f"{spread(slowdown['ticks'])}%")
    for tool, (samples, lost) in counts.items():
        cpu_s = statistics.median(cost.recorder_cpu_s for cost in costs[tool])
        bench.show(f"{name}, {rate} Hz: {tool}",
                   f"{spread(slowdown[tool])}%, {cpu_s:.2f} s of CPU, "
                   f"{max(cost.peak_mb for cost in costs[tool]):.0f} MB, "
                   f"{costs[tool][-1].size / samples:.0f} bytes a sample, "
                   f"{100 * lost / (samples + lost):.1f}% lost")
    if rate != 999:
        return
    excess = [ours - floor for ours, floor in zip(slowdown["dwell"], slowdown["ticks"])]
    bench.target(f"{name}: slowdown beyond the interrupts", f"{spread(excess)} points", "1",
                 statistics.median(excess) <= 1)
    if name == "shallow stacks":
        theirs = costs["perf"][-1].size
        for flags, bar in (((), 25), (("-z",), 100)):
            ratio = theirs / measure(bench, (*tools["dwell"], *flags), job).size
            bench.target(" ".join(("perf's file over dwell's", *flags)), f"{ratio:.0f} x",
                         f"{bar} x", ratio >= bar)


def build_job() -> str:
    sources = " ".join(str(path) for path in sorted(Path(ROOT, "src", "base").glob("*.c")))
    return (f"echo {sources} | xargs -n 1 -P {os.cpu_count()} "
            f"cc -O2 -D_GNU_SOURCE -I{ROOT / 'src'} -c -o /dev/null")


def replay(bench: Bench) -> None:
    run = bench.run(bench.micro("bench_replay"), 10000, bench.workload("overcommit"), 256, 300)
    rate = run.truth("samples_per_s")
    bench.show(f"replay on one thread, {run.truth('frames_per_sample'):.0f} frames a sample",
               f"{rate:,.0f} samples a second")
    need = 128 * 1000 / rate
    bench.show("128 busy CPUs at 1 kHz need",
               f"{need:.2f} CPUs in {math.ceil(need)} thread(s), and 16 readers")


def memory(bench: Bench) -> None:
    tool = (bench.dwell, *RECORD)
    peak = measure(bench, (*tool, "-F", 10000), f"{bench.workload('overcommit')} 256 500").peak_mb
    bench.target("peak memory, 256 threads at 10 kHz", f"{peak:.0f} MB", "200 MB", peak < 200)
    spawner, show = bench.workload("spawner"), "grep VmRSS /proc/$PPID/status"
    job = f"{spawner} 20000 0 4; {show}; {spawner} 100000 0 4; {show}"
    said = bench.run(*tool, "-F", 999, "sh", "-c", job).stdout
    before, after = (int(kb) / 1024 for kb in re.findall(r"VmRSS:\s+(\d+)", said))
    bench.target("memory over 100,000 short processes", f"{before:.0f} MB, then {after:.0f} MB",
                 "within 5 MB", after - before <= 5)


def run(bench: Bench) -> None:
    jobs = {"shallow stacks": f"{bench.workload('split')} 400",
            "deep stacks": f"{bench.workload('deep')} 200 400",
            "parallel build": build_job()}
    for name, job in jobs.items():
        for rate in ROUNDS:
            compare(bench, name, job, rate)
    replay(bench)
    memory(bench)
