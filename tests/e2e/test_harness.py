"""Which failures get a second try."""
import shutil

import pytest

from harness import ROOT, TESTS

CASE = """
import pytest
from pathlib import Path
from harness import wait_until

{mark}
def test_case(sh):
    if not Path("tried").exists():
        Path("tried").touch()
        {failure}
"""
STATISTICAL = "@pytest.mark.statistical"


@pytest.mark.slow
@pytest.mark.parametrize("mark, failure, passes", [
    (STATISTICAL, "assert 49 > 50", True),
    (STATISTICAL, "hottest, = []", True),
    ("", "assert 49 > 50", False),
    (STATISTICAL, "sh.run('sh', '-c', 'kill -SEGV $$')", False),
    (STATISTICAL, "sh.run('sleep', 9, timeout=0.01)", False),
    (STATISTICAL, "wait_until(lambda: False, seconds=0)", False),
], ids=["chance", "missing", "unmarked", "crash", "timeout", "hang"])
def test_only_what_may_be_chance_is_run_again(sh, mark, failure, passes):
    for path in (ROOT / "setup.cfg", TESTS / "e2e/conftest.py"):
        shutil.copy(path, sh.folder)
    (sh / "test_it.py").write_text(CASE.format(mark=mark, failure=failure))
    done = sh.run("/usr/bin/python3", "-m", "pytest", "test_it.py", status=0 if passes else 1,
                  env={"DWELL": str(sh.tool), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
                       "PYTHONPATH": f"{ROOT}:{TESTS}/e2e", "PYTHONDONTWRITEBYTECODE": "1"})
    assert (sh / "tried").exists() and ("was run again" in done.stdout) == passes
