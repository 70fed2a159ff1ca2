#include "analysis/heap/heap_use.h"

#include <math.h>

#include "base/short_name.h"
#include "base/text.h"
#include "base/units.h"
#include "format/heap.h"
#include "profile/own_function.h"

enum {
	MAX_WRAPPERS = 6,
	// A share only grows if it rises in at least half of so many equal steps, also in one of
	// the last three, and falls in none.
	GROWTH_STEPS = 8,
	LATE_STEPS = 3,
	LEAST_GROWTH_BYTES = 1 << 20,
	LEAST_GROWTH_MS = 50,
};
static const double STANDARD_ERRORS = 2;
static const double LEAST_RISE = 0.02, LEAST_FALL = 0.1; // Of the last level.

// A block, with whom it is charged to.
struct charged_block {
	const struct profile_block *block;
	uint32_t process, site;
};

struct block_range {
	const struct charged_block *first, *end;
};

struct time_span {
	uint64_t start_ns, end_ns;
};

struct level {
	uint64_t time_ns;
	double bytes, variance;
};

// Such as xmalloc, strdup, and a pool's allocate.
static bool is_wrapper(const struct own_code *code, uint32_t id)
{
	const struct profile_function *function = &code->profile->functions.items[id];
	SCOPED(memory_release) char *name = short_name(function->name);
	return function_kind(function) == FRAME_NATIVE &&
	       (strcasestr(name, "alloc") || text_ends_with(name, "dup"));
}

static struct heap_site site_of(const struct own_code *code, uint32_t stack)
{
	const struct stack_owner *owner = own_code_owner(code, stack), *caller;
	uint32_t wrapper = 0;
	for (int level = 0; level < MAX_WRAPPERS && (caller = own_code_caller(code, owner)) &&
			    is_wrapper(code, owner->function);
	     level++, owner = caller)
		wrapper = owner->function;
	return (struct heap_site){ owner->function, wrapper };
}

static int compare_by_process(const void *left, const void *right)
{
	const struct charged_block *a = left, *b = right;
	return COMPARE(a->process, b->process) ?: COMPARE(a->site, b->site);
}

// Returns the profile's blocks, sorted by process and site. The caller frees them.
static struct charged_block *charge_blocks(const struct own_code *code, struct heap_use *use)
{
	const struct profile *profile = code->profile;
	struct charged_block *all = memory_alloc(profile->blocks.count, sizeof *all);
	// Both give a site's position plus one.
	SCOPED(id_map_deinit) struct id_map by_stack = { 0 };
	SCOPED(id_map_deinit) struct id_map by_functions = { 0 };
	for (size_t i = 0; i < profile->blocks.count; i++) {
		const struct profile_block *block = &profile->blocks.items[i];
		const struct profile_entry *entry = &profile->entries.items[block->entry];
		struct id_entry *position = id_map_put(&by_stack, entry->stack);
		if (!position->number) {
			struct heap_site site = site_of(code, entry->stack);
			struct id_entry *known = id_map_put(
				&by_functions, (uint64_t)site.function << 32 | site.wrapper);
			if (!known->number) {
				vector_push(&use->sites, site);
				known->number = use->sites.count;
			}
			position->number = known->number;
		}
		all[i] = (struct charged_block){ block,
						 profile->threads.items[entry->thread].process,
						 position->number - 1 };
	}
	qsort(all, profile->blocks.count, sizeof *all, compare_by_process);
	return all;
}

static bool is_live_at(const struct profile_block *block, uint64_t time_ns)
{
	return block->from_ns <= time_ns && time_ns < block->until_ns;
}

static int compare_times(const void *left, const void *right)
{
	return COMPARE(((const struct level *)left)->time_ns,
		       ((const struct level *)right)->time_ns);
}

// The highest of many estimates is too high, most of all where one heavy sample lives for an
// instant. So the peak is where the lower end of the estimate is highest.
static struct level find_peak(struct block_range range)
{
	SCOPED(vector_release) VECTOR(struct level) changes = { 0 };
	for (const struct charged_block *each = range.first; each < range.end; each++) {
		const struct profile_block *block = each->block;
		double bytes = (double)block->bytes;
		double variance = heap_variance(block->bytes, block->size);
		vector_push(&changes, (struct level){ block->from_ns, bytes, variance });
		vector_push(&changes, (struct level){ block->until_ns, -bytes, -variance });
	}
	vector_sort(&changes, compare_times);
	struct level now = { 0 }, peak = { 0 };
	double best = -INFINITY;
	vector_for_each(change, &changes) {
		now = (struct level){ change->time_ns, now.bytes + change->bytes,
				      MAX(now.variance + change->variance, 0) };
		double least = now.bytes - STANDARD_ERRORS * sqrt(now.variance);
		bool is_settled =
			change == vector_last(&changes) || change[1].time_ns != change->time_ns;
		if (is_settled && now.bytes > 0 && least > best) {
			best = least;
			peak = now;
		}
	}
	return peak;
}

static struct level level_at(struct block_range range, uint64_t time_ns)
{
	struct level level = { time_ns };
	for (const struct charged_block *each = range.first; each < range.end; each++) {
		if (is_live_at(each->block, time_ns)) {
			level.bytes += (double)each->block->bytes;
			level.variance += heap_variance(each->block->bytes, each->block->size);
		}
	}
	return level;
}

