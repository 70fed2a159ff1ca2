"""The first lines of `dwell run`: they are about what was recorded, and say no more than is so."""
import json

from harness import wait_until


def summary(sh, *words, **options):
    return json.loads(sh.dwell("run", "--json", *words, **options).stderr.splitlines()[-1])


def test_two_runs_in_one_folder_each_describe_their_own_command(sh):
    script = ">started; until [ -e replaced ]; do sleep 0.05; done"
    with sh.start(sh.tool, "run", "--json", "sh", "-c", script) as first:
        wait_until(lambda: (sh / "started").exists() and (sh / "perf.data").exists())
        sh.dwell("run", sh.program("split"), 5)
        (sh / "replaced").touch()
        found = json.loads(first.communicate(timeout=60)[1].splitlines()[-1])
    assert {process["name"] for process in found["processes"]} <= {"sh", "sleep"}
    assert any("perf.data was moved or replaced" in note for note in found["advice"])
