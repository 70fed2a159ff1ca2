#include "view/trace/trace_lines.h"

#include <errno.h>
#include <inttypes.h>

#include "base/output_file.h"
#include "base/text.h"
#include "base/units.h"
#include "view/script/frame_text.h"
#include "view/text/put.h"
#include "view/trace/values.h"

enum { CALL_WIDTH = 69, FRAME_INDENT = 39, FLUSHED_BYTES = 64 << 10 };

static struct trace_lines *lines_of(struct trace_listener *listener)
{
	return CONTAINER_OF(listener, struct trace_lines, listener);
}

// As "%*.3f" would.
static void put_ms(struct buffer *out, uint64_t time_ns, int width)
{
	uint64_t time_us = time_ns / NS_PER_US + (time_ns % NS_PER_US >= NS_PER_US / 2);
	put_decimal(out, time_us / 1000, width - 4);
	buffer_put_u8(out, '.');
	put_zero_padded(out, time_us % 1000, 3);
}

// A time of 0 is not known.
static void put_time_and_cpu(struct trace_lines *lines, uint64_t time_ns, int32_t cpu)
{
	struct buffer *out = &lines->text;
	uint64_t origin_ns = lines->settings.full_time ? 0 : lines->listener.origin_ns;
	if (!time_ns)
		buffer_printf(out, "%10s", "?");
	else if (time_ns < origin_ns)
		buffer_printf(out, "%10.3f", -(double)(origin_ns - time_ns) / NS_PER_MS);
	else
		put_ms(out, time_ns - origin_ns, 10);
	buffer_put_u8(out, ' ');
	if (lines->settings.shows_cpu)
		buffer_printf(out, cpu < 0 ? "[  ?] " : "[%03d] ", cpu);
}

static void put_duration(struct trace_lines *lines, uint64_t start_ns, uint64_t end_ns)
{
	if (start_ns && end_ns) {
		buffer_put_u8(&lines->text, '(');
		put_ms(&lines->text, end_ns - start_ns, 6);
		buffer_put_text(&lines->text, " ms): ");
	} else if (!lines->settings.no_durations) {
		buffer_put_text(&lines->text, "(         ): ");
	}
}

static void put_task(struct trace_lines *lines, const struct task *task)
{
	if (!lines->settings.no_comm) {
		text_put_printable(&lines->text, task->comm);
		buffer_put_u8(&lines->text, '/');
	}
	put_signed(&lines->text, task->tid, 0);
	buffer_put_u8(&lines->text, ' ');
}

static void put_frame(struct trace_lines *lines, const struct frame *frame)
{
	struct buffer *out = &lines->text;
	bool is_language = frame_kind(frame) == FRAME_LANGUAGE;
	const struct source_place *places = NULL;
	size_t count = frame->binary && (is_language || !lines->settings.no_inlines) ?
			       binary_find_places(frame->binary, frame_lookup_offset(frame),
						  is_language, &places) :
			       0;
	for (size_t i = 0; i + 1 < count; i++) {
		put_repeated(out, ' ', FRAME_INDENT);
		text_put_printable(out, places[i].function ?: UNKNOWN_NAME);
		buffer_put_text(out, " (inlined)\n");
	}
	put_repeated(out, ' ', FRAME_INDENT);
	const struct symbol *symbol = frame_symbol(frame);
	if (symbol && !symbol->invented)
		frame_put_function(out, frame, false);
	else
		buffer_printf(out, "[%#" PRIx64 "]", frame->offset);
	buffer_put_u8(out, ' ');
	if (is_language && count && places[count - 1].file) {
		buffer_put_u8(out, '(');
		text_put_printable(out, places[count - 1].file);
		buffer_printf(out, places[count - 1].line ? ":%u)" : ")", places[count - 1].line);
	} else {
		frame_put_binary(out, frame);
	}
	buffer_put_u8(out, '\n');
}

static void put_stack(struct trace_lines *lines, struct stack stack)
{
	for (size_t i = 0; i < stack.depth; i++)
		put_frame(lines, &stack.frames[i]);
	if (stack.end != STACK_WHOLE) {
		put_repeated(&lines->text, ' ', FRAME_INDENT);
		buffer_put_text(&lines->text, TRUNCATED_NAME "\n");
	}
}

