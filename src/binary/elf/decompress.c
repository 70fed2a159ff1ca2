#include "binary/elf/decompress.h"

#define ZLIB_CONST
#include <limits.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

enum { MAX_XZ_MEMORY = 256 << 20, FIRST_ROOM = 64 << 10, ZLIB_OR_GZIP = MAX_WBITS + 32 };

struct job {
	const uint8_t *bytes;
	size_t size;
	uint64_t limit;
	struct buffer *out;
};

static bool starts_with(const uint8_t *bytes, size_t size, const char *magic)
{
	return size >= strlen(magic) && memcmp(bytes, magic, strlen(magic)) == 0;
}

static const char gzip_magic[] = "\x1f\x8b", xz_magic[] = "\3757zXZ",
		  zstd_magic[] = "\x28\xb5\x2f\xfd";

bool is_compressed_file(const uint8_t *bytes, size_t size)
{
	return starts_with(bytes, size, gzip_magic) || starts_with(bytes, size, xz_magic) ||
	       starts_with(bytes, size, zstd_magic);
}

// How many bytes may be written at the buffer's end; none once it has passed the limit.
static size_t make_room(struct job *job)
{
	struct buffer *out = job->out;
	if (out->size > job->limit)
		return 0;
	if (out->size == out->capacity) {
		out->capacity = MIN(MAX(2 * out->capacity, FIRST_ROOM), job->limit + 1);
		out->bytes = memory_resize(out->bytes, out->capacity, 1);
	}
	return MIN(out->capacity - out->size, UINT_MAX);
}

static bool run_zlib(struct job *job)
{
	z_stream stream = { .next_in = job->bytes };
	int status = inflateInit2(&stream, ZLIB_OR_GZIP);
	while (status == Z_OK && (stream.avail_out = make_room(job))) {
		stream.avail_in = MIN(job->size - stream.total_in, UINT_MAX);
		stream.next_out = job->out->bytes + job->out->size;
		status = inflate(&stream, Z_NO_FLUSH);
		job->out->size = stream.total_out;
	}
	inflateEnd(&stream);
	return status == Z_STREAM_END;
}

static bool run_xz(struct job *job)
{
	lzma_stream stream = { .next_in = job->bytes, .avail_in = job->size };
	lzma_ret status = lzma_stream_decoder(&stream, MAX_XZ_MEMORY, 0);
	while (status == LZMA_OK && (stream.avail_out = make_room(job))) {
		stream.next_out = job->out->bytes + job->out->size;
		status = lzma_code(&stream, LZMA_FINISH);
		job->out->size = stream.total_out;
	}
	lzma_end(&stream);
	return status == LZMA_STREAM_END;
}

static bool run_zstd(struct job *job)
{
	ZSTD_DStream *stream = ZSTD_createDStream();
	ZSTD_inBuffer in = { job->bytes, job->size, 0 };
	bool done = false, stuck = !stream;
	for (size_t room; !done && !stuck && (room = make_room(job));) {
		ZSTD_outBuffer out = { job->out->bytes + job->out->size, room, 0 };
		size_t wanted = ZSTD_decompressStream(stream, &out, &in);
		job->out->size += out.pos;
		done = !wanted && in.pos == in.size;
		stuck = ZSTD_isError(wanted) || (in.pos == in.size && out.pos < room);
	}
	ZSTD_freeDStream(stream);
	return done;
}

static bool run(struct job *job)
{
	if (starts_with(job->bytes, job->size, xz_magic))
		return run_xz(job);
	return starts_with(job->bytes, job->size, zstd_magic) ? run_zstd(job) : run_zlib(job);
}

uint64_t decompress_limit(size_t size)
{
	uint64_t limit = MAX((uint64_t)size * MAX_COMPRESSION_RATIO, SIZE_ALWAYS_ALLOWED);
	return MIN(limit, MAX_DECOMPRESSED_SIZE);
}

static struct error *explain_failure(size_t size, uint64_t plain_size)
{
	if (plain_size <= decompress_limit(size))
		return error_create(0, "damaged compressed data");
	return error_create(0, "%zu compressed bytes expand past the limit of %ju", size,
			    (uintmax_t)decompress_limit(size));
}

struct error *decompress(const uint8_t *bytes, size_t size, uint64_t size_hint, struct buffer *out)
{
	struct job job = { bytes, size, decompress_limit(size), out };
	if (size_hint <= job.limit) {
		*out = (struct buffer){ memory_resize(NULL, size_hint + 1, 1), 0, size_hint + 1 };
		if (run(&job))
			return NULL;
	}
	struct error *err = explain_failure(size, MAX(size_hint, out->size));
	buffer_deinit(out);
	return err;
}

struct error *decompress_into(const uint8_t *bytes, size_t size, void *out, uint64_t plain_size)
{
	// With its limit below its capacity, the buffer never grows.
	struct buffer room = { out, 0, plain_size + 1 };
	struct job job = { bytes, size, plain_size, &room };
	bool done = plain_size <= decompress_limit(size) && run(&job) && room.size == plain_size;
	return done ? NULL : explain_failure(size, plain_size);
}
