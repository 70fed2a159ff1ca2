#include "format/spans.h"

#include "base/containers/search.h"
#include "base/text.h"
#include "format/source.h"

enum span_record_kind { SPAN_TOTALS, SPAN_CALL, SPAN_SWITCH }; // Stored in files.

static size_t begin(struct buffer *out, enum span_record_kind kind, const char *name,
		    const uint64_t *figures, size_t count)
{
	size_t start = record_begin(out, RECORD_SPAN, kind);
	buffer_put_string(out, name);
	for (size_t i = 0; i < count; i++)
		buffer_put_uleb(out, figures[i]);
	return start;
}

void span_encode_totals(const struct span_function *function, struct buffer *out)
{
	const struct span_totals *totals = &function->totals;
	const uint64_t figures[] = { function->gaps,	     totals->calls,    totals->cut_calls,
				     totals->unlisted_calls, totals->total_ns, totals->max_ns };
	size_t start = begin(out, SPAN_TOTALS, function->name, figures, ARRAY_SIZE(figures));
	for (uint64_t bucket = 0; bucket < SPAN_BUCKETS; bucket++) {
		if (totals->buckets[bucket]) {
			buffer_put_uleb(out, totals->buckets[bucket]);
			buffer_put_uleb(out, bucket);
		}
	}
	buffer_put_uleb(out, 0);
	record_end(out, start);
}

void span_encode_call(const struct span_call *call, struct buffer *out)
{
	const uint64_t figures[] = { (uint32_t)call->pid, (uint32_t)call->tid, call->goroutine,
				     call->start_ns, call->duration_ns };
	record_end(out, begin(out, SPAN_CALL, call->function->name, figures, ARRAY_SIZE(figures)));
}

void span_encode_switch(const struct goroutine_switch *switched, struct buffer *out)
{
	const uint64_t figures[] = { (uint32_t)switched->tid, switched->time_ns,
				     switched->goroutine };
	record_end(out, begin(out, SPAN_SWITCH, "", figures, ARRAY_SIZE(figures)));
}

bool span_decode_call(const struct record *record, struct span_call *out)
{
	if (record->type != RECORD_SPAN || record->misc != SPAN_CALL)
		return false;
	struct cursor body = record_cursor(record);
	cursor_string(&body);
	*out = (struct span_call){ 0 };
	out->pid = (int32_t)cursor_uleb(&body);
	out->tid = (int32_t)cursor_uleb(&body);
	out->goroutine = cursor_uleb(&body);
	out->start_ns = cursor_uleb(&body);
	out->duration_ns = cursor_uleb(&body);
	return !body.failed && out->duration_ns <= UINT64_MAX - out->start_ns;
}

// NULL if there are too many.
static struct span_function *get_function(struct span_set *set, const char *name)
{
	vector_for_each(function, &set->functions)
		if (text_equal((*function)->name, name))
			return *function;
	if (set->functions.count == MAX_SPAN_FUNCTIONS)
		return NULL;
	struct span_function *function = NEW(struct span_function);
	function->name = string_copy(name);
	vector_push(&set->functions, function);
	return function;
}

static void add_totals(struct span_function *function, struct cursor *body)
{
	struct span_totals *totals = &function->totals;
	function->gaps |= (uint32_t)cursor_uleb(body);
	totals->calls += cursor_uleb(body);
	totals->cut_calls += cursor_uleb(body);
	totals->unlisted_calls += cursor_uleb(body);
	totals->total_ns += cursor_uleb(body);
	uint64_t max_ns = cursor_uleb(body);
	totals->max_ns = MAX(totals->max_ns, max_ns);
	for (uint64_t count, bucket;
	     (count = cursor_uleb(body)) && (bucket = cursor_uleb(body)) < SPAN_BUCKETS;)
		totals->buckets[bucket] += count;
}

static void add_record(struct span_set *set, const struct record *record)
{
	struct cursor body = record_cursor(record);
	const char *name = cursor_string(&body);
	if (record->misc == SPAN_SWITCH) {
		struct goroutine_switch *switched = vector_add(&set->switches);
		switched->tid = (int32_t)cursor_uleb(&body);
		switched->time_ns = cursor_uleb(&body);
		switched->goroutine = cursor_uleb(&body);
	}
	struct span_function *function =
		!body.failed && record->misc <= SPAN_CALL ? get_function(set, name) : NULL;
	struct span_call call;
	if (function && record->misc == SPAN_TOTALS) {
		add_totals(function, &body);
	} else if (function && span_decode_call(record, &call)) {
		call.function = function;
		vector_push(&set->calls, call);
	}
}

