#include "view/export/collection.h"

#include "base/text.h"
#include "base/units.h"
#include "profile/own_function.h"
#include "view/health_text.h"

#define LEFT_OUT UINT32_MAX

// Adds one profile. Each array leads from the profile's ids to the collection's.
struct merger {
	struct collection *to;
	const struct profile *from;
	uint32_t *events, *entries; // Or LEFT_OUT.
	uint32_t *frames, *threads; // 0 until first needed.
	uint32_t *stacks;
	struct id_map binaries;
	struct buffer scratch;
};

struct collection *collection_create(const struct collection_settings *settings)
{
	struct collection *collection = NEW(struct collection);
	collection->settings = *settings;
	vector_add(&collection->binaries);
	vector_add(&collection->functions);
	vector_add(&collection->sites);
	vector_add(&collection->frames);
	vector_add(&collection->stacks);
	vector_add(&collection->processes);
	vector_add(&collection->tracks);
	vector_add(&collection->threads);
	return collection;
}

void collection_destroy(struct collection *collection)
{
	if (!collection)
		return;
	vector_for_each(part, &collection->parts) {
		string_vector_deinit(&part->health_details);
		string_vector_deinit(&part->warnings);
	}
	vector_deinit(&collection->parts);
	vector_deinit(&collection->events);
	interned_deinit(&collection->binaries);
	interned_deinit(&collection->functions);
	interned_deinit(&collection->sites);
	interned_deinit(&collection->frames);
	interned_deinit(&collection->stacks);
	interned_deinit(&collection->processes);
	interned_deinit(&collection->tracks);
	interned_deinit(&collection->threads);
	interned_deinit(&collection->entries);
	vector_deinit(&collection->moments);
	hot_lines_deinit(&collection->hot_lines);
	string_table_deinit(&collection->strings);
	free(collection);
}

static const char *keep(struct merger *m, const char *text)
{
	if (!text)
		return NULL;
	m->scratch.size = 0;
	text_put_printable(&m->scratch, text);
	return string_table_intern(&m->to->strings, buffer_text(&m->scratch));
}

bool event_name_matches(const char *name, const char *wanted)
{
	return text_equal(name, wanted) ||
	       (text_starts_with(name, wanted) && strchr(":/", name[strlen(wanted)]));
}

const struct collection_event *collection_find_event(const struct collection *collection,
						     enum event_role role)
{
	vector_for_each(event, &collection->events)
		if (event->role == role)
			return event;
	return NULL;
}

const struct collection_event *collection_main_event(const struct collection *collection)
{
	const struct collection_event *running = collection_find_event(collection, EVENT_RUNNING);
	return running ? running : collection->events.items;
}

// Two machines may name their clocks differently, yet both measure the time spent running.
static bool same_event(const struct collection_event *a, const struct collection_event *b)
{
	return a->name == b->name ||
	       (a->role == b->role && a->role != EVENT_OTHER && a->is_time && b->is_time);
}

static bool event_is_taken(const struct merger *m, uint32_t id, size_t before)
{
	for (size_t i = 0; i < before; i++)
		if (m->events[i] == id)
			return true;
	return false;
}

static uint32_t merge_event(struct merger *m, size_t index)
{
	const struct profile_event *from = &m->from->events.items[index];
	struct collection_event event = {
		.name = keep(m, from->desc->name),
		.role = from == profile_running_event(m->from) ? EVENT_RUNNING :
			from == profile_waiting_event(m->from) ? EVENT_WAITING :
								 EVENT_OTHER,
		.is_time = event_is_clock(from->desc) || event_is_wait(from->desc),
		.part = m->to->parts.count,
	};
	if (!m->to->settings.events_apart) {
		for (uint32_t id = 0; id < m->to->events.count; id++)
			if (same_event(&m->to->events.items[id], &event) &&
			    !event_is_taken(m, id, index))
				return id;
		if (collection_find_event(m->to, event.role))
			event.role = EVENT_OTHER;
	}
	vector_push(&m->to->events, event);
	return m->to->events.count - 1;
}

