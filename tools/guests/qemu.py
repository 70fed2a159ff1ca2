"""Boots a guest under software emulation, and runs one job in it."""
import re
import shutil
import subprocess
import threading
from collections.abc import Callable
from itertools import takewhile
from pathlib import Path

from .catalogue import Guest
from .shell import Failure, make_disk, run

STATUS = "guest status: "  # What `init` prints last.
LONGEST_SILENCE_S = 300
# How a kernel dies of a stale breakpoint: see X86 in the catalogue. No other crash earns a boot.
QEMU_FAULT = re.compile(r"\bint3: \d+ \[#1\]")


class StaleBreakpoint(Exception):
    """QEMU crashed the guest. It has the lines that the guest printed until then."""

    def __init__(self, lines: list[str]) -> None:
        super().__init__()
        self.lines = lines


def _make_initrd(kernel: Path, system: Path, scratch: Path) -> Path:
    folder = scratch / "initrd"
    shutil.copytree(kernel / "modules", folder / "modules", dirs_exist_ok=True)
    shutil.copy(system / "tree/bin/busybox", folder)
    shutil.copy(Path(__file__).with_name("init"), folder)
    (folder / "init").chmod(0o755)
    names = "\n".join(sorted(str(path.relative_to(folder)) for path in folder.rglob("*")))
    initrd = scratch / "initrd.cpio"
    initrd.write_bytes(run("cpio", "-o", "-H", "newc", "-R", "0:0", cwd=folder,
                           stdin=names.encode()))
    return initrd


def _disk(image: Path) -> list[str]:
    name = image.stem
    return ["-drive", f"id={name},file={str(image).replace(',', ',,')},format=raw,if=none,"
            "snapshot=on", "-device", f"virtio-blk-pci,drive={name}"]


def _watch(command: list[str], show: Callable[[str], None]) -> tuple[str | None, list[str]]:
    """The job's status, or None if the guest crashed or fell silent; and what it printed.

    QEMU exits with 0 whatever happened inside, also after a kernel panic.
    """
    lines: list[str] = []
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, errors="replace") as qemu:
        try:
            while qemu.stdout:
                deadline = threading.Timer(LONGEST_SILENCE_S, qemu.kill)
                deadline.daemon = True
                deadline.start()
                line = qemu.stdout.readline()
                deadline.cancel()
                if not line:
                    break
                if STATUS in line:
                    return line.partition(STATUS)[2].strip(), lines
                lines.append(line)
                show(line.rstrip())
        finally:
            qemu.kill()
    return None, lines


def boot(guest: Guest, kernel: Path, system: Path, job: Path, show: Callable[[str], None]) -> bool:
    """Runs the file `command` of the folder `job`, and tells whether it succeeded.

    Its own files go beside that folder.
    """
    job.with_suffix(".img").unlink(missing_ok=True)
    make_disk(job, job.with_suffix(".img"), 512)
    options = (f"console={guest.architecture.console} loglevel=3 panic=-1 mitigations=off "
               f"no_timer_check watchdog_thresh=60 cryptomgr.notests DWELL_GUEST={guest.name}")
    command = [f"qemu-system-{guest.architecture.gnu}", *guest.machine.split(),
               "-accel", guest.architecture.accelerator,
               "-m", "2048", "-nodefaults", "-display", "none", "-serial", "stdio", "-no-reboot",
               "-kernel", str(kernel / "vmlinuz"), "-append", options,
               "-initrd", str(_make_initrd(kernel, system, job.parent)),
               *_disk(system / "root.img"), *_disk(job.with_suffix(".img"))]
    status, lines = _watch(command, show)
    if status != "0" and any(QEMU_FAULT.search(line) for line in lines):
        raise StaleBreakpoint(list(takewhile(lambda line: not QEMU_FAULT.search(line), lines)))
    if status is None:
        raise Failure(f"it crashed, or was silent for {LONGEST_SILENCE_S} s")
    return status == "0"
