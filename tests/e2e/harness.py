"""Runs dwell as a user would, and parses what it prints.

DWELL names the binary to test. In a guest, DWELL_GUEST is set, and DWELL_PROGRAMS names a folder
with the programs of tests/workloads and tests/programs ready built.
"""
import contextlib
import os
import re
import shutil
import signal
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent
ROOT = TESTS.parent
RECORDINGS = TESTS / "recordings"
DWELL = Path(os.environ.get("DWELL", ROOT / "build" / "dwell")).resolve()
CFLAGS = ["-O2", "-g", "-fomit-frame-pointer", "-pthread", f"-I{TESTS / 'workloads'}"]
NOBODY = 65534
SAMPLE_LINE = re.compile(r"^\s*(.*?)\s+(-?\d+)\s+(\d+)\s+(\S+):\s*(?:[0-9a-f]+ (.*))?$")
SANITIZER_REPORT = re.compile(r"ERROR: \w+Sanitizer|runtime error:")
CRASH_SIGNALS = (signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGSEGV)


class Crash(Exception):
    """A program died of a fault. That is never chance, so the case is not run again."""


class Hang(Exception):
    """What a case waited for did not happen. Such a case is not run again either."""


@dataclass
class Sample:
    comm: str
    tid: int
    period: int
    event: str
    frames: list = field(default_factory=list)  # leaf first


def truth(output):
    """The figures that a workload printed about itself."""
    found = {key: float(value) for key, value in re.findall(r"^truth (\S+) (\S+)$", output, re.M)}
    assert found, f"no truth lines in {output!r}"
    return found


def share(samples, wanted):
    """The percentage of the samples' weight for which wanted(sample) holds."""
    return 100 * sum(s.period for s in samples if wanted(s)) / sum(s.period for s in samples)


def seconds_in(samples):
    return sum(sample.period for sample in samples) / 1e9


def wait_until(condition, seconds=30):
    """Polls until the condition gives something true, and returns that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise Hang(f"waited {seconds} s in vain")
        time.sleep(0.02)
    return result


class Programs:
    """Executables in a folder that any user can read."""

    def __init__(self, folder):
        self.folder = folder
        self.dwell = Path(shutil.copy(DWELL, folder / "dwell"))

    def get(self, name):
        program = self.folder / name
        if program.exists():
            return program
        if ready := os.environ.get("DWELL_PROGRAMS"):
            return Path(shutil.copy(Path(ready) / name, program))
        source = next(path for kind in ("workloads", "programs")
                      if (path := TESTS / kind / f"{name}.c").exists())
        subprocess.run(["cc", *CFLAGS, "-o", program, source], check=True)
        return program


class Shell:
    def __init__(self, folder, programs):
        self.folder = folder
        self.programs = programs
        self.tool = programs.dwell
        self.env = {**os.environ, "HOME": str(folder), "LC_ALL": "C", "DEBUGINFOD_URLS": ""}
        for name in ("XDG_CACHE_HOME", "SUDO_UID", "SUDO_GID", "SUDO_USER", "PAGER", "NO_COLOR"):
            self.env.pop(name, None)

    def __truediv__(self, name):
        return self.folder / name

    def program(self, name):
        """Puts a program of tests/workloads or tests/programs in the folder; returns ./NAME."""
        shutil.copy(self.programs.get(name), self / name)
        return f"./{name}"

    @contextlib.contextmanager
    def start(self, *command, unprivileged=False, env=None, **options):
        """Starts a command in a process group of its own, which is ended on the way out."""
        if unprivileged and os.geteuid() == 0:
            options.update(user=NOBODY, group=NOBODY, extra_groups=[])
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE,
                   "stderr": subprocess.PIPE, "errors": "replace", **options}
        with subprocess.Popen([str(word) for word in command], cwd=self.folder,
                              env={**self.env, **(env or {})}, start_new_session=True,
                              **options) as child:
            try:
                yield child
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(child.pid, signal.SIGKILL)
                if command[0] == self.tool and -child.wait() in CRASH_SIGNALS:
                    raise Crash(f"{command} dies of signal {-child.returncode}")

    def run(self, *command, status=0, timeout=120, input=None, **options):
        """Runs to the end. `status` is the exit status that is due, or None for any.

        Output is text; pass errors=None for bytes.
        """
        if input is not None:
            options["stdin"] = subprocess.PIPE
        with self.start(*command, **options) as child:
            out, err = child.communicate(input, timeout=timeout)
        if SANITIZER_REPORT.search(str(err)):
            raise Crash(err)
        if status not in (None, child.returncode):
            # A shell tells of a signal by adding 128.
            crashed = {-child.returncode, child.returncode - 128} & set(CRASH_SIGNALS)
            raise (Crash if crashed else AssertionError)(
                f"{command} exits with {child.returncode}: {err}")
        return subprocess.CompletedProcess(command, child.returncode, out, err)

    def dwell(self, *words, **options):
        return self.run(self.tool, *words, **options)

    def refused(self, *words, **options):
        """Runs dwell, which must fail with one line; returns that line."""
        done = self.dwell(*words, status=None, **options)
        assert done.returncode > 0, f"{words} exits with {done.returncode}"
        assert len(done.stderr.splitlines()) == 1, done.stderr
        return done.stderr

    def samples(self, file="perf.data", tool=None):
        text = self.run(tool or self.tool, "script", "-f", "-i", file, "--no-inline",
                        "--max-stack", "16384", "-F", "comm,tid,period,event,ip,sym").stdout
        samples = []
        for line in text.splitlines():
            if line.startswith("\t") and samples:
                samples[-1].frames.append(line.split(None, 1)[-1].strip())
            elif match := SAMPLE_LINE.match(line):
                comm, tid, period, event, leaf = match.groups()
                samples.append(Sample(comm, int(tid), int(period), event, [leaf] if leaf else []))
        return samples
