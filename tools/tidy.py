"""Runs clang-tidy on every C file of the project that a build folder compiles, on all CPUs."""
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TIDY = shutil.which("clang-tidy-14") or "clang-tidy"
# Built by the tests or with other options, so the build folder has no command for them.
UNLISTED = ("tests/fuzz", "tests/programs")
FLAGS = ["-std=gnu11", "-D_GNU_SOURCE=", "-Wno-unknown-attributes", f"-I{ROOT / 'src'}",
         f"-I{ROOT / 'tests/workloads'}"]
BPF_FLAGS = ["-target", "bpfel", "-ffreestanding", "-D__x86_64__", "-idirafter", "/usr/include"]


def commands(build: Path) -> list[list[str]]:
    listed = {Path(entry["directory"], entry["file"]).resolve()
              for entry in json.loads((build / "compile_commands.json").read_text())}
    found = [["-p", str(build), str(path)] for path in sorted(listed) if build not in path.parents]
    found += [[str(ROOT / "src/capture/bpf/programs/tracer.bpf.c"), "--", *FLAGS, *BPF_FLAGS]]
    return found + [[str(path), "--", *FLAGS]
                    for folder in UNLISTED for path in sorted((ROOT / folder).glob("*.c"))]


def check(arguments: list[str]) -> bool:
    done = subprocess.run([TIDY, "--quiet", *arguments], capture_output=True, text=True)
    if done.returncode:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


if __name__ == "__main__":
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(check, commands(Path(sys.argv[1]).resolve())))
    print(f"clang-tidy: {sum(results)} of {len(results)} files are clean")
    sys.exit(0 if all(results) else 1)
