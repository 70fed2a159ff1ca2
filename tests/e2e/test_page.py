"""The page, driven in headless Chromium. Every test fails on a console error or a request."""
import json
import random
import re
import shutil
from urllib.parse import parse_qs

import pytest

from exported import (HOSTILE_SHOWN, HOSTILE_THREAD_SHOWN, firefox, folded, record,
                      record_hostile_names)
from harness import RECORDINGS, wait_until
from tools import chromium
from tools.made_up_recording import write_recording

if not chromium.is_installed():
    pytest.skip("needs chromium and chromium-driver", allow_module_level=True)
webdriver = pytest.importorskip("selenium.webdriver")
Keys = webdriver.Keys
pytestmark = pytest.mark.slow  # These test the page's script, where sanitizers see nothing.

ROW_HEIGHTS = {"flame": 19, "tracks": 20}
NAMES_WIDTH = 320
FUNCTIONS = ["main", "parse", "render", "copy"]


class Page:
    def __init__(self, driver, sh):
        self.driver, self.sh = driver, sh

    def export(self, *words, state=""):
        self.sh.dwell("export", "-o", "page.html", *words)
        self.open(state)

    def open(self, state=""):
        chromium.open_page(self.driver, self.sh / "page.html", state)

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def text(self, selector):
        return " ".join(self.find(selector).text.split())

    def rows(self, selector="#table tbody tr"):
        """The texts of each row's cells."""
        return self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])]"
            ".map((row) => [...row.children].map((cell) => cell.textContent))", selector)

    def self_shares(self):
        self.find("#tab-functions").click()
        return {row[2]: float(re.search(r"([\d.]+)%$", row[0])[1]) for row in self.rows()}

    @property
    def state(self):
        return {key: value for key, [value] in
                parse_qs(self.driver.current_url.partition("#")[2]).items()}

    def press(self, *keys):
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()

    def spot(self, canvas, row, across):
        """`across` goes from 0 to 1 over a row's frames or times; the names are left of 0."""
        box = self.find(f"#{canvas} canvas").rect
        left = NAMES_WIDTH if canvas == "tracks" else 0
        return (int(box["x"] + left + across * (box["width"] - left)),
                int(box["y"] + (row + 0.5) * ROW_HEIGHTS[canvas]))

    def drag(self, *spots):
        actions = webdriver.ActionChains(self.driver, duration=0)
        pointer = actions.w3c_actions.pointer_action
        pointer.move_to_location(*spots[0]).pointer_down().move_to_location(*spots[-1]).pointer_up()
        actions.perform()

    def click(self, canvas, row, across):
        self.drag(self.spot(canvas, row, across))

    def requests(self):
        events = (json.loads(line["message"])["message"]
                  for line in self.driver.get_log("performance"))
        return {event["params"]["request"]["url"] for event in events
                if event["method"] == "Network.requestWillBeSent"}


@pytest.fixture(scope="module")
def driver():
    with chromium.start_chromium() as started:
        started.get("about:blank")
        yield started


@pytest.fixture
def page(driver, sh):
    opened = Page(driver, sh)
    opened.requests()
    yield opened
    assert driver.get_log("browser") == []
    assert opened.requests() - {"data:,"} == {(sh / "page.html").as_uri()}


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
    page.driver.find_element("xpath", "//tr[td='wait_lock' and td='lock']").click()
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


@pytest.mark.root
@pytest.mark.statistical
def test_an_idle_pool_is_folded_away(page, sh):
    record(sh, sh.program("stuck_pool"), "work", waits=True)
    page.export(state="view=waiting&tab=waits")
    assert "pool" not in {row[2] for row in page.rows()}
    assert page.text("#filters label") == "40 idle threads"
    page.find("#idle").click()
    assert page.rows()[0][2:4] == ["pool", "await_job"]


def test_hostile_names_stay_text(page, sh):
    record_hostile_names(sh)
    page.export()
    assert "</script><!--" in page.driver.title
    page.find("#tab-functions").click()
    page.find("#table tbody tr").click()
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
