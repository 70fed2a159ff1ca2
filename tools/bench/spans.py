"""What --span adds to a call, beside bcc's funclatency."""
import os
import shutil

from .common import Bench, median

CALLS = 50000
# The kernel emulates a probed `push`, and single-steps a `sub` or a `ret`.
FUNCTIONS = {"handle_nothing": "begins with sub", "handle_and_save": "begins with push"}


def run(bench: Bench) -> None:
    funclatency = shutil.which("funclatency", path=f"{os.environ['PATH']}:/usr/sbin")
    if os.geteuid() or not funclatency:
        bench.show("skipped", "needs root, and funclatency from libbpf-tools")
        return
    program = bench.workload("timed")

    def call_us(function: str, *tool: str) -> float:
        return median(lambda: float(
            bench.run(*tool, program, function, CALLS).stdout.split()[-1]) / 1000, 3)

    for function, shape in FUNCTIONS.items():
        ours = call_us(function, str(bench.dwell), "record", "-F", "99", "--span", function)
        with bench.start("stdbuf", "-oL", funclatency,
                         f"{bench.folder / program}:{function}") as tracer:
            if not tracer.stdout or b"Tracing" not in tracer.stdout.readline():
                raise RuntimeError("funclatency did not start")
            theirs = call_us(function)
        bench.target(f"a call of a function that {shape}",
                     f"{ours:.2f} us; funclatency {theirs:.2f} us", "funclatency", ours <= theirs)
