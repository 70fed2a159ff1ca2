"""Eight threads share a pool of two connections.
 * build: true
 * run: -- /usr/bin/python3 $SOURCE
 * first: borrow_connection
 * answer: run_query
 * forbid: idle|GIL
"""
import queue
import time
from concurrent.futures import ThreadPoolExecutor

connections = queue.Queue()


def borrow_connection():
    return connections.get()


def run_query():
    time.sleep(0.01)


def handle(_):
    connection = borrow_connection()
    run_query()
    connections.put(connection)
    time.sleep(0.001)


for number in range(2):
    connections.put(number)
with ThreadPoolExecutor(8) as executor:
    list(executor.map(handle, range(160)))
