#include "format/file/record_stream.h"

#include <zstd.h>

enum {
	MAX_TRAILER_SIZE = 1 << 30,
	PREFETCH_DISTANCE = 2048,
	PREFETCH_RECORDS = 8,
	CACHE_LINE = 64,
	// Stack copies that repeat compress up to about 1,000 to 1.
	MAX_EXPANSION = 4096,
	FREE_EXPANSION_BYTES = 256 << 20,
};

// All compressed records of a file are one zstd stream, cut at any byte; so is what they hold.
struct unpacker {
	ZSTD_DStream *zstd;
	ZSTD_inBuffer input; // In the latest compressed record.
	uint64_t file_offset; // Of that record.
	bool drained; // It has given all it can.
	uint64_t packed_bytes, unpacked_bytes;
	const char *fault;
	struct byte_stream bytes;
};

static size_t unpack(void *context, uint8_t *out, size_t room)
{
	struct unpacker *unpacker = context;
	ZSTD_outBuffer output = { out, room, 0 };
	while (!output.pos && !unpacker->drained && !unpacker->fault) {
		if (ZSTD_isError(ZSTD_decompressStream(unpacker->zstd, &output, &unpacker->input)))
			unpacker->fault = "the compressed data is damaged";
		unpacker->drained =
			unpacker->input.pos == unpacker->input.size && output.pos < room;
	}
	unpacker->unpacked_bytes += output.pos;
	if (unpacker->unpacked_bytes >
	    FREE_EXPANSION_BYTES + MAX_EXPANSION * unpacker->packed_bytes)
		unpacker->fault = "the compressed data expands past the limit of 4096 to 1";
	return output.pos;
}

static void start_unpacking(struct record_stream *stream, const struct record *record)
{
	if (!stream->unpacker) {
		stream->unpacker = NEW(struct unpacker);
		stream->unpacker->zstd = ZSTD_createDStream();
		stream->unpacker->bytes = byte_stream_of_producer(unpack, stream->unpacker);
	}
	struct unpacker *unpacker = stream->unpacker;
	struct cursor data = record_cursor(record);
	if (record->type == RECORD_COMPRESSED2)
		data = cursor_split(&data, cursor_u64(&data));
	if (data.failed || !unpacker->zstd)
		unpacker->fault = "the compressed data runs past its record";
	unpacker->input = (ZSTD_inBuffer){ data.next, data.left, 0 };
	unpacker->file_offset = record->file_offset;
	unpacker->packed_bytes += data.left;
	unpacker->drained = !data.left;
}

void record_stream_deinit(struct record_stream *stream)
{
	byte_stream_deinit(&stream->bytes);
	if (!stream->unpacker)
		return;
	byte_stream_deinit(&stream->unpacker->bytes);
	ZSTD_freeDStream(stream->unpacker->zstd);
	free(TAKE(stream->unpacker));
}

// Returns false if the bytes for a whole record are not there, or if it sets *fault.
static inline bool take_record(struct byte_stream *bytes, bool swap, struct record *out,
			       const char **fault)
{
	if (!byte_stream_need(bytes, RECORD_HEADER_SIZE))
		return false;
	struct cursor header = cursor_make(bytes->next, RECORD_HEADER_SIZE, swap);
	uint32_t type = cursor_u32(&header);
	uint16_t misc = cursor_u16(&header);
	size_t size = cursor_u16(&header);
	if (type >= RECORD_SIMPLEPERF_FIRST && type <= RECORD_SIMPLEPERF_LAST)
		size += (size_t)MIN(misc, MAX_TRAILER_SIZE >> 16) << 16;
	if (size < RECORD_HEADER_SIZE || type == 0 || (type > RECORD_UNKNOWN && size % 8)) {
		*fault = size < RECORD_HEADER_SIZE ? "a record is smaller than its header" :
						     "what follows is not a record";
		return false;
	}
	if (!byte_stream_need(bytes, size))
		return false;
	*out = (struct record){ .type = MIN(type, RECORD_UNKNOWN),
				.misc = misc,
				.swap = swap,
				.size = size - RECORD_HEADER_SIZE,
				.body = bytes->next + RECORD_HEADER_SIZE,
				.file_offset = bytes->offset };
	if (type >= RECORD_HEADER_ATTR) {
		uint64_t trailer_size = record_trailer_size(out);
		if (trailer_size > MAX_TRAILER_SIZE)
			*fault = "trace data is past the limit of 1 GB a record";
		if (*fault || !byte_stream_need(bytes, size + trailer_size))
			return false;
		out->body = bytes->next + RECORD_HEADER_SIZE;
		size += trailer_size;
	}
	// Where a record lies depends on the one before, so the CPU would wait for each in turn.
	// Large ones are copies of stacks, and mostly of one size.
	size_t ahead = MAX(PREFETCH_DISTANCE, PREFETCH_RECORDS * size);
	if (bytes->ready > ahead + 2 * CACHE_LINE) {
		__builtin_prefetch(bytes->next + ahead);
		__builtin_prefetch(bytes->next + ahead + CACHE_LINE);
		__builtin_prefetch(bytes->next + ahead + 2 * CACHE_LINE);
	}
	out->chunk = bytes->chunk;
	byte_stream_skip(bytes, size);
	return true;
}

static bool is_compressed(const struct record *record)
{
	return record->type == RECORD_COMPRESSED || record->type == RECORD_COMPRESSED2;
}

static bool next_unpacked(struct record_stream *stream, struct record *out)
{
	struct unpacker *unpacker = stream->unpacker;
	if (take_record(&unpacker->bytes, stream->swap, out, &stream->fault)) {
		out->file_offset = unpacker->file_offset;
		if (!is_compressed(out))
			return true;
		stream->fault = "compressed data holds compressed data";
	}
	if (!stream->fault)
		stream->fault = unpacker->fault;
	stream->fault_offset = unpacker->file_offset;
	return false;
}

bool record_stream_next(struct record_stream *stream, struct record *out)
{
	if (!stream->fault && stream->unpacker && next_unpacked(stream, out))
		return true;
	if (stream->fault)
		return false;
	struct byte_stream *bytes = &stream->bytes;
	if (take_record(bytes, stream->swap, out, &stream->fault)) {
		if (is_compressed(out))
			start_unpacking(stream, out);
		return true;
	}
	bool leftover = bytes->ready || bytes->offset < bytes->end ||
			(stream->unpacker && stream->unpacker->bytes.ready);
	if (!stream->fault && leftover)
		stream->fault = "the last record is incomplete";
	stream->fault_offset = bytes->offset;
	return false;
}

bool record_stream_faces_junk(const struct record_stream *stream)
{
	bool unpacking = stream->unpacker && stream->unpacker->bytes.ready;
	const struct byte_stream *bytes = unpacking ? &stream->unpacker->bytes : &stream->bytes;
	if (bytes->ready < RECORD_HEADER_SIZE)
		return false;
	struct cursor header = cursor_make(bytes->next, RECORD_HEADER_SIZE, stream->swap);
	uint32_t type = cursor_u32(&header);
	return type == 0 || type > RECORD_COMPRESSED2;
}
