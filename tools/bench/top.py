"""top's CPU time and memory beside perf top's, on one busy process."""
from tools.bench.common import Bench, Run, Word

SECONDS = 5


def watch(bench: Bench, tool: Word, *flags: Word) -> Run:
    with bench.start(bench.workload("split"), 1_000_000) as target:
        # perf top waits for a key, and spins if standard input is at its end.
        return bench.run("sh", "-c", f'(sleep {SECONDS}; echo q) | "$@"', "-", tool, "top",
                         "--stdio", "-d", 1, "-F", 4000, "-p", target.pid, *flags)


def run(bench: Bench) -> None:
    for option in ("", "--call-graph fp", "--call-graph dwarf"):
        flags = option.split()
        ours, theirs = watch(bench, bench.dwell, *flags), watch(bench, "perf", *flags)
        if "heavy" not in ours.stdout or "heavy" not in theirs.stdout:
            raise RuntimeError("a tool did not find the hot function")
        what = f"top {option}".strip()
        bench.target(f"{what}: CPU time in {SECONDS} s",
                     f"{ours.cpu_s:.2f} s, perf {theirs.cpu_s:.2f} s", "less than perf",
                     ours.cpu_s < theirs.cpu_s)
        bench.show(f"{what}: peak memory", f"{ours.peak_mb:.0f} MB, perf {theirs.peak_mb:.0f} MB")
