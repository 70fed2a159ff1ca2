#include "view/export/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

enum {
	LEVEL = 4, // Higher levels take three times as long for a few percent.
	GZIP_WINDOW_BITS = 16 + MAX_WBITS,
	STEP_BYTES = 64 << 10,
};

struct gzip_file {
	z_stream stream;
	struct buffer packed;
	FILE *out;
};

static void start(z_stream *stream)
{
	*stream = (z_stream){ 0 };
	if (deflateInit2(stream, LEVEL, Z_DEFLATED, GZIP_WINDOW_BITS, MAX_MEM_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		memory_exhausted();
}

static void feed(z_stream *stream, const uint8_t *bytes, size_t size, bool last, struct buffer *out)
{
	do {
		stream->next_in = bytes;
		stream->avail_in = MIN(size, STEP_BYTES);
		size -= stream->avail_in;
		do {
			stream->next_out = buffer_extend(out, STEP_BYTES);
			stream->avail_out = STEP_BYTES;
			deflate(stream, last && !size ? Z_FINISH : Z_NO_FLUSH);
			out->size -= stream->avail_out;
		} while (!stream->avail_out);
		bytes = stream->next_in;
	} while (size);
	if (last)
		deflateEnd(stream);
}

void gzip_put(struct buffer *out, const struct buffer *plain)
{
	z_stream stream;
	start(&stream);
	feed(&stream, plain->bytes, plain->size, true, out);
}

static void pass_on(struct gzip_file *file, const char *bytes, size_t size, bool last)
{
	file->packed.size = 0;
	feed(&file->stream, (const uint8_t *)bytes, size, last, &file->packed);
	fwrite(file->packed.bytes, 1, file->packed.size, file->out);
}

static ssize_t gzip_write(void *file, const char *bytes, size_t size)
{
	pass_on(file, bytes, size, false);
	return (ssize_t)size;
}

static int gzip_close(void *cookie)
{
	struct gzip_file *file = cookie;
	pass_on(file, NULL, 0, true);
	buffer_deinit(&file->packed);
	free(file);
	return 0;
}

FILE *gzip_open(FILE *out)
{
	struct gzip_file *file = NEW(struct gzip_file);
	file->out = out;
	start(&file->stream);
	FILE *stream = fopencookie(
		file, "w", (cookie_io_functions_t){ .write = gzip_write, .close = gzip_close });
	if (!stream)
		memory_exhausted();
	return stream;
}
