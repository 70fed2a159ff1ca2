"""The time that unwinding takes for a frame whose rule is cached."""
from tools.bench.common import Bench, median


def run(bench: Bench) -> None:
    program = bench.micro("bench_unwind")
    frame_ns = median(lambda: float(bench.run(program).stdout.split()[0]))
    bench.target("one frame, warm rules", f"{frame_ns:.1f} ns", "25 ns", frame_ns <= 25)
