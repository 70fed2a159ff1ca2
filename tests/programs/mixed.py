"""Runs the function that its first argument names."""
import os
import sys
import threading
import time


def burn(seconds):
    until, total = time.thread_time() + seconds, 0
    while time.thread_time() < until:
        for i in range(20000):
            total += i * i % 7  # hot line
    return total


class Shop:
    def größe(self, _):
        return burn(0.02)

    def __init__(self):
        sorted(range(4), key=self.größe)


def produce():
    for _ in range(4):
        yield burn(0.02)


async def inner():
    burn(0.08)


async def outer():
    await inner()


def kinds():
    import asyncio
    Shop()
    sum(produce())
    asyncio.run(outer())


def count():
    yield from range(50)


def relay():
    for number in count():
        yield number


def same(value):
    return value


def darting():
    """Calls from C so short that many samples land while one begins or ends."""
    until = time.thread_time() + 0.15
    while time.thread_time() < until:
        sum(relay())
        list(map(same, range(100)))


def hog():
    burn(0.3)


def nap():
    while threading.active_count() > 1:
        time.sleep(0.001)


def gil():
    threading.Thread(target=hog).start()
    nap()


def fleeting():
    """Each function is freed at once, and the next one gets its memory."""
    for number in range(100, 200):
        space = {"burn": burn}
        exec(f"def made_{number}():\n{chr(10) * (number - 100)}    burn(0.002)", space)
        space.pop(f"made_{number}")()


def in_child():
    burn(0.1)


def family():
    if not os.fork():
        in_child()
        os.execv(sys.executable, [sys.executable, __file__, "hog"])
    os.wait()


def descend(depth):
    return descend(depth - 1) if depth else burn(0.1)


def deep():
    sys.setrecursionlimit(5000)
    descend(1500)


def stuck():
    print("ready", flush=True)
    sys.stdin.read()


globals()[sys.argv[1]]()
