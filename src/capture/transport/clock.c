#include "capture/transport/clock.h"

#include "base/file.h"
#include "base/text.h"

// A line is "monotonic -3600 500": seconds, and nanoseconds to add to them.
static int64_t read_shift_ns(const char *clock_name)
{
	enum { MAX_FILE_BYTES = 4096 };
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	error_destroy(file_read("/proc/self/timens_offsets", MAX_FILE_BYTES, &text));
	struct lines lines = lines_make(&text);
	for (char *line; (line = lines_next(&lines));) {
		const char *name = text_take_word(&line);
		if (!name || !text_equal(name, clock_name))
			continue;
		int64_t seconds = strtoll(line, &line, 10);
		return seconds * (int64_t)NS_PER_S + strtoll(line, NULL, 10);
	}
	return 0;
}

struct stamp_clock stamp_clock_make(clockid_t id)
{
	if (id == CLOCK_MONOTONIC || id == CLOCK_MONOTONIC_RAW)
		return (struct stamp_clock){ id, read_shift_ns("monotonic") };
	return (struct stamp_clock){ id, id == CLOCK_BOOTTIME ? read_shift_ns("boottime") : 0 };
}
