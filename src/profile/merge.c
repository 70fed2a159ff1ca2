#include "profile/merge.h"

#include "base/text.h"
#include "profile/builder.h"

#define LEFT_OUT UINT32_MAX

// Each array leads from the ids of `from` to those of `to`.
struct merger {
	struct profile *to;
	const struct profile *from;
	const struct merge_settings *settings;
	uint32_t *events, *entries; // Or LEFT_OUT.
	uint32_t *stacks;
	uint32_t *binaries, *functions, *frames, *processes, *threads; // 0 until first needed.
};

struct profile *profile_create_merged(void)
{
	struct recording *events = recording_create();
	struct profile *profile = profile_create(events, &(struct profile_settings){ 0 });
	profile->builder->merged_events = events;
	vector_add(&profile->builder->merged_sites);
	return profile;
}

const char *profile_keep_printable(struct profile *profile, const char *text)
{
	if (!text)
		return NULL;
	struct buffer *printable = &profile->builder->text;
	printable->size = 0;
	text_put_printable(printable, text);
	return profile_intern_string(profile, buffer_text(printable));
}

static const char *keep(const struct merger *m, const char *text)
{
	return profile_keep_printable(m->to, text);
}

bool event_name_matches(const char *name, const char *wanted)
{
	return text_equal(name, wanted) ||
	       (text_starts_with(name, wanted) && strchr(":/", name[strlen(wanted)]));
}

// Two machines may name their clocks differently, yet both measure the time spent running.
static bool measure_the_same(const struct profile_event *a, const struct profile_event *b)
{
	return a->role == b->role && a->role != EVENT_OTHER && a->desc->unit == UNIT_NS &&
	       b->desc->unit == UNIT_NS;
}

static bool event_is_taken(const struct merger *m, uint32_t id, size_t before)
{
	for (size_t i = 0; i < before; i++)
		if (m->events[i] == id)
			return true;
	return false;
}

static uint32_t merge_event(const struct merger *m, size_t index)
{
	struct profile *to = m->to;
	const struct profile_event *from = &m->from->events.items[index];
	const char *name = keep(m, from->desc->name);
	bool apart = m->settings->events_apart;
	for (uint32_t id = 0; !apart && id < to->events.count; id++) {
		const struct profile_event *known = &to->events.items[id];
		if ((text_equal(known->desc->name, name) || measure_the_same(known, from)) &&
		    !event_is_taken(m, id, index))
			return id;
	}
	struct profile_event event = {
		.desc = recording_add_event(to->recording, &from->desc->attr, name),
		.role = apart || profile_role_is_open(to, from->desc) ? from->role : EVENT_OTHER,
		.part = to->builder->merged_parts,
	};
	vector_push(&to->events, event);
	return to->events.count - 1;
}

static bool merge_events(const struct merger *m)
{
	const char *wanted = m->settings->event;
	bool any = false;
	for (size_t i = 0; i < m->from->events.count; i++) {
		const struct profile_event *from = &m->from->events.items[i];
		m->events[i] = LEFT_OUT;
		if (!from->count || (wanted && !event_name_matches(from->desc->name, wanted)))
			continue;
		m->events[i] = merge_event(m, i);
		struct profile_event *event = &m->to->events.items[m->events[i]];
		double time_ns = (double)event->period * event->ns_per_period +
				 (double)from->period * from->ns_per_period;
		event->count += from->count;
		event->period += from->period;
		event->total_count += from->total_count;
		event->total_period += from->total_period;
		event->filtered_squares += from->filtered_squares;
		event->ns_per_period =
			event->desc->unit == UNIT_NS ? 1 : time_ns / (double)MAX(event->period, 1);
		any = true;
	}
	return any;
}

static const struct profile_binary *merge_binary(const struct merger *m,
						 const struct profile_binary *from)
{
	if (from && !m->binaries[from->id]) {
		struct profile_binary binary = {
			.path = keep(m, from->path),
			.name = keep(m, from->name),
			.build_id = keep(
				m, from->code ?
					   build_id_format(binary_load_build_id(from->code)).text :
					   from->build_id),
			.kind = from->kind,
		};
		m->binaries[from->id] = profile_intern_binary(m->to, binary)->id;
	}
	return from ? m->to->binaries.items[m->binaries[from->id]] : NULL;
}

