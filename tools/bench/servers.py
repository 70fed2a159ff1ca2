"""What the benchmarks of real servers share: how much throughput each tool takes from one."""
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .common import Bench, Word, has_bpf_link, spread, wait_until

ROUNDS = 9
SECONDS = 2
RECORD = ("record", "-o", "perf.data", "-e", "cpu-clock/freq=999/", "--call-graph", "dwarf")


@dataclass
class Server:
    pid: int
    load: tuple[Word, ...]  # Saturates it for a while.
    rate: str  # Finds the requests a second in the load's output.
    is_one_process: bool = True  # offcputime can follow no more than that.

    def throughput(self, bench: Bench, *tool: Word) -> float:
        for old in bench.folder.glob("perf.data*"):
            old.unlink()
        return float(re.findall(self.rate, bench.run(*tool, *self.load).stdout)[-1])


@contextmanager
def postgres(bench: Bench, seconds: int) -> Iterator[Server]:
    """Eight clients that only read, from tables that fit in memory."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    owner = ("setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups")
    bench.folder.chmod(0o777)
    bench.env.update(PGHOST=str(bench.folder), PGUSER="postgres")
    bench.run(*owner, programs / "initdb", "--no-sync", "data")
    with bench.start(*owner, programs / "postgres", "-D", "data", "-k", bench.folder,
                     "-c", "listen_addresses=") as server:
        try:
            probe = programs / "pg_isready"
            wait_until(lambda: "accepting" in bench.run(probe, check=False).stdout)
            bench.run(programs / "pgbench", "--initialize", "--scale", 2)
            load = (programs / "pgbench", "-n", "-S", "-M", "prepared", "-c", 8, "-T", seconds)
            yield Server(server.pid, load, r"tps = ([\d.]+)", is_one_process=False)
        finally:
            server.terminate()  # Its children have sessions of their own.
            server.wait()


def read_health(bench: Bench) -> dict[str, float]:
    """The figures of perf.data, with those of its cost among them."""
    figures = json.loads(bench.run(bench.dwell, "report", "--health", "--json").stdout)
    return {**figures, **figures["cost"]}


def under_offcputime(bench: Bench, server: Server) -> float:
    with bench.start("offcputime", "-p", server.pid) as tool:
        wait_until(lambda: has_bpf_link(tool.pid))
        return server.throughput(bench)


def compare(bench: Bench, server: Server) -> None:
    """Each round runs every tool once, and starts one further on, so that drift cancels."""
    attach = ("-p", server.pid, "--")
    tools: dict[str, tuple[Word, ...]] = {
        "bare": (),
        "interrupts alone": (bench.workload("ticks"), 999),
        "dwell run": (bench.dwell, "run", *attach),
        "dwell record -g": (bench.dwell, *RECORD, *attach),
        "perf record": ("perf", *RECORD, "-N", *attach),
        # Debian builds it without BPF, and so without --off-cpu.
        "perf record, with every switch": (
            "perf", *RECORD, "-N", "-e", "sched:sched_switch/call-graph=fp/", *attach),
    }
    names = [*tools, *["offcputime"] * server.is_one_process]
    rates: dict[str, list[float]] = {name: [] for name in names}
    costs = []
    for first in range(ROUNDS):
        for name in (names[(first + step) % len(names)] for step in range(len(names))):
            rates[name].append(server.throughput(bench, *tools[name]) if name in tools
                               else under_offcputime(bench, server))
            if name == "dwell run":
                costs.append(read_health(bench))
    lost = {name: [100 * (1 - rate / bare) for rate, bare in zip(rates[name], rates["bare"])]
            for name in names[1:]}
    bench.show("requests a second", spread(rates["bare"], ",.0f"))
    for name, percents in lost.items():
        bench.show(f"% of that lost to {name}", spread(percents))
    for part in ("interrupts", "hooks", "stacks", "recorder"):
        shares = [100 * cost[f"{part}_ns"] / cost["cpu_counted_ns"] for cost in costs]
        bench.show(f"by its health, % of the server's CPU time: {part}", spread(shares))
