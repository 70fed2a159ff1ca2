"""Prints the BPF objects that are named as arguments as a C table. Each is called NAME.linked.o."""
import sys
from pathlib import Path


def main(paths: list[Path]) -> None:
    names = [path.name.split(".")[0] for path in paths]
    for name, path in zip(names, paths):
        print(f"static _Alignas(8) const unsigned char {name}_bytes[] = {{")
        print(",".join(map(str, path.read_bytes())), "};")
    print("static const struct { const char *name; const void *bytes; size_t size; }")
    print("walker_objects[] = {")
    for name in names:
        print(f'\t{{ "{name}", {name}_bytes, sizeof {name}_bytes }},')
    print("};")


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
