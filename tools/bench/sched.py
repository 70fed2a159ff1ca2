"""`sched latency` beside perf's, on a made-up schedule of a million switches."""
import os
import shutil

from tools.bench.common import Bench
from tools.bench.report import fastest
from tools.made_up_trace import write_schedule

SWITCHES, CPUS, THREADS = 1_000_000, 8, 256


def run(bench: Bench) -> None:
    """$PERF names the perf to compare with."""
    write_schedule(bench.folder / "perf.data", SWITCHES, CPUS, THREADS)
    bench.show(f"{SWITCHES:,} switches on {CPUS} CPUs", f"{bench.size() / 1e6:.0f} MB")
    perf = shutil.which(os.environ.get("PERF", "perf"))
    for words, bar in ((("latency",), 10), (("timehist", "-s"), None)):
        what = f"sched {' '.join(words)}"
        ours = fastest(bench, 5, bench.dwell, "sched", *words)
        figure = f"{ours.wall_s:.2f} s and {ours.peak_mb:.0f} MB"
        if not perf:
            bench.show(what, figure)
            continue
        theirs = fastest(bench, 2, perf, "sched", *words)
        ratio = theirs.wall_s / ours.wall_s
        figure += f", perf {theirs.wall_s:.2f} s and {theirs.peak_mb:.0f} MB: {ratio:.1f} x"
        if bar:
            bench.target(what, figure, f"{bar} x", ratio >= bar)
        else:
            bench.show(what, figure)
