"""What `trace -s` adds to a system call, beside `perf trace -s` and `strace -c`."""
import os
import re
import shutil

from .common import Bench, Word, median

BYTES = 200000
JOB = ("dd", "if=/dev/zero", "of=/dev/null", "bs=1", "status=none")


def run(bench: Bench) -> None:
    if os.geteuid():
        bench.show("skipped", "needs root")
        return

    def seconds(tool: tuple[Word, ...], count: int) -> float:
        return median(lambda: bench.run(*tool, *JOB, f"count={count}").wall_s, 3)

    bare_s = seconds((), BYTES)
    bench.show(f"dd bs=1, {2 * BYTES:,} calls", f"{bare_s:.3f} s")

    def added(name: str, *tool: Word) -> float:
        start_s = seconds(tool, 0)
        added_s = seconds(tool, BYTES) - bare_s
        bench.show(f"under {name}", f"{added_s:+.3f} s: {start_s:.3f} s to start and stop, "
                                    f"{(added_s - start_s) / (2 * BYTES) * 1e9:.0f} ns a call")
        return added_s

    ours_s = added("dwell trace -s", bench.dwell, "trace", "-s")
    added("dwell trace -s --summary-mode file", bench.dwell, "trace", "-s", "--summary-mode=file")
    added("dwell trace --duration 10", bench.dwell, "trace", "--duration", 10)
    for rival in ((os.environ.get("PERF", "perf"), "trace", "-s"), ("strace", "-c")):
        name = " ".join((os.path.basename(rival[0]), *rival[1:]))
        if not shutil.which(rival[0]):
            bench.show(f"under {name}", "skipped: not installed")
            continue
        share = ours_s / added(name, *rival)
        bench.target(f"what dwell adds, of what {name} does", f"{share:.1%}", "10%", share <= 0.1)
    summary = bench.run(bench.dwell, "trace", "-s", *JOB, f"count={BYTES}").stderr
    writes = sum(map(int, re.findall(r"^ +write +(\d+)", summary, re.M)))
    bench.target("writes counted", f"{writes:,}", f"{BYTES:,}", writes == BYTES)
