"""The perf that benchmarks compare with: Debian unstable's, unpacked with its own libraries.

The system's packages are left alone. $PERF names another perf to use instead.
"""
import os
import shlex
import subprocess
from pathlib import Path

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def debian_archive() -> str:
    """The archive that this machine's apt already uses."""
    listed = subprocess.check_output(
        ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"], text=True)
    if not listed:
        raise SystemExit("apt knows no Debian archive to get today's perf from; "
                         "run 'apt-get update', or set PERF to the path of a recent perf")
    return listed.split()[0]


def unpack(folder: Path) -> Path:
    """Returns the root of the unpacked packages."""
    for name in ("lists/partial", "archives/partial", "no-sources"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    (folder / "nothing-installed").touch()
    (folder / "unstable.list").write_text(
        f"deb [signed-by={KEYRING}] {debian_archive()} unstable main\n")
    places = {"State": ".", "Cache": ".", "State::status": "nothing-installed",
              "Etc::SourceList": "unstable.list", "Etc::SourceParts": "no-sources"}
    apt = ["apt-get", "-qq", *(f"-oDir::{key}={folder / name}" for key, name in places.items())]
    subprocess.run([*apt, "update"], check=True)
    subprocess.run([*apt, "--download-only", "--no-install-recommends", "install", "linux-perf"],
                   check=True)
    for package in (folder / "archives").glob("*.deb"):
        subprocess.run(["dpkg-deb", "--extract", package, folder / "root"], check=True)
    return folder / "root"


def put_on_path(folder: Path) -> None:
    """Makes `perf` mean today's, in this process and those that it starts."""
    if chosen := os.environ.get("PERF"):
        launcher = folder / "chosen" / "perf"
        launcher.parent.mkdir(parents=True, exist_ok=True)
        launcher.unlink(missing_ok=True)
        launcher.symlink_to(Path(chosen).resolve(strict=True))
    elif not (launcher := folder / "bin" / "perf").exists():
        root = unpack(folder)
        loader = next(root.glob("usr/lib/*/ld-linux-*"))
        words = (loader, "--library-path", loader.parent, root / "usr/bin/perf")
        launcher.parent.mkdir(exist_ok=True)
        launcher.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, words))} "$@"\n')
        launcher.chmod(0o755)
    os.environ["PATH"] = f"{launcher.parent}{os.pathsep}{os.environ['PATH']}"
