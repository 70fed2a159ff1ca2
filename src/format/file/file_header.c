#include "format/file/file_header.h"

#include <inttypes.h>

#include "format/file/attr.h"
#include "format/file/features.h"

enum {
	SECTION_SIZE = 16,
	HEADER_SIZE_WITHOUT_FEATURES = FILE_HEADER_SIZE - FEATURE_BITS / 8,
	MAX_HEADER_SIZE = 4096,
	MAX_ATTR_SIZE = 4096,
};

struct section {
	uint64_t offset, size;
};

struct file_header {
	uint64_t attr_size; // With the section that holds the event's ids.
	struct section attrs, data;
	uint64_t features[FEATURE_BITS / 64];
};

static struct error *explain_foreign(const uint8_t magic[8])
{
	static const struct {
		const char *magic, *tool;
	} compressors[] = {
		{ "\x1f\x8b", "gzip" }, { "\x28\xb5\x2f\xfd", "zstd" }, { "\3757zXZ", "xz" },
		{ "BZh", "bzip2" },	{ "\x04\x22\x4d\x18", "lz4" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(compressors); i++) {
		const char *tool = compressors[i].tool;
		if (memcmp(magic, compressors[i].magic, strlen(compressors[i].magic)) == 0)
			return error_hint(error_create(0, "the file is compressed with %s", tool),
					  "unpack it with '%s -d', or pipe '%s -dc FILE' into -i -",
					  tool, tool);
	}
	return error_hint(error_create(0, "not a perf.data file: no signature at offset 0"),
			  "give a file that 'dwell record' or 'perf record' wrote");
}

struct error *file_header_identify(struct cursor start, struct file_layout *layout)
{
	size_t size = start.left;
	if (size == 0)
		return error_hint(error_create(0, "the file is empty"), "record it again");
	uint8_t magic[8] = { 0 };
	size_t known = MIN(size, sizeof magic);
	cursor_read(&start, magic, known);
	if (memcmp(magic, "PERFILE2", known) != 0 && memcmp(magic, "2ELIFREP", known) != 0 &&
	    memcmp(magic, "PERFFILE", known) != 0)
		return explain_foreign(magic);
	uint64_t header_size = cursor_u64(&start);
	if (start.failed)
		return error_create(0, "the file ends at offset %#zx, within its header", size);
	// The first signature is the same in both byte orders, so the size must tell.
	layout->swap = header_size > MAX_HEADER_SIZE;
	header_size = layout->swap ? __builtin_bswap64(header_size) : header_size;
	layout->pipe = header_size == PIPE_HEADER_SIZE;
	if (!layout->pipe &&
	    (header_size < HEADER_SIZE_WITHOUT_FEATURES || header_size > MAX_HEADER_SIZE))
		return error_create(0, "damaged at offset 0x8: the header's size is impossible");
	return NULL;
}

static struct section take_section(struct cursor *bytes)
{
	struct section section = { .offset = cursor_u64(bytes) };
	section.size = cursor_u64(bytes);
	return section;
}

static struct cursor section_cursor(struct cursor file, struct section section)
{
	cursor_take(&file, section.offset, 1);
	return cursor_split(&file, section.size);
}

static bool has_feature(const struct file_header *header, unsigned id)
{
	return header->features[id / 64] >> id % 64 & 1;
}

static bool take_header(struct cursor file, struct file_header *header)
{
	cursor_u64(&file);
	uint64_t size = cursor_u64(&file);
	header->attr_size = cursor_u64(&file);
	header->attrs = take_section(&file);
	header->data = take_section(&file);
	take_section(&file); // Names of tracepoints, long unused.
	for (size_t i = 0; i < ARRAY_SIZE(header->features); i++)
		header->features[i] = size >= FILE_HEADER_SIZE ? cursor_u64(&file) : 0;
	// The bits are in the producer's longs, so those of a 32-bit one come with halves
	// exchanged.
	bool exchanged = file.swap && (uint32_t)header->features[0] == 0;
	for (size_t i = 0; exchanged && i < ARRAY_SIZE(header->features); i++)
		header->features[i] = header->features[i] << 32 | header->features[i] >> 32;
	return !file.failed;
}

// A file whose recorder was killed does not name its architecture, but its registers tell.
static enum arch arch_of_registers(uint64_t mask)
{
	const uint64_t x86_64 = 0xff0fff, arm64 = 0x1ffffffff, arm64_sve = UINT64_C(1) << 46;
	if (mask == x86_64)
		return ARCH_X86_64;
	return (mask & ~arm64_sve) == arm64 ? ARCH_ARM64 : ARCH_UNKNOWN;
}

static struct error *add_event(struct recording *recording, struct cursor attr_bytes,
			       struct cursor id_bytes)
{
	if (recording->events.count == MAX_EVENTS)
		return error_create(0, "more events than the limit of %d", MAX_EVENTS);
	struct perf_event_attr attr;
	attr_decode(attr_bytes, &attr);
	struct event_desc *event = recording_add_event(recording, &attr, NULL);
	while (id_bytes.left >= sizeof(uint64_t))
		recording_add_id(recording, event, cursor_u64(&id_bytes));
	if (recording->host.arch == ARCH_UNKNOWN)
		recording->host.arch = arch_of_registers(attr.sample_regs_user);
	return NULL;
}

struct error *file_header_read_attr_record(struct recording *recording, struct cursor body)
{
	struct cursor start = body;
	cursor_u32(&start);
	uint32_t size = cursor_u32(&start);
	struct cursor attr = cursor_split(&body, size ? size : PERF_ATTR_SIZE_VER0);
	if (body.failed || attr.left < PERF_ATTR_SIZE_VER0)
		return error_create(0, "an event's attributes have an impossible size");
	return add_event(recording, attr, body);
}

static struct error *read_events(struct recording *recording, struct cursor file,
				 const struct file_header *header)
{
	if (header->attr_size < PERF_ATTR_SIZE_VER0 + SECTION_SIZE ||
	    header->attr_size > MAX_ATTR_SIZE)
		return error_create(
			0, "damaged at offset 0x10: attributes cannot take %" PRIu64 " bytes",
			header->attr_size);
	struct cursor attrs = section_cursor(file, header->attrs);
	if (attrs.failed)
		return error_create(0, "the events at offset %#" PRIx64 " run past the file's end",
				    header->attrs.offset);
	if (attrs.left < header->attr_size)
		return error_create(0, "damaged at offset 0x20: the file describes no event");
	for (uint64_t id_bytes = 0; attrs.left >= header->attr_size;) {
		size_t offset = (size_t)(attrs.next - file.next);
		struct cursor attr = cursor_split(&attrs, header->attr_size - SECTION_SIZE);
		struct cursor ids = section_cursor(file, take_section(&attrs));
		id_bytes += ids.left;
		if (ids.failed || id_bytes > file.left)
			return error_create(
				0, "the ids of the event at offset %#zx run past the file's end",
				offset);
		struct error *err = add_event(recording, attr, ids);
		if (err)
			return error_wrap(err, "at offset %#zx", offset);
	}
	return NULL;
}

// The table of sections follows the data. Returns false if some lie outside the file.
static bool read_features(struct recording *recording, struct cursor file,
			  const struct file_header *header, const char *path, struct notes *notes)
{
	struct cursor table = file;
	cursor_take(&table, header->data.offset + header->data.size, 1);
	bool whole = true;
	for (unsigned id = 0; id < FEATURE_BITS; id++) {
		if (!has_feature(header, id))
			continue;
		struct cursor section = section_cursor(file, take_section(&table));
		if (table.failed || section.failed)
			whole = false;
		else
			feature_decode(recording, id, section, path, notes);
	}
	return whole;
}

// perf sets the size when it exits. If there really is no data, the table of sections is in its
// place, and an offset is far smaller than any record's header read as one.
static bool was_left_open(struct cursor file, const struct file_header *header)
{
	size_t file_size = file.left;
	cursor_take(&file, header->data.offset, 1);
	return header->data.size == 0 && file.left &&
	       (cursor_u64(&file) > file_size || file.failed || !header->features[0]);
}

struct error *file_header_read(struct recording *recording, const struct mapped_file *mapped,
			       const char *path, struct notes *notes, const char **shortfall)
{
	struct file_layout *layout = &recording->layout;
	struct cursor file = cursor_make(mapped->bytes, mapped->size, layout->swap);
	struct file_header header;
	if (!take_header(file, &header))
		return error_create(0, "the file ends at offset %#zx, within its header",
				    file.left);
	struct error *err = read_events(recording, file, &header);
	if (err)
		return err;
	if (header.data.offset > file.left || header.data.offset < HEADER_SIZE_WITHOUT_FEATURES)
		return error_create(0, "the data at offset %#" PRIx64 " lies outside the file",
				    header.data.offset);
	layout->data_offset = header.data.offset;
	layout->data_size = file.left - header.data.offset;
	if (was_left_open(file, &header)) {
		*shortfall = "its recorder did not finish it";
	} else if (header.data.size > layout->data_size) {
		*shortfall = "the file is cut short";
	} else {
		layout->data_size = header.data.size;
		if (!read_features(recording, file, &header, path, notes))
			notes_add(
				notes,
				"%s is cut short at offset %#zx, after its samples: names of events and build ids may be missing",
				path, file.left);
	}
	return NULL;
}
