"""Prints the options that a perf has, in the form of tests/perf_options.txt.

Usage: python3 -m tools.perf_options PERF >tests/perf_options.txt
"""
import re
import subprocess
import sys

COMMANDS = ["record", "report", "script", "annotate", "diff", "top", "stat", "stat record",
            "stat report", "list", "probe", "inject", "kvm", "kvm stat report", "evlist",
            "buildid-list", "version", "sched", "sched latency", "sched timehist", "sched map",
            "lock", "lock report", "lock contention", "trace"]
USAGE_LINE = re.compile(r"^ {4}(?:-(\w)(?:, )?| {4})(?:--([\w-]+))?( <| \.|\[)?", re.M)
VALUE_MARKS = {" <": "=", " .": "=", "[": "?"}


def output(*command: str) -> str:
    return subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True).stdout


def options(perf: str, command: str) -> list[str]:
    rows = [row for row in USAGE_LINE.findall(output(perf, *command.split(), "-h")) if any(row[:2])]
    shown = {name for _, name, _ in rows}
    rows += [("", word[2:], "") for word in output(perf, *command.split(), "--list-opts").split()
             if word[2:] not in shown]
    return [f"{letter},{name}{VALUE_MARKS.get(value, '')}" for letter, name, value in rows]


def main(perf: str) -> None:
    print(f"# The options of {output(perf, '--version').strip()}, by tools/perf_options.py.")
    print("# Each is LETTER,NAME; then = if it needs a value, or ? if it may have one.")
    for command in COMMANDS:
        print(f"{command}:", *options(perf, command))
    print("commands:", *sorted(output(perf, "--list-cmds").split()))


if __name__ == "__main__":
    main(sys.argv[1])