static uint32_t merge_function(const struct merger *m, uint32_t id)
{
	if (m->functions[id])
		return m->functions[id];
	struct profile_function function = m->from->functions.items[id];
	function.name = keep(m, function.name);
	function.binary = merge_binary(m, function.binary);
	size_t known = m->to->functions.count;
	m->functions[id] = intern_by_key(&m->to->functions, function, inlined);
	if (m->functions[id] == known && function.symbol) {
		struct symbol *symbol = arena_alloc(&m->to->builder->arena, sizeof *symbol);
		*symbol = *function.symbol;
		symbol->name = keep(m, symbol->name);
		vector_last(&m->to->functions)->symbol = symbol;
	}
	return m->functions[id];
}

// Frames match by offset and sites, as the binaries that told them apart are gone.
static uint32_t merge_frame(const struct merger *m, uint32_t id)
{
	if (m->frames[id])
		return m->frames[id];
	struct profile *to = m->to;
	struct profile_frame frame = m->from->frames.items[id];
	struct merged_site link = { .offset = frame.offset };
	size_t first_site = to->sites.count;
	for (uint32_t i = 0; i < frame.site_count; i++) {
		link.site = m->from->sites.items[frame.first_site + i];
		link.site.file = keep(m, link.site.file);
		link.site.function = merge_function(m, link.site.function);
		link.inner = intern_by_key(&to->builder->merged_sites, link, inner);
		vector_push(&to->sites, link.site);
	}
	uint32_t *known = &to->builder->merged_sites.items[link.inner].frame;
	if (*known) {
		to->sites.count = first_site;
	} else {
		*known = to->frames.count;
		frame.binary = NULL;
		frame.first_site = first_site;
		vector_push(&to->frames, frame);
	}
	return m->frames[id] = *known;
}

// Takes only the stacks of chosen events, so that nothing else is given away with an export.
static void merge_stacks(const struct merger *m)
{
	const struct profile *from = m->from;
	SCOPED(memory_release) bool *used = memory_alloc(from->stacks.count, sizeof *used);
	vector_for_each(entry, &from->entries)
		if (m->events[entry->event] != LEFT_OUT)
			used[entry->stack] = used[entry->waker_stack] = true;
	for (size_t id = from->stacks.count; id-- > 1;)
		used[from->stacks.items[id].caller] |= used[id];
	for (size_t id = 1; id < from->stacks.count; id++)
		if (used[id])
			m->stacks[id] = profile_intern_stack(
				m->to, merge_frame(m, from->stacks.items[id].frame),
				m->stacks[from->stacks.items[id].caller]);
}

static uint32_t merge_process(const struct merger *m, uint32_t id)
{
	if (!id || m->processes[id])
		return m->processes[id];
	const struct profile_process *all = m->from->processes.items, *origin = &all[id];
	// A process that was forked and ran no other program has the command line of its parent.
	while (!origin->command_line && origin->parent)
		origin = &all[origin->parent];
	struct profile_process process = {
		.host = keep(m, all[id].host ?: m->from->recording->host.hostname),
		.comm = keep(m, all[id].comm),
		.command_line = keep(m, origin->command_line),
		.pid = all[id].pid,
	};
	return m->processes[id] = intern_by_key(&m->to->processes, process, pid);
}

// A parent without samples is left out, and its own parent stands in for it.
static void link_parents(const struct merger *m)
{
	SCOPED(memory_release)
	uint32_t *nearest = memory_alloc(m->from->processes.count, sizeof *nearest);
	for (size_t id = 1; id < m->from->processes.count; id++) {
		uint32_t parent = nearest[m->from->processes.items[id].parent];
		nearest[id] = m->processes[id] ?: parent;
		if (m->processes[id] && m->processes[id] != parent)
			m->to->processes.items[m->processes[id]].parent = parent;
	}
}

