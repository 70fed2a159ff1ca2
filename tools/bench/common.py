"""What every benchmark uses: a scratch folder, measured runs, and rows of results."""
import os
import re
import signal
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
Word = str | int | Path


@dataclass
class Run:
    """One finished command. CPU time and memory include the children that it waited for."""

    wall_s: float
    cpu_s: float
    peak_mb: float
    stdout: str
    stderr: str

    def truth(self, key: str) -> float:
        """A figure that a workload printed about itself."""
        found = re.search(rf"^truth {key} (\S+)$", self.stdout, re.M)
        if not found:
            raise RuntimeError(f"the workload did not print {key}")
        return float(found[1])


def median(measure: Callable[[], float], times: int = 5) -> float:
    return statistics.median(measure() for _ in range(times))


def spread(values: list[float], form: str = ".1f") -> str:
    """The median, and in brackets the quartiles."""
    low, middle, high = statistics.quantiles(values, method="inclusive")
    return f"{middle:{form}} ({low:{form}} to {high:{form}})"


def wait_until(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        if time.monotonic() > deadline:
            raise RuntimeError("waited in vain")
        time.sleep(0.02)


def has_bpf_link(pid: int) -> bool:
    with suppress(FileNotFoundError):
        return any("bpf_link" in os.readlink(fd) for fd in Path(f"/proc/{pid}/fd").iterdir())
    return False


class Bench:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.dwell = BUILD / "dwell"
        self.env = {**os.environ, "HOME": str(folder), "LC_ALL": "C", "DEBUGINFOD_URLS": ""}
        self.env.pop("XDG_CACHE_HOME", None)
        self.missed: list[str] = []

    def workload(self, name: str) -> str:
        """Compiles a program of tests/workloads or tests/programs, and returns ./NAME."""
        tests = ROOT / "tests"
        source = next(path for kind in ("workloads", "programs")
                      if (path := tests / kind / f"{name}.c").exists())
        if not (self.folder / name).exists():
            self.run("cc", "-O2", "-g", "-fomit-frame-pointer", "-pthread",
                     f"-I{tests / 'workloads'}", "-o", name, source)
        return f"./{name}"

    def micro(self, name: str) -> Path:
        """Builds tests/bench/NAME.c against dwell's own code."""
        self.run("ninja", "-C", BUILD, f"tests/{name}")
        return BUILD / "tests" / name

    def run(self, *command: Word, check: bool = True) -> Run:
        """Runs to the end. GNU time reads the peak, which a child of Python would inherit."""
        with (tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err,
              tempfile.NamedTemporaryFile("r") as peak):
            words = ["/usr/bin/time", "-f", "%M", "-o", peak.name, *map(str, command)]
            began = time.perf_counter()
            child = subprocess.Popen(words, cwd=self.folder, env=self.env,
                                     stdin=subprocess.DEVNULL, stdout=out, stderr=err)
            _, status, usage = os.wait4(child.pid, 0)
            wall_s = time.perf_counter() - began
            child.returncode = os.waitstatus_to_exitcode(status)
            out.seek(0)
            err.seek(0)
            run = Run(wall_s, usage.ru_utime + usage.ru_stime, int(peak.read().split()[-1]) / 1024,
                      out.read().decode(errors="replace"), err.read().decode(errors="replace"))
        if check and child.returncode:
            raise RuntimeError(f"{words[5:]} exits with {child.returncode}: {run.stderr}")
        return run

    @contextmanager
    def start(self, *command: Word) -> Iterator["subprocess.Popen[bytes]"]:
        """Starts a command in a process group of its own, which is ended on the way out."""
        with subprocess.Popen([str(word) for word in command], cwd=self.folder, env=self.env,
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                              stderr=subprocess.DEVNULL, start_new_session=True) as child:
            try:
                yield child
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(child.pid, signal.SIGKILL)

    def size(self, name: str = "perf.data") -> int:
        return (self.folder / name).stat().st_size

    def show(self, what: str, figure: str) -> None:
        print(f"  {what:52} {figure}", flush=True)

    def target(self, what: str, figure: str, bar: str, met: bool) -> None:
        """Shows a figure that has a bar. The benchmark fails if any is missed."""
        self.show(what, f"{figure}  [{'meets' if met else 'MISSES'} {bar}]")
        if not met:
            self.missed.append(what)
