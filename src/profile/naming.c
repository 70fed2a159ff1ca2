// Completes a profile once its samples are in: names its frames, and gives its events their roles.
#include <inttypes.h>

#include "base/units.h"
#include "profile/builder.h"

// Most frames share their binary with the frame before, and their symbol with some other.
struct namer {
	const struct naming *naming;
	const struct profile_binary *binary;
	struct id_map functions; // By symbol, for those that a symbol alone describes.
};

static uint32_t intern_function(struct profile *profile, struct profile_function function)
{
	function.start = function.name ? 0 : function.symbol->start;
	function.name = profile_intern_string(
		profile,
		function.name ?: binary_symbol_name(function.binary->code, function.symbol));
	return intern_by_key(&profile->functions, function, inlined);
}

static const struct profile_binary *intern_binary(struct profile *profile, struct binary *code)
{
	return profile_intern_binary(
		profile, (struct profile_binary){
				 .path = profile_intern_string(profile, binary_desc(code)->path),
				 .name = profile_intern_string(profile, binary_name(code)),
				 .code = code,
				 .kind = binary_desc(code)->kind,
			 });
}

// `place` may be NULL.
static void add_site(struct profile *profile, const struct profile_function *function,
		     const struct source_place *place, const struct naming *naming)
{
	struct profile_site site = { .function = intern_function(profile, *function) };
	if (place && naming->lines) {
		site.file = profile_intern_string(profile, place->file);
		site.line = place->line;
	}
	vector_push(&profile->sites, site);
}

// As in perf, it counts from the start of a file or of a kernel module.
static uint64_t shown_address(const struct profile_frame *frame)
{
	const struct binary_desc *desc = frame->binary ? binary_desc(frame->binary) : NULL;
	return frame->offset + frame->is_return -
	       (desc && desc->kind == BINARY_MODULE ? desc->start : 0);
}

static void name_frame(struct profile *profile, const struct profile_frame *frame,
		       struct namer *namer)
{
	const struct naming *naming = namer->naming;
	struct profile_function outer = { .cpumode = frame->cpumode };
	const struct source_place *places = NULL;
	size_t count = 0;
	if (frame->binary) {
		if (!namer->binary || namer->binary->code != frame->binary)
			namer->binary = intern_binary(profile, frame->binary);
		outer.binary = namer->binary;
		outer.symbol = binary_find_symbol(frame->binary, frame->offset);
		if (naming->inlines || naming->lines)
			count = binary_find_places(frame->binary, frame->offset, naming->lines,
						   &places);
	}
	struct id_entry *known = NULL;
	if (outer.symbol && !count) {
		known = id_map_put(&namer->functions, (uintptr_t)outer.symbol);
		const struct profile_function *function = &profile->functions.items[known->number];
		if (function->binary == outer.binary && function->cpumode == outer.cpumode) {
			vector_add(&profile->sites)->function = known->number;
			return;
		}
	}
	for (size_t i = 0; naming->inlines && i + 1 < count; i++) {
		struct profile_function inlined = outer;
		inlined.name = places[i].function;
		inlined.inlined = inlined.named = true;
		inlined.start_line = places[i].start_line;
		if (inlined.name)
			add_site(profile, &inlined, &places[i], naming);
	}

	char address[sizeof "0x" + 16];
	outer.start_line = count ? places[count - 1].start_line : 0;
	outer.named = outer.symbol && !outer.symbol->invented;
	if (frame->is_cut) {
		outer.name = TRUNCATED_NAME;
	} else if (!outer.named && count && places[count - 1].function) {
		outer.name = places[count - 1].function;
		outer.named = true;
	} else if (!outer.symbol) {
		snprintf(address, sizeof address, "%#.16" PRIx64, shown_address(frame));
		outer.name = address;
	}
	// A frame that stays in one piece has the line of the code itself, not that of a call.
	const struct source_place *place = !count ? NULL : &places[naming->inlines ? count - 1 : 0];
	add_site(profile, &outer, place, naming);
	if (known)
		known->number = vector_last(&profile->sites)->function;
}

struct frame_uses {
	uint64_t frames, leaves;
};

struct unnamed_binary {
	const struct profile_binary *binary;
	struct frame_uses uses;
};

struct unnamed_counts {
	VECTOR(struct unnamed_binary) binaries;
	struct id_map positions; // By binary, from 1.
};