// The goroutine or thread whose call it is. No goroutine's address is as low as a thread's id.
static int compare_callers(const struct span_call *a, const struct span_call *b)
{
	return COMPARE(a->pid, b->pid) ?:
		       COMPARE(a->goroutine ?: (uint64_t)a->tid, b->goroutine ?: (uint64_t)b->tid);
}

static int compare_calls(const void *left, const void *right)
{
	const struct span_call *a = left, *b = right;
	return compare_callers(a, b)			 ?:
		       COMPARE(a->start_ns, b->start_ns) ?:
							   COMPARE(b->duration_ns, a->duration_ns);
}

static int compare_switches(const void *left, const void *right)
{
	const struct goroutine_switch *a = left, *b = right;
	return COMPARE(a->tid, b->tid) ?: COMPARE(a->time_ns, b->time_ns);
}

bool span_call_covers(const struct span_call *call, const struct span_call *other)
{
	return compare_callers(call, other) == 0 && call->start_ns <= other->start_ns &&
	       other->start_ns + other->duration_ns <= call->start_ns + call->duration_ns;
}

struct span_set *span_set_read(struct source *source)
{
	struct span_set *set = NEW(struct span_set);
	SCOPED(error_release) struct error *err = NULL;
	for (struct record record;
	     !(err = source->next(source, &record)) && record.type != RECORD_END;)
		if (record.type == RECORD_SPAN)
			add_record(set, &record);
	vector_sort(&set->calls, compare_calls);
	vector_sort(&set->switches, compare_switches);
	vector_for_each(call, &set->calls)
		if (!set->outermost.count || !span_call_covers(*vector_last(&set->outermost), call))
			vector_push(&set->outermost, call);
	return set;
}

void span_set_destroy(struct span_set *set)
{
	if (!set)
		return;
	vector_for_each(function, &set->functions) {
		free((*function)->name);
		free(*function);
	}
	vector_deinit(&set->functions);
	vector_deinit(&set->calls);
	vector_deinit(&set->outermost);
	vector_deinit(&set->switches);
	free(set);
}

// The last of `count` sorted items that does not come after `key`, or NULL.
static const void *find_last(const void *key, const void *items, size_t count, size_t size,
			     int (*compare)(const void *item, const void *key))
{
	const char *bytes = items;
	size_t before = partition_point(i, count, compare(bytes + i * size, key) <= 0);
	return before ? bytes + (before - 1) * size : NULL;
}

static uint64_t goroutine_at(const struct span_set *set, int32_t tid, uint64_t time_ns)
{
	const struct goroutine_switch key = { tid, time_ns };
	const struct goroutine_switch *last = find_last(
		&key, set->switches.items, set->switches.count, sizeof key, compare_switches);
	return last && last->tid == tid ? last->goroutine : 0;
}

bool span_set_is_in_call(const struct span_set *set, const struct span_call *call, int32_t pid,
			 int32_t tid, uint64_t time_ns)
{
	uint64_t goroutine = call->goroutine ? goroutine_at(set, tid, time_ns) : 0;
	return span_call_covers(call, &(struct span_call){ NULL, pid, tid, goroutine, time_ns });
}

static int compare_listed(const void *listed, const void *call)
{
	return compare_calls(*(const struct span_call *const *)listed, call);
}

static const struct span_call *find_outermost(const struct span_set *set,
					      const struct span_call *moment)
{
	const struct span_call *const *last = find_last(
		moment, set->outermost.items, set->outermost.count, sizeof(void *), compare_listed);
	return last && span_call_covers(*last, moment) ? *last : NULL;
}

const struct span_call *span_set_find(const struct span_set *set, int32_t pid, int32_t tid,
				      uint64_t time_ns)
{
	struct span_call moment = { NULL, pid, tid, goroutine_at(set, tid, time_ns), time_ns };
	const struct span_call *call = moment.goroutine ? find_outermost(set, &moment) : NULL;
	moment.goroutine = 0;
	return call ?: find_outermost(set, &moment);
}
