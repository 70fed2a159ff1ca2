#include "kernel/events/event_parse.h"

#include "base/text.h"
#include "kernel/events/event_resolve.h"
#include "kernel/events/event_terms.h"

static bool same_pmu(const struct event *a, const struct event *b)
{
	return a->pmu && b->pmu ? text_equal(a->pmu, b->pmu) : a->pmu == b->pmu;
}

// Brings the events from `first` on into runs that share a PMU, and otherwise keeps their order.
static void sort_by_pmu(event_vector *events, size_t first)
{
	size_t count = events->count - first, next = first;
	SCOPED(memory_release)
	struct event *old = memory_copy(&events->items[first], count * sizeof *old);
	SCOPED(memory_release) uint32_t *new_index = memory_alloc(count, sizeof *new_index);
	SCOPED(memory_release) bool *placed = memory_alloc(count, sizeof *placed);
	for (size_t i = 0; i < count; i++) {
		if (placed[i])
			continue;
		for (size_t j = i; j < count; j++) {
			if (!same_pmu(&old[i], &old[j]))
				continue;
			placed[j] = true;
			new_index[j] = next;
			events->items[next++] = old[j];
		}
	}
	for (size_t i = first; i < events->count; i++)
		events->items[i].merged_into = new_index[events->items[i].merged_into - first];
}

// The kernel keeps a group on one PMU. So where a member stands for an event on each of several,
// the group becomes one for each.
static void form_groups(event_vector *events, size_t first, const char *name, bool spans_pmus)
{
	if (spans_pmus)
		sort_by_pmu(events, first);
	size_t leader = first;
	for (size_t i = first; i < events->count; i++) {
		struct event *event = &events->items[i];
		if (spans_pmus && !same_pmu(event, &events->items[leader]))
			leader = i;
		event->leader = leader;
		events->items[leader].group_size++;
		if (i == leader)
			event->group_name = name ? string_copy(name) : NULL;
		else
			event->attr.pinned = event->attr.exclusive = 0; // They follow the leader.
	}
}

static struct error *add_clause(struct event_catalog *catalog, const struct event_clause *clause,
				event_vector *out)
{
	size_t first = out->count;
	bool spans_pmus = false;
	vector_for_each(phrase, &clause->phrases) {
		size_t before = out->count;
		struct error *err = event_resolve(catalog, phrase, out);
		if (err)
			return err;
		spans_pmus |= !same_pmu(&out->items[before], vector_last(out));
	}
	for (size_t i = first; clause->modifiers && i < out->count; i++) {
		struct error *err = event_apply_modifiers(&out->items[i], clause->modifiers, true);
		if (err)
			return error_wrap(err, "group modifiers '%s'", clause->modifiers);
	}
	if (clause->is_group)
		form_groups(out, first, clause->name, spans_pmus);
	return NULL;
}

static struct error *add_list(struct event_catalog *catalog, const char *text, event_vector *out)
{
	SCOPED(clauses_deinit) clause_vector clauses = { 0 };
	struct error *err = error_wrap(event_syntax_parse(text, &clauses), "events '%s'", text);
	vector_for_each(clause, &clauses)
		err = err ? err : add_clause(catalog, clause, out);
	return err;
}

static struct error *add_request(struct event_catalog *catalog, const struct event_request *request,
				 event_vector *out)
{
	size_t first = out->count;
	struct error *err = add_list(catalog, request->text, out);
	for (size_t i = first; !err && request->filter && i < out->count; i++) {
		struct event *event = &out->items[i];
		if (event->attr.type != PERF_TYPE_TRACEPOINT)
			return error_hint(
				error_create(0, "event '%s' takes no filter", event->name),
				"put --filter after an -e that has only tracepoints");
		event->filter = string_copy(request->filter);
	}
	return err;
}

struct error *event_args_parse(const struct event_args *args, const char *otherwise,
			       event_vector *out)
{
	SCOPED(event_catalog_close) struct event_catalog catalog = { 0 };
	struct error *err = event_catalog_open(&catalog, args->events_file);
	if (!err && !args->requests.count && otherwise)
		return add_list(&catalog, otherwise, out);
	vector_for_each(request, &args->requests)
		err = err ? err : add_request(&catalog, request, out);
	return err;
}

struct error *events_parse(const char *text, event_vector *out)
{
	return event_args_parse(&(struct event_args){ 0 }, text, out);
}

static struct error *parse_event_option(void *field, const char *value)
{
	struct event_args *args = field;
	vector_push(&args->requests, (struct event_request){ .text = string_copy(value) });
	return NULL;
}

static struct error *parse_filter_option(void *field, const char *value)
{
	struct event_args *args = field;
	if (!args->requests.count)
		return error_hint(error_create(0, "there is no event to filter"),
				  "put it after the -e of a tracepoint");
	char **filter = &vector_last(&args->requests)->filter;
	SCOPED(memory_release) char *earlier = *filter;
	*filter = earlier ? string_printf("(%s) && (%s)", earlier, value) : string_copy(value);
	return NULL;
}

static struct error *parse_exclude_option(void *field, const char *value)
{
	SCOPED(memory_release) char *filter = string_printf("common_pid != %d", getpid());
	return parse_filter_option(field, filter);
}

const struct option_spec event_options[] = {
	{ 'e', "event", ARG_CUSTOM, 0, "Events to measure; 'dwell list' shows them", "EVENT",
	  .parse = parse_event_option },
	{ 0, "filter", ARG_CUSTOM, 0,
	  "Keep only those hits of the last -e's tracepoints that match", "EXPR",
	  .parse = parse_filter_option },
	{ 0, "exclude-perf", ARG_CUSTOM, 0,
	  "Leave out dwell's own hits of the last -e's tracepoints",
	  .parse = parse_exclude_option },
	{ 0, "events-file", ARG_PATH, offsetof(struct event_args, events_file),
	  "A CPU vendor's JSON file of event names" },
	{ 0, "pfm-events", ARG_CUSTOM, 0, "The same as -e, which takes libpfm4's names too",
	  "EVENT", .parse = parse_event_option },
	{ 0 },
};

void event_args_deinit(struct event_args *args)
{
	vector_for_each(request, &args->requests) {
		free(request->text);
		free(request->filter);
	}
	vector_deinit(&args->requests);
}
