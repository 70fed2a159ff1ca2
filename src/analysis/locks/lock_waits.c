#include "analysis/locks/lock_waits.h"

#include "format/tracing/tracepoint.h"
#include "model/variables.h"

enum { MAX_LOCK_NAME = 128 };

enum lock_step { NO_STEP, WAIT_BEGINS, WAIT_ENDS, LOCK_IS_TAKEN };

struct lock_layout {
	enum lock_step step;
	struct tracepoint_field address, flags, name;
};

struct pending_wait {
	uint64_t begin_ns;
	uint32_t site;
	// A sleeping lock may begin with a spinlock of its own, which then has the same address.
	bool is_in_spinlock;
};

void lock_sums_add(struct lock_sums *sums, const struct lock_sums *more)
{
	sums->acquired += more->acquired;
	if (!more->count)
		return;
	sums->shortest_ns =
		sums->count ? MIN(sums->shortest_ns, more->shortest_ns) : more->shortest_ns;
	sums->count += more->count;
	sums->total_ns += more->total_ns;
	sums->summed_ns += more->summed_ns;
	if (more->longest_ns > sums->longest_ns) {
		sums->longest_ns = more->longest_ns;
		sums->longest_is_summed = more->longest_is_summed;
	}
}

static void add_wait(struct lock_waits *waits, uint32_t site, uint64_t length_ns, bool summed)
{
	lock_sums_add(&waits->sites.items[site].sums,
		      &(struct lock_sums){ .count = 1,
					   .total_ns = length_ns,
					   .longest_ns = length_ns,
					   .shortest_ns = length_ns,
					   .summed_ns = summed ? length_ns : 0,
					   .longest_is_summed = summed });
}

// The profile tells a sample's entry by the moment that it makes of it.
static struct error *find_site(struct lock_waits *waits, const struct sample *sample,
			       struct lock_site site, uint32_t *id)
{
	struct profile *profile = waits->profile;
	struct sink *sink = profile_as_sink(profile);
	struct error *err = sink->sample(sink, sample);
	if (err)
		return err;
	site.entry = profile->moments.items[--profile->moments.count].entry;
	site.name = site.name && *site.name ? string_table_intern(&waits->names, site.name) : NULL;
	*id = intern_by_key(&waits->sites, site, flags);
	return NULL;
}

static struct error *take_wait(struct lock_waits *waits, const struct sample *sample)
{
	const struct sample_fields *fields = sample->fields;
	struct sample_extent extent = sample_extent(sample);
	if ((fields->wait.reason != WAIT_LOCK && fields->wait.reason != WAIT_GIL) ||
	    !filter_clip(waits->filter, sample, &extent) || !filter_matches(waits->filter, sample))
		return NULL;
	struct lock_site site = { fields->object.address, fields->object.name };
	waits->scratch.size = 0;
	if (site.address && !site.name && waits->is_live &&
	    address_space_put_lock_name(sample->user_space, site.address, &waits->scratch))
		site.name = buffer_text(&waits->scratch);
	uint32_t id = 0;
	struct error *err = find_site(waits, sample, site, &id);
	if (!err)
		add_wait(waits, id, extent.period, fields->wait.summed);
	return err;
}

static void drop_pending(struct lock_waits *waits)
{
	id_map_for_each(entry, &waits->pending)
		free(entry->pointer);
	id_map_deinit(&waits->pending);
}

static void end_wait(struct lock_waits *waits, uint64_t key, uint64_t time_ns)
{
	struct pending_wait *pending = id_map_get(&waits->pending, key);
	if (!pending)
		return;
	if (pending->is_in_spinlock) {
		pending->is_in_spinlock = false;
		return;
	}
	if (time_ns >= pending->begin_ns)
		add_wait(waits, pending->site, time_ns - pending->begin_ns, false);
	free(pending);
	id_map_remove(&waits->pending, key);
}

// Whether a beginning is only a step in the wait at hand. Otherwise that has lost its end.
static bool continues(const struct lock_waits *waits, struct pending_wait *pending, uint32_t flags)
{
	enum lock_type was = lock_type_from_flags(waits->sites.items[pending->site].flags);
	enum lock_type is = lock_type_from_flags(flags);
	pending->is_in_spinlock = is == LOCK_TYPE_SPINLOCK && was != is;
	return pending->is_in_spinlock || (is == LOCK_TYPE_MUTEX && was == is);
}

