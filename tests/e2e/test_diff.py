"""`diff`: perf's columns, verdicts and exit statuses. Its statistics are in the unit tests."""
import re

import pytest

import perf_data
from tools.made_up_recording import PERIOD_NS, write_recording


def made_up(sh, file, **counts):
    """A recording with so many samples in each function, all called from main. They are the
    kernel's, so each error has two points for interrupts."""
    samples = [(0, [0, i]) for i, count in enumerate(counts.values(), 1) for _ in range(count)]
    write_recording(sh / file, ["main", *counts], [(10, 10, "app")], samples)


@pytest.fixture
def pair(sh):
    made_up(sh, "perf.data.old", steady=5000, slower=2000, wobbly=2990, gone=10)
    made_up(sh, "perf.data", fresh=5, wobbly=2900, slower=2800, steady=4295)
    return sh


def rows(sh, *flags):
    text = sh.dwell("diff", "-q", "-s", "sym", "-t", "\t", *flags).stdout
    table = [[cell.strip() for cell in line.split("\t")] for line in text.splitlines()]
    return {row[-1][4:]: row[:-1] for row in table}


def test_each_change_has_its_error_and_a_verdict(pair):
    lines = pair.dwell("diff", "-s", "sym").stdout.splitlines()
    assert [line.rstrip() for line in lines[2:]] == [
        "# Baseline  Delta Abs    Error  Verdict  Symbol",
        "# ........  .........  .......  .......  ..........",
        "#",
        "    20.00%     +8.00%    4.15%     grew  [k] slower",
        "    50.00%     -7.05%    4.45%   shrank  [k] steady",
        "    29.90%     -0.90%    4.28%    noise  [k] wobbly",
        "               +0.05%    2.12%    noise  [k] fresh",
        "     0.10%               2.15%    noise  [k] gone",
    ]


def test_other_ways_to_compare(pair):
    assert list(rows(pair, "-c", "delta")) == ["slower", "fresh", "wobbly", "steady", "gone"]
    assert list(rows(pair, "-o", "0", "-b")) == ["steady", "wobbly", "slower", "gone"]
    ratios = rows(pair, "-c", "ratio", "-F")
    assert ratios["slower"][1:3] == ["1.400000", f"{2800 * PERIOD_NS} / {2000 * PERIOD_NS}"]
    assert ratios["fresh"][1] == "N/A"
    assert rows(pair, "-c", "wdiff:1,2")["slower"][1] == str(3600 * PERIOD_NS)
    assert rows(pair, "--children")["main"][:2] == ["100.00", "+0.00%"]


def test_more_than_two_recordings(pair):
    text = pair.dwell("diff", "perf.data.old", "perf.data", "perf.data.old").stdout
    assert "#  [0] perf.data.old (Baseline)" in text and "Delta Abs/2" in text
    assert re.search(r"\+8\.00% +\S+ +grew +\+0\.00% +\S+ +noise .* slower$", text, re.M)
    assert text.count("[k] fresh") == 1


def test_fail_above_needs_both_size_and_certainty(pair):
    assert "slower grew from 20.00% to 28.00%" in pair.dwell(
        "diff", "--fail-above", "3", status=1).stderr
    pair.dwell("diff", "--fail-above", "8.5")
    pair.dwell("diff", "--fail-above", "0", "perf.data", "perf.data")
    made_up(pair, "few", steady=5, slower=5)
    pair.dwell("diff", "--fail-above", "3", "few")


def test_a_few_heavy_samples_are_few(sh):
    def recording(file, heavy):
        made = perf_data.Builder()
        made.event()
        light = [made.sample(1 + i, period=1000, ip=0x1000) for i in range(3000)]
        others = [made.sample(5000 + i, period=10**6, ip=0x2000) for i in range(heavy)]
        (sh / file).write_bytes(made.file(*light, *others))

    recording("perf.data.old", 1)
    recording("perf.data", 3)
    assert rows(sh)["0x0000000000002000"][1::2] == ["+25.00%", "noise"]


@pytest.mark.parametrize("flags, said", [
    ("missing", "missing"),
    ("empty", "too soon to be sampled"),
    ("faults", "no samples of 'cpu-clock"),
    ("-c cycles", "wdiff:1,2"),
    ("-o 2", "no recording 2"),
    ("-s zzzzzz", "not a sort key"),
    ("--fail-above -1", "percentage points"),
    ("--wall", "--off-cpu"),
    ("--html perf.data", "not a page"),
    ("--no-such-flag", "no-such-flag"),
])
def test_errors_exit_with_2(pair, flags, said):
    made_up(pair, "empty")
    made = perf_data.Builder()
    made.event(config=2)
    (pair / "faults").write_bytes(made.file(made.sample(1)))
    done = pair.dwell("diff", *flags.split(), status=2)
    assert said in done.stderr.splitlines()[-1] and not done.stdout


def test_html_is_written_and_still_judges(pair):
    assert not pair.dwell("diff", "--html", "--fail-above", "3", status=1).stdout
    assert (pair / "diff.html").read_text().lower().startswith("<!doctype html>")


@pytest.mark.statistical
def test_a_slower_function_is_flagged_in_a_real_program(sh):
    for percent in (0, 100):
        sh.dwell("record", "-e", "cpu-clock", "-F", "10000", sh.program("slowed"), percent, 300)
    assert rows(sh)["middle"][-1] == "grew"


@pytest.mark.statistical
@pytest.mark.perf("6.1")
@pytest.mark.parametrize("flags", ["", "-c delta -F", "-c ratio -p", "-s sym -o 0 -t ,"])
def test_perfs_columns_come_first(sh, flags):
    def shown(text):
        own = r"[ ,]+(Error *[ ,] *Verdict|[\d.]+% *[ ,] *(noise|grew|shrank))"
        return sorted(re.sub(own, "", line).replace(",", " ").split() for line in text.splitlines()
                      if re.search(r"\] (small|middle|large)|^# [BE]", line))

    for percent in (0, 20):
        sh.run("perf", "record", "--no-bpf-event", "-e", "cpu-clock:u", "-o", "perf.data",
               sh.program("slowed"), percent, 60)
    ours = shown(sh.dwell("diff", *flags.split()).stdout)
    assert len(ours) == 7 and ours == shown(sh.run("perf", "diff", *flags.split()).stdout)
