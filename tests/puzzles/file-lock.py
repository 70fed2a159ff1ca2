"""Four processes take turns at one locked file, and compute while they hold it.
 * build: true
 * run: -- /usr/bin/python3 $SOURCE
 * answer: index[.]lock
 * answer: rewrite_index
 * forbid: waiting for a child
"""
import fcntl
import os


def rewrite_index():
    total = 0
    for number in range(100000):
        total += number * number


def add_entry():
    with open("index.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        rewrite_index()


for _ in range(4):
    if not os.fork():
        for _ in range(25):
            add_entry()
        os._exit(0)
for _ in range(4):
    os.wait()
