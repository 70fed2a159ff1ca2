"""Runs the programs that guests are made with."""
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
Word = str | Path


class Failure(Exception):
    """Says what went wrong, in words for the user."""


def run(*command: Word, cwd: Path | None = None, stdin: bytes = b"",
        statuses: tuple[int, ...] = (0,)) -> bytes:
    """Returns the command's output, which is shown only if it fails."""
    words = [str(word) for word in command]
    env = {**os.environ, "LC_ALL": "C", "PATH": os.environ["PATH"] + ":/usr/sbin:/sbin"}
    env.pop("PYTHONDONTWRITEBYTECODE", None)
    try:
        done = subprocess.run(words, cwd=cwd, env=env, input=stdin, capture_output=True)
    except FileNotFoundError:
        raise Failure(f"{words[0]} is missing; './dev test guests' installs it") from None
    if done.returncode not in statuses:
        said = (done.stdout[-4000:] + done.stderr[-4000:]).decode(errors="replace")
        raise Failure(f"{' '.join(words)} exits with {done.returncode}:\n{said}")
    return done.stdout


def make_disk(folder: Path, image: Path, megabytes: int) -> None:
    """The file is sparse, so its size costs nothing."""
    run("mke2fs", "-q", "-t", "ext4", "-O", "^has_journal,^metadata_csum", "-d", folder, image,
        f"{megabytes}M")
