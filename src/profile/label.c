#include "profile/label.h"

#include <inttypes.h>

#include "base/units.h"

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

const struct label_spec label_specs[LABEL_COUNT] = {
	[LABEL_CPU] = { "cpu", "CPU", "-001", "cpu", read_cpu, put_cpu },
	[LABEL_CGROUP] = { "cgroup", "Cgroup", "N/A", "cgroup", read_cgroup },
	[LABEL_TIME] = { "time", "Time", "N/A", NULL, read_time, put_time },
	[LABEL_TRACE] = { "trace", "Trace output", "N/A", NULL, read_trace },
	[LABEL_REASON] = { "reason", "Reason", "running", "wait", read_reason },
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
