"""What `run` takes from PostgreSQL beyond the interrupts, in ten minutes of pairs. Needs root."""
import math
import statistics

from .common import Bench, Word
from .servers import SECONDS, postgres

PAIRS = 120  # Two runs in a row can differ by twice as much as there is to measure.


def run(bench: Bench) -> None:
    with postgres(bench, SECONDS) as server:
        tools: list[tuple[Word, ...]] = [
            (bench.workload("ticks"), 999), (bench.dwell, "run", "-p", server.pid, "--")]
        rates: list[list[float]] = [[], []]
        for pair in range(PAIRS):
            for which in (pair % 2, 1 - pair % 2):
                rates[which].append(server.throughput(bench, *tools[which]))
    floor = statistics.mean(rates[0])
    lost = [100 * (theirs - ours) / floor for theirs, ours in zip(*rates)]
    mean, deviation = statistics.mean(lost), statistics.stdev(lost)
    bench.show("requests a second under the interrupts alone", f"{floor:,.0f}")
    bench.target("% of that lost to dwell run, with 95% confidence",
                 f"{mean:.1f} +- {1.96 * deviation / math.sqrt(PAIRS):.1f}", "8", mean <= 8)
    bench.show("the standard deviation of one pair", f"{deviation:.1f}")
