#include "stream/writing/file_sink.h"

#include <errno.h>
#include <fcntl.h>

#include "base/text.h"
#include "base/units.h"
#include "format/heap.h"
#include "format/spans.h"
#include "stream/writing/heap_ledger.h"

struct file_sink {
	struct sink sink;
	struct file_sink_settings settings;
	struct recording *recording;
	struct notes *notes;
	struct part_settings part_settings;
	struct heap_ledger *heap; // NULL without --heap.
	struct window *window; // NULL unless it is a flight recorder.
	// A file, or the window's newest slice. NULL once it is finished, or could not be written.
	struct part *part;
	uint64_t part_ends_ns; // 0 until the part is due.
	struct file_totals earlier;
	string_vector finished_paths; // Oldest first; only with max_files.
};

static struct error *begin_file(struct file_sink *sink, const struct capture_health *before)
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
	struct part_settings part = sink->part_settings;
	part.before = *before;
	return part_create(fd, sink->recording, &part, &sink->part);
}

// For the first part `machine` is NULL.
static struct error *begin_part(struct file_sink *sink, const struct machine *machine,
				uint64_t time_ns)
{
	if (sink->window)
		return window_begin_slice(sink->window, machine, time_ns, &sink->part);
	if (!machine)
		return begin_file(sink, &(struct capture_health){ 0 });
	return begin_file(sink, &sink->recording->health.capture) ?:
		       part_put_machine(sink->part, machine);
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

static struct error *finish_slice(struct file_sink *sink)
{
	SCOPED(part_release) struct part *slice = TAKE(sink->part);
	return part_finish(slice, true);
}

static struct error *finish_file(struct file_sink *sink, bool complete)
{
	struct error *err = NULL;
	if (sink->window && !(err = finish_slice(sink)))
		err = begin_file(sink, window_health_before(sink->window));
	if (err)
		return err;
	SCOPED(part_release) struct part *part = TAKE(sink->part);
	if (sink->window)
		err = window_copy(sink->window, part);
	if (!err)
		err = heap_ledger_put_live(sink->heap, part) ?: part_finish(part, complete);
	sink->earlier.bytes += part_size(part);
	sink->earlier.samples += part_samples(part);
	return err;
}

// After a failed write the file stays as its last round left it, which is readable.
static struct error *check(struct file_sink *sink, struct error *err)
{
	if (err && sink->part) {
		sink->earlier = file_sink_totals(sink);
		part_destroy(TAKE(sink->part));
	}
	uint64_t max_bytes = sink->settings.max_bytes;
	sink->sink.done = max_bytes && file_sink_totals(sink).bytes >= max_bytes;
	return err;
}

static struct error *on_sample(struct sink *base, const struct sample *sample)
{
	struct file_sink *sink = CONTAINER_OF(base, struct file_sink, sink);
	// Of a trigger's samples only those that end a part are kept, so a storm crowds out
	// nothing.
	if (sample->event->is_trigger &&
	    !triggers_fire(&sink->settings.rotation.triggers, sample->fields->time_ns))
		return NULL;
	if (heap_event_kind(sample->event))
		return check(sink, heap_ledger_put_block(sink->heap, sample, sink->part));
	return check(sink, part_put_sample(sink->part, sample));
}

static struct error *on_sideband(struct sink *base, const struct sideband_event *sideband)
{
	struct file_sink *sink = CONTAINER_OF(base, struct file_sink, sink);
	struct triggers *triggers = &sink->settings.rotation.triggers;
	struct span_call call;
	if (triggers->slower_than_ns && span_decode_call(sideband->record, &call) &&
	    call.duration_ns > triggers->slower_than_ns)
		triggers_fire(triggers, call.start_ns + call.duration_ns);
	return check(sink, heap_ledger_follow(sink->heap, sideband->record, sink->part) ?:
				   part_put_sideband(sink->part, sideband));
}

static void on_forget(void *base, struct binary *binary)
{
	struct file_sink *sink = CONTAINER_OF(base, struct file_sink, sink);
	if (sink->part)
		part_forget(sink->part, binary);
}

static bool part_ends_now(struct file_sink *sink, uint64_t time_ns)
{
	struct rotation *rotation = &sink->settings.rotation;
	if (!sink->part_ends_ns &&
	    triggers_take_due(&rotation->triggers, time_ns, part_size(sink->part))) {
		sink->part_ends_ns = rotation->sweep ? rotation->sweep(rotation->sweep_context) : 0;
		sink->part_ends_ns = MAX(sink->part_ends_ns, time_ns);
	}
	if (!sink->part_ends_ns || time_ns < sink->part_ends_ns)
		return false;
	sink->part_ends_ns = 0;
	return true;
}

static struct error *on_round(struct sink *base, const struct machine *machine, uint64_t time_ns)
{
	struct file_sink *sink = CONTAINER_OF(base, struct file_sink, sink);
	heap_ledger_advance(sink->heap, time_ns);
	bool slice_is_full = sink->window && window_advance(sink->window, sink->part, time_ns);
	struct error *err;
	if (part_ends_now(sink, time_ns))
		err = finish_file(sink, true) ?: publish_part(sink);
	else if (slice_is_full)
		err = finish_slice(sink);
	else
		return check(sink, part_end_round(sink->part));
	return check(sink, err ?: begin_part(sink, machine, time_ns));
}

struct error *file_sink_create(struct pipeline *pipeline, const struct file_sink_settings *settings,
			       struct notes *notes, struct file_sink **out)
{
	SCOPED(file_sink_release) struct file_sink *sink = NEW(struct file_sink);
	sink->sink = (struct sink){ .wants_stacks = true,
				    .wants_native_frames = true,
				    .sample = on_sample,
				    .sideband = on_sideband,
				    .round = on_round,
				    .forget = on_forget };
	sink->settings = *settings;
	sink->settings.rotation.triggers.storm_gap_ns = settings->keep.time_ns;
	sink->recording = pipeline_recording(pipeline);
	sink->notes = notes;
	sink->heap = heap_ledger_create(sink->recording, pipeline_machine(pipeline));
	sink->part_settings = (struct part_settings){
		.writer = { .path = settings->path,
			    .pipe = text_equal(settings->path, "-"),
			    .compression_level = settings->compression_level },
		.no_arguments = settings->no_arguments,
		.no_paths = settings->no_paths || settings->no_arguments,
		.functions = pipeline_functions(pipeline),
	};
	if (settings->keep.time_ns)
		sink->window =
			window_create(sink->recording, &sink->part_settings, settings->keep, notes);
	struct error *err = begin_part(sink, NULL, 0);
	if (!err)
		*out = TAKE(sink);
	return err;
}

void file_sink_destroy(struct file_sink *sink)
{
	if (!sink)
		return;
	part_destroy(sink->part);
	window_destroy(sink->window);
	heap_ledger_destroy(sink->heap);
	string_vector_deinit(&sink->finished_paths);
	free(sink);
}

struct sink *file_sink_as_sink(struct file_sink *sink)
{
	return &sink->sink;
}

struct error *file_sink_finish(struct file_sink *sink)
{
	const struct rotation *rotation = &sink->settings.rotation;
	if (rotation->triggers.ignored)
		notes_add(sink->notes, "%s of the triggers came in a storm, and saved no part",
			  format_count(rotation->triggers.ignored).text);
	if (!sink->part)
		return NULL;
	struct error *err = finish_file(sink, sink->recording->health.capture.complete);
	return err || !rotation->stamps_last ? err : publish_part(sink);
}

struct file_totals file_sink_totals(const struct file_sink *sink)
{
	struct file_totals totals = sink->earlier;
	if (sink->part && !sink->window) {
		totals.bytes += part_size(sink->part);
		totals.samples += part_samples(sink->part);
	}
	return totals;
}
