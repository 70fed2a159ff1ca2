"""Builds perf.data files byte by byte, for the forms that no recorder here writes."""
import struct

IP, TID, TIME, CALLCHAIN, CPU, PERIOD = 1, 2, 4, 0x20, 0x80, 0x100
RAW, BRANCH_STACK, IDENTIFIER = 0x400, 0x800, 0x10000
EXCLUDE_KERNEL, PRECISE_IP_2, SAMPLE_ID_ALL, DEFER_CALLCHAIN = 1 << 5, 1 << 16, 1 << 18, 1 << 38
TRACING_DATA, HOSTNAME, ARCH = 1, 3, 6
KERNEL, USER, USER_DEFERRED = 2**64 - 128, 2**64 - 512, 2**64 - 640
BASIC = IDENTIFIER | IP | TID | TIME | PERIOD
CLOCK, TRACEPOINT = 1, 2


def padded(data, size=8):
    return data + bytes(-len(data) % size)


def zstd_frame_start():
    return b"\x28\xb5\x2f\xfd\x00\x58"


def zstd_stored(data):
    return (len(data) << 3).to_bytes(3, "little") + data


def zstd_repeated(byte, count):
    return (count << 3 | 2).to_bytes(3, "little") + bytes([byte])


class Builder:
    """Events get the ids 1, 2 and so on. They all have the fields of BASIC, and may have more."""

    def __init__(self, order="<", attr_size=128):
        self.order = order
        self.attr_size = attr_size
        self.events = []
        self.features = {}

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def bit_fields(self, *fields):
        """A word of (value, width) pairs, laid out as a compiler for this byte order does."""
        word = position = 0
        for value, width in fields:
            word |= value << (position if self.order == "<" else 64 - position - width)
            position += width
        return self.pack("Q", word)

    def event(self, kind=CLOCK, config=0, fields=0, flags=0):
        flags |= SAMPLE_ID_ALL
        bits = self.bit_fields(*((flags >> bit & 1, 1) for bit in range(15)), (flags >> 15 & 3, 2),
                               *((flags >> bit & 1, 1) for bit in range(17, 64)))
        attr = self.pack("IIQQQQ", kind, self.attr_size, config, 1000, BASIC | fields, 0) + bits
        self.events.append(attr.ljust(self.attr_size, b"\0"))

    def string(self, text):
        data = padded(text.encode() + b"\0")
        return self.pack("I", len(data)) + data

    def tracing_data(self, system, *formats):
        def sized(text):
            return self.pack("Q", len(text)) + text.encode()

        return (b"\x17\x08Dtracing0.6\0" + bytes([self.order == ">", 8]) + self.pack("I", 4096)
                + b"header_page\0" + sized("") + b"header_event\0" + sized("")
                + self.pack("II", 0, 1) + system.encode() + b"\0" + self.pack("I", len(formats))
                + b"".join(map(sized, formats)) + self.pack("IIQ", 0, 0, 0))

    def record(self, kind, body=b"", misc=0):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def side(self, kind, body, tid, time, misc=0):
        return self.record(kind, padded(body) + self.pack("iiQQ", tid, tid, time, 1), misc)

    def comm(self, tid, name, time=0):
        return self.side(3, self.pack("ii", tid, tid) + name + b"\0", tid, time)

    def mmap(self, tid, start, size, path):
        return self.side(1, self.pack("iiQQQ", tid, tid, start, size, 0) + path + b"\0", tid, 0, 2)

    def deferred(self, tid, time, cookie, *addresses):
        return self.side(22, self.pack("Q", cookie) + self.words(*addresses), tid, time, 2)

    def words(self, *values):
        return self.pack(f"Q{len(values)}Q", len(values), *values)

    def raw(self, data):
        data = padded(bytes(4) + data)[4:]
        return self.pack("I", len(data)) + data

    def sample(self, time, tid=10, period=1, ip=0x1000, event=1, more=b""):
        return self.record(9, self.pack("QQiiQQ", event, ip, tid, tid, time, period) + more, 2)

    def round(self):
        return self.record(68)

    def file(self, *records, finished=True):
        data, count = b"".join(records), len(self.events)
        ids = self.pack(f"{count}Q", *range(1, count + 1))
        attrs = b"".join(attr + self.pack("QQ", 104 + 8 * index, 8)
                         for index, attr in enumerate(self.events))
        start = 104 + len(ids) + len(attrs)
        bits = sum(1 << feature for feature in self.features).to_bytes(32, "little")
        header = self.pack("13Q", 0x32454c4946524550, 104, self.attr_size + 16, 104 + len(ids),
                           len(attrs), start, len(data) if finished else 0, 0, 0,
                           *struct.unpack("<4Q", bits))
        table, sections = b"", b""
        for _, section in sorted(self.features.items()):
            first = start + len(data) + 16 * len(self.features)
            table += self.pack("QQ", first + len(sections), len(section))
            sections += section
        return header + ids + attrs + data + (table + sections if finished else b"")

    def pipe(self, *records):
        events = [self.record(64, attr + self.pack("Q", index + 1))
                  for index, attr in enumerate(self.events)]
        features = [self.record(80, self.pack("Q", feature) + padded(section))
                    for feature, section in self.features.items()]
        return self.pack("QQ", 0x32454c4946524550, 16) + b"".join([*events, *features, *records])


def recording_on_cpus(*cpus):
    """One sample of a millisecond on each of the CPUs in turn."""
    b = Builder()
    b.event(fields=CPU)
    return b.file(*(b.record(9, b.pack("QQiiQQQ", 1, 0x1000, 10, 10, 10**6 * number, cpu, 10**6), 2)
                    for number, cpu in enumerate(cpus, 1)))
