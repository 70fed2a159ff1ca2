"""Drives the page in a headless browser. The fixtures are in conftest.py."""
import contextlib
import json
import re
from urllib.parse import parse_qs

import pytest

from harness import Hang, wait_until
from tools import browsers

webdriver = pytest.importorskip("selenium.webdriver")
Keys = webdriver.Keys
pytestmark = pytest.mark.slow  # These test the page's script, where sanitizers see nothing.

ROW_HEIGHTS = {"flame": 19, "tracks": 20}
NAMES_WIDTH = 320


class Page:
    def __init__(self, driver, sh):
        self.driver, self.sh = driver, sh

    def export(self, *words, state=""):
        self.sh.dwell("export", "-o", "page.html", *words)
        self.open(state)

    def open(self, state=""):
        browsers.open_page(self.driver, self.sh / "page.html", state)

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def text(self, selector):
        return " ".join(self.find(selector).text.split())

    def expect(self, selector, start):
        """Waits until a text begins so. A page that answers with another one has not hung."""
        with contextlib.suppress(Hang):
            wait_until(lambda: self.text(selector).startswith(start), 10)
        assert self.text(selector).startswith(start)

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

    @contextlib.contextmanager
    def viewport(self, width, height):
        window = self.driver.get_window_size()
        inner = self.driver.execute_script("return [innerWidth, innerHeight]")
        self.driver.set_window_size(window["width"] + width - inner[0],
                                    window["height"] + height - inner[1])
        try:
            yield
        finally:
            self.driver.set_window_size(window["width"], window["height"])

    def requests(self):
        events = (json.loads(line["message"])["message"]
                  for line in self.driver.get_log("performance"))
        return {event["params"]["request"]["url"] for event in events
                if event["method"] == "Network.requestWillBeSent"}
