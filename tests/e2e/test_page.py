"""The page, driven in a browser."""
import random
import re
import shutil

import pytest

from exported import (HOSTILE_SHOWN, HOSTILE_THREAD_SHOWN, firefox, folded, record,
                      record_hostile_names)
from harness import RECORDINGS, wait_until
from page import Keys
from perf_data import recording_on_cpus
from tools.made_up_recording import write_recording

FUNCTIONS = ["main", "parse", "render", "copy"]
NAP = """#include <unistd.h>
__attribute__((noinline)) int doze(void) { return usleep(700000) + 1; }
int main(void) { return doze() - 1; }
"""


@pytest.fixture
def phases(page, sh):
    """One second: "reader" parses for the first 60%, and then "painter" renders, half in copy()."""
    samples = [(0, [0, 1])] * 2400 + [(1, [0, 2]), (1, [0, 2, 3])] * 800
    write_recording(sh / "perf.data", FUNCTIONS, [(7, 7, "reader"), (8, 8, "painter")], samples)
    page.export()
    return page


def test_a_click_zooms_and_back_undoes_it(phases):
    phases.click("flame", 3, 0.8)
    assert phases.text("#details h2") == "render"
    assert phases.text(".figures") == "Self 20.0%200 ms Total 40.0%400 ms"
    assert phases.rows("#details .ranked") == [["main", "40.0%"], ["copy", "20.0%"]]
    phases.click("flame", 4, 0.1)
    assert phases.text("#details h2") == "copy"
    phases.driver.back()
    wait_until(lambda: phases.text("#details h2") == "render")


def test_the_inverted_graph_starts_at_the_leaves(phases):
    phases.find("#tab-inverted").click()
    for row, name in enumerate(["parse", "main", "reader"], start=1):
        phases.click("flame", row, 0.3)
        assert phases.text("#details h2") == name


def test_search_counts_each_sample_once(phases):
    phases.press("/", "/render|copy/")
    assert phases.text("#matches") == "2 matches, 40.0%"
    phases.press(Keys.ENTER)
    assert phases.text("#details h2") == "render"
    assert phases.self_shares() == {"render": 20, "copy": 20}
    phases.press("/", "/(/")
    assert phases.text("#matches") == "No match"


def test_the_table_sorts(phases):
    assert list(phases.self_shares().items())[0] == ("parse", 60)
    phases.find("#sort-total").click()
    assert [row[2] for row in phases.rows()] == FUNCTIONS
    for _ in range(2):
        phases.find("#sort-function").click()
    assert [row[2] for row in phases.rows()] == sorted(FUNCTIONS, reverse=True)


def test_a_drag_filters_everything_and_the_address_keeps_it(phases):
    phases.drag(phases.spot("tracks", 0, 0.5), phases.spot("tracks", 0, 0.9))
    shares = phases.self_shares()
    assert shares == pytest.approx({"parse": 25, "render": 37.5, "copy": 37.5, "main": 0}, abs=1)
    phases.open(phases.driver.current_url.partition("#")[2])
    assert phases.self_shares() == shares
    phases.find("#range-filter").click()
    assert phases.self_shares()["parse"] == 60


def test_a_click_on_a_name_keeps_that_process(phases):
    phases.click("tracks", 1, -0.1)
    assert phases.text("#process-filter") == "painter 8"
    assert phases.self_shares() == {"render": 50, "copy": 50, "main": 0}


def test_all_works_by_keyboard(phases):
    phases.press(Keys.DOWN, Keys.RIGHT, Keys.END, Keys.ENTER)
    assert phases.text("#details h2") == "copy" and phases.state["depth"] == "4"
    assert phases.find("#flame").value_of_css_property("outline-style") == "solid"
    phases.press(Keys.ESCAPE, "3", Keys.DOWN)
    assert phases.text("#details h2") == "parse"
    phases.press("+", "]")
    assert phases.text("#range-filter") == "0.50 s to 1.00 s"
    light = phases.find("body").value_of_css_property("background-color")
    phases.press("t", "?")
    assert phases.find("body").value_of_css_property("background-color") != light
    assert phases.find("#help-dialog").is_displayed()


def test_a_foreign_address_does_no_harm(phases):
    phases.open("view=x&tab=<b>&from=-1&to=NaN&func=99999&wait=1e9&zoom=77&depth=3&track=5&sort=-")
    assert phases.self_shares()["parse"] == 60


