"""The throughput that each tool takes from a saturated PostgreSQL. Needs root."""
from .common import Bench
from .servers import SECONDS, compare, postgres


def run(bench: Bench) -> None:
    with postgres(bench, SECONDS) as server:
        compare(bench, server)
