#include "profile/label.h"

#include <inttypes.h>

#include "base/units.h"
#include "format/spans.h"

static bool read_cpu(const struct label_source *source, struct label_value *out)
{
	out->number = source->sample->fields->cpu;
	return out->number >= 0;
}

static void put_cpu(struct buffer *out, int64_t cpu)
{
	buffer_printf(out, "%.3" PRId64, cpu);
}

static bool read_cgroup(const struct label_source *source, struct label_value *out)
{
	return (out->text = source->sample->cgroup);
}

static bool read_time(const struct label_source *source, struct label_value *out)
{
	uint64_t time_ns = source->sample->fields->time_ns;
	out->number = (int64_t)(time_ns - time_ns % source->settings->time_quantum_ns);
	return true;
}

static void put_time(struct buffer *out, int64_t time_ns)
{
	buffer_printf(out, "%" PRIu64 ".%06" PRIu64, (uint64_t)time_ns / NS_PER_S,
		      (uint64_t)time_ns % NS_PER_S / NS_PER_US);
}

static bool read_trace(const struct label_source *source, struct label_value *out)
{
	if (!source->sample->event->tracepoint_format)
		return false;
	source->settings->describe(source->settings->describe_context, source->sample,
				   source->scratch);
	return (out->text = buffer_text(source->scratch));
}

static bool read_reason(const struct label_source *source, struct label_value *out)
{
	out->text = wait_reason_name(source->sample->fields->wait.reason ?: WAIT_UNKNOWN);
	return event_is_wait(source->sample->event);
}

static bool read_syscall(const struct label_source *source, struct label_value *out)
{
	return (out->text = source->sample->fields->syscall);
}

static bool describe_object(const struct object *object, struct buffer *text,
			    struct label_value *out)
{
	static const char *const nameless[OBJECT_KIND_COUNT] = {
		[OBJECT_FILE] = "[file]",     [OBJECT_SOCKET] = "[socket]",
		[OBJECT_SERVER] = "[socket]", [OBJECT_CLIENT] = "[socket]",
		[OBJECT_CHILD] = "a child",
	};
	*out = (struct label_value){ object->name		    ?:
					     nameless[object->kind] ?:
								      UNKNOWN_NAME,
				     object->kind };
	if (object->kind == OBJECT_LOCK && !object->name)
		buffer_printf(text, "%#" PRIx64, object->address);
	else if (object->kind == OBJECT_QUOTA)
		buffer_printf(text, "CPU quota of cgroup %s", out->text);
	else if ((object->kind == OBJECT_CHILD || object->kind == OBJECT_CPU) && object->id)
		buffer_printf(text, "%s (pid %d)", out->text, object->id);
	if (text->size)
		out->text = buffer_text(text);
	return object->kind != OBJECT_NONE;
}

static bool read_object(const struct label_source *source, struct label_value *out)
{
	const struct sample_fields *fields = source->sample->fields;
	return describe_object(fields->wait.reason == WAIT_CPU ? &fields->wait.cpu_holder :
								 &fields->object,
			       source->scratch, out);
}

static bool read_owner(const struct label_source *source, struct label_value *out)
{
	const struct object *object = &source->sample->fields->object;
	out->number = object->id;
	return object->kind == OBJECT_LOCK && object->id;
}

static void put_decimal(struct buffer *out, int64_t number)
{
	buffer_printf(out, "%" PRId64, number);
}

static bool read_cpu_holder(const struct label_source *source, struct label_value *out)
{
	return describe_object(&source->sample->fields->wait.cpu_holder, source->scratch, out);
}

static bool read_span(const struct label_source *source, struct label_value *out)
{
	return source->sample->span && (out->text = source->sample->span->function->name);
}

// Rounded down to one digit, so that calls of about the same length add up.
static bool read_span_time(const struct label_source *source, struct label_value *out)
{
	if (!source->sample->span)
		return false;
	uint64_t duration_ns = MIN(source->sample->span->duration_ns, (uint64_t)INT64_MAX),
		 unit_ns = 1;
	while (duration_ns / unit_ns >= 10)
		unit_ns *= 10;
	out->number = (int64_t)(duration_ns - duration_ns % unit_ns);
	return true;
}

static void put_span_time(struct buffer *out, int64_t duration_ns)
{
	buffer_put_text(out, format_time(duration_ns).text);
}

static bool read_parallelism(const struct label_source *source, struct label_value *out)
{
	return (out->number = source->parallelism);
}

const struct label_spec label_specs[LABEL_COUNT] = {
	[LABEL_CPU] = { "cpu", "CPU", "-001", "cpu", read_cpu, put_cpu },
	[LABEL_CGROUP] = { "cgroup", "Cgroup", "N/A", "cgroup", read_cgroup },
	[LABEL_TIME] = { "time", "Time", "N/A", NULL, read_time, put_time },
	[LABEL_TRACE] = { "trace", "Trace output", "N/A", NULL, read_trace },
	[LABEL_REASON] = { "reason", "Reason", "running", "wait", read_reason },
	[LABEL_SYSCALL] = { "syscall", "System call", "[none]", "syscall", read_syscall },
	[LABEL_OBJECT] = { "object", "Object", "[none]", "object", read_object },
	[LABEL_OWNER] = { "owner", "Lock owner", "[none]", "owner", read_owner, put_decimal },
	[LABEL_CPU_HOLDER] = { "cpu_holder", "CPU holder", "[none]", "cpu_holder",
			       read_cpu_holder },
	[LABEL_SPAN] = { "span", "Span", "[none]", "span", read_span },
	[LABEL_SPAN_TIME] = { "span_time", "Span time", "[none]", "span_ns", read_span_time,
			      put_span_time },
	[LABEL_PARALLELISM] = { "parallelism", "Parallelism", "N/A", NULL, read_parallelism,
				put_decimal },
};

bool label_read(enum label label, const struct label_source *source, struct label_value *out)
{
	*out = (struct label_value){ 0 };
	source->scratch->size = 0;
	return label_specs[label].read(source, out);
}

const char *label_value_text(const struct label_value *value, struct buffer *scratch)
{
	if (value->text)
		return value->text;
	scratch->size = 0;
	buffer_printf(scratch, "%" PRId64, value->number);
	return buffer_text(scratch);
}
