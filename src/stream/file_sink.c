#include "stream/file_sink.h"

#include <errno.h>
#include <fcntl.h>

#include "base/text.h"
#include "base/units.h"
#include "stream/part.h"

struct file_sink {
	struct sink sink;
	struct file_sink_settings settings;
	struct pipeline *pipeline;
	struct recording *recording;
	struct part *part; // NULL once it is finished, or could not be written.
	uint64_t part_began_ns, part_ends_ns; // The latter is 0 until the part is due.
	uint64_t earlier_bytes;
	string_vector finished_paths; // Oldest first; only with max_files.
};

static bool has_parts(const struct rotation *rotation)
{
	return rotation->bytes || rotation->time_ns || rotation->requested;
}

static struct error *begin_part(struct file_sink *sink, const struct capture_health *before)
{
	const struct file_sink_settings *settings = &sink->settings;
	int fd = -1;
	struct error *err = output_file_create(settings->path, settings->owner, &fd);
	if (err)
		return err;
	if (settings->kept_fd && (*settings->kept_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0)) < 0) {
		err = error_create(errno, "cannot keep %s open", settings->path);
		close(fd);
		return err;
	}
	struct part_settings part = {
		.writer = { .path = settings->path,
			    .pipe = text_equal(settings->path, "-"),
			    .compression_level = settings->compression_level },
		.no_arguments = settings->no_arguments,
		.no_paths = settings->no_paths || settings->no_arguments,
		.before = *before,
		.functions = pipeline_functions(sink->pipeline),
	};
	return part_create(fd, sink->recording, &part, &sink->part);
}

// perf's form: PATH.YYYYMMDDhhmmsscc, in hundredths of a second.
static char *stamped_path(const char *path, uint64_t hundredths)
{
	time_t seconds = (time_t)(hundredths / 100);
	struct tm local;
	char stamp[32];
	strftime(stamp, sizeof stamp, "%Y%m%d%H%M%S", localtime_r(&seconds, &local));
	return string_printf("%s.%s%02u", path, stamp, (unsigned)(hundredths % 100));
}

// Gives the finished part its own name, never that of another file.
static struct error *publish_part(struct file_sink *sink)
{
	const struct rotation *rotation = &sink->settings.rotation;
	struct timespec now;
	clock_gettime(CLOCK_REALTIME, &now);
	uint64_t hundredths = (uint64_t)now.tv_sec * 100 + (uint64_t)now.tv_nsec / (10 * NS_PER_MS);
	SCOPED(memory_release) char *path = NULL;
	do {
		free(path);
		path = stamped_path(sink->settings.path, hundredths++);
	} while (faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW) == 0);
	if (rename(sink->settings.path, path) != 0)
		return error_create(errno, "cannot rename %s to %s", sink->settings.path, path);
	if (rotation->finished)
		rotation->finished(rotation->context, path);
	if (!rotation->max_files)
		return NULL;
	string_vector *kept = &sink->finished_paths;
	vector_push(kept, TAKE(path));
	if (kept->count > rotation->max_files) {
		unlink(kept->items[0]);
		free(kept->items[0]);
		kept->count--;
		memmove(kept->items, kept->items + 1, kept->count * sizeof *kept->items);
	}
	return NULL;
}

static struct error *finish_part(struct file_sink *sink, bool complete)
{
	SCOPED(part_release) struct part *part = TAKE(sink->part);
	struct error *err = part_finish(part, complete);
	sink->earlier_bytes += part_size(part);
	return err || !has_parts(&sink->settings.rotation) ? err : publish_part(sink);
}

// After a failed write the file stays as its last round left it, which is readable.
static struct error *check(struct file_sink *sink, struct error *err)
{
	if (err && sink->part) {
		sink->earlier_bytes += part_size(sink->part);
		part_destroy(TAKE(sink->part));
	}
	sink->sink.done =
		sink->settings.max_bytes && file_sink_size(sink) >= sink->settings.max_bytes;
	return err;
}

static struct error *on_sample(struct sink *base, const struct sample *sample)
{
	struct file_sink *sink = CONTAINER_OF(base, struct file_sink, sink);
	return check(sink, part_put_sample(sink->part, sample));
}

static struct error *on_sideband(struct sink *base, const struct sideband_event *sideband)
{
	struct file_sink *sink = CONTAINER_OF(base, struct file_sink, sink);
	return check(sink, part_put_sideband(sink->part, sideband));
}

static void on_forget(void *base, struct binary *binary)
{
	struct file_sink *sink = CONTAINER_OF(base, struct file_sink, sink);
	if (sink->part)
		part_forget(sink->part, binary);
}

static bool part_is_due(const struct file_sink *sink, uint64_t time_ns)
{
	const struct rotation *rotation = &sink->settings.rotation;
	return (rotation->bytes && part_size(sink->part) >= rotation->bytes) ||
	       (rotation->time_ns && time_ns >= sink->part_began_ns + rotation->time_ns) ||
	       (rotation->requested && *rotation->requested);
}

static struct error *on_round(struct sink *base, const struct machine *machine, uint64_t time_ns)
{
	struct file_sink *sink = CONTAINER_OF(base, struct file_sink, sink);
	const struct rotation *rotation = &sink->settings.rotation;
	if (!sink->part_began_ns)
		sink->part_began_ns = time_ns;
	if (!sink->part_ends_ns && part_is_due(sink, time_ns)) {
		if (rotation->requested)
			*rotation->requested = 0;
		// Of the next, so that sweeping does not slow the pace.
		sink->part_began_ns = time_ns;
		sink->part_ends_ns = rotation->sweep ? rotation->sweep(rotation->sweep_context) : 0;
		sink->part_ends_ns = MAX(sink->part_ends_ns, time_ns);
	}
	if (!sink->part_ends_ns || time_ns < sink->part_ends_ns)
		return check(sink, part_end_round(sink->part));
	sink->part_ends_ns = 0;
	struct error *err = finish_part(sink, true);
	if (!err)
		err = begin_part(sink, &sink->recording->health.capture);
	return check(sink, err ? err : part_put_machine(sink->part, machine));
}

struct error *file_sink_create(struct pipeline *pipeline, const struct file_sink_settings *settings,
			       struct file_sink **out)
{
	SCOPED(file_sink_release) struct file_sink *sink = NEW(struct file_sink);
	sink->sink = (struct sink){ .wants_stacks = true,
				    .wants_native_frames = true,
				    .sample = on_sample,
				    .sideband = on_sideband,
				    .round = on_round,
				    .forget = on_forget };
	sink->settings = *settings;
	sink->pipeline = pipeline;
	sink->recording = pipeline_recording(pipeline);
	struct error *err = begin_part(sink, &(struct capture_health){ 0 });
	if (!err)
		*out = TAKE(sink);
	return err;
}

void file_sink_destroy(struct file_sink *sink)
{
	if (!sink)
		return;
	part_destroy(sink->part);
	string_vector_deinit(&sink->finished_paths);
	free(sink);
}

struct sink *file_sink_as_sink(struct file_sink *sink)
{
	return &sink->sink;
}

struct error *file_sink_finish(struct file_sink *sink)
{
	return sink->part ? finish_part(sink, sink->recording->health.capture.complete) : NULL;
}

uint64_t file_sink_size(const struct file_sink *sink)
{
	return sink->earlier_bytes + (sink->part ? part_size(sink->part) : 0);
}
