"""Checks that includes under src/ go one way.

A folder includes only those that src/meson.build lists before it, and no files include each other,
however indirectly. A .c file and its .h count as one, and so does a header beside them whose first
line calls it "Private to the files that implement NAME.h".
"""
import graphlib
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


def unit_of(path: Path) -> Path:
    first_line = path.read_text().partition("\n")[0]
    owner = re.search(r"Private to the files that implement (?:\w+/)*(\w+)\.h", first_line)
    return path.with_name(owner[1]) if owner else path.with_suffix("")


def circles(src: Path) -> Iterator[str]:
    units = {path: str(unit_of(path).relative_to(src)) for path in sorted(src.rglob("*.[ch]"))}
    includes: dict[str, set[str]] = {unit: set() for unit in units.values()}
    for path, unit in units.items():
        names = re.findall(r'^\s*#\s*include\s+"(.+)"', path.read_text(), re.M)
        includes[unit] |= {units[src / name] for name in names if src / name in units} - {unit}
    while True:
        try:
            graphlib.TopologicalSorter(includes).prepare()
            return
        except graphlib.CycleError as error:
            circle = error.args[1][::-1]
            yield f"a circle of includes: {' -> '.join(circle)}"
            includes[circle[0]].remove(circle[1])


if __name__ == "__main__":
    found = [*violations(Path(sys.argv[1])), *circles(Path(sys.argv[1]))]
    for violation in found:
        print(violation)
    sys.exit(1 if found else 0)
