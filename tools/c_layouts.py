"""What the tools share that make a runtime's table of layouts from its headers."""
import re
import subprocess
import textwrap
from collections.abc import Iterable
from pathlib import Path

SOURCES = Path(__file__).resolve().parents[1] / "src"


def at(struct: str, member: str) -> str:
    return f"offsetof({struct}, {member})"


def same_places(ours: str, theirs: str, **members: str) -> list[str]:
    """Conditions that each member of our struct lies where that of the runtime's does."""
    return [f"{at(ours, name)} == {at(theirs, member)}" for name, member in members.items()]


def evaluate(prologue: str, folders: Iterable[Path], values: dict[str, str],
             conditions: list[str]) -> str:
    """The values of constant expressions, as a C initializer. Fails if a condition is false.

    They are read from the compiler's assembly, so the prologue need not link.
    """
    checks = "".join(f'_Static_assert({text}, "{text}");\n' for text in conditions)
    marks = "".join(f'__asm__("@@ {name} %c0" :: "i"((long)({value})));\n'
                    for name, value in values.items())
    assembly = subprocess.run(
        ["cc", "-xc", "-S", "-o-", "-w", "-D_GNU_SOURCE", *(f"-I{path}" for path in folders),
         f"-iquote{SOURCES}", "-"], input=f"{prologue}\n{checks}void marks(void) {{\n{marks}}}\n",
        text=True, check=True, stdout=subprocess.PIPE).stdout
    pairs = re.findall(r"@@ (\w+) (\d+)", assembly)
    return "{ " + ", ".join(f".{name} = {value}" for name, value in pairs) + " }"


def print_table(language: str, rows: list[str]) -> None:
    print(f"// Made by tools/{language}_layouts.py. The same holds on x86-64 and arm64.")
    print(f'#include "runtime/{language}/layout.h"\n\n// clang-format off')
    print(f"const struct {language}_version {language}_versions[] = {{")
    for row in rows:
        print(textwrap.fill(row.replace(" = ", "\0"), 82, initial_indent="\t",
                            subsequent_indent="\t  ", expand_tabs=False).replace("\0", " = "))
    print("\t{ 0 },\n};")