static void count_if_unnamed(const struct profile *profile, struct unnamed_counts *counts,
			     uint32_t frame, struct frame_uses uses)
{
	const struct profile_function *function =
		&profile->functions.items[profile_frame_function(profile, frame)];
	if (function->named)
		return;
	struct id_entry *position = id_map_put(&counts->positions, (uintptr_t)function->binary);
	if (!position->number) {
		vector_add(&counts->binaries)->binary = function->binary;
		position->number = counts->binaries.count;
	}
	counts->binaries.items[position->number - 1].uses.frames += uses.frames;
	counts->binaries.items[position->number - 1].uses.leaves += uses.leaves;
}

static void count_unnamed_frames(const struct profile *profile)
{
	struct health *health = &profile->recording->health;
	health_deinit(health);
	health->frames = 0;

	SCOPED(memory_release) uint64_t *uses = memory_alloc(profile->stacks.count, sizeof *uses);
	SCOPED(memory_release)
	struct frame_uses *by_frame = memory_alloc(profile->frames.count, sizeof *by_frame);
	vector_for_each(entry, &profile->entries) {
		uses[entry->stack] += entry->count;
		by_frame[entry->leaf].leaves += entry->count;
	}
	for (size_t id = profile->stacks.count - 1; id; id--) {
		uses[profile->stacks.items[id].caller] += uses[id];
		by_frame[profile->stacks.items[id].frame].frames += uses[id];
	}
	struct unnamed_counts counts = { 0 };
	for (size_t id = 1; id < profile->frames.count; id++) {
		if (!profile->frames.items[id].address ||
		    !(by_frame[id].frames || by_frame[id].leaves))
			continue;
		health->frames += by_frame[id].frames;
		count_if_unnamed(profile, &counts, id, by_frame[id]);
	}
	vector_for_each(item, &counts.binaries)
		health_count_unnamed(health, item->binary ? item->binary->path : UNKNOWN_NAME,
				     item->uses.frames, item->uses.leaves);
	vector_deinit(&counts.binaries);
	id_map_deinit(&counts.positions);
}

// Cycles stop while a CPU idles, so a sample of a bursty program stands for less than one period of
// the sampling frequency. The kernel's count of CPU time corrects that. For samples that cover
// less than it does, it is only an upper bound.
static double cycles_correction(const struct health *health, const struct perf_event_attr *attr)
{
	if (!health->capture.cpu_counted_ns || !health->cpu_sampled_ns)
		return 1;
	double ratio = (double)health->capture.cpu_counted_ns / (double)health->cpu_sampled_ns;
	bool covers_less =
		attr->exclude_kernel || attr->exclude_user || health_lost_samples(health);
	return covers_less ? MIN(ratio, 1.0) : ratio;
}

static double ns_per_period(const struct profile *profile, const struct event_desc *event)
{
	const struct event_tally *tally = &profile->builder->tallies.items[event->index];
	if (profile->settings.branches)
		return 0;
	if (event->unit == UNIT_NS)
		return 1;
	if (event->role != EVENT_RUNNING || !event->attr.freq || !event->attr.sample_freq ||
	    !tally->period)
		return 0;
	double seconds = (double)tally->count / (double)event->attr.sample_freq;
	return seconds * NS_PER_S / (double)tally->period *
	       cycles_correction(&profile->recording->health, &event->attr);
}

static void complete_events(struct profile *profile)
{
	profile_catch_up_with_events(profile);
	vector_for_each(event, &profile->events) {
		event->ns_per_period = ns_per_period(profile, event->desc);
		event->role = EVENT_OTHER;
	}
	// Of two clocks, one with samples gets the role.
	for (uint64_t least = 2; least--;)
		vector_for_each(event, &profile->events)
			if (event->total_count >= least &&
			    (event->ns_per_period > 0 || event_is_wait(event->desc)) &&
			    profile_role_is_open(profile, event->desc))
				event->role = event->desc->role;
}

void profile_name(struct profile *profile, const struct naming *naming)
{
	struct profile_builder *builder = profile->builder;
	struct namer namer = { naming };
	for (; builder->named_frames < profile->frames.count; builder->named_frames++) {
		struct profile_frame *frame = &profile->frames.items[builder->named_frames];
		frame->first_site = profile->sites.count;
		name_frame(profile, frame, &namer);
		frame->site_count = profile->sites.count - frame->first_site;
	}
	id_map_deinit(&namer.functions);
	complete_events(profile);
	profile_complete_processes(profile);
	profile_complete_blocks(profile);
	count_unnamed_frames(profile);
}
