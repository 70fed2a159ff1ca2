"""What the tests of `record` share."""
import contextlib
import json
import os
import select
import subprocess
from pathlib import Path

import pytest

from harness import Hang, seconds_in, wait_until

CLOCK = ("-e", "cpu-clock")
NO_BPF = {"DWELL_NO_BPF": "1"}

# The three ways to capture, as options of Shell.run.
every_method = pytest.mark.parametrize("method", [
    pytest.param({}, id="per-cpu", marks=[pytest.mark.root, pytest.mark.bpf]),
    pytest.param({"env": NO_BPF}, id="per-task", marks=pytest.mark.root),
    pytest.param({"unprivileged": True}, id="unprivileged"),
])


def covers(samples, seconds):
    """An emulated CPU misses clock ticks whenever its host is busy, so there less will do."""
    least = 0.2 if os.environ.get("DWELL_GUEST") else 0.7
    return least * seconds < seconds_in(samples) < 1.3 * seconds


def health(sh, file="perf.data"):
    return json.loads(sh.dwell("report", "-f", "-i", file, "--health", "--json").stdout)


def has_samples(path, size=20000):
    return path.exists() and path.stat().st_size > size


def script(sh, *words, file="perf.data"):
    return sh.dwell("script", "-f", "-i", file, *words).stdout


@contextlib.contextmanager
def setting(path, value):
    earlier = Path(path).read_text()
    Path(path).write_text(str(value))
    try:
        yield
    finally:
        Path(path).write_text(earlier)


def thread_states(pid):
    states = []
    with contextlib.suppress(OSError):  # The process may go at any moment, and so may each thread.
        for task in Path(f"/proc/{pid}/task").iterdir():
            with contextlib.suppress(OSError):
                states.append((task / "stat").read_text().rpartition(")")[2].split()[0])
    return states


def is_running(pid):
    return any(state not in "ZX" for state in thread_states(pid))


def read_pid(path):
    """Waits for a shell's `echo $$ >FILE`."""
    return int(wait_until(lambda: path.exists() and path.read_text().strip()))


class Target:
    """The program `attachable`, running."""

    def __init__(self, process):
        self.process = process
        self.pid = process.pid
        self.first, self.second = map(int, process.stdout.readline().split())

    def burst(self):
        """Has each of its two workers use 50 ms of CPU time."""
        self.process.stdin.write("\n")
        self.process.stdin.flush()
        assert self.process.stdout.readline()

    def end(self):
        self.process.stdin.close()


@contextlib.contextmanager
def attachable(sh, *arguments, unprivileged=False, **_):
    with sh.start(sh.programs.get("attachable"), *arguments, stdin=subprocess.PIPE,
                  unprivileged=unprivileged) as process:
        yield Target(process)


class Recorder:
    """A running `dwell record`, with its --control channel."""

    def __init__(self, process, commands, answers):
        self.process, self.commands, self.answers = process, commands, answers

    def tell(self, command):
        os.write(self.commands, f"{command}\n".encode())
        if not select.select([self.answers], [], [], 60)[0]:
            raise Hang(f"no answer to {command}")
        assert os.read(self.answers, 16) == b"ack\n\0", self.process.stderr.read()

    def finish(self, status=0):
        """Waits for its exit, and returns what it printed."""
        _, said = self.process.communicate(timeout=60)
        assert self.process.returncode == status and "Sanitizer" not in str(said), said
        return said


@contextlib.contextmanager
def recording(sh, *words, **options):
    """Returns once the recorder is at work."""
    (their_commands, commands), (answers, their_answers) = os.pipe(), os.pipe()
    with sh.start(sh.tool, "record", "--control", f"fd:{their_commands},{their_answers}", *words,
                  pass_fds=(their_commands, their_answers), **options) as process:
        os.close(their_commands)
        os.close(their_answers)
        try:
            recorder = Recorder(process, commands, answers)
            recorder.tell("ping")
            yield recorder
        finally:
            os.close(commands)
            os.close(answers)
