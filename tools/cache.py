"""Keeps what the tests download outside the tree, so that every checkout shares it.

DWELL_TEST_CACHE names the folder. Root's is not in its home, since some tests run as another user.
"""
import fcntl
import hashlib
import os
import shutil
from collections.abc import Callable
from pathlib import Path


def _default_folder() -> Path:
    if os.geteuid() == 0:
        return Path("/var/cache/dwell-tests")
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "dwell-tests"


CACHE = Path(os.environ.get("DWELL_TEST_CACHE") or _default_folder())


def _folder(name: str, recipe: object) -> Path:
    return CACHE / f"{name}-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:8]}"


def find(name: str, recipe: object) -> Path | None:
    """The folder that `cached` has made, if it has."""
    folder = _folder(name, recipe)
    return folder if (folder / ".ready").exists() else None


def cached(name: str, recipe: object, make: Callable[[Path], None]) -> Path:
    """A folder that `make` has filled. Another recipe gives another folder."""
    folder = _folder(name, recipe)
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not find(name, recipe):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            make(folder)
            (folder / ".ready").touch()
    return folder
