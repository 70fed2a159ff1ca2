"""Joins the page's markup, style and script, and writes them as C for template.h.

usage: embed.py OUTPUT DEPFILE PAGE.html

The script is written as modules, so that tools can check it. A page that is one file cannot import,
so the modules are put one after the other, each after those that it imports.
"""
import base64
import hashlib
import re
import sys
from pathlib import Path

IMPORT = re.compile(r"^import \{[^}]*\} from '([^']+)';\n", re.M)
DECLARATION = re.compile(r"^(?:async )?(?:function\*?|class|const|let) (\w+)", re.M)


def order_modules(path: Path, seen: set[Path]) -> list[Path]:
    if path in seen:
        return []
    seen.add(path)
    imported = [(path.parent / name).resolve() for name in IMPORT.findall(path.read_text("utf-8"))]
    return [module for other in imported for module in order_modules(other, seen)] + [path]


def join_modules(modules: list[Path]) -> str:
    script = "".join(IMPORT.sub("", path.read_text("utf-8")) for path in modules)
    script = re.sub(r"^export ", "", script, flags=re.M)
    names = DECLARATION.findall(script)
    if twice := {name for name in names if names.count(name) > 1}:
        sys.exit(f"modules share one scope, yet two of them declare {', '.join(sorted(twice))}")
    return script


def policy_hash(text: str) -> str:
    """How a content security policy names the one script or style that it allows."""
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def c_array(name: str, text: str) -> str:
    lines = ("".join(f"\\{byte:03o}" for byte in line) for line in text.encode().splitlines(True))
    return f"const char {name}[] =\n" + "".join(f'"{line}"\n' for line in lines) + ";\n"


def main() -> None:
    output, depfile, markup = map(Path, sys.argv[1:])
    style = markup.with_suffix(".css")
    modules = order_modules((markup.parent / "script" / "main.js").resolve(), set())
    page = markup.read_text("utf-8")
    for name, text in ("STYLE", style.read_text("utf-8")), ("SCRIPT", join_modules(modules)):
        page = page.replace(f"@{name}_HASH@", policy_hash(text)).replace(f"@{name}@", text)
    head, tail = page.split("@DATA@\n")
    output.write_text('#include "view/page/template.h"\n' + c_array("page_template_head", head)
                      + c_array("page_template_tail", tail))
    inputs = (str(path).replace(" ", "\\ ") for path in (style, *modules))
    depfile.write_text(f"{output}: {' '.join(inputs)}\n")


if __name__ == "__main__":
    main()