static uint32_t merge_thread(const struct merger *m, uint32_t id)
{
	if (!id || m->threads[id])
		return m->threads[id];
	struct profile_thread thread = m->from->threads.items[id];
	const char *last_comm = m->from->tracks.items[thread.track].comm;
	thread.comm = keep(m, *thread.comm ? thread.comm : "[unnamed]");
	thread.process = merge_process(m, thread.process);
	m->threads[id] = profile_intern_thread(m->to, thread);
	m->to->tracks.items[m->to->threads.items[m->threads[id]].track].comm =
		keep(m, *last_comm ? last_comm : "[unnamed]");
	return m->threads[id];
}

static uint32_t merge_labels(const struct merger *m, uint32_t id)
{
	struct label_set set = m->from->label_sets.items[id];
	for (uint32_t *value = set.values; value < set.values + LABEL_COUNT; value++) {
		const struct label_value *from = &m->from->label_values.items[*value];
		if (*value)
			*value = profile_intern_label(
				m->to, (struct label_value){ keep(m, from->text), from->number });
	}
	return intern(&m->to->label_sets, set);
}

static void merge_entries(const struct merger *m)
{
	for (size_t i = 0; i < m->from->entries.count; i++) {
		struct profile_entry entry = m->from->entries.items[i];
		m->entries[i] = entry.event = m->events[entry.event];
		if (entry.event == LEFT_OUT)
			continue;
		entry.thread = merge_thread(m, entry.thread);
		entry.waker_thread = merge_thread(m, entry.waker_thread);
		entry.stack = m->stacks[entry.stack];
		entry.waker_stack = m->stacks[entry.waker_stack];
		entry.leaf = m->to->stacks.items[entry.stack].frame;
		entry.branch_source = entry.branch_source ? merge_frame(m, entry.branch_source) : 0;
		entry.labels = entry.labels ? merge_labels(m, entry.labels) : 0;
		m->entries[i] = profile_add_entry(m->to, &entry);
	}
}

// Where a time of the recording, cut to its length, lies after those that were merged before.
static uint64_t merged_time_ns(const struct merger *m, uint64_t time_ns)
{
	uint64_t start_ns = m->from->start_ns, end_ns = MAX(m->from->end_ns, start_ns);
	return m->to->end_ns + MIN(MAX(time_ns, start_ns), end_ns) - start_ns;
}

// Each recording's blocks begin and end within it, so that those of the next do not add to them.
static void merge_blocks(const struct merger *m)
{
	vector_for_each(from, &m->from->blocks) {
		struct profile_block block = *from;
		block.entry = m->entries[from->entry];
		block.from_ns = merged_time_ns(m, from->from_ns);
		block.until_ns = merged_time_ns(m, from->until_ns);
		if (block.entry != LEFT_OUT)
			vector_push(&m->to->blocks, block);
	}
}

static void merge_moments(const struct merger *m)
{
	vector_for_each(from, &m->from->moments) {
		struct profile_moment moment = *from;
		moment.entry = m->entries[from->entry];
		moment.time_ns = merged_time_ns(m, from->time_ns);
		if (moment.entry != LEFT_OUT)
			vector_push(&m->to->moments, moment);
	}
	m->to->end_ns = merged_time_ns(m, m->from->end_ns);
}

bool profile_merge(struct profile *to, const struct profile *from,
		   const struct merge_settings *settings)
{
	SCOPED(arena_deinit) struct arena ids = { 0 };
	const struct merger merger = {
		.to = to,
		.from = from,
		.settings = settings,
		.events = arena_alloc(&ids, from->events.count * sizeof(uint32_t)),
		.entries = arena_alloc(&ids, from->entries.count * sizeof(uint32_t)),
		.stacks = arena_alloc(&ids, from->stacks.count * sizeof(uint32_t)),
		.binaries = arena_alloc(&ids, from->binaries.count * sizeof(uint32_t)),
		.functions = arena_alloc(&ids, from->functions.count * sizeof(uint32_t)),
		.frames = arena_alloc(&ids, from->frames.count * sizeof(uint32_t)),
		.processes = arena_alloc(&ids, from->processes.count * sizeof(uint32_t)),
		.threads = arena_alloc(&ids, from->threads.count * sizeof(uint32_t)),
	};
	bool any = merge_events(&merger);
	merge_stacks(&merger);
	merge_entries(&merger);
	link_parents(&merger);
	merge_blocks(&merger);
	merge_moments(&merger);
	to->builder->merged_parts++;
	return any;
}
