"""What --off-cpu costs: for each context switch, and in the threads that read the rings."""
import json
import os
import shutil
import signal
import statistics
from collections.abc import Callable

from .common import Bench, Word, has_bpf_link, spread, wait_until

SWITCHES = 100000
RECORD = ("record", "-o", "perf.data", "-e", "cpu-clock", "-g")


def under_offcputime(bench: Bench) -> float:
    """It cannot start a command, so the workload stops itself until the tool has attached."""
    job = f"kill -STOP $$; exec {bench.workload('pingpong')} {SWITCHES}"
    with bench.start("sh", "-c", job) as target:
        os.waitid(os.P_PID, target.pid, os.WSTOPPED)
        with bench.start("offcputime", "-p", target.pid) as tool:
            wait_until(lambda: has_bpf_link(tool.pid))
            target.send_signal(signal.SIGCONT)
            return float(target.communicate()[0].split()[-1])


def switch_cost(bench: Bench) -> None:
    def under(*tool: Word) -> Callable[[], float]:
        return lambda: bench.run(*tool, bench.workload("pingpong"), SWITCHES).truth("ns_per_switch")

    ways = {"bare": under(), "dwell": under(bench.dwell, *RECORD, "--off-cpu", "-F", 99)}
    if shutil.which("offcputime"):
        ways["offcputime"] = lambda: under_offcputime(bench)
    if shutil.which("perf"):
        ways["perf record -e sched:sched_switch -g"] = under(
            "perf", "record", "-o", "perf.data", "-e", "sched:sched_switch", "-g")
    # In turn, so that drift cancels.
    rounds = [{name: measure() for name, measure in ways.items()} for _ in range(9)]
    bench.show("a context switch", f"{statistics.median(took['bare'] for took in rounds):.0f} ns")
    for name in list(ways)[1:]:
        added = statistics.median(took[name] - took["bare"] for took in rounds)
        ratios = [took[name] / took["bare"] for took in rounds]
        figure = f"{added:+.0f} ns, {spread(ratios, '.2f')} x"
        if name == "dwell":
            bench.target("under dwell record -g --off-cpu", figure, "1.2 x",
                         statistics.median(ratios) <= 1.2)
        else:
            bench.show(f"under {name}", figure)


def reader_rate(bench: Bench, *options: Word) -> float:
    """Samples for each millisecond of the readers' CPU time.

    The workload's shell reads that time from its parent, the recorder, as its last act.
    """
    job = (f"{bench.workload('overcommit')} 16 2000 >/dev/null; for task in /proc/$PPID/task/*; do "
           "grep -q dwell-reader $task/comm && cat $task/schedstat; done; true")
    done = bench.run(bench.dwell, *RECORD, "-F", 10000, *options, "sh", "-c", job)
    reader_ms = sum(int(line.split()[0]) for line in done.stdout.splitlines()) / 1e6
    health = json.loads(bench.run(bench.dwell, "report", "--health", "--json").stdout)
    return int(health["samples"]) / reader_ms


def run(bench: Bench) -> None:
    switch_cost(bench)
    pairs = [(reader_rate(bench), reader_rate(bench, "--off-cpu", "--off-cpu-threshold", "100us"))
             for _ in range(5)]
    plain, with_waits = (statistics.median(column) for column in zip(*pairs))
    bench.show("ring reader", f"{plain:.0f} samples/ms")
    bench.target("ring reader with --off-cpu at 100 us",
                 f"{with_waits:.0f} samples/ms, {with_waits / plain:.2f} x", "0.9 x",
                 with_waits >= 0.9 * plain)
