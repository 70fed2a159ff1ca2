"""Checks that a folder under src/ includes only those that src/meson.build lists before it."""
import re
import sys
from collections.abc import Iterator
from pathlib import Path


def violations(src: Path) -> Iterator[str]:
    order = re.findall(r"^subdir\('(\w+)'\)", (src / "meson.build").read_text(), re.M)
    for path in sorted(src.rglob("*.[ch]")):
        folder = path.relative_to(src).parts[0]
        if folder not in order:
            yield f"{path}: src/meson.build does not list its folder"
            continue
        for number, line in enumerate(path.read_text().splitlines(), 1):
            included = re.match(r'\s*#\s*include\s+["<](\.\.|\w+)/', line)
            if included and included[1] in ["..", *order[order.index(folder) + 1:]]:
                yield f"{path}:{number}: {folder} may not include from {included[1]}"


if __name__ == "__main__":
    found = list(violations(Path(sys.argv[1])))
    for violation in found:
        print(violation)
    sys.exit(1 if found else 0)
