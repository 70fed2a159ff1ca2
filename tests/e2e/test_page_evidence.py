"""The page of `run`: each sentence of the answer leads to its evidence, under the same names."""
import json
import os
from pathlib import Path

import pytest

import installed
from exported import record

pytest.importorskip("selenium.webdriver")
pytestmark = pytest.mark.root

TRANSFER = """
#include <pthread.h>
#include <unistd.h>
#define FRAME __attribute__((noipa))
pthread_mutex_t accounts = PTHREAD_MUTEX_INITIALIZER, journal = PTHREAD_MUTEX_INITIALIZER;
pthread_barrier_t both;
FRAME void take(pthread_mutex_t *lock) { pthread_mutex_lock(lock); }
FRAME int debit(void) { take(&accounts); pthread_barrier_wait(&both); take(&journal); return 0; }
FRAME int credit(void) { take(&journal); pthread_barrier_wait(&both); take(&accounts); return 0; }
void *work(void *p) { p ? debit() : credit(); return NULL; }
int main(void) {
    pthread_t thread;
    pthread_barrier_init(&both, NULL, 2);
    pthread_create(&thread, NULL, work, NULL);
    pthread_create(&thread, NULL, work, &thread);
    return pause();
}
"""
CACHE = """
#include <pthread.h>
#include <unistd.h>
#define FRAME __attribute__((noipa))
pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
pthread_barrier_t both;
FRAME int refresh(void) { return usleep(500000) + 1; }
FRAME int look_up(void) { return pthread_mutex_lock(&lock) + 1; }
void *work(void *p) {
    pthread_mutex_lock(&lock), pthread_barrier_wait(&both), refresh(), pthread_mutex_unlock(&lock);
    pause();
    return p;
}
int main(void) {
    pthread_t thread;
    pthread_barrier_init(&both, NULL, 2);
    pthread_create(&thread, NULL, work, NULL);
    pthread_barrier_wait(&both);
    return look_up() - 1;
}
"""
SCORE = """
def score():
    total = 0
    for number in range(2000000):
        total += number * number % 7
score()
"""


def run(page, sh, *words, state=""):
    """Opens the page of a run, and returns its summary."""
    done = sh.dwell("run", "--json", *words)
    (sh / "profile.html").rename(sh / "page.html")
    page.open(state)
    return json.loads(done.stderr.splitlines()[-1])


def ranked(page, title):
    """The names and figures of a list at the side."""
    rows = page.driver.find_elements(
        "xpath", f"//section[h3='{title}']/*[contains(@class, 'ranked')]")
    return [(row.get_attribute("title"), row.text.splitlines()[-1]) for row in rows]


@pytest.mark.statistical
def test_a_deadlock_leads_to_both_of_its_waits(page, sh):
    (sh / "transfer.c").write_text(TRANSFER)
    sh.run("cc", "-O2", "-g", "-pthread", "-o", "bank", "transfer.c")
    run(page, sh, "--duration", "500ms", "--", "./bank", state="answer=1")
    assert "deadlock" in page.text("#answer .followed")
    assert page.text("#answer-filter") == "2 threads"
    assert page.find("#wait-graph").is_displayed()
    assert "held by" in page.text("#details").lower()
    page.find("#tab-waits").click()
    assert sorted(row[2:] for row in page.rows()[:2]) == [["credit", "accounts", "bank in debit"],
                                                          ["debit", "journal", "bank in credit"]]
    page.press("/", "journal")
    assert {row[2] for row in page.rows()} == {"debit"}


@pytest.mark.statistical
def test_both_ends_of_a_wait_are_links_and_fit_a_small_screen(page, sh):
    (sh / "cache.c").write_text(CACHE)
    sh.run("cc", "-O2", "-g", "-pthread", "-o", "cache", "cache.c")
    run(page, sh, "--", "./cache")
    for end, heading in ("answer", "cache in look_up"), ("holder", "cache in refresh"):
        page.find(f"#answer a[href='#{end}=1']").click()
        page.expect("#details", f"× {heading}")
    with page.viewport(1024, 600):
        page.open("from=1000&to=400000000")
        assert page.find("#flame").rect["height"] >= 14 * 19
        assert page.driver.execute_script(
            "const all = document.documentElement;"
            "return all.scrollWidth <= all.clientWidth && all.scrollHeight <= all.clientHeight")


@pytest.mark.statistical
def test_the_slowest_process_is_chosen(page, sh):
    summary = run(page, sh, "--", "sh", "-c", "sleep 0.05; sleep 0.4; sleep 0.05; true",
                  state="answer=1")
    assert page.text("#process-filter") == f"sleep {summary['conclusions'][0]['pid']}"
    assert page.text("#details .copyable code") == "sleep 0.4"


def test_waits_for_a_cpu_are_one_row_that_names_who_had_it(page, sh):
    split = sh.program("split")
    record(sh, "taskset", "-c", min(os.sched_getaffinity(0)), "sh", "-c",
           f"{split} 12 & {split} 12 & {split} 12; wait", waits=True)
    page.export(state="tab=waits")
    assert [row[1:4] for row in page.rows()].count(["split", "[any]", "waiting for a CPU"]) == 1
    page.driver.find_element("xpath", "//tr[td='split' and td='waiting for a CPU']/td").click()
    assert "split (had the CPU)" in [name for name, _ in page.rows("#details .ranked")]


@pytest.mark.statistical
def test_an_interpreters_time_is_its_functions_as_in_the_summary(page, sh):
    (sh / "game.py").write_text(SCORE)
    summary = run(page, sh, "--", installed.program("python3"), "-S", "game.py",
                  state="view=running")
    hottest = summary["functions"][0]
    name, figure = ranked(page, "Hottest functions")[0]
    # The summary leaves out the time in tracing hooks.
    percent = hottest["percent"] * summary["cpu_ns"] / (summary["cpu_ns"] + summary["hooks_ns"])
    assert (name, float(figure[:-1])) == ("game.score", pytest.approx(percent, abs=0.06))
    page.click("flame", 3, 0.2)
    assert page.text("#details h2") == "game.score"
    assert f"with its interpreter: {figure}" in page.text("#details")


@pytest.mark.statistical
@pytest.mark.skipif(not Path("/sys/bus/event_source/devices/uprobe").exists(),
                    reason="needs uprobes")
def test_each_timed_function_has_a_histogram(page, sh):
    run(page, sh, "--span", "serve", "--span", "compact", "--", sh.program("slow_tail"),
        state="view=running")
    assert "100 calls" in page.text("#details .scale")
    page.find("#compare").click()
    page.find("#view-running").click()
    assert ranked(page, "Real changes, in points")[0][0] in ("compact", "serve")

    # Its calls lie inside those of the other function.
    page.open("view=running&histogram=compact")
    assert "2 calls" in page.text("#details .scale")
    page.find("#histogram button").click()
    shares = page.self_shares()
    assert shares["compact"] > 70 and shares["serve"] < 2

    page.open("answer=1")
    assert page.text("#details h2") == "compact" and "took" in page.text("#duration-filter")