def test_recursion_counts_once_at_any_depth(page, sh):
    write_recording(sh / "perf.data", FUNCTIONS, [(7, 7, "deep")],
                    [(0, [0, *[1] * 7998, 3]), (0, [0, 2])])
    page.export()
    page.press(Keys.END)
    assert page.text("#details h2") == "copy"
    page.press(Keys.UP)
    assert page.text(".figures") == "Self 0.0%0 Total 50.0%250 µs"


def test_the_pages_shares_are_those_of_the_other_formats(page, sh):
    shutil.copy(RECORDINGS / "arm64-burst.perf.data", sh / "perf.data")
    page.export()
    stacks = folded(sh)
    for name, share in list(page.self_shares().items())[:5]:
        own = sum(weight for stack, weight in stacks.items() if stack[-1] == name)
        assert share == pytest.approx(100 * own / stacks.total(), abs=0.051)


@pytest.mark.slow
def test_too_many_stacks_are_shortened_but_keep_their_self_time(page, sh):
    dice = random.Random(1)
    samples = [(0, [*dice.choices(range(4, 100), k=700), 3]) for _ in range(1000)]
    names = FUNCTIONS + [f"f{i}" for i in range(96)]
    write_recording(sh / "perf.data", names, [(7, 7, "app")], samples + [(0, [0, 1])] * 3000)
    page.export(state="search=/parse|copy|rare/")
    assert page.self_shares() == {"parse": 75, "copy": 25, "[rare calls]": 0}
    page.find("#health").click()
    assert "rarest stacks are shortened" in page.text("#health-dialog")


@pytest.mark.root
@pytest.mark.statistical
def test_one_click_leads_from_a_wait_to_its_wakers_stack(page, sh):
    record(sh, sh.program("waits"), 3, waits=True)
    page.export(state="view=waiting&tab=waits&idle=true")
    figure, unit = page.text("#view-wall .figure").split()
    assert float(figure) * {"ms": 1e6, "s": 1e9}[unit] == pytest.approx(
        folded(sh, "--wall").total(), rel=0.006)
    page.driver.find_element("xpath", "//tr[td='wait_lock']/td").click()
    assert page.text("#details h2") == "waiter in wait_lock"
    assert page.text("#details [open] .own").startswith("hold_lock waits.c:")

    [waiter] = (thread for thread in firefox(sh)["threads"] if thread["name"] == "waiter")
    markers = waiter["markers"]
    start, end = max(((start, end) for start, end, data in
                      zip(markers["startTime"], markers["endTime"], markers["data"])
                      if data["reason"] == "pipe or socket"), key=lambda wait: wait[1] - wait[0])
    page.open(f"from={start * 1e6:.0f}&to={end * 1e6:.0f}")
    for row in 1, 2:
        page.click("tracks", row, 0.5)
        if page.text("#details h2").startswith("waiter"):
            break
    assert page.text("#details h2") == "waiter in wait_pipe"
    page.find("#details [open] .own").click()
    assert "write(channel[1]" in page.text("#details .listing")


@pytest.mark.statistical
@pytest.mark.root
def test_a_finding_leads_to_its_evidence(page, sh):
    (sh / "nap.c").write_text(NAP)
    sh.run("cc", "-O2", "-g", "-o", "nap", "nap.c")
    record(sh, "./nap", waits=True)
    page.export()
    assert page.find("#view-waiting").get_attribute("aria-pressed") == "true"
    page.find("#answer a").click()
    page.expect("#details", "× nap in doze")
    assert "wait" in page.state
    assert page.text("#details h2") == "nap in doze"
    page.open("answer=1")
    assert page.text("#details h2") == "nap in doze"
    page.open("tab=wakers&search=doze")
    assert re.search(r"nap.*sleep.*\[timer\]", page.text("#wait-graph"))
    assert float(re.search(r"([\d.]+)%", page.text("#matches"))[1]) > 50
    page.open("from=500000000&to=600000000")  # Within the nap, even if that began late.
    assert "100 ms waiting" in page.text("#answer li")


