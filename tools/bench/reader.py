"""Reading perf's own recordings: script and report --stats beside perf, and growth with size."""
from tools.bench.common import Bench, Run, Word


def best(bench: Bench, tool: Word, *words: Word) -> Run:
    line = f"{tool} {' '.join(map(str, words))} > /dev/null"
    return min((bench.run("sh", "-c", line) for _ in range(3)), key=lambda run: run.wall_s)


def record(bench: Bench, file: str, rounds: int, *flags: str) -> None:
    bench.run("perf", "record", "-N", "--no-bpf-event", "-o", file, "-e", "cpu-clock:u", *flags,
              bench.workload("split"), rounds)


def compare(bench: Bench, what: str, *words: Word, large: bool = True) -> None:
    """On a small file both tools' memory is mostly their own code, so it has no bar."""
    ours, theirs = best(bench, bench.dwell, *words), best(bench, "perf", *words)
    speed = theirs.wall_s / ours.wall_s
    bench.show(what, f"{1000 * ours.wall_s:.0f} ms, {speed:.1f} x perf's speed")
    memory = f"{what}, peak memory", f"{ours.peak_mb:.0f} MB, perf {theirs.peak_mb:.0f} MB"
    if large:
        bench.target(*memory, "half of perf's", ours.peak_mb <= theirs.peak_mb / 2)
    else:
        bench.show(*memory)


def run(bench: Bench) -> None:
    dwarf = ("--call-graph", "dwarf", "-F", "10000", "-m", "16M")
    record(bench, "small.data", 40, *dwarf)
    record(bench, "large.data", 400, *dwarf)
    record(bench, "packed.data", 400, *dwarf[:4], "-z")
    record(bench, "flat.data", 400, "-F", "50000")
    megabytes = bench.size("large.data") >> 20
    compare(bench, f"report --stats, {megabytes} MB", "report", "--stats", "-i", "large.data")
    compare(bench, f"script, {megabytes} MB of stacks", "script", "--no-inline", "-i", "large.data")
    compare(bench, "script, compressed stacks", "script", "--no-inline", "-i", "packed.data")
    compare(bench, "script, no stacks", "script", "-i", "flat.data", large=False)
    small, large = (best(bench, bench.dwell, "script", "-i", f"{size}.data").wall_s
                    for size in ("small", "large"))
    bench.target("script, a file 10 x as large", f"{large / small:.1f} x the time", "12 x",
                 large <= 12 * small)
