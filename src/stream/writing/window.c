#include "stream/writing/window.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/units.h"
#include "format/file/reader.h"

enum { SLICES = 10 };

struct slice {
	int fd;
	uint64_t began_ns;
	uint64_t bytes, machine_bytes; // The latter are at its start, and describe the machine.
	struct capture_health before;
};

struct window {
	struct recording *live;
	struct part_settings settings;
	struct window_limits limits;
	struct notes *notes;
	VECTOR(struct slice) slices; // Oldest first.
	bool was_cut_to_size;
};

struct window *window_create(struct recording *live, const struct part_settings *settings,
			     struct window_limits limits, struct notes *notes)
{
	struct window *window = NEW(struct window);
	*window = (struct window){ live, *settings, limits, notes };
	window->settings.writer.path = "the flight recorder's memory";
	window->settings.writer.pipe = false;
	return window;
}

void window_destroy(struct window *window)
{
	if (!window)
		return;
	vector_for_each(slice, &window->slices)
		close(slice->fd);
	vector_deinit(&window->slices);
	free(window);
}

struct error *window_begin_slice(struct window *window, const struct machine *machine,
				 uint64_t time_ns, struct part **out)
{
	SCOPED(fd_release) int fd = memfd_create("dwell-slice", MFD_CLOEXEC);
	int writer_fd = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (writer_fd < 0)
		return error_create(errno, "cannot make room for the flight recorder");
	struct part_settings settings = window->settings;
	if (machine)
		settings.before = window->live->health.capture;
	SCOPED(part_release) struct part *part = NULL;
	struct error *err = part_create(writer_fd, window->live, &settings, &part);
	if (!err && machine)
		err = part_put_machine(part, machine);
	if (err || (err = part_end_round(part)))
		return err;
	uint64_t bytes = part_size(part);
	vector_push(&window->slices,
		    (struct slice){ fd_take(&fd), time_ns, bytes, bytes, settings.before });
	*out = TAKE(part);
	return NULL;
}

static void drop_oldest(struct window *window)
{
	struct slice *slices = window->slices.items;
	close(slices[0].fd);
	memmove(slices, slices + 1, --window->slices.count * sizeof *slices);
}

static uint64_t total_bytes(const struct window *window)
{
	uint64_t bytes = 0;
	vector_for_each(slice, &window->slices)
		bytes += slice->bytes;
	return bytes;
}

bool window_advance(struct window *window, const struct part *newest, uint64_t time_ns)
{
	const struct window_limits *limits = &window->limits;
	vector_last(&window->slices)->bytes = part_size(newest);
	while (window->slices.count > 1) {
		uint64_t rest_ns = time_ns - window->slices.items[1].began_ns;
		bool is_too_old = rest_ns >= limits->time_ns;
		if (!is_too_old && total_bytes(window) <= limits->bytes)
			break;
		drop_oldest(window);
		if (!is_too_old && !window->was_cut_to_size)
			notes_add(window->notes,
				  "only the last %s fit in %s; raise --keep-size, or add -z",
				  format_time(rest_ns).text, format_size(limits->bytes).text);
		window->was_cut_to_size |= !is_too_old;
	}
	const struct slice *slice = vector_last(&window->slices);
	return time_ns - slice->began_ns >= limits->time_ns / SLICES ||
	       slice->bytes - slice->machine_bytes >= limits->bytes / SLICES;
}

const struct capture_health *window_health_before(const struct window *window)
{
	return &window->slices.items[0].before;
}

struct error *window_copy(const struct window *window, struct part *part)
{
	const struct slice *oldest = window->slices.items;
	vector_for_each(slice, &window->slices) {
		char path[32];
		snprintf(path, sizeof path, "/proc/self/fd/%d", slice->fd);
		SCOPED(source_release) struct source *source = NULL;
		struct error *err = reader_open(path, true, window->notes, &source);
		if (!err)
			err = part_put_records(part, source,
					       slice == oldest ? 0 : slice->machine_bytes,
					       oldest->began_ns);
		if (err)
			return err;
	}
	return NULL;
}