@pytest.mark.root
@pytest.mark.statistical
def test_slow_requests_are_chosen_in_a_histogram_and_set_against_the_others(page, sh):
    record(sh, sh.program("slow_tail"), waits=True)
    page.export(state="view=running")
    box = page.find("#histogram").rect
    right, middle = int(box["x"] + box["width"]), int(box["y"] + box["height"] / 2)
    page.drag((right - 2, middle), (right - int(box["width"] / 5), middle))
    assert page.text("#duration-filter").startswith("took") and page.self_shares()["compact"] > 70
    page.find("#duration-filter").click()
    page.find("#compare").click()
    page.find("#view-running").click()
    change, before, *_ = next(row for row in page.rows() if row[4] == "compact")
    assert float(change.split("±")[0]) > 60 and before == "0.0%"


@pytest.mark.root
@pytest.mark.statistical
def test_an_idle_pool_is_folded_away(page, sh):
    record(sh, sh.program("stuck_pool"), "work", waits=True)
    page.export(state="view=waiting&tab=waits")
    assert "pool" not in {row[1] for row in page.rows()}
    assert page.text("#filters label") == "40 idle threads"
    page.find("#idle").click()
    assert page.rows()[0][1:3] == ["pool", "await_job"]


def test_hostile_names_stay_text(page, sh):
    record_hostile_names(sh)
    page.export(state="templates=true")
    assert "</script><!--" in page.driver.title
    page.find("#tab-functions").click()
    page.find("#table tbody td").click()
    assert page.text("#details h2").rstrip("_") == HOSTILE_SHOWN
    assert '<b>;"\\x0a\\x1b' in page.text("#details")
    assert "<!--__" in page.text("#details section p")
    page.find("#tab-flame").click()
    page.click("flame", 1, 0.5)
    assert page.text("#details h2") == HOSTILE_THREAD_SHOWN
    assert not page.driver.find_elements("css selector", "img, main b")


def test_namesakes_are_told_apart_by_their_binaries(page, sh):
    shutil.copy(sh / sh.program("split"), sh / "twin")
    record(sh, "sh", "-c", "./split 10; ./twin 10")
    page.export("--no-inline")
    assert {"heavy (split)", "heavy (twin)"} <= {name for name, _ in page.rows("#details .ranked")}


def test_an_empty_page_says_why(page, sh):
    write_recording(sh / "perf.data", FUNCTIONS, [(7, 7, "app")], [(0, [0])])
    page.export("--pid", 8)
    assert "filters leave none" in page.text("#blank")


def test_diff_greys_out_noise_as_the_text_does(page, sh):
    for name, counts in ("old", [3000, 3000, 4000]), ("new", [3600, 2960, 3440]):
        samples = [(0, [0, leaf]) for leaf, count in enumerate(counts, 1) for _ in range(count)]
        write_recording(sh / name, FUNCTIONS, [(7, 7, "app")], samples)
    text = sh.dwell("diff", "old", "new").stdout
    sh.dwell("diff", "--html=page.html", "old", "new")
    page.open("tab=functions")
    assert {row[4] for row in page.rows("#table .faded")} == {"render", "main"}
    change, before, after, _, name, _ = page.rows()[0]
    assert (change[:4], before, after, name) == ("+6.0", "30.0%", "36.0%", "parse")
    margin = re.search(r"([\d.]+)% +grew .* parse", text)[1]
    assert float(change[5:]) == pytest.approx(float(margin), abs=0.06)


def test_diff_tells_files_of_one_name_apart_and_has_room_for_functions(page, sh):
    for folder in "old", "new":
        (sh / folder).mkdir()
        write_recording(sh / folder / "perf.data", FUNCTIONS, [(7, 7, "app")], [(0, [0])])
    sh.dwell("diff", "--html=page.html", "old/perf.data", "new/perf.data")
    with page.viewport(1024, 600):
        page.open("tab=functions")
        assert page.text("#title") == "old/perf.data → new/perf.data"
        assert page.find("td.name").rect["width"] > 200


def test_search_steps_through_its_matches_and_zooms_to_a_small_one(page, sh):
    write_recording(sh / "perf.data", ["main", "big_step", "other", "small_step"], [(7, 7, "app")],
                    [(0, [0, 1])] * 900 + [(0, [0, 2])] * 5 + [(0, [0, 2, 3])])
    page.export()
    page.press("/", "step", Keys.ENTER)
    assert page.text("#details h2") == "big_step" and "zoom" not in page.state
    page.press(Keys.ENTER)
    assert page.text("#matches").startswith("2 of 2 matches")
    page.press(Keys.ESCAPE)
    page.click("flame", 4, 0.1)
    assert page.text("#details h2") == "small_step"


