#include "format/file/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <zstd.h>

#include "base/file.h"
#include "base/output_file.h"
#include "format/file/extras.h"
#include "format/file/features.h"
#include "format/file/file_header.h"

enum {
	FLUSH_SIZE = 256 << 10,
	// perf unpacks each compressed record into a buffer of the size that the file states.
	UNPACK_BUFFER_SIZE = 4 * FLUSH_SIZE,
	COMPRESSION_ZSTD = 1,
	IDS_PER_RECORD = 8000,
	DATA_SIZE_OFFSET = 48,
	FEATURE_BITS_OFFSET = 72,
};

struct writer {
	int fd;
	const struct recording *recording;
	struct writer_settings settings;
	ZSTD_CStream *zstd; // NULL without compression.
	struct buffer to_pack; // Records that wait for zstd.
	struct buffer to_write;
	struct buffer extras; // They wait for the round's end.
	struct capture_health stored_health;
	bool round_has_records;
	uint64_t data_offset, written;
	uint64_t unpacked_bytes, packed_bytes;
	int errnum; // After one failed write nothing more is written, so the file stays readable.
};

void writer_destroy(struct writer *writer)
{
	if (!writer)
		return;
	fd_release(&writer->fd);
	ZSTD_freeCStream(writer->zstd);
	buffer_deinit(&writer->to_pack);
	buffer_deinit(&writer->to_write);
	buffer_deinit(&writer->extras);
	free(writer);
}

bool writer_is_pipe(const struct writer *writer)
{
	return writer->settings.pipe;
}

uint64_t writer_size(const struct writer *writer)
{
	return writer->written + writer->to_write.size;
}

static struct error *write_error(const struct writer *writer)
{
	return writer->errnum ? output_write_error(writer->errnum, writer->settings.path) : NULL;
}

static void write_out(struct writer *writer)
{
	if (!writer->errnum)
		writer->errnum =
			file_write_all(writer->fd, writer->to_write.bytes, writer->to_write.size);
	if (!writer->errnum)
		writer->written += writer->to_write.size;
	writer->to_write.size = 0;
}

static void patch_header(struct writer *writer, off_t offset, uint64_t value)
{
	if (!writer->errnum && !writer->settings.pipe &&
	    pwrite(writer->fd, &value, sizeof value, offset) != sizeof value)
		writer->errnum = errno;
}

// Like perf's own, these records are not padded: a reader would take the padding for data.
static void pack(struct writer *writer)
{
	struct buffer *out = &writer->to_write;
	ZSTD_inBuffer input = { writer->to_pack.bytes, writer->to_pack.size, 0 };
	for (size_t left = input.size; left && !writer->errnum;) {
		size_t start = out->size;
		uint8_t *record = buffer_extend(out, MAX_RECORD_SIZE);
		ZSTD_outBuffer output = { record, MAX_RECORD_SIZE, RECORD_HEADER_SIZE };
		left = ZSTD_compressStream2(writer->zstd, &output, &input, ZSTD_e_flush);
		if (ZSTD_isError(left))
			writer->errnum = ENOMEM;
		struct perf_event_header header = { RECORD_COMPRESSED, 0, (uint16_t)output.pos };
		memcpy(record, &header, sizeof header);
		out->size = start + (output.pos > RECORD_HEADER_SIZE ? output.pos : 0);
		writer->packed_bytes += output.pos;
	}
	writer->unpacked_bytes += input.size;
	writer->to_pack.size = 0;
}

static struct error *flush(struct writer *writer)
{
	pack(writer);
	write_out(writer);
	patch_header(writer, DATA_SIZE_OFFSET, writer->written - writer->data_offset);
	return write_error(writer);
}

// Where a record of this type goes. As in perf, only the kernel's are compressed.
static struct buffer *destination(struct writer *writer, uint32_t type)
{
	if (type >= RECORD_COMMAND_LINE)
		return &writer->extras;
	writer->round_has_records = true;
	if (writer->zstd && type < RECORD_HEADER_ATTR)
		return &writer->to_pack;
	pack(writer);
	return &writer->to_write;
}

static struct error *flush_if_full(struct writer *writer)
{
	return writer->to_pack.size + writer->to_write.size >= FLUSH_SIZE ? flush(writer) : NULL;
}

struct error *writer_put_encoded(struct writer *writer, const void *records, size_t size)
{
	struct error *err = NULL;
	for (size_t next = 0; next < size && !err;) {
		const uint8_t *record = (const uint8_t *)records + next;
		struct perf_event_header header;
		memcpy(&header, record, sizeof header);
		buffer_put(destination(writer, header.type), record, header.size);
		next += header.size;
		err = flush_if_full(writer);
	}
	return err;
}

