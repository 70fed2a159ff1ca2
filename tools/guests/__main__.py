"""Runs the tests marked `guest` or `guest_only` under other kernels and architectures.

Words that name no guest go to pytest, to choose among those tests.
"""
import argparse
import os
import re
import shlex
import shutil
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from . import job, qemu
from .catalogue import GUESTS, RELEASE, Architecture, Guest
from .debian import Archive
from .shell import Failure

# Of the guest's Python: no plug-ins to load, and nothing to write.
PYTEST = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python3 -B -m pytest -v --color=no --tb=short -rfEs"
LINES_OF_A_FAILURE = 80
FINISHED_CASE = re.compile(r"(\S+::.*?) (?:PASSED|SKIPPED)\b")
MOST_BOOTS_IN_PLACE = 5


@dataclass
class Parts:
    """What all guests of one architecture are made from."""

    kernels: dict[Guest, Path]
    system: Path
    dwell: Path
    programs: Path


def prepare(architecture: Architecture, guests: list[Guest], scratch: Path) -> Parts:
    kernels = {guest: Archive(architecture, guest.kernel_release, scratch).kernel(guest.kernel)
               for guest in guests if guest.architecture == architecture}
    system = Archive(architecture, RELEASE, scratch).system()
    return Parts(kernels, system, job.build_dwell(architecture, system / "tree"),
                 job.build_programs(architecture, system / "tree"))


def without_finished_cases(command: str, lines: list[str]) -> str:
    """The last of them stays, since pytest takes no case at all to mean every one."""
    finished = [match[1] for line in lines if (match := FINISHED_CASE.match(line))]
    for case in finished[:-1]:
        command = f"{command} ".replace(f" {shlex.quote(case)} ", " ").rstrip()
    return command


def boot_until_done(guest: Guest, parts: Parts, command: str, folder: Path,
                    show: Callable[[str], None]) -> bool:
    """After a crash that is QEMU's fault, the next boot goes on from the case that it came in."""
    boots_in_place = 0
    while boots_in_place < MOST_BOOTS_IN_PLACE:
        (folder / "command").write_text(command + "\n")
        try:
            return qemu.boot(guest, parts.kernels[guest], parts.system, folder, show)
        except qemu.StaleBreakpoint as crash:
            show("warning: QEMU ran a stale breakpoint, so the guest is booted again")
            rest = without_finished_cases(command, crash.lines)
            boots_in_place = boots_in_place + 1 if rest == command else 0
            command = rest
    raise Failure(f"QEMU crashed it at the same case in {MOST_BOOTS_IN_PLACE} boots")


def run_guest(guest: Guest, parts: Parts, command: str, project: Path, scratch: Path) -> list[str]:
    """Returns the last lines of a guest that failed, and none of one that passed."""
    folder = scratch / guest.name / "job"
    shutil.copytree(project, folder / "project")
    shutil.copytree(parts.programs, folder / "programs")
    shutil.copy(parts.dwell, folder / "dwell")

    lines: deque[str] = deque(maxlen=LINES_OF_A_FAILURE)

    def show(line: str) -> None:
        lines.append(f"{guest.name}: {line}\n")
        print(lines[-1], end="", flush=True)  # One write, as guests run at once.

    began = time.monotonic()
    try:
        passed = boot_until_done(guest, parts, command, folder, show)
    except Failure as failure:
        show(str(failure))
        passed = False
    show(f"{'passed' if passed else 'FAILED'} in {time.monotonic() - began:.0f} s")
    return [] if passed else list(lines)


def choose_commands(guests: list[Guest], pytest_words: list[str],
                    project: Path) -> dict[Guest, str]:
    """Leaves out the guests that have nothing to run."""
    commands = {guest: f"{PYTEST} {shlex.join(cases)}" for guest in guests
                if (cases := job.choose_cases(project, guest, pytest_words))}
    if not commands:
        raise Failure("none of the chosen tests runs in these guests")
    return commands


def run_all(commands: dict[Guest, str], project: Path, scratch: Path) -> dict[str, list[str]]:
    """Returns the last lines of each guest that failed, by its name."""
    guests = list(commands)
    # A guest has two CPUs, but mostly uses one.
    with (ThreadPoolExecutor() as builders,
          ThreadPoolExecutor(len(os.sched_getaffinity(0))) as runners):
        parts = {architecture: builders.submit(prepare, architecture, guests, scratch)
                 for architecture in {guest.architecture for guest in guests}}

        def run_when_ready(guest: Guest) -> list[str]:
            ready = parts[guest.architecture].result()
            return run_guest(guest, ready, commands[guest], project, scratch)

        return {guest.name: lines
                for guest, lines in zip(guests, runners.map(run_when_ready, guests)) if lines}


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="./dev test guests", usage="%(prog)s [GUEST...] [--run COMMAND | PYTEST ARGS...]",
        description=__doc__, epilog=f"Guests: {', '.join(GUESTS)}; by default all.",
        allow_abbrev=False)
    parser.add_argument("--run", metavar="COMMAND", help="run this shell command instead; "
                        "$DWELL is dwell, and the test programs are in $DWELL_PROGRAMS")
    options, words = parser.parse_known_args()
    guests = [GUESTS[word] for word in words if word in GUESTS] or list(GUESTS.values())
    pytest_words = [word for word in words if word not in GUESTS]
    if options.run and pytest_words:
        parser.error(f"there is no guest '{pytest_words[0]}'")

    with tempfile.TemporaryDirectory(prefix="dwell-guests-") as folder:
        scratch = Path(folder)
        project = scratch / "project"
        try:
            job.copy_tests(project)
            commands = (dict.fromkeys(guests, options.run) if options.run
                        else choose_commands(guests, pytest_words, project))
            failed = run_all(commands, project, scratch)
        except Failure as failure:
            print(f"guests: {failure}", file=sys.stderr)
            return 1
    # Once more, so that the cause is not buried under the guests that ran on.
    for lines in failed.values():
        print("", "".join(lines), sep="\n", end="")
    print(f"Failed: {', '.join(failed)}" if failed else f"Passed: {len(commands)} guests")
    return 1 if failed else 0


sys.exit(main())