def test_an_address_names_its_function_in_the_next_recording_too(page, sh):
    write_recording(sh / "perf.data", FUNCTIONS, [(7, 7, "app")], [(0, [0, 1]), (0, [0, 2, 3])])
    page.export()
    page.press("/", "render", Keys.ENTER)
    address = page.driver.current_url.partition("#")[2]
    write_recording(sh / "perf.data", FUNCTIONS, [(7, 7, "app")], [(0, [3, 2]), (0, [0, 1])])
    page.export(state=address)
    assert page.text("#details h2") == "render"
    write_recording(sh / "perf.data", FUNCTIONS, [(7, 7, "app")], [(0, [3, 1]), (0, [0, 1])])
    page.export(state=address)
    assert "Hottest functions" in page.find("#details").get_attribute("textContent")


def test_back_leaves_the_theme_alone(phases):
    phases.click("flame", 3, 0.8)
    phases.press("t")
    theme = phases.find("html").get_attribute("data-theme")
    phases.driver.back()
    wait_until(lambda: not phases.driver.find_elements("css selector", "#details h2"))
    assert phases.find("html").get_attribute("data-theme") == theme


def test_template_arguments_are_folded_until_asked_for(page, sh):
    whole = "Stage<std::map<int, Row<" + "long, " * 20 + "int> > >::sort_rows"
    write_recording(sh / "perf.data", [whole], [(7, 7, "app")], [(0, [0])])
    page.export()
    assert list(page.self_shares()) == ["Stage<…>::sort_rows"]
    page.find("#templates").click()
    assert list(page.self_shares()) == [whole]


def test_a_long_name_keeps_its_end_in_sight(page, sh):
    write_recording(sh / "perf.data", ["outer::" * 12 + "Stage::sort_rows"], [(7, 7, "app")],
                    [(0, [0])])
    page.export()
    box, text = (page.find(f"#details .ranked {part}").rect for part in (".name", "bdi"))
    assert text["x"] < box["x"]
    assert text["x"] + text["width"] == pytest.approx(box["x"] + box["width"], abs=1)


def test_numbered_threads_share_a_root_but_programs_do_not(page, sh):
    threads = [(7, 7, "x264"), (8, 8, "x265"), (8, 9, "pool1"), (8, 10, "pool2"),
               (8, 11, "C1 Compiler"), (8, 12, "C2 Compiler")]
    write_recording(sh / "perf.data", FUNCTIONS, threads, [(i, [0]) for i in range(6)])
    page.export()
    page.press("/", "main", Keys.ENTER)
    assert {name for name, _ in page.rows("#details .ranked")} == {
        "x264", "x265", "pool*", "C1 Compiler", "C2 Compiler"}


def test_a_label_is_a_facet(page, sh):
    (sh / "perf.data").write_bytes(recording_on_cpus(0, 0, 0, 5))
    page.export()
    assert page.rows("#details section:last-child .ranked") == [["0", "3.00 ms"], ["5", "1.00 ms"]]
    page.find("#details section:last-child .ranked:last-child").click()
    assert (page.text("#cpu-filter"), page.text("#view-running .figure")) == ("cpu 5", "1.00 ms")


def test_a_process_has_its_children_and_its_command_line(page, sh):
    """The shell runs too briefly to be sure of a sample, so its waits give it its duration."""
    record(sh, "sh", "-c", f"{sh.program('split')} 40; ./split 50; true", waits=True)
    page.export()
    page.press("/", "split 50", Keys.ENTER, Keys.ENTER)
    assert page.text("#details .copyable code") == "./split 50"
    page.press(Keys.ESCAPE, Keys.ESCAPE)
    whole = page.text("#view-running")
    page.open("order=duration")
    page.click("tracks", 0, -0.1)
    assert page.text("#process-filter").startswith("sh ") and page.text("#view-running") == whole


def test_a_page_that_was_cut_short_says_so(phases, sh):
    text = (sh / "page.html").read_bytes()
    (sh / "page.html").write_bytes(text[:text.index(b"moments-block")])
    phases.driver.get("about:blank")
    phases.driver.get((sh / "page.html").as_uri())
    assert "cut short" in wait_until(lambda: phases.text("#unfinished"))