struct error *writer_put_record(struct writer *writer, const struct record *record)
{
	size_t size = RECORD_HEADER_SIZE + record->size;
	if (record->swap || size > UINT16_MAX)
		return error_create(0, "%s: cannot copy a record that is %s", writer->settings.path,
				    record->swap ? "in the other byte order" : "larger than 64 KB");
	struct buffer *out = destination(writer, record->type);
	struct perf_event_header header = { record->type, record->misc, (uint16_t)size };
	buffer_put(out, &header, sizeof header);
	buffer_put(out, record->body, record->size + record_trailer_size(record));
	return flush_if_full(writer);
}

static struct error *store_round(struct writer *writer)
{
	writer->stored_health = writer->recording->health.capture;
	extras_encode_health(&writer->stored_health, &writer->extras);
	pack(writer);
	if (!writer->settings.no_extras)
		extras_encode_carriers(&writer->extras, &writer->to_write);
	record_end(&writer->to_write, record_begin(&writer->to_write, RECORD_FINISHED_ROUND, 0));
	writer->extras.size = 0;
	writer->round_has_records = false;
	return flush(writer);
}

// Figures that only grow with the clock are no news.
static bool health_has_news(const struct capture_health *now, const struct capture_health *stored)
{
	return now->lost_samples != stored->lost_samples || now->gaps != stored->gaps ||
	       now->lost_side_records != stored->lost_side_records;
}

struct error *writer_end_round(struct writer *writer)
{
	bool has_news = writer->round_has_records || writer->extras.size ||
			health_has_news(&writer->recording->health.capture, &writer->stored_health);
	return has_news ? store_round(writer) : write_error(writer);
}

static bool put_feature(const struct writer *writer, enum feature_id id, struct buffer *out)
{
	if (id != FEATURE_COMPRESSED || !writer->zstd)
		return feature_encode(writer->recording, id, out);
	const uint32_t fields[] = {
		0, // The section's version.
		COMPRESSION_ZSTD,
		(uint32_t)writer->settings.compression_level,
		(uint32_t)(writer->unpacked_bytes / MAX(writer->packed_bytes, 1)),
		UNPACK_BUFFER_SIZE,
	};
	buffer_put(out, fields, sizeof fields);
	return true;
}

// The bits are set last, so the file is readable at every step.
static void write_feature_sections(struct writer *writer)
{
	SCOPED(buffer_deinit) struct buffer sections = { 0 };
	size_t ends[FEATURE_COUNT];
	size_t count = 0;
	uint64_t bits = 0;
	for (enum feature_id id = 1; id < FEATURE_COUNT; id++) {
		if (put_feature(writer, id, &sections)) {
			bits |= UINT64_C(1) << id;
			ends[count++] = sections.size;
		}
	}
	uint64_t first = writer->written + count * 2 * sizeof(uint64_t);
	for (size_t i = 0, start = 0; i < count; start = ends[i++]) {
		buffer_put_u64(&writer->to_write, first + start);
		buffer_put_u64(&writer->to_write, ends[i] - start);
	}
	buffer_put(&writer->to_write, sections.bytes, sections.size);
	write_out(writer);
	patch_header(writer, FEATURE_BITS_OFFSET, bits);
}

struct error *writer_finish(struct writer *writer)
{
	struct error *err = writer->settings.no_extras ? flush(writer) : store_round(writer);
	if (err)
		return err;
	if (writer->settings.pipe) {
		feature_encode(writer->recording, FEATURE_BUILD_ID, &writer->to_write);
		write_out(writer);
	} else {
		write_feature_sections(writer);
	}
	if (close(fd_take(&writer->fd)) != 0 && !writer->errnum)
		writer->errnum = errno;
	return write_error(writer);
}

