#include "capture/stages/thinner.h"

// Of the samples in one slot of time, one is chosen with a chance in proportion to its weight, and
// gets the weight of all. Which one is known only at the slot's end, so from the first candidate
// on, everything waits in a line to keep the order.
struct waiting {
	struct stage_item item;
	struct waiting *next;
	uint64_t open_until_ns; // Of a candidate; else 0.
	bool replaced;
};

// What is known of one event on one CPU.
struct strand {
	uint64_t countdown;
	uint64_t slot_end_ns;
	struct waiting *candidate; // Valid while its slot is open.
};

struct thinner {
	struct stage stage;
	const struct capture_plan *plan;
	struct id_map strands;
	uint64_t random_state;
	uint64_t now_ns;
	struct waiting *first, **end_of_line;
	struct waiting *spares;
};

static void retire(struct thinner *thinner, struct waiting *waiting)
{
	if (!waiting->replaced)
		item_drop(&waiting->item);
	waiting->next = thinner->spares;
	thinner->spares = waiting;
}

static struct waiting *leave_line(struct thinner *thinner)
{
	struct waiting *first = thinner->first;
	if (!(thinner->first = first->next))
		thinner->end_of_line = &thinner->first;
	return first;
}

static void destroy(struct stage *stage)
{
	struct thinner *thinner = CONTAINER_OF(stage, struct thinner, stage);
	while (thinner->first)
		retire(thinner, leave_line(thinner));
	for (struct waiting *spare = thinner->spares, *next; spare; spare = next) {
		next = spare->next;
		free(spare);
	}
	id_map_for_each(entry, &thinner->strands)
		free(entry->pointer);
	id_map_deinit(&thinner->strands);
	free(thinner);
}

static uint64_t random_below(struct thinner *thinner, uint64_t bound)
{
	uint64_t bits = hash_mix(hash_mix(0, ++thinner->random_state), 0);
	return (uint64_t)((unsigned __int128)bits * bound >> 64);
}

static struct waiting *join_line(struct thinner *thinner, const struct stage_item *item)
{
	struct waiting *waiting = thinner->spares ? thinner->spares : NEW(struct waiting);
	thinner->spares = waiting->next;
	*waiting = (struct waiting){ *item };
	item_hold(item);
	*thinner->end_of_line = waiting;
	thinner->end_of_line = &waiting->next;
	return waiting;
}

static struct strand *find_strand(struct thinner *thinner, const struct stage_item *item)
{
	uint64_t key = (uint64_t)item->record.event->index << 32 | (uint32_t)item->fields.cpu;
	struct id_entry *entry = id_map_put(&thinner->strands, key);
	if (!entry->pointer)
		entry->pointer = NEW(struct strand);
	return entry->pointer;
}

static bool keep_one_in(struct thinner *thinner, struct stage_item *item, uint32_t count)
{
	struct strand *strand = find_strand(thinner, item);
	if (!strand->countdown)
		strand->countdown = 1 + random_below(thinner, count);
	if (--strand->countdown)
		return false;
	strand->countdown = count;
	item->fields.period *= count;
	return true;
}

static void enter_slot(struct thinner *thinner, struct stage_item *item, uint64_t slot_ns)
{
	struct strand *strand = find_strand(thinner, item);
	if (thinner->now_ns >= strand->slot_end_ns) {
		strand->slot_end_ns = (thinner->now_ns / slot_ns + 1) * slot_ns;
	} else {
		struct waiting *rival = strand->candidate;
		uint64_t total = rival->item.fields.period += item->fields.period;
		if (random_below(thinner, total) >= item->fields.period)
			return;
		item_drop(&rival->item);
		rival->replaced = true;
		item->fields.period = total;
	}
	strand->candidate = join_line(thinner, item);
	strand->candidate->open_until_ns = strand->slot_end_ns;
}

// Whether the item goes on as it is, or with a new period. If not, it is dropped or has joined the
// line.
static bool is_kept(struct thinner *thinner, struct stage_item *item)
{
	const struct record *record = &item->record;
	if (record->type != PERF_RECORD_SAMPLE ||
	    record->event->index >= thinner->plan->events.count)
		return true;
	const struct thinning *thinning =
		&thinner->plan->events.items[record->event->index].thinning;
	if (thinning->slot_ns) {
		enter_slot(thinner, item, thinning->slot_ns);
		return false;
	}
	return thinning->keep_one_in <= 1 || keep_one_in(thinner, item, thinning->keep_one_in);
}

static void put(struct stage *stage, struct stage_item *item)
{
	struct thinner *thinner = CONTAINER_OF(stage, struct thinner, stage);
	thinner->now_ns = item->record.type == RECORD_END ?
				  UINT64_MAX :
				  MAX(thinner->now_ns, item->record.time_ns);
	if (is_kept(thinner, item)) {
		if (thinner->first)
			join_line(thinner, item);
		else
			stage_pass(stage, item);
	}
	while (thinner->first &&
	       (thinner->first->replaced || thinner->first->open_until_ns <= thinner->now_ns)) {
		if (!thinner->first->replaced)
			stage_pass(stage, &thinner->first->item);
		retire(thinner, leave_line(thinner));
	}
}

struct stage *thinner_create(const struct capture_plan *plan, uint64_t seed, struct stage *next)
{
	struct thinner *thinner = NEW(struct thinner);
	*thinner = (struct thinner){
		{ put, destroy, next }, plan, .random_state = seed, .end_of_line = &thinner->first
	};
	return &thinner->stage;
}
