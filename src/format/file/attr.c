#include "format/file/attr.h"

#include <inttypes.h>
#include <linux/hw_breakpoint.h>

#include "base/buffer.h"

enum { FLAGS_OFFSET = 40, FLAGS_SIZE = 8, DEFER_CALLCHAIN_BIT = 38 };

static uint8_t reverse_bits(uint8_t byte)
{
	uint8_t reversed = 0;
	for (int bit = 0; bit < 8; bit++)
		reversed |= (byte >> bit & 1) << (7 - bit);
	return reversed;
}

static void reverse_bytes(uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size / 2; i++) {
		uint8_t first = bytes[i];
		bytes[i] = bytes[size - 1 - i];
		bytes[size - 1 - i] = first;
	}
}

static void swap_attr(struct perf_event_attr *attr)
{
	static const uint8_t widths[] = { 4, 4, 8, 8, 8, 8, FLAGS_SIZE, 4, 4, 8, 8,
					  8, 8, 4, 4, 8, 4, 2,		2, 4, 4, 8 };
	uint8_t *bytes = (uint8_t *)attr;
	for (size_t i = 0, offset = 0; i < ARRAY_SIZE(widths) && offset < sizeof *attr;
	     offset += widths[i++])
		if (offset != FLAGS_OFFSET)
			reverse_bytes(bytes + offset, widths[i]);
	// Compilers for the other byte order lay out bit fields from the other end of each byte.
	for (size_t i = FLAGS_OFFSET; i < FLAGS_OFFSET + FLAGS_SIZE; i++)
		bytes[i] = reverse_bits(bytes[i]);
	attr->precise_ip = (attr->precise_ip & 1) << 1 | attr->precise_ip >> 1;
}

void attr_decode(struct cursor bytes, struct perf_event_attr *out)
{
	*out = (struct perf_event_attr){ 0 };
	cursor_read(&bytes, out, MIN(bytes.left, sizeof *out));
	if (bytes.swap)
		swap_attr(out);
	out->size = sizeof *out;
}

bool attr_defers_call_chains(const struct perf_event_attr *attr)
{
	const uint8_t *flags = (const uint8_t *)attr + FLAGS_OFFSET;
	return flags[DEFER_CALLCHAIN_BIT / 8] >> DEFER_CALLCHAIN_BIT % 8 & 1;
}

static void put_choice(struct buffer *out, const char *const *names, size_t count, uint64_t index,
		       const char *otherwise)
{
	buffer_put_text(out, index < count ? names[index] : otherwise);
}

static void put_cache_name(struct buffer *out, uint64_t config)
{
	static const char *const caches[] = { "L1-dcache", "L1-icache", "LLC", "dTLB",
					      "iTLB",	   "branch",	"node" };
	static const char *const accesses[] = { "-loads", "-stores", "-prefetches" };
	static const char *const misses[] = { "-load-misses", "-store-misses", "-prefetch-misses" };
	put_choice(out, caches, ARRAY_SIZE(caches), config & 0xff, "unknown-cache");
	put_choice(out, config >> 16 & 0xff ? misses : accesses, ARRAY_SIZE(accesses),
		   config >> 8 & 0xff, "-unknown");
}

static void put_base_name(struct buffer *out, const struct perf_event_attr *attr)
{
	static const char *const hardware[] = { "cycles",
						"instructions",
						"cache-references",
						"cache-misses",
						"branches",
						"branch-misses",
						"bus-cycles",
						"stalled-cycles-frontend",
						"stalled-cycles-backend",
						"ref-cycles" };
	static const char *const software[] = {
		"cpu-clock",	    "task-clock",   "page-faults",  "context-switches",
		"cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
		"emulation-faults", "dummy",	    "bpf-output",   "cgroup-switches"
	};
	uint64_t config = attr->config;
	switch (attr->type) {
	case PERF_TYPE_HARDWARE: // The upper half selects a kind of core.
		put_choice(out, hardware, ARRAY_SIZE(hardware), (uint32_t)config,
			   "unknown-hardware");
		break;
	case PERF_TYPE_SOFTWARE:
		put_choice(out, software, ARRAY_SIZE(software), config, "unknown-software");
		break;
	case PERF_TYPE_HW_CACHE:
		put_cache_name(out, config);
		break;
	case PERF_TYPE_RAW:
		buffer_printf(out, "raw 0x%" PRIx64, config);
		break;
	default:
		buffer_printf(out, "mem:0x%" PRIx64 ":%s%s%s", (uint64_t)attr->bp_addr,
			      attr->bp_type & HW_BREAKPOINT_R ? "r" : "",
			      attr->bp_type & HW_BREAKPOINT_W ? "w" : "",
			      attr->bp_type & HW_BREAKPOINT_X ? "x" : "");
	}
}

static void put_modifiers(struct buffer *out, const struct perf_event_attr *attr)
{
	bool by_level = attr->exclude_kernel || attr->exclude_user || attr->exclude_hv;
	if (by_level)
		buffer_printf(out, "%s%s%s", attr->exclude_kernel ? "" : "k",
			      attr->exclude_user ? "" : "u", attr->exclude_hv ? "" : "h");
	buffer_put(out, "ppp", attr->precise_ip);
	if (attr->exclude_host || attr->exclude_guest == (by_level || attr->precise_ip))
		buffer_printf(out, "%s%s", attr->exclude_host ? "" : "H",
			      attr->exclude_guest ? "" : "G");
}

char *attr_make_name(const struct perf_event_attr *attr)
{
	if (attr->type == PERF_TYPE_TRACEPOINT)
		return string_printf("tracepoint:%" PRIu64, (uint64_t)attr->config);
	if (attr->type >= PERF_TYPE_MAX)
		return string_printf("unknown attr type: %u", attr->type);
	SCOPED(buffer_deinit) struct buffer base = { 0 };
	SCOPED(buffer_deinit) struct buffer modifiers = { 0 };
	put_base_name(&base, attr);
	put_modifiers(&modifiers, attr);
	return string_printf("%s%s%s", buffer_text(&base), modifiers.size ? ":" : "",
			     buffer_text(&modifiers));
}
