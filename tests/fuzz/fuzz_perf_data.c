// A whole recording, through the reader, the pipeline and the views that look at its bytes.
#include <sys/mman.h>

#include "format/reader.h"
#include "profile/vm_exits.h"
#include "stream/inject.h"
#include "view/records.h"
#include "view/records/event_text.h"
#include "view/script/script.h"

typedef struct error *pipeline_user(FILE *out, struct pipeline *pipeline);

static struct error *describe(FILE *out, struct pipeline *pipeline)
{
	header_print(out, pipeline_recording(pipeline), true);
	event_list_print(out, pipeline_recording(pipeline),
			 &(struct event_list_settings){ .trace_fields = true });
	return record_dump_print(out, pipeline);
}

// Without `trace`, which would only fuzz libtraceevent.
static struct error *print_samples(FILE *out, struct pipeline *pipeline)
{
	const struct recording *recording = pipeline_recording(pipeline);
	struct script_settings settings = { .show = { .tasks = true, .mappings = true } };
	const struct filter_settings everything = { 0 };
	SCOPED(filter_release) struct filter *filter = NULL;
	SCOPED(script_release) struct script *script = NULL;
	struct error *err = field_choice_parse(&settings.fields, "-trace,+misc,+reason,+waker");
	if (!err)
		err = filter_create(&everything, recording, &filter);
	if (!err)
		err = script_create(out, &settings, recording, filter, &script);
	return err ? err : pipeline_run(pipeline, script_as_sink(script));
}

static struct error *count_exits(FILE *out, struct pipeline *pipeline)
{
	const struct vm_exit_settings settings = { .vcpu = -1 };
	SCOPED(vm_exits_release) struct vm_exits *exits = NULL;
	struct error *err = vm_exits_create(pipeline_recording(pipeline), &settings, &exits);
	return err ? err : pipeline_run(pipeline, &exits->sink);
}

static struct error *merge_delays(FILE *out, struct pipeline *pipeline)
{
	struct inject_counts counts;
	return inject_run(pipeline, &(struct inject_settings){ "/dev/null", .merge_delays = true },
			  &counts);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	pipeline_user *const users[] = { describe, print_samples, count_exits, merge_delays };
	const struct pipeline_settings settings = { .binaries = { .symfs = "/dev/null",
								  .kallsyms = "/dev/null" } };
	SCOPED(fd_release) int fd = memfd_create("input", MFD_CLOEXEC);
	SCOPED(stdio_release) FILE *out = fopen("/dev/null", "we");
	SCOPED(memory_release) char *path = string_printf("/proc/self/fd/%d", fd);
	if (!out || write(fd, data, size) != (ssize_t)size)
		abort();
	for (size_t i = 0; i < ARRAY_SIZE(users); i++) {
		struct source *source = NULL;
		error_destroy(reader_open(path, true, NULL, &source));
		if (!source)
			break;
		SCOPED(pipeline_release)
		struct pipeline *pipeline = pipeline_create(source, &settings, NULL);
		error_destroy(users[i](out, pipeline));
	}
	return 0;
}
