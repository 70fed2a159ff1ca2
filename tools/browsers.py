"""Starts headless browsers that keep to themselves, for the page's tests and benchmark."""
import importlib
import os
import shutil
from pathlib import Path
from typing import Any

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update",
         "--host-resolver-rules=MAP * ~NOTFOUND", "--window-size=1366,900"]

# The milliseconds from the request until the first picture has been drawn.
WAIT_UNTIL_READY = """
    const done = arguments[0];
    new PerformanceObserver(() => requestAnimationFrame(() => done(performance.now())))
        .observe({type: 'mark', buffered: true});
"""


def has_chromium() -> bool:
    return all(shutil.which(name) for name in ("chromium", "chromedriver"))


def start_chromium() -> Any:
    """A Selenium driver, which quits at the end of a `with` block."""
    webdriver = importlib.import_module("selenium.webdriver")  # Only some machines have it.
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    service = webdriver.chrome.service.Service(shutil.which("chromedriver"))
    return webdriver.Chrome(service=service, options=options)


def start_firefox(firefox: str, geckodriver: str) -> Any:
    """The same for Firefox. It resolves no names."""
    webdriver = importlib.import_module("selenium.webdriver")
    options = webdriver.FirefoxOptions()
    options.binary_location = firefox
    for flag in "--headless", "--width=1366", "--height=900":
        options.add_argument(flag)
    options.set_preference("network.dns.disabled", True)
    service = webdriver.firefox.service.Service(geckodriver, log_path=os.devnull)
    return webdriver.Firefox(service=service, options=options)


def open_page(driver: Any, path: Path, state: str = "") -> float:
    """Loads a page afresh, and returns the seconds until it could be used."""
    driver.get("about:blank")
    driver.get(f"{path.resolve().as_uri()}#{state}")
    return float(driver.execute_async_script(WAIT_UNTIL_READY)) / 1000
