"""How soon `run` answers after ten minutes of a saturated PostgreSQL. Needs root."""
import time

from .common import Bench
from .servers import postgres, read_health

SECONDS = 600


def run(bench: Bench) -> None:
    with postgres(bench, SECONDS) as server:
        done = bench.run(bench.dwell, "run", "-p", server.pid, "--",
                         "sh", "-c", '"$@"; date +%s.%N', "-", *server.load)
        late_s = time.time() - float(done.stdout.split()[-1])
    figures = read_health(bench)
    bench.show("the recording", f"{figures['samples']:,} samples, {bench.size() / 1e6:.0f} MB, "
               f"at a cost of {figures['percent']:.1f}%")
    bench.target("from the load's end to the summary and the page", f"{late_s:.2f} s", "2 s",
                 late_s <= 2)
    bench.target("peak memory", f"{done.peak_mb:.0f} MB", "300 MB", done.peak_mb <= 300)