static void merge_events(struct merger *m)
{
	const char *wanted = m->to->settings.event;
	for (size_t i = 0; i < m->from->events.count; i++) {
		const struct profile_event *from = &m->from->events.items[i];
		m->events[i] = LEFT_OUT;
		if (!from->count || (wanted && !event_name_matches(from->desc->name, wanted)))
			continue;
		m->events[i] = merge_event(m, i);
		struct collection_event *event = &m->to->events.items[m->events[i]];
		event->count += from->count;
		event->period += from->period;
		event->time_ns += (double)from->period * from->ns_per_period;
	}
}

static uint32_t merge_binary(struct merger *m, struct binary *from)
{
	if (!from)
		return 0;
	struct id_entry *known = id_map_put(&m->binaries, binary_id(from));
	if (!known->number) {
		struct collection_binary binary = {
			.path = keep(m, binary_desc(from)->path),
			.name = keep(m, binary_name(from)),
			.build_id = keep(m, build_id_format(binary_load_build_id(from)).text),
			.kind = binary_desc(from)->kind,
		};
		known->number = intern_by_key(&m->to->binaries, binary, kind);
	}
	return known->number;
}

static uint32_t merge_function(struct merger *m, const struct profile_function *from)
{
	struct collection_function function = {
		.name = keep(m, from->name),
		.symbol = keep(m, from->symbol && !from->inlined ? from->symbol->name : NULL),
		.binary = merge_binary(m, from->binary),
		.in_kernel = from->cpumode == PERF_RECORD_MISC_KERNEL ||
			     from->cpumode == PERF_RECORD_MISC_GUEST_KERNEL,
		.plumbing = function_is_plumbing(from),
	};
	return intern(&m->to->functions, function);
}

static uint32_t merge_frame(struct merger *m, uint32_t id)
{
	if (m->frames[id])
		return m->frames[id];
	const struct profile_frame *from = &m->from->frames.items[id];
	struct collection_frame frame = { from->offset, merge_binary(m, from->binary) };
	for (uint32_t depth = 0; depth < from->site_count; depth++) {
		const struct profile_site *place =
			&m->from->sites.items[from->first_site + from->site_count - 1 - depth];
		struct collection_site site = {
			.file = keep(m, place->file),
			.line = place->line,
			.function = merge_function(m, &m->from->functions.items[place->function]),
			.inlined_into = frame.site,
			.inline_depth = depth,
		};
		frame.site = intern(&m->to->sites, site);
	}
	return m->frames[id] = intern(&m->to->frames, frame);
}

// Takes only the stacks of chosen events, so that nothing else is given away with the export.
static void merge_stacks(struct merger *m)
{
	const struct profile *from = m->from;
	SCOPED(memory_release) bool *used = memory_alloc(from->stacks.count, sizeof *used);
	vector_for_each(entry, &from->entries)
		if (m->events[entry->event] != LEFT_OUT)
			used[entry->stack] = used[entry->waker_stack] = true;
	for (size_t id = from->stacks.count; id-- > 1;)
		used[from->stacks.items[id].caller] |= used[id];
	for (size_t id = 1; id < from->stacks.count; id++) {
		if (!used[id])
			continue;
		struct profile_stack stack = {
			.frame = merge_frame(m, from->stacks.items[id].frame),
			.caller = m->stacks[from->stacks.items[id].caller],
		};
		m->stacks[id] = intern_child(&m->to->stacks, stack, caller);
	}
}

// A process that was forked and ran no other program has the command line of its parent.
static const char *command_line_of(const struct profile *profile, uint32_t id)
{
	const struct profile_process *processes = profile->processes.items;
	while (!processes[id].command_line && processes[id].parent < id)
		id = processes[id].parent;
	return processes[id].command_line;
}

static uint32_t merge_process(struct merger *m, uint32_t id)
{
	if (!id)
		return 0;
	const struct profile_process *from = &m->from->processes.items[id];
	struct collection_process process = {
		.host = keep(m, m->from->recording->host.hostname),
		.comm = keep(m, from->comm),
		.command_line = keep(m, command_line_of(m->from, id)),
		.pid = from->pid,
	};
	return intern(&m->to->processes, process);
}