static void put_file_header(struct writer *writer)
{
	const struct recording *recording = writer->recording;
	struct buffer *out = &writer->to_write;
	uint64_t id_bytes = 0;
	vector_for_each(event, &recording->events)
		id_bytes += (*event)->ids.count * sizeof(uint64_t);
	uint64_t attr_size = sizeof(struct perf_event_attr) + 2 * sizeof(uint64_t);
	uint64_t attrs_offset = FILE_HEADER_SIZE + id_bytes;
	uint64_t attrs_size = attr_size * recording->events.count;
	writer->data_offset = attrs_offset + attrs_size;
	const uint64_t header[FILE_HEADER_SIZE / sizeof(uint64_t)] = {
		FILE_MAGIC,   FILE_HEADER_SIZE, attr_size,
		attrs_offset, attrs_size,	writer->data_offset
	};
	buffer_put(out, header, sizeof header);
	vector_for_each(event, &recording->events)
		buffer_put(out, (*event)->ids.items, (*event)->ids.count * sizeof(uint64_t));
	uint64_t ids_offset = FILE_HEADER_SIZE;
	vector_for_each(event, &recording->events) {
		uint64_t ids_size = (*event)->ids.count * sizeof(uint64_t);
		buffer_put(out, &(*event)->attr, sizeof(*event)->attr);
		buffer_put_u64(out, ids_offset);
		buffer_put_u64(out, ids_size);
		ids_offset += ids_size;
	}
}

// Ids tell events apart, so a lone event can do without those that do not fit.
static struct error *put_event_records(const struct event_desc *event, bool is_alone,
				       struct buffer *out)
{
	size_t id_count = is_alone ? MIN(event->ids.count, IDS_PER_RECORD) : event->ids.count;
	size_t start = record_begin(out, RECORD_HEADER_ATTR, 0);
	buffer_put(out, &event->attr, sizeof event->attr);
	buffer_put(out, event->ids.items, id_count * sizeof(uint64_t));
	if (!record_end(out, start))
		return error_hint(
			error_create(0, "event '%s' has too many ids for a pipe", event->name),
			"write to a file");
	if (!event->ids.count)
		return NULL;
	// The section with all names may not fit a record.
	start = record_begin(out, RECORD_EVENT_UPDATE, 0);
	buffer_put_u64(out, EVENT_UPDATE_NAME);
	buffer_put_u64(out, event->ids.items[0]);
	buffer_put_string(out, event->name);
	record_end(out, start);
	return NULL;
}

static void put_tracing_record(const struct recording *recording, struct buffer *out)
{
	SCOPED(buffer_deinit) struct buffer data = { 0 };
	if (!feature_encode(recording, FEATURE_TRACING_DATA, &data))
		return;
	buffer_align(&data, 0, 8);
	size_t start = record_begin(out, RECORD_HEADER_TRACING_DATA, 0);
	buffer_put_u32(out, (uint32_t)data.size);
	record_end(out, start);
	buffer_put(out, data.bytes, data.size);
}

static struct error *put_pipe_header(struct writer *writer)
{
	struct buffer *out = &writer->to_write;
	buffer_put_u64(out, FILE_MAGIC);
	buffer_put_u64(out, PIPE_HEADER_SIZE);
	vector_for_each(event, &writer->recording->events) {
		struct error *err =
			put_event_records(*event, writer->recording->events.count == 1, out);
		if (err)
			return err;
	}
	for (enum feature_id id = FEATURE_HOSTNAME; id < FEATURE_COUNT; id++) {
		size_t start = record_begin(out, RECORD_HEADER_FEATURE, 0);
		buffer_put_u64(out, id);
		if (put_feature(writer, id, out))
			record_end(out, start);
		else
			out->size = start;
	}
	put_tracing_record(writer->recording, out);
	feature_encode(writer->recording, FEATURE_BUILD_ID, out);
	return NULL;
}

// The header is patched in place, which needs a file that is written from its start.
static bool can_patch(int fd)
{
	return lseek(fd, 0, SEEK_CUR) == 0 && !(fcntl(fd, F_GETFL) & O_APPEND);
}

struct error *writer_create(int fd, const struct recording *recording,
			    const struct writer_settings *settings, struct writer **out)
{
	SCOPED(writer_release) struct writer *writer = NEW(struct writer);
	*writer = (struct writer){ .fd = fd, .recording = recording, .settings = *settings };
	writer->settings.pipe |= !can_patch(fd);
	if (settings->compression_level) {
		writer->zstd = ZSTD_createCStream();
		if (!writer->zstd)
			return error_create(ENOMEM, "cannot start zstd");
		ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel,
				       settings->compression_level);
	}
	struct error *err = NULL;
	if (writer->settings.pipe) {
		err = put_pipe_header(writer);
	} else {
		put_file_header(writer);
		extras_encode_description(recording, &writer->extras);
	}
	if (!err)
		err = settings->no_extras ? flush(writer) : store_round(writer);
	writer->extras.size = 0;
	if (!err)
		*out = TAKE(writer);
	return err;
}