static void put_call(struct trace_listener *listener, const struct traced_call *call)
{
	struct trace_lines *lines = lines_of(listener);
	struct buffer *out = &lines->text;
	put_time_and_cpu(lines, call->start_ns, call->cpu);
	put_duration(lines, call->start_ns, call->end_ns);
	put_task(lines, &call->task);
	size_t start = out->size;
	buffer_put_text(out, call->is_continued ? " ... [continued]: " : "");
	text_put_printable(out, call->signature->name);
	buffer_put_u8(out, '(');
	if (call->has_arguments)
		values_put_arguments(out, call);
	else
		buffer_put_text(out, "...");
	buffer_put_u8(out, ')');
	put_repeated(out, ' ', CALL_WIDTH - MIN(out->size - start, (size_t)CALL_WIDTH));
	if (call->end_ns) {
		buffer_put_text(out, " = ");
		values_put_result(out, call);
	} else {
		buffer_put_text(out, call->signature->result == RESULT_NONE ? " = ?" : " ...");
	}
	buffer_put_u8(out, '\n');
	put_stack(lines, (struct stack){ call->frames.items, call->frames.count, call->stack_end });
}

static bool is_page_fault(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->sample_type & PERF_SAMPLE_ADDR &&
	       (attr->config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
		attr->config == PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

// It ends in x for code or d for data, and in k if the kernel made the access.
static void put_page_fault(struct buffer *out, const struct sample *sample)
{
	bool is_major = sample->event->attr.config == PERF_COUNT_SW_PAGE_FAULTS_MAJ;
	buffer_put_text(out, is_major ? "majfault [" : "minfault [");
	frame_put_function(out, &sample->leaf, true);
	buffer_put_text(out, "] => ");
	struct frame touched = sample_locate(sample, sample->fields->addr);
	if (touched.binary) {
		text_put_printable(out, binary_desc(touched.binary)->path);
		buffer_put_u8(out, '@');
	}
	buffer_printf(out, "%#" PRIx64 " (%c%c)", touched.offset, touched.binary ? 'x' : 'd',
		      frame_kind(&sample->leaf) == FRAME_KERNEL ? 'k' : '.');
}

static void put_event(struct trace_listener *listener, const struct sample *sample)
{
	struct trace_lines *lines = lines_of(listener);
	struct buffer *out = &lines->text;
	put_time_and_cpu(lines, sample->fields->time_ns, sample->fields->cpu);
	put_duration(lines, 0, 0);
	put_task(lines, &sample->task);
	if (is_page_fault(&sample->event->attr)) {
		put_page_fault(out, sample);
	} else {
		text_put_printable(out, sample->event->name);
		buffer_put_u8(out, '(');
		if (sample->event->tracepoint_format && lines->formats)
			trace_printer_put(lines->formats, out, sample);
		else if (sample->event->tracepoint_format)
			field_printer_put(&lines->fields, out, sample);
		buffer_put_u8(out, ')');
	}
	buffer_put_u8(out, '\n');
	put_stack(lines, sample->stack);
}

static void put_loss(struct trace_listener *listener, uint64_t samples)
{
	buffer_printf(&lines_of(listener)->text, "LOST %" PRIu64 " events!\n", samples);
}

static struct error *flush(struct trace_listener *listener, bool is_due)
{
	struct trace_lines *lines = lines_of(listener);
	size_t size = lines->text.size;
	if (!size || (!is_due && size < FLUSHED_BYTES))
		return NULL;
	lines->text.size = 0;
	if (fwrite(lines->text.bytes, 1, size, lines->stream) != size || fflush(lines->stream))
		return output_write_error(errno, lines->path);
	return NULL;
}

void trace_lines_init(struct trace_lines *lines, const struct line_settings *settings,
		      struct type_index *types, FILE *stream, const char *path)
{
	*lines = (struct trace_lines){
		.listener = { .call = put_call,
			      .event = put_event,
			      .lost = put_loss,
			      .flush = flush },
		.settings = *settings,
		.stream = stream,
		.path = path,
		.fields.types = types,
	};
}

void trace_lines_deinit(struct trace_lines *lines)
{
	field_printer_deinit(&lines->fields);
	trace_printer_destroy(lines->formats);
	buffer_deinit(&lines->text);
}
