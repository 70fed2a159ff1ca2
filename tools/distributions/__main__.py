"""Builds, packages, installs and tests dwell in the root file system of another Debian release.

The root is made once and kept. It runs on this machine's kernel, in a mount namespace of its own.
"""
import argparse
import fcntl
import os
import shlex
import subprocess
import sys
from pathlib import Path

from ..cache import cached
from ..guests.debian import sources
from ..guests.shell import ROOT, Failure, run

HERE = Path(__file__).parent
# What lets this machine's apt reach the archive holds inside the root too.
APT_SETTINGS = ["Acquire::http", "Acquire::https", "Acquire::Check-Date",
                "Acquire::Check-Valid-Until"]
BASE = ["--variant=apt", "--include=mount"]
# The root can be made again, so it need not survive a power cut.
DPKG_OPTIONS = ["force-unsafe-io", "path-exclude=/usr/share/locale/*"]
NO_SERVICES = "#!/bin/sh\nexit 101\n"


def make_root(release: str, out: Path) -> None:
    print(f"Making a root of Debian {release}", file=sys.stderr)
    settings = out / "apt.conf"
    settings.write_bytes(run("apt-config", "dump", "--no-empty", *APT_SETTINGS)
                         + b'Acquire::Retries "3";\n')
    out.chmod(0o700)  # Its setuid programs get no updates.
    run("unshare", "--mount", "mmdebstrap", "--mode=root", *BASE, f"--aptopt={settings}",
        *(f"--dpkgopt={option}" for option in DPKG_OPTIONS), release, out / "root",
        *sources(release))
    policy = out / "root/usr/sbin/policy-rc.d"
    policy.write_text(NO_SERVICES)
    policy.chmod(0o755)


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="./dev test debian13|unstable", usage="%(prog)s [--run COMMAND | PYTEST ARGS...]",
        description=__doc__, allow_abbrev=False)
    parser.add_argument("release", help=argparse.SUPPRESS)
    parser.add_argument("--run", metavar="COMMAND",
                        help="run this shell command instead, in a copy of the tree")
    options, pytest_words = parser.parse_known_args()
    release: str = options.release
    if os.geteuid():
        print(f"Skipped: entering a root of Debian {release} needs root.", file=sys.stderr)
        return 0
    try:
        folder = cached(f"root-{release}", (sources(release), BASE, DPKG_OPTIONS),
                        lambda out: make_root(release, out))
    except Failure as failure:
        print(f"{release}: {failure}", file=sys.stderr)
        return 1
    build = ROOT / f"build-{release}"
    build.mkdir(exist_ok=True)
    command = options.run or shlex.join(["tools/distributions/check", *pytest_words])
    with open(folder / "in-use", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        return subprocess.run(["unshare", "--mount", HERE / "enter", folder / "root", ROOT, build,
                               command], stdin=subprocess.DEVNULL).returncode


sys.exit(main())
