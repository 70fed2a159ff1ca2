"""The page's figures, held against `report` and `diff` function by function."""
import re
import shutil

import pytest

import installed
from exported import record
from harness import ROOT, TESTS

pytest.importorskip("selenium.webdriver")

INDEXER = """
#define SPIN(count) for (volatile long i = 0; i < (count); i++)
static inline void hash_word(void) { SPIN(ROUNDS * 4); }
static inline void insert_word(void) { SPIN(ROUNDS * 2); }
__attribute__((noinline)) void index_words(void) { hash_word(); insert_word(); SPIN(ROUNDS); }
__attribute__((noinline)) static void flush(void) { SPIN(ROUNDS * 2); }
void write_out(void);
int main(void) { index_words(); flush(); write_out(); return 0; }
"""
WRITER = """
__attribute__((noinline)) static void flush(void) { for (volatile long i = 0; i < ROUNDS; i++); }
void write_out(void) { flush(); __asm__(""); }
"""
SCRIPT = """
def key(number): return -number * number % 1009
def rank(): return sorted(range(100000), key=key)
for _ in range(6): rank()
"""

ALL_ROWS = """
    const table = document.getElementById('table');
    for (let count = -1; count < (count = table.querySelectorAll('tr').length);) {
        table.scrollTop = table.scrollHeight;
        table.onscroll();
    }
"""


def build(sh, name="indexer", rounds=12_000_000):
    (sh / "indexer.c").write_text(INDEXER)
    (sh / "writer.c").write_text(WRITER)
    sh.run("cc", "-O2", "-g", f"-DROUNDS={rounds}", "-o", name, "indexer.c", "writer.c")
    return f"./{name}"


def page_rows(page):
    page.find("#tab-functions").click()
    page.driver.execute_script(ALL_ROWS)
    return page.rows()


def share_in(cell):
    """The end of "12.0 ms4.5%"."""
    return float(re.search(r"(?:s|^0)<?([\d.]+)%$", cell)[1])


def assert_agree(shown, printed):
    """Rows of a name and figures. The page rounds to one decimal, and the text to two."""
    assert sorted(row[0] for row in shown) == sorted(row[0] for row in printed)
    for ours, theirs in zip(sorted(shown), sorted(printed)):
        assert ours[1:] == pytest.approx(theirs[1:], abs=0.11), ours[0]


def compare_with_report(page, sh):
    page.export()
    shown = [(name, share_in(total), share_in(own)) for own, total, name, _ in page_rows(page)]
    text = sh.dwell("report", "-q", "--inline", "-g", "none", "-s", "dso,sym", "-t", "|").stdout
    rows = (line.split("|") for line in text.splitlines() if line.strip())
    printed = [(name.strip()[4:], float(total.strip(" %")), float(own.strip(" %")))
               for total, own, _, name in rows]
    assert_agree(shown, printed)
    return [name for name, *_ in shown]


def compare_with_diff(page, sh):
    sh.dwell("diff", "--html=page.html", "old.data", "new.data")
    page.open()
    rows = page_rows(page)
    shown = [(name, float(before[:-1].lstrip("<")),
              *map(float, change.replace("−", "-").split("±")))
             for change, before, after, _, name, _ in rows if (before, after) != ("0.0%", "0.0%")]
    printed = []
    for line in sh.dwell("diff", "-q", "-t", "|", "old.data", "new.data").stdout.splitlines():
        before, change, error, _, _, name = (cell.strip(" %") for cell in line.split("|"))
        printed.append((name[4:], float(before or 0), float(change or -float(before)),
                        float(error)))
    assert_agree(shown, printed)
    return {row[4]: row for row in rows}


def test_inlined_code_and_static_namesakes(page, sh):
    record(sh, build(sh))
    names = compare_with_report(page, sh)
    assert names[0] == "index_words" and names.count("flush") == 2
    assert "hash_word (inlined)" in names
    page.find("#inlined").click()
    assert not any("inlined" in row[2] for row in page.rows())


def test_start_up_code_is_folded_and_libraries_can_be(page, sh):
    record(sh, build(sh, rounds=3_000_000))
    page.export()
    page.click("flame", 2, 0.3)
    assert page.text("#details h2") == "main"
    page.open("runtime=true")
    page.click("flame", 2, 0.3)
    assert page.text("#details h2") == "_start"
    page.open("mine=true")
    assert {row[3].split(",")[0] for row in page_rows(page)} == {"indexer"}


@pytest.mark.perf
def test_a_recording_by_perf(page, sh):
    sh.run("perf", "record", "-q", "-e", "cpu-clock", "-F", "500", "--call-graph", "dwarf",
           "-o", "perf.data", build(sh))
    assert "index_words" in compare_with_report(page, sh)


@pytest.mark.root
def test_a_python_program(page, sh):
    (sh / "ranking.py").write_text(SCRIPT)
    record(sh, installed.program("python3"), "-S", "ranking.py")
    assert {"ranking.rank", "ranking.key"} <= set(compare_with_report(page, sh))


def test_a_binary_that_was_rebuilt_in_place(page, sh):
    record(sh, build(sh), name="old.data")
    record(sh, build(sh, rounds=12_000_001), name="new.data")
    rows = compare_with_diff(page, sh)
    assert "index_words" in rows and not any("_word (inlined)" in name for name in rows)
    assert "debug information of indexer" in page.text("#messages")


def test_a_program_of_another_name(page, sh):
    record(sh, build(sh, "old"), name="old.data")
    record(sh, build(sh, "new"), name="new.data")
    rows = compare_with_diff(page, sh)
    assert "0.0%" not in rows["index_words"][1:3] and "hash_word (inlined)" in rows
    notes = sh.dwell("diff", "old.data", "new.data").stderr
    assert "new is taken for another build of old" in notes


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
def test_the_noise_test_gives_the_margins_that_it_gives_in_c(sh):
    lines = (TESTS / "vectors/noise.txt").read_text().splitlines()
    [false_alarms, drift], *vectors = ([*map(float, line.split())] for line in lines
                                       if line[0] != "#")
    script = f"""
        import {{ estimateChange }} from '{ROOT}/src/view/page/script/data/noise.js';
        for (const v of {vectors}) console.log(100 * estimateChange(
            [0, 2, 4, 6].map((i) => v.slice(i, i + 2)), v[8],
            {{ falseAlarms: {false_alarms}, drift: {drift} }}).margin);"""
    margins = sh.run("node", "--input-type=module", "-e", script).stdout.split()
    assert [*map(float, margins)] == pytest.approx([vector[9] for vector in vectors], abs=1e-6)
