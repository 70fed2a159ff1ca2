"""Boots a guest under software emulation, and runs one job in it."""
import shutil
import subprocess
import threading
from collections.abc import Callable
from pathlib import Path

from .catalogue import Guest
from .shell import Failure, make_disk, run

STATUS = "guest status: "  # What `init` prints last.
TIME_LIMIT_S = 900


def _make_initrd(kernel: Path, system: Path, scratch: Path) -> Path:
    folder = scratch / "initrd"
    shutil.copytree(kernel / "modules", folder / "modules")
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


def boot(guest: Guest, kernel: Path, system: Path, job: Path, show: Callable[[str], None]) -> bool:
    """Runs the file `command` of the folder `job`, and tells whether it succeeded.

    Its own files go beside that folder.
    """
    make_disk(job, job.with_suffix(".img"), 512)
    options = (f"console={guest.architecture.console} loglevel=3 panic=-1 mitigations=off "
               f"no_timer_check cryptomgr.notests DWELL_GUEST={guest.name}")
    command = [f"qemu-system-{guest.architecture.gnu}", "-accel", "tcg", *guest.machine.split(),
               "-m", "2048", "-nodefaults", "-display", "none", "-serial", "stdio", "-no-reboot",
               "-kernel", str(kernel / "vmlinuz"), "-append", options,
               "-initrd", str(_make_initrd(kernel, system, job.parent)),
               *_disk(system / "root.img"), *_disk(job.with_suffix(".img"))]
    status = None
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, errors="replace") as qemu:
        deadline = threading.Timer(TIME_LIMIT_S, qemu.kill)
        deadline.start()
        try:
            for line in qemu.stdout or []:
                if STATUS in line:
                    status = line.partition(STATUS)[2].strip()
                elif status is None:
                    show(line.rstrip())
        finally:
            deadline.cancel()
            qemu.kill()
    # QEMU exits with 0 whatever happened inside, also after a kernel panic.
    if status is None:
        raise Failure(f"it crashed, or did not finish in {TIME_LIMIT_S} s")
    return status == "0"
