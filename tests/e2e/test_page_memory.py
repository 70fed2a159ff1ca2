"""The page's chart of held memory, and its flame graph at a moment."""
import pytest

from page import Keys, pytestmark  # noqa: F401

PHASES = """
#include <stdlib.h>
#include <unistd.h>
void *volatile escaped;
__attribute__((noipa)) void load(void) { escaped = malloc(64 << 20); }
__attribute__((noipa)) void serve(void) { escaped = malloc(16 << 20); }
int main(void) { load(); usleep(400000); free(escaped); serve(); usleep(400000); }
"""


@pytest.mark.statistical
def test_the_flame_graph_is_of_the_chosen_moment(page, sh):
    sh.run("cc", "-O2", "-g", "-o", "phases", "-x", "c", "-", input=PHASES)
    if "resident memory" in sh.dwell("record", "--heap", "./phases").stderr:
        pytest.skip("needs BPF or hardware watchpoints")
    page.export()
    assert page.text("#answer li").startswith("Peak: 64")
    assert page.text("#moment").startswith("64") and "the peak" in page.text("#moment")
    assert page.self_shares()["load"] > 99

    box = page.find("#memory canvas").rect
    page.drag((int(box["x"] + 0.95 * box["width"]), int(box["y"] + 50)))
    assert page.text("#moment").startswith("16") and "moment" in page.state
    assert page.self_shares()["serve"] > 98 and "load" not in page.self_shares()

    page.find("#view-allocated").click()
    assert page.self_shares()["load"] == pytest.approx(80, abs=1)
    page.find("#memory-chart").send_keys(Keys.HOME, *[Keys.RIGHT] * 30)
    assert page.state["view"] == "held" and page.self_shares()["load"] > 99
