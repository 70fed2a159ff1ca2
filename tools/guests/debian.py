"""Makes kernels and root file systems from Debian's packages, and keeps them outside the tree.

apt runs on a private state folder, so nothing is installed and no privilege is needed.
"""
import lzma
import os
import re
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from ..cache import cached
from .catalogue import RELEASE, Architecture
from .shell import ROOT, Failure, Word, make_disk, run

SIGNED = "[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]"

# Beside dwell's own libraries. Busybox stands in for every other command.
TOOLS = ["bash", "busybox-static", "coreutils", "dash", "libc6-dev", "linux-perf", "mount",
         "php8.2-cli", "python3-pytest", "ruby", "util-linux"]
UNUSED = ["./usr/share/doc", "./usr/share/man", "./usr/share/locale", "./usr/share/perl"]
# In the order of loading. A kernel may have some built in.
MODULES = ["virtio_ring", "virtio", "virtio_pci_modern_dev", "virtio_pci_legacy_dev", "virtio_pci",
           "virtio_blk", "crc16", "mbcache", "jbd2", "crc32c_generic", "ext4", "irqbypass", "kvm",
           "rng-core", "ccp", "kvm-amd"]


def sources(release: str) -> list[str]:
    """The lines of a sources.list."""
    lines = [f"deb {SIGNED} http://deb.debian.org/debian {release} main"]
    if release == RELEASE:  # Its newer kernels are there.
        lines += [f"deb {SIGNED} http://deb.debian.org/debian-security {release}-security main"]
    return lines


class Archive:
    """Debian's packages of one architecture and release. The lists are fetched when needed."""

    def __init__(self, architecture: Architecture, release: str, scratch: Path) -> None:
        self.architecture = architecture
        self.release = release
        self.state = scratch / f"apt-{architecture.debian}-{release}"

    def _apt(self, tool: str, *words: Word, cwd: Path | None = None) -> str:
        options = {
            "APT::Architecture": self.architecture.debian,
            "APT::Architectures": self.architecture.debian,
            "APT::Install-Recommends": "false",
            "APT::Sandbox::User": "root",
            "Acquire::Languages": "none",
            "Acquire::Retries": "3",
            "Debug::NoLocking": "true",
            "Dir::Cache": self.state,
            "Dir::Cache::pkgcache": "packages.bin",
            "Dir::Etc::SourceList": self.state / "sources.list",
            "Dir::Etc::SourceParts": "-",
            "Dir::State": self.state,
            "Dir::State::status": self.state / "status",
        }
        flags = [f"-o{name}={value}" for name, value in options.items()]
        if not self.state.exists():
            (self.state / "lists/partial").mkdir(parents=True)
            (self.state / "sources.list").write_text("\n".join(sources(self.release)) + "\n")
            (self.state / "status").touch()
            # The machine's own hooks for after an update are not meant for these lists.
            (self.state / "apt.conf").write_text(
                "#clear APT::Update::Post-Invoke;\n#clear APT::Update::Post-Invoke-Success;\n")
            run("apt-get", "-c", self.state / "apt.conf", *flags, "update", "--error-on=any")
        return run(tool, *flags, *words, cwd=cwd).decode()

    def _download(self, packages: list[str]) -> list[Path]:
        folder = Path(tempfile.mkdtemp(dir=self.state))
        self._apt("apt-get", "download", *packages, cwd=folder)
        return sorted(folder.glob("*.deb"))

    def kernel(self, package: str) -> Path:
        """A folder with `vmlinuz`, and `modules` whose names sort in the order of loading."""
        return cached(package, (self.release, MODULES),
                      lambda out: self._make_kernel(package, out))

    def _make_kernel(self, package: str, out: Path) -> None:
        build = re.search(r"Depends: (linux-image-\S+)", self._apt("apt-cache", "depends", package))
        if not build:
            raise Failure(f"Debian's {package} names no kernel")
        (out / "modules").mkdir()
        command: list[Word] = ["dpkg-deb", "--fsys-tarfile", *self._download([build[1]])]
        with (subprocess.Popen(command, stdout=subprocess.PIPE) as unpacker,
              tarfile.open(fileobj=unpacker.stdout, mode="r|", bufsize=1 << 16) as files):
            for member in files:
                _keep_kernel_file(files, member, out)
        if not (out / "vmlinuz").exists():
            raise Failure(f"{build[1]} holds no kernel")

    def system(self) -> Path:
        """A folder with `tree`, to compile against, and the same as the disk `root.img`."""
        wanted = (ROOT / "tools/packages/build").read_text()
        packages = TOOLS + re.findall(r"^\S*lib\S*-dev\b", wanted, re.M)
        return cached(f"system-{self.architecture.debian}", (self.release, packages, UNUSED),
                      lambda out: self._make_system(packages, out))

    def _make_system(self, packages: list[str], out: Path) -> None:
        tree = out / "tree"
        for name in ("bin", "sbin", "lib", "lib64"):
            (tree / "usr" / name).mkdir(parents=True)
            (tree / name).symlink_to(f"usr/{name}")
        plan = self._apt("apt-get", "install", "--simulate", *packages)
        for package in self._download(re.findall(r"^Inst (\S+)", plan, re.M)):
            run("tar", "-x", "--keep-directory-symlink", "--no-same-owner",
                *(f"--exclude={path}" for path in UNUSED), cwd=tree,
                stdin=run("dpkg-deb", "--fsys-tarfile", package))
        _make_links_relative(tree)
        # Compiling Python's library under emulation would take longer than the tests.
        run(sys.executable, "-m", "compileall", "-qq", "-s", tree, "-p", "/",
            *tree.glob("usr/lib/python3*"))
        make_disk(tree, out / "root.img", 2048)


def _keep_kernel_file(files: tarfile.TarFile, member: tarfile.TarInfo, out: Path) -> None:
    name = Path(member.name).name
    module, is_module, packing = name.partition(".ko")
    if name.startswith("vmlinuz-"):
        target = out / "vmlinuz"
    elif is_module and module in MODULES:
        target = out / "modules" / f"{MODULES.index(module):02}-{module}.ko"
    else:
        return
    if contents := files.extractfile(member):
        target.write_bytes(lzma.decompress(contents.read()) if packing else contents.read())


def _make_links_relative(tree: Path) -> None:
    """Otherwise a linker outside the guest would follow them into this machine's libraries."""
    for folder, _, names in os.walk(tree):
        for link in (Path(folder) / name for name in names):
            if link.is_symlink() and (target := link.readlink()).is_absolute():
                link.unlink()
                link.symlink_to(os.path.relpath(tree / target.relative_to("/"), folder))
