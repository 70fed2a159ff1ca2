#include "binary/symbol_log.h"

// A symbol goes into the bucket of its start, at the first level whose buckets are as large as it
// is. An offset can then only be covered from its own bucket or the one before, at each level.
enum { FIRST_LEVEL = 6, LEVEL_STEP = 3, LAST_LEVEL = 63, MAX_BUCKET_WALK = 4096 };

static uint64_t bucket_key(unsigned level, uint64_t bucket)
{
	return bucket << FIRST_LEVEL | level;
}

// The lengths of leaps follow the skew binary numbers, so any symbol is a logarithm of steps away.
static void link_after(struct logged_symbol *logged, const struct logged_symbol *older)
{
	logged->older = logged->leap = older;
	if (!older)
		return;
	logged->depth = older->depth + 1;
	const struct logged_symbol *leap = older->leap;
	if (leap && leap->leap && older->depth - leap->depth == leap->depth - leap->leap->depth)
		logged->leap = leap->leap;
}

struct logged_symbol *symbol_log_add(struct symbol_log *log, const struct symbol *symbol)
{
	if (!symbol->size)
		return NULL;
	unsigned level = FIRST_LEVEL;
	while (level < LAST_LEVEL && (symbol->size - 1) >> level)
		level += LEVEL_STEP;
	struct logged_symbol *logged = arena_alloc(&log->arena, sizeof *logged);
	struct id_entry *bucket =
		id_map_put(&log->buckets, bucket_key(level, symbol->start >> level));
	*logged = (struct logged_symbol){ *symbol, symbol->start, ++log->count };
	link_after(logged, bucket->pointer);
	logged->symbol.name = arena_string(&log->arena, symbol->name, strlen(symbol->name));
	bucket->pointer = logged;
	log->levels |= UINT64_C(1) << level;
	return logged;
}

const struct logged_symbol *symbol_log_find_among(const struct symbol_log *log, uint64_t offset,
						  uint32_t count)
{
	const struct logged_symbol *best = NULL;
	for (uint64_t levels = log->levels; levels; levels &= levels - 1) {
		unsigned level = __builtin_ctzll(levels);
		for (uint64_t back = 0; back <= MIN(offset >> level, 1); back++) {
			const struct logged_symbol *logged = id_map_get(
				&log->buckets, bucket_key(level, (offset >> level) - back));
			while (logged && logged->serial > count)
				logged = logged->leap && logged->leap->serial > count ?
						 logged->leap :
						 logged->older;
			for (size_t walked = 0; logged && walked < MAX_BUCKET_WALK; walked++) {
				if (best && logged->serial <= best->serial)
					break;
				if (offset >= logged->start &&
				    offset - logged->start < logged->symbol.size)
					best = logged;
				logged = logged->older;
			}
		}
	}
	return best;
}

void symbol_log_deinit(struct symbol_log *log)
{
	id_map_deinit(&log->buckets);
	arena_deinit(&log->arena);
	*log = (struct symbol_log){ 0 };
}