// By how much the blocks grew from one time to another; 0 unless they only grew.
static double steady_growth(struct block_range range, uint64_t start_ns, uint64_t end_ns)
{
	struct level first = level_at(range, start_ns), last = level_at(range, end_ns);
	double growth = last.bytes - first.bytes, before = first.bytes;
	if (growth < LEAST_GROWTH_BYTES ||
	    growth < 2 * STANDARD_ERRORS * sqrt(MAX(last.variance - first.variance, 0)))
		return 0;
	int rises = 0, last_rise = 0;
	for (int step = 1; step <= GROWTH_STEPS; step++) {
		uint64_t time_ns =
			end_ns - (end_ns - start_ns) / GROWTH_STEPS * (GROWTH_STEPS - step);
		double bytes = level_at(range, time_ns).bytes;
		if (before - bytes > LEAST_FALL * last.bytes)
			return 0;
		if (bytes - before > LEAST_RISE * growth) {
			rises++;
			last_rise = step;
		}
		before = bytes;
	}
	return rises >= GROWTH_STEPS / 2 && last_rise > GROWTH_STEPS - LATE_STEPS ? growth : 0;
}

static uint64_t kept_bytes(struct block_range range)
{
	uint64_t bytes = 0;
	for (const struct charged_block *each = range.first; each < range.end; each++)
		bytes += each->block->is_kept ? each->block->bytes : 0;
	return bytes;
}

// From the first of the blocks that were allocated during the recording to the last.
static struct time_span time_of_allocating(struct block_range range)
{
	struct time_span span = { UINT64_MAX };
	for (const struct charged_block *each = range.first; each < range.end; each++) {
		span.start_ns = MIN(span.start_ns, each->block->from_ns ?: UINT64_MAX);
		span.end_ns = MAX(span.end_ns, each->block->from_ns);
	}
	return span;
}

static bool is_long_enough(uint64_t start_ns, uint64_t end_ns)
{
	return end_ns > start_ns && end_ns - start_ns >= LEAST_GROWTH_MS * NS_PER_MS;
}

// Each site is judged from its own first block to the process's last. If the peak comes shortly
// before that, what follows is the clearing up before an exit, and is left out.
static void find_growth(struct block_range process, struct heap_use *use, uint32_t *site)
{
	struct time_span all = time_of_allocating(process);
	uint64_t end_ns = all.end_ns;
	if (!is_long_enough(all.start_ns, end_ns))
		return;
	use->judges_growth = true;
	uint64_t peak_ns = find_peak(process).time_ns;
	if (peak_ns <= end_ns && end_ns - peak_ns < (end_ns - all.start_ns) / 4)
		end_ns = peak_ns;
	for (struct block_range same = { .end = process.first };
	     (same.first = same.end) < process.end;) {
		while (same.end < process.end && same.end->site == same.first->site)
			same.end++;
		uint64_t start_ns = time_of_allocating(same).start_ns;
		if (!is_long_enough(start_ns, end_ns))
			continue;
		uint64_t bytes = (uint64_t)steady_growth(same, start_ns, end_ns);
		bool is_kept = kept_bytes(same) > bytes / 2;
		if (bytes && (COMPARE(is_kept, use->growth.is_kept) ?:
				      COMPARE(bytes, use->growth.bytes)) > 0) {
			use->growth = (struct heap_growth){ NULL, same.first->process, bytes,
							    end_ns - start_ns, is_kept };
			*site = same.first->site;
		}
	}
}

static void add_to_site(struct heap_site *site, const struct profile_block *block, uint64_t peak_ns)
{
	site->allocated += block->from_ns ? block->bytes : 0;
	site->at_peak += is_live_at(block, peak_ns) ? block->bytes : 0;
	site->kept += block->is_kept ? block->bytes : 0;
}

static int compare_sites(const void *left, const void *right)
{
	const struct heap_site *a = left, *b = right;
	return COMPARE(b->at_peak, a->at_peak)		   ?:
		       COMPARE(b->allocated, a->allocated) ?:
							     COMPARE(a->function, b->function);
}

void heap_use_find(const struct own_code *code, struct heap_use *out)
{
	*out = (struct heap_use){ 0 };
	if (!code->profile->blocks.count)
		return;
	SCOPED(memory_release) struct charged_block *blocks = charge_blocks(code, out);
	const struct block_range all = { blocks, blocks + code->profile->blocks.count };
	struct level peak = find_peak(all);
	out->peak_ns = peak.time_ns;
	out->peak_variance = peak.variance;
	for (const struct charged_block *each = all.first; each < all.end; each++) {
		add_to_site(&out->sites.items[each->site], each->block, peak.time_ns);
		add_to_site(&out->total, each->block, peak.time_ns);
	}
	uint32_t growing = 0;
	for (struct block_range same = { .end = all.first }; (same.first = same.end) < all.end;) {
		while (same.end < all.end && same.end->process == same.first->process)
			same.end++;
		find_growth(same, out, &growing);
	}
	struct heap_site grower = out->sites.items[growing];
	vector_sort(&out->sites, compare_sites);
	vector_for_each(site, &out->sites) {
		if (!out->busiest || site->allocated > out->busiest->allocated)
			out->busiest = site;
		if (out->growth.bytes && site->function == grower.function &&
		    site->wrapper == grower.wrapper)
			out->growth.site = site;
	}
}

void heap_use_deinit(struct heap_use *use)
{
	vector_deinit(&use->sites);
}