static uint32_t merge_thread(struct merger *m, uint32_t id)
{
	if (!id || m->threads[id])
		return m->threads[id];
	const struct profile_thread *from = &m->from->threads.items[id];
	struct collection_track track = { merge_process(m, from->process), from->tid };
	struct collection_thread thread = {
		.comm = keep(m, *from->comm ? from->comm : "[unnamed]"),
		.track = intern_by_key(&m->to->tracks, track, comm),
		.pid = from->pid,
	};
	return m->threads[id] = intern(&m->to->threads, thread);
}

static void merge_entries(struct merger *m)
{
	for (size_t i = 0; i < m->from->entries.count; i++) {
		const struct profile_entry *from = &m->from->entries.items[i];
		m->entries[i] = LEFT_OUT;
		if (m->events[from->event] == LEFT_OUT)
			continue;
		struct collection_entry key = {
			.event = m->events[from->event],
			.thread = merge_thread(m, from->thread),
			.stack = m->stacks[from->stack],
			.reason = from->reason,
			.unfinished = from->unfinished,
			.waker_kind = from->waker_kind,
			.waker_thread = merge_thread(m, from->waker_thread),
			.waker_stack = m->stacks[from->waker_stack],
		};
		m->entries[i] = intern_by_key(&m->to->entries, key, count);
		struct collection_entry *entry = &m->to->entries.items[m->entries[i]];
		entry->count += from->count;
		entry->period += from->period;
		entry->period_squares += from->period_squares;
		entry->runqueue_ns += from->runqueue_ns;
	}
}

// A profile lists a thread's names in the order in which it had them.
static void describe_tracks(struct merger *m, const bool *idle)
{
	for (size_t id = 1; id < m->from->threads.count; id++) {
		if (!m->threads[id])
			continue;
		const struct collection_thread *thread = &m->to->threads.items[m->threads[id]];
		struct collection_track *track = &m->to->tracks.items[thread->track];
		track->comm = thread->comm;
		track->active |= !idle || !idle[id];
	}
}

static void merge_moments(struct merger *m)
{
	uint64_t start_ns = m->from->start_ns, end_ns = MAX(m->from->end_ns, start_ns);
	vector_for_each(from, &m->from->moments) {
		if (m->entries[from->entry] == LEFT_OUT)
			continue;
		struct profile_moment moment = *from;
		moment.entry = m->entries[from->entry];
		moment.time_ns =
			m->to->duration_ns + MIN(MAX(from->time_ns, start_ns), end_ns) - start_ns;
		vector_push(&m->to->moments, moment);
	}
	m->to->duration_ns += end_ns - start_ns;
}

// The one process that all others stem from, or else the recorder's own command line.
static const char *describe_command(struct merger *m)
{
	const struct profile_process *root = NULL;
	size_t roots = 0;
	for (size_t id = 1; id < m->from->processes.count; id++)
		if (!m->from->processes.items[id].parent) {
			root = &m->from->processes.items[id];
			roots++;
		}
	if (roots == 1 && root->command_line)
		return keep(m, root->command_line);
	SCOPED(buffer_deinit) struct buffer line = { 0 };
	vector_for_each(word, &m->from->recording->host.command_line)
		buffer_printf(&line, "%s%s", line.size ? " " : "",
			      line.size ? *word : text_basename(*word));
	return keep(m, line.size ? buffer_text(&line) : roots == 1 ? root->comm : NULL);
}

static const char *describe_machine(struct merger *m)
{
	const struct host_desc *host = &m->from->recording->host;
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	if (host->cpus_online)
		buffer_printf(&text, "%u × %s", host->cpus_online,
			      host->cpu_desc ? host->cpu_desc : "CPU");
	if (host->os_release)
		buffer_printf(&text, "%sLinux %s", text.size ? ", " : "", host->os_release);
	return keep(m, buffer_text(&text));
}

