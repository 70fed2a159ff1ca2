"""Runs the commands that the manual shows.

The `sh` blocks of a page run in order, in one scratch folder that holds ./program, with $PID a
running process. `sh guest` blocks need a guest. Lines that start with ./dev are this test's own
callers, or have tests of their own.
"""
import re

import pytest

from harness import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, kind):
    return re.findall(rf"^```{kind}\n(.*?)^```$", page.read_text(), re.M | re.S)


def cases(kind):
    return [pytest.param(found, id=page.stem) for page in PAGES if (found := blocks(page, kind))]


def run_blocks(sh, found):
    lines = [line for line in "".join(found).splitlines() if "./dev " not in line]
    split = sh.program("split")
    sh.program("program")
    (sh / "sudo").write_text('#!/bin/sh\nexec "$@"\n')
    (sh / "sudo").chmod(0o755)
    with sh.start(split, 1000000) as target:
        env = {"PID": str(target.pid), "PATH": f"{sh.tool.parent}:{sh.folder}:{sh.env['PATH']}"}
        sh.run("bash", "-ec", "\n".join(lines), env=env, timeout=300)


@pytest.mark.statistical
@pytest.mark.root
@pytest.mark.slow
@pytest.mark.parametrize("found", cases("sh"))
def test_commands_work(sh, found):
    run_blocks(sh, found)


@pytest.mark.statistical
@pytest.mark.guest_only
@pytest.mark.parametrize("found", cases("sh guest"))
def test_commands_work_in_a_guest(sh, found):
    run_blocks(sh, found)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
