// A recording through `trace -i -S`: signatures, the details of calls, and other events' fields.
#include <sys/mman.h>

#include "format/file/reader.h"
#include "stream/pipeline.h"
#include "view/trace/summary_table.h"
#include "view/trace/trace_lines.h"

static void trace_all(FILE *out, struct pipeline *pipeline, enum summary_mode mode)
{
	SCOPED(trace_lines_deinit) struct trace_lines lines = { 0 };
	SCOPED(call_summary_deinit) struct call_summary summary = { mode };
	trace_lines_init(&lines, &(struct line_settings){ .shows_cpu = true }, NULL, out, "out");
	const struct syscall_settings all = { 0 };
	SCOPED(call_trace_release)
	struct call_trace *trace = call_trace_create(&(struct trace_settings){
		&all, &lines.listener, &summary, .adds_up = true, .with_stacks = true });
	error_destroy(pipeline_run(pipeline, call_trace_as_sink(trace)));
	error_destroy(call_trace_finish(trace));
	call_summary_finish(&summary);
	summary_table_put(&lines.text, &summary, &(struct summary_table_settings){ true });
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct pipeline_settings settings = { .binaries = { .symfs = "/dev/null",
								  .kallsyms = "/dev/null" } };
	SCOPED(fd_release) int fd = memfd_create("input", MFD_CLOEXEC);
	SCOPED(stdio_release) FILE *out = fopen("/dev/null", "we");
	SCOPED(memory_release) char *path = string_printf("/proc/self/fd/%d", fd);
	if (!out || write(fd, data, size) != (ssize_t)size)
		abort();
	struct source *source = NULL;
	error_destroy(reader_open(path, true, NULL, &source));
	if (!source)
		return 0;
	SCOPED(pipeline_release)
	struct pipeline *pipeline = pipeline_create(source, &settings, NULL);
	trace_all(out, pipeline, size % (SUMMARY_PEER + 1));
	return 0;
}