static const char *explain_empty(struct merger *m)
{
	for (size_t i = 0; i < m->from->events.count; i++)
		if (m->events[i] != LEFT_OUT)
			return NULL;
	uint64_t samples = m->from->recording->health.samples;
	SCOPED(memory_release)
	char *text = samples ? string_printf("the chosen event and filters leave none of the "
					     "recording's %s samples",
					     format_count(samples).text) :
			       health_explain_empty(m->from->recording);
	return keep(m, text);
}

static void describe_health(struct merger *m, struct collection_part *part)
{
	SCOPED(buffer_deinit) struct buffer line = { 0 };
	health_put_line(&line, m->from->recording);
	part->health = keep(m, buffer_text(&line));
	health_warnings(m->from->recording, &part->warnings);

	SCOPED(memory_release) char *details = NULL;
	size_t size;
	FILE *stream = open_memstream(&details, &size);
	if (!stream)
		abort(); // Out of memory.
	health_print(stream, m->from->recording);
	fclose(stream);
	text_split(details, '\n', &part->health_details);
}

static void add_part(struct merger *m, const char *path)
{
	struct collection_part part = {
		.name = keep(m, path ? text_basename(path) : NULL),
		.command = describe_command(m),
		.machine = describe_machine(m),
		.why_empty = explain_empty(m),
	};
	describe_health(m, &part);
	vector_push(&m->to->parts, part);
}

static void merger_deinit(struct merger *m)
{
	free(m->events);
	free(m->entries);
	free(m->frames);
	free(m->threads);
	free(m->stacks);
	id_map_deinit(&m->binaries);
	buffer_deinit(&m->scratch);
}

void collection_add(struct collection *collection, const struct profile *profile, const char *path,
		    const bool *idle)
{
	SCOPED(merger_deinit)
	struct merger merger = {
		.to = collection,
		.from = profile,
		.events = memory_alloc(profile->events.count, sizeof(uint32_t)),
		.entries = memory_alloc(profile->entries.count, sizeof(uint32_t)),
		.frames = memory_alloc(profile->frames.count, sizeof(uint32_t)),
		.threads = memory_alloc(profile->threads.count, sizeof(uint32_t)),
		.stacks = memory_alloc(profile->stacks.count, sizeof(uint32_t)),
	};
	merge_events(&merger);
	merge_stacks(&merger);
	merge_entries(&merger);
	describe_tracks(&merger, idle);
	merge_moments(&merger);
	add_part(&merger, path);
	const struct collection_settings *settings = &collection->settings;
	struct source_settings source = { .symfs = settings->symfs };
	if (settings->for_page)
		hot_lines_add(&collection->hot_lines, profile,
			      settings->no_source ? NULL : &source);
}

const char *collection_waker_name(const struct collection *collection,
				  const struct collection_entry *entry)
{
	return entry->waker_thread ? collection->threads.items[entry->waker_thread].comm :
				     waker_kind_name(entry->waker_kind);
}

static uint32_t track_of(const struct collection *collection, const struct profile_moment *moment)
{
	return collection->threads.items[collection->entries.items[moment->entry].thread].track;
}

struct track_moments collection_moments_by_track(const struct collection *collection)
{
	struct track_moments sorted = {
		.order = memory_alloc(collection->moments.count, sizeof(uint32_t)),
		.starts = memory_alloc(collection->tracks.count + 1, sizeof(uint32_t)),
	};
	// A counting sort: each track's end is found first, and moves down to become its start.
	vector_for_each(moment, &collection->moments)
		sorted.starts[track_of(collection, moment)]++;
	for (size_t track = 1; track <= collection->tracks.count; track++)
		sorted.starts[track] += sorted.starts[track - 1];
	for (size_t i = collection->moments.count; i--;)
		sorted.order[--sorted.starts[track_of(collection, &collection->moments.items[i])]] =
			i;
	return sorted;
}

void track_moments_deinit(struct track_moments *moments)
{
	free(moments->order);
	free(moments->starts);
}
