"""Writes a perf.data of any size and shape, for what no real program does on demand."""
import struct
from collections.abc import Iterable, Sequence
from pathlib import Path

PERIOD_NS = 250_000
CODE_START = 0xffff_ffff_c000_0000
FUNCTION_BYTES = 256
SAMPLE_TYPE = 0x127  # IP, TID, TIME, CALLCHAIN and PERIOD.
CONTEXT_KERNEL = 2**64 - 128
RECORD_COMM, RECORD_SAMPLE, RECORD_KSYMBOL, RECORD_FINISHED_ROUND = 3, 9, 17, 68
MODE_KERNEL = 1
HEADER_BYTES, ATTR_BYTES = 104, 128

Thread = tuple[int, int, str]  # Its pid, tid and name.
Sample = tuple[int, Sequence[int]]  # A position in the threads, and functions from the root.


def record(kind: int, body: bytes) -> bytes:
    return struct.pack("<IHH", kind, MODE_KERNEL, 8 + len(body)) + body


def padded(name: str) -> bytes:
    text = name.encode()
    return text + bytes(8 - len(text) % 8)


def write_recording(path: Path, functions: Sequence[str], threads: Sequence[Thread],
                    samples: Iterable[Sample]) -> None:
    """The samples follow one another on one CPU. Functions are announced as the kernel announces
    generated code, so that the file needs no binaries."""
    starts = [CODE_START + i * FUNCTION_BYTES for i in range(len(functions))]
    addresses = [struct.pack("<Q", start + 8) for start in starts]
    with path.open("wb") as out:
        out.seek(HEADER_BYTES)
        attr = struct.pack("<IIQQQ", 1, ATTR_BYTES, 0, PERIOD_NS, SAMPLE_TYPE)
        out.write(attr.ljust(ATTR_BYTES + 16, b"\0"))
        data_offset = out.tell()
        for start, name in zip(starts, functions):
            body = struct.pack("<QIHH", start, FUNCTION_BYTES, 1, 0) + padded(name)
            out.write(record(RECORD_KSYMBOL, body))
        for pid, tid, name in threads:
            out.write(record(RECORD_COMM, struct.pack("<II", pid, tid) + padded(name)))
        for number, (thread, stack) in enumerate(samples):
            fields = struct.pack("<IIQQQQ", *threads[thread][:2], 10**9 + number * PERIOD_NS,
                                 PERIOD_NS, len(stack) + 1, CONTEXT_KERNEL)
            chain = b"".join([addresses[function] for function in reversed(stack)])
            out.write(record(RECORD_SAMPLE, chain[:8] + fields + chain))
            if number % 1000 == 0:
                out.write(record(RECORD_FINISHED_ROUND, b""))
        data_bytes = out.tell() - data_offset
        out.seek(0)
        out.write(struct.pack("<8s6Q", b"PERFILE2", HEADER_BYTES, ATTR_BYTES + 16, HEADER_BYTES,
                              ATTR_BYTES + 16, data_offset, data_bytes))
