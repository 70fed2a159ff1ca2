"""How long the terminal browser takes to answer a key, on a million samples."""
import os
import pty
import select
import subprocess
import time
from collections.abc import Callable, Iterator

from tools.bench.common import Bench
from tools.bench.page import FUNCTIONS, compiler, recursion, server
from tools.made_up_recording import Sample, write_recording

# What a key does is done once the browser has complained of the unbound key that follows it.
UNBOUND, COMPLAINT = "~", b"nothing"
AT_ONCE = {"move": "\033OB\033OF\033OH", "unfold": "\r", "unfold all levels": "e",
           "sort": "Co\033OB\r", "search": "/function_12\r", "end the search": "/\r"}
ADDING_UP = {"unfold all rows": "E", "zoom into a thread": "Ct\r", "zoom out": "t"}


def answer_s(terminal: int, keys: str) -> float:
    began, seen = time.perf_counter(), b""
    os.write(terminal, (keys + UNBOUND).encode())
    while COMPLAINT not in seen:
        if not select.select([terminal], [], [], 60)[0]:
            raise RuntimeError(f"no answer to {keys!r}")
        seen += os.read(terminal, 65536)
    return time.perf_counter() - began


def measure(bench: Bench, what: str, shape: Callable[[int], Iterator[Sample]]) -> None:
    threads = [(1000, 1000 + i, "worker") for i in range(16)]
    write_recording(bench.folder / "perf.data", [f"function_{i}" for i in range(FUNCTIONS)],
                    threads, shape(len(threads)))
    terminal, theirs = pty.openpty()
    with subprocess.Popen([bench.dwell, "report"], cwd=bench.folder, stdin=theirs, stdout=theirs,
                          stderr=theirs, env={**bench.env, "TERM": "xterm"}) as browser:
        try:
            bench.show(f"{what}: open", f"{answer_s(terminal, ''):.2f} s")
            for keys, bar_ms in ((AT_ONCE, 500), (ADDING_UP, 3000)):
                for action, typed in keys.items():
                    ms = 1000 * answer_s(terminal, typed)
                    bench.target(f"{what}: {action}", f"{ms:.0f} ms", f"{bar_ms} ms", ms < bar_ms)
        finally:
            browser.kill()
    os.close(terminal)
    os.close(theirs)


def run(bench: Bench) -> None:
    measure(bench, "20,000 stacks", server)
    measure(bench, "a million stacks", compiler)
    measure(bench, "8,000 frames", recursion)
