"""The page of a million samples: its size, and the time until it can be used."""
import random
from collections.abc import Callable, Iterator

from tools import browsers
from tools.bench.common import Bench, median
from tools.made_up_recording import Sample, write_recording

SAMPLES = 1_000_000
FUNCTIONS = 20_000

# The milliseconds that a key takes to show its effect.
TIME_KEY = """
    const [key, done] = arguments, began = performance.now();
    document.dispatchEvent(new KeyboardEvent('keydown', {key}));
    requestAnimationFrame(() => done(performance.now() - began));
"""


def wander(dice: random.Random, stack: list[int], depth: int) -> list[int]:
    """Returns from a few calls and makes others; each function has favourites among its callees."""
    stack = stack[:max(1, len(stack) - int(dice.expovariate(0.25)))]
    while len(stack) < depth:
        stack.append((stack[-1] * 31 + 1 + int(dice.expovariate(1.5))) % FUNCTIONS)
    return stack


def server(threads: int) -> Iterator[Sample]:
    """Many paths, of which some are hot."""
    dice = random.Random(1)
    paths = [wander(dice, [0], dice.randint(8, 24)) for _ in range(20_000)]
    for _ in range(SAMPLES):
        yield dice.randrange(threads), paths[int(len(paths) * dice.random() ** 4)]


def compiler(threads: int) -> Iterator[Sample]:
    """Hardly two samples have the same stack."""
    dice, stack = random.Random(2), [0]
    for number in range(SAMPLES):
        stack = wander(dice, stack if number % 50 else [0], dice.randint(12, 30))
        yield number * threads // SAMPLES, stack


def recursion(threads: int) -> Iterator[Sample]:
    """One sample in 500 is up to 8,000 calls deep."""
    dice = random.Random(3)
    for number in range(SAMPLES):
        depth = dice.randrange(7998) if number % 500 == 0 else dice.randrange(8)
        yield number % threads, [0, *[1] * depth, dice.randrange(2, 50)]


def make_up(bench: Bench, shape: Callable[[int], Iterator[Sample]], threads: int,
            processes: int) -> str:
    name = f"{shape.__name__}.data"
    write_recording(bench.folder / name, [f"function_{i}" for i in range(FUNCTIONS)],
                    [(1000 + i % processes, 1000 + i, f"worker-{i}") for i in range(threads)],
                    shape(threads))
    return name


def measure(bench: Bench, what: str, *recordings: str) -> None:
    export = bench.run(bench.dwell, "export", "-o", "page.html", *recordings)
    bench.show(f"{what}: export", f"{export.wall_s:.1f} s, {export.peak_mb:.0f} MB of memory")
    megabytes = bench.size("page.html") / 1e6
    bench.target(f"{what}: size", f"{megabytes:.1f} MB", "10 MB", megabytes < 10)
    with browsers.start_chromium() as driver:
        seconds = median(lambda: browsers.open_page(driver, bench.folder / "page.html"), times=3)
        bench.target(f"{what}: usable after", f"{seconds:.2f} s", "2 s", seconds < 2)
        slowest = max(driver.execute_async_script(TIME_KEY, key) for key in "23+1")
        bench.show(f"{what}: slowest of invert, table, filter", f"{slowest:.0f} ms")


def run(bench: Bench) -> None:
    if not browsers.has_chromium():
        bench.show("the page", "skipped: needs chromium and chromium-driver")
        return
    recordings = {"10,000 threads": make_up(bench, server, threads=10_000, processes=1),
                  "10,000 processes": make_up(bench, compiler, threads=10_000, processes=10_000),
                  "8,000 frames": make_up(bench, recursion, threads=4, processes=1)}
    for what, name in recordings.items():
        measure(bench, what, name)
    measure(bench, "all three merged", *recordings.values())
