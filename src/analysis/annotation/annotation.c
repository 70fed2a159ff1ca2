#include "analysis/annotation/annotation.h"

static void add_cost(struct cost *sum, const struct cost *more)
{
	weight_add(&sum->self, &more->self);
	weight_add(&sum->children, &more->children);
}

// False if the settings leave the entry out.
static bool weigh(const struct profile *profile, const struct table_settings *settings,
		  const struct profile_entry *entry, struct weight *out)
{
	const struct profile_event *event = &profile->events.items[entry->event];
	*out = (struct weight){ entry->count, entry->period };
	if (settings->one_thread && profile->threads.items[entry->thread].tid != settings->tid)
		return false;
	if (!settings->wall)
		return entry->event == settings->event;
	out->period = event_time_ns(event, entry->period);
	return event->role != EVENT_OTHER;
}

static uint32_t instruction_at(const struct listing *listing, const struct profile *profile,
			       uint32_t frame_id)
{
	const struct profile_frame *frame = &profile->frames.items[frame_id];
	return frame->binary == listing->binary ? listing_find(listing, frame->offset) :
						  NO_INSTRUCTION;
}

// For each stack, the instruction of its innermost frame in the listing.
static uint32_t *find_innermost(const struct listing *listing, const struct profile *profile)
{
	uint32_t *innermost = memory_alloc(profile->stacks.count, sizeof *innermost);
	innermost[0] = NO_INSTRUCTION;
	for (size_t id = 1; id < profile->stacks.count; id++) {
		const struct profile_stack *stack = &profile->stacks.items[id];
		uint32_t own = instruction_at(listing, profile, stack->frame);
		innermost[id] = own != NO_INSTRUCTION ? own : innermost[stack->caller];
	}
	return innermost;
}

static uint32_t own_frame(const struct profile *profile, const struct table_settings *settings,
			  const struct profile_entry *entry)
{
	bool ends_in_user = entry->reason && settings->waits_end_in_user;
	uint32_t stack = ends_in_user ? profile_user_stack(profile, entry->stack) : 0;
	return stack ? profile->stacks.items[stack].frame : entry->leaf;
}

static void count_instructions(struct annotation *annotation, const struct listing *listing,
			       const struct profile *profile, const struct table_settings *settings,
			       const u32_vector *entries)
{
	SCOPED(memory_release)
	uint32_t *innermost = settings->children ? find_innermost(listing, profile) : NULL;
	for (size_t i = 0; i < (entries ? entries->count : profile->entries.count); i++) {
		const struct profile_entry *entry =
			&profile->entries.items[entries ? entries->items[i] : i];
		struct weight weight;
		if (!weigh(profile, settings, entry, &weight))
			continue;
		weight_add(&annotation->total, &weight);
		uint32_t index = instruction_at(listing, profile,
						listing->is_source_only ?
							entry_language_frame(profile, entry) :
							own_frame(profile, settings, entry));
		if (index != NO_INSTRUCTION)
			weight_add(&annotation->instructions[index].self, &weight);
		else if (innermost)
			index = innermost[entry->stack];
		if (index != NO_INSTRUCTION)
			weight_add(&annotation->instructions[index].children, &weight);
	}
	for (size_t i = 0; i < listing->instructions.count; i++)
		add_cost(&annotation->function, &annotation->instructions[i]);
}

static int compare_names(const char *a, const char *b)
{
	return a == b ? 0 : strcmp(a ?: "", b ?: "");
}

static int compare_places(const void *a, const void *b)
{
	const struct source_place *left = a, *right = b;
	int order = COMPARE(left->inlined, right->inlined);
	order = order ?: compare_names(left->function, right->function);
	order = order ?: compare_names(left->file, right->file);
	return order ?: COMPARE(left->line, right->line);
}

// A recursive function may be inlined in itself, and its line must still count only once.
static bool repeats_inner_place(const struct source_place *places, uint32_t depth)
{
	for (uint32_t inner = 0; inner < depth; inner++)
		if (compare_places(&places[inner], &places[depth]) == 0)
			return true;
	return false;
}

static void merge_line(struct annotation *annotation, struct line_cost *sum,
		       const struct line_cost *more)
{
	uint64_t best = annotation->instructions[sum->hottest].children.period;
	if (more->cost.children.period > best ||
	    (more->cost.children.period == best && more->hottest < sum->hottest))
		sum->hottest = more->hottest;
	add_cost(&sum->cost, &more->cost);
	weight_add(&sum->innermost, &more->innermost);
}

static void count_lines(struct annotation *annotation, const struct listing *listing)
{
	for (uint32_t i = 0; i < listing->instructions.count; i++) {
		const struct listed_instruction *instruction = &listing->instructions.items[i];
		for (uint32_t depth = 0; depth < instruction->place_count; depth++) {
			const struct source_place *place = &instruction->places[depth];
			if (!place->file || !place->line ||
			    repeats_inner_place(instruction->places, depth))
				continue;
			struct line_cost line = { *place, annotation->instructions[i],
						  .hottest = i };
			if (depth == 0)
				line.innermost = line.cost.self;
			vector_push(&annotation->lines, line);
		}
	}
	vector_sort(&annotation->lines, compare_places);
	size_t kept = 0;
	vector_for_each(line, &annotation->lines) {
		if (kept && compare_places(line, &annotation->lines.items[kept - 1]) == 0)
			merge_line(annotation, &annotation->lines.items[kept - 1], line);
		else
			annotation->lines.items[kept++] = *line;
	}
	annotation->lines.count = kept;
}

void annotation_init(struct annotation *annotation, const struct listing *listing,
		     const struct profile *profile, const struct table_settings *settings,
		     const u32_vector *entries)
{
	*annotation = (struct annotation){
		.instructions = memory_alloc(listing->instructions.count, sizeof(struct cost)),
	};
	count_instructions(annotation, listing, profile, settings, entries);
	count_lines(annotation, listing);
}

void annotation_deinit(struct annotation *annotation)
{
	free(TAKE(annotation->instructions));
	vector_deinit(&annotation->lines);
}

const struct line_cost *annotation_find_line(const struct annotation *annotation,
					     const struct source_place *place)
{
	if (!annotation->lines.count)
		return NULL;
	return bsearch(place, annotation->lines.items, annotation->lines.count,
		       sizeof(struct line_cost), compare_places);
}
