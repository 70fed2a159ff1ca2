"""How long `stat` and `list` take, beside perf."""
from .common import Bench, median


def run(bench: Bench) -> None:
    def compare(times: int, *words: str) -> tuple[str, float]:
        ours = median(lambda: bench.run(bench.dwell, *words).wall_s, times)
        theirs = median(lambda: bench.run("perf", *words).wall_s, times)
        return f"{ours * 1000:.1f} ms; perf {theirs * 1000:.1f} ms", ours / theirs

    figure, ratio = compare(9, "stat", "true")
    bench.target("stat true", figure, "1.05 x perf", ratio <= 1.05)
    bench.show("stat on every system call", compare(1, "stat", "-e", "syscalls:sys_*", "true")[0])
    bench.show("list", compare(5, "list")[0])
