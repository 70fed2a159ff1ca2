#include "format/heap.h"

const struct event_desc *heap_find_event(const struct recording *recording,
					 enum heap_event_kind kind)
{
	vector_for_each(event, &recording->events)
		if (heap_event_kind(*event) == kind)
			return *event;
	return NULL;
}

bool heap_is_resident(const struct recording *recording)
{
	const struct event_desc *live = heap_find_event(recording, HEAP_LIVE);
	return live && live->attr.type == PERF_TYPE_SOFTWARE &&
	       live->attr.config == PERF_COUNT_SW_PAGE_FAULTS_MIN;
}

void heap_store_attr(const struct recording *live, struct perf_event_attr *attr)
{
	const uint64_t kept = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			      PERF_SAMPLE_CPU | PERF_SAMPLE_CGROUP;
	*attr = (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.size = attr->size,
		.config = heap_is_resident(live) ? attr->config : PERF_COUNT_SW_BPF_OUTPUT,
		.sample_period = 1,
		.sample_type = (attr->sample_type & kept) | PERF_SAMPLE_IP | PERF_SAMPLE_ADDR |
			       PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_WEIGHT,
		.read_format = live->events.items[0]->attr.read_format,
		.sample_id_all = true,
		.use_clockid = true,
		.clockid = attr->clockid,
	};
}

void heap_release_encode(const struct heap_release *release, struct buffer *out)
{
	size_t start = record_begin(out, RECORD_HEAP_RELEASE, release->at_exit);
	buffer_put_uleb(out, release->block);
	buffer_put_uleb(out, release->time_ns);
	buffer_put_uleb(out, release->bytes);
	record_end(out, start);
}

bool heap_release_decode(const struct record *record, struct heap_release *out)
{
	struct cursor body = record_cursor(record);
	out->block = cursor_uleb(&body);
	out->time_ns = cursor_uleb(&body);
	out->bytes = cursor_uleb(&body);
	out->at_exit = record->misc & 1;
	return !body.failed;
}