static struct error *take_step(struct lock_waits *waits, const struct sample *sample,
			       const struct lock_layout *layout)
{
	const struct sample_fields *fields = sample->fields;
	struct cursor data = tracepoint_data(sample->record, fields);
	char name[MAX_LOCK_NAME];
	tracepoint_string(data, &layout->name, name, sizeof name);
	struct lock_site site = { tracepoint_number(data, &layout->address), name,
				  .flags = tracepoint_number(data, &layout->flags) };
	// Every CPU's idle task has the id 0.
	uint64_t key =
		hash_mix(fields->tid > 0 ? fields->tid : -1 - (int64_t)fields->cpu, site.address);
	if (layout->step == WAIT_ENDS) {
		end_wait(waits, key, fields->time_ns);
		return NULL;
	}
	struct pending_wait *pending =
		layout->step == WAIT_BEGINS ? id_map_get(&waits->pending, key) : NULL;
	if ((pending && continues(waits, pending, site.flags)) ||
	    !filter_in_range(waits->filter, sample) || !filter_matches(waits->filter, sample))
		return NULL;
	if (!waits->kernel && sample->kernel_space)
		waits->kernel = sample->kernel_space->image.binary;
	uint32_t id = 0;
	struct error *err = find_site(waits, sample, site, &id);
	if (err)
		return err;
	if (layout->step == LOCK_IS_TAKEN) {
		waits->sites.items[id].sums.acquired++;
		return NULL;
	}
	if (!pending)
		id_map_put(&waits->pending, key)->pointer = pending = NEW(struct pending_wait);
	*pending = (struct pending_wait){ fields->time_ns, id };
	return NULL;
}

static struct error *take_sample(struct sink *sink, const struct sample *sample)
{
	struct lock_waits *waits = CONTAINER_OF(sink, struct lock_waits, sink);
	uint32_t index = sample->event->index;
	if (event_is_wait(sample->event))
		return take_wait(waits, sample);
	if (index >= waits->layouts.count || waits->layouts.items[index].step == NO_STEP)
		return NULL;
	return take_step(waits, sample, &waits->layouts.items[index]);
}

static struct error *take_sideband(struct sink *sink, const struct sideband_event *sideband)
{
	struct lock_waits *waits = CONTAINER_OF(sink, struct lock_waits, sink);
	if (sideband->side->type == PERF_RECORD_LOST) // Perhaps the end of one of them.
		drop_pending(waits);
	struct sink *profile = profile_as_sink(waits->profile);
	return profile->sideband(profile, sideband);
}

static bool has_tracepoint(const struct recording *recording, const char *name)
{
	vector_for_each(event, &recording->events)
		if (event_is_tracepoint(*event, "lock", name))
			return true;
	return false;
}

static struct lock_layout read_layout(const struct lock_waits *waits,
				      const struct event_desc *event)
{
	const struct {
		bool used;
		const char *name;
		enum lock_step step;
	} steps[] = {
		{ waits->has_contention, "contention_begin", WAIT_BEGINS },
		{ waits->has_contention, "contention_end", WAIT_ENDS },
		{ waits->has_lockdep, "lock_contended", WAIT_BEGINS },
		{ waits->has_lockdep, "lock_acquired", WAIT_ENDS },
		{ waits->has_lockdep, "lock_acquire", LOCK_IS_TAKEN },
	};
	struct lock_layout layout = { NO_STEP };
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++)
		if (steps[i].used && event_is_tracepoint(event, "lock", steps[i].name))
			layout.step = steps[i].step;
	layout.address =
		tracepoint_find_field(event, waits->has_lockdep ? "lockdep_addr" : "lock_addr");
	layout.name = tracepoint_find_field(event, "name");
	if (waits->has_contention)
		layout.flags = tracepoint_find_field(event, "flags");
	return layout;
}

struct error *lock_waits_init(struct lock_waits *waits, struct recording *recording,
			      const struct filter *filter, bool is_live)
{
	const struct profile_settings settings = {
		.stacks = true,
		.wakers = true,
		.labels.kept = 1 << LABEL_SYSCALL | 1 << LABEL_OWNER | 1 << LABEL_CGROUP,
		.timeline = true,
	};
	*waits = (struct lock_waits){
		.sink = { .wants_stacks = true, .sample = take_sample, .sideband = take_sideband },
		.profile = profile_create(recording, &settings),
		.has_contention = has_tracepoint(recording, "contention_begin") &&
				  has_tracepoint(recording, "contention_end"),
		.filter = filter,
		.is_live = is_live,
	};
	waits->has_lockdep = !waits->has_contention &&
			     has_tracepoint(recording, "lock_contended") &&
			     has_tracepoint(recording, "lock_acquired");
	vector_for_each(event, &recording->events) {
		struct lock_layout layout = read_layout(waits, *event);
		vector_push(&waits->layouts, layout);
		// Another tool's waits have no reasons.
		waits->has_waits |= event_is_wait(*event) && (is_live || recording->dwell_version);
	}
	if (waits->has_contention || waits->has_lockdep || waits->has_waits)
		return NULL;
	return error_hint(
		error_create(
			0,
			"the recording has neither the kernel's lock events nor waits with their reasons"),
		"record with 'dwell lock record -- COMMAND', or with 'dwell run'");
}

void lock_waits_finish(struct lock_waits *waits)
{
	profile_name(waits->profile, &(struct naming){ .inlines = true });
}

void lock_waits_deinit(struct lock_waits *waits)
{
	profile_destroy(waits->profile);
	interned_deinit(&waits->sites);
	vector_deinit(&waits->layouts);
	drop_pending(waits);
	string_table_deinit(&waits->names);
	buffer_deinit(&waits->scratch);
}
