"""The throughput that each tool takes from Redis, and how true its running time is. Needs root."""
from pathlib import Path

from .common import Bench, spread, wait_until
from .servers import SECONDS, Server, compare, read_health

SOCKET = "redis.sock"


def with_requests(pid: int, count: int) -> Server:
    load = ("redis-benchmark", "-s", SOCKET, "-t", "get", "-c", 8, "-n", count, "--csv")
    return Server(pid, load, r'"GET","([\d.]+)"')


def counted_ns(pid: int) -> int:
    return sum(int(path.read_text().split()[0])
               for path in Path(f"/proc/{pid}/task").glob("*/schedstat"))


def running_time(bench: Bench, server: Server) -> None:
    covered, scaled = [], []
    for _ in range(5):
        before = counted_ns(server.pid)
        server.throughput(bench, bench.dwell, "run", "-p", server.pid, "--")
        used_ns, figures = counted_ns(server.pid) - before, read_health(bench)
        covered.append(100 * figures["cpu_sampled_ns"] / used_ns)
        scaled.append(100 * (figures["cpu_scaled_ns"] + figures["cpu_unsampled_ns"]) / used_ns)
    bench.show("% of its CPU time that the clock covers", spread(covered))
    bench.target("% of it that dwell run gives as running time", spread(scaled), "95 to 105",
                 all(95 <= percent <= 105 for percent in scaled))


def run(bench: Bench) -> None:
    with bench.start("redis-server", "--port", 0, "--unixsocket", SOCKET, "--save", "") as redis:
        wait_until((bench.folder / SOCKET).exists)
        rate = with_requests(redis.pid, 50000).throughput(bench)
        server = with_requests(redis.pid, int(rate * SECONDS))
        compare(bench, server)
        running_time(bench, server)
