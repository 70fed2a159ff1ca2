"""The first lines of `dwell run`: they are about what was recorded, and say no more than is so."""
import json

import pytest

from harness import CFLAGS, wait_until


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


def build(sh, source):
    (sh / "app.c").write_text('#include "workload.h"\n#include <sys/mman.h>\n' + source)
    sh.run("cc", *CFLAGS, "-o", "app", "app.c")
    return "./app"


@pytest.mark.statistical
def test_work_after_the_main_thread_has_exited_is_the_answer(sh):
    app = build(sh, """
        static void *finish_up(void *unused) { usleep(300000); usleep(1); return unused; }
        int main(void) {
            while (clock() < CLOCKS_PER_SEC / 50) {}
            pthread_t t; pthread_create(&t, NULL, finish_up, NULL); pthread_exit(0);
        }
    """)
    assert "finish_up" in " ".join(summary(sh, app)["answer"])


def test_without_a_clock_computing_is_not_called_waiting(sh):
    found = summary(sh, "-e", "page-faults", sh.program("split"), 60)
    assert any("running; to see where, add -e cpu-clock" in line for line in found["answer"])
    waited_ns = sum(finding["time_ns"] for finding in found["findings"])
    assert sum(f["percent"] for f in found["findings"]) <= 105 * waited_ns / found["wall_ns"] + 5


@pytest.mark.statistical
def test_time_in_the_kernel_stays_in_an_ordinary_users_total(sh):
    app = build(sh, """
        #include <fcntl.h>
        int main(void) {
            static char bytes[1 << 20];
            int fd = open("/dev/urandom", O_RDONLY);
            while (clock() < CLOCKS_PER_SEC / 3 && read(fd, bytes, sizeof bytes) > 0)
                ;
            usleep(100000);
        }
    """)
    found = summary(sh, app, unprivileged=True)
    running = next(finding for finding in found["findings"] if finding["state"] == "running")
    assert running["function"] == "[kernel, not sampled]"
    assert running["time_ns"] > 2.5e8


def test_each_line_points_into_the_page_and_is_in_the_json(sh):
    first = sh.dwell("run", "-o", "out", "sleep", 0.1).stderr.splitlines()[0]
    assert first.endswith("  -> out/profile.html#answer=1")
    found = summary(sh, "sleep", 0.1)
    assert [conclusion["text"] for conclusion in found["conclusions"]] == found["answer"]
    assert found["conclusions"][0]["next"] == "profile.html#answer=1"


def test_a_padded_title_is_trimmed(sh):
    found = summary(sh, "sh", "-c", "sleep 0.05", "", "", "")
    assert not any(process["command"].endswith("''") for process in found["processes"])


@pytest.mark.root
def test_script_begins_with_a_running_sample_as_flame_graph_tools_need(sh):
    app = build(sh, """
        int main(void) { usleep(5000); usleep(5000); while (clock() < CLOCKS_PER_SEC / 10); }
    """)
    sh.dwell("run", "-F", 99, app)
    events = [sample.event for sample in sh.samples()]
    in_time_order = sh.dwell("script", "-G", "-F", "event").stdout.replace(":", "").split()
    assert events[0] == "cpu-clock"
    assert sorted(events) == sorted(in_time_order)
