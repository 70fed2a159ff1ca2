"""Installs the packages of tools/packages/conda from conda-forge, each in a prefix of its own."""
import shutil
import subprocess
import sys
from pathlib import Path

from . import cache

PACKAGES = [words[0] for line in (Path(__file__).parent / "packages/conda").read_text().splitlines()
            if (words := line.partition("#")[0].split())]


def _name(package: str) -> str:
    return "conda-" + package.replace("=", "-")


def prefix(package: str) -> Path | None:
    """Where a package such as 'python=3.14' is installed, if it is."""
    folder = cache.find(_name(package), package)
    return folder and folder / "prefix"


def install(client: str, package: str) -> None:
    def make(folder: Path) -> None:
        print(f"Installing {package} from conda-forge", file=sys.stderr)
        subprocess.run([client, "create", "--yes", "--quiet", "--override-channels", "--channel",
                        "conda-forge", "--prefix", folder / "prefix", package],
                       stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, check=True)

    cache.cached(_name(package), package, make)


def main() -> None:
    client = shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda")
    if not client:
        print("Without micromamba, mamba or conda, the tests of samply and of the runtimes' other "
              "versions are skipped.", file=sys.stderr)
        return
    for package in PACKAGES:
        install(client, package)


if __name__ == "__main__":
    main()
