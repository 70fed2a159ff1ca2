// A recording through `trace -i -S`: signatures, the details of calls, and other events' fields.
#include "pipeline_input.h"
#include "view/trace/summary_table.h"
#include "view/trace/trace_lines.h"

static struct error *trace_all(FILE *out, struct pipeline *pipeline)
{
	enum summary_mode mode =
		pipeline_recording(pipeline)->layout.data_size / 8 % (SUMMARY_PEER + 1);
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
	return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	use_as_pipeline(data, size, trace_all);
	return 0;
}
