#include "capture/count/resctrl_counter.h"

#include "base/file.h"
#include "base/units.h"
#include "kernel/system/system.h"

struct cache_reading {
	uint32_t id;
	size_t cell;
	uint64_t bytes; // As last read.
	uint64_t pending; // What the cell has yet to be given.
};

struct resctrl_counter {
	const struct resctrl_monitor *monitor;
	struct counter *counter;
	VECTOR(struct cache_reading) caches;
	bool enabled;
	bool is_known; // Whether the last reading gave figures.
	uint64_t read_at_ns;
	uint64_t enabled_ns, running_ns;
};

static uint32_t cache_of(const struct count_table *table, int32_t cpu)
{
	int64_t id = table->topology.items[cpu].socket;
	file_read_number(&id, "%s/devices/system/cpu/cpu%d/cache/index3/id", sysfs_root(), cpu);
	return (uint32_t)id;
}

static bool has_cache(const struct resctrl_counter *counter, uint32_t id)
{
	vector_for_each(cache, &counter->caches)
		if (cache->id == id)
			return true;
	return false;
}

// A reading counts only if every cache gives a figure, as a sum with a gap would be too low.
static void sample(struct resctrl_counter *self)
{
	enum resctrl_metric metric = self->counter->attr.config;
	SCOPED(memory_release) uint64_t *bytes = memory_alloc(self->caches.count, sizeof *bytes);
	bool is_known = true, has_grown = true;
	for (size_t i = 0; i < self->caches.count; i++) {
		const struct cache_reading *cache = &self->caches.items[i];
		is_known &= resctrl_monitor_read(self->monitor, metric, cache->id, &bytes[i]);
		has_grown &= bytes[i] >= cache->bytes;
	}
	bool is_level = self->counter->is_level;
	bool counts = self->enabled && is_known && (is_level || (self->is_known && has_grown));
	for (size_t i = 0; i < self->caches.count; i++) {
		struct cache_reading *cache = &self->caches.items[i];
		if (counts)
			cache->pending =
				is_level ? bytes[i] : cache->pending + bytes[i] - cache->bytes;
		cache->bytes = bytes[i];
	}
	uint64_t now_ns = monotonic_ns();
	self->enabled_ns += self->enabled ? now_ns - self->read_at_ns : 0;
	self->running_ns += counts ? now_ns - self->read_at_ns : 0;
	self->read_at_ns = now_ns;
	self->is_known = is_known;
}

struct resctrl_counter *resctrl_counter_create(const struct resctrl_monitor *monitor,
					       const struct count_table *table,
					       struct counter *counter)
{
	struct resctrl_counter *self = NEW(struct resctrl_counter);
	*self = (struct resctrl_counter){ monitor, counter };
	const u32_vector *ids = resctrl_monitor_caches(monitor);
	size_t kept = 0;
	for (size_t i = 0; table->cpus.count && i < counter->cells.count; i++) {
		uint32_t own = cache_of(table, counter->cells.items[i].cpu);
		vector_for_each(id, ids) {
			if (*id != own || has_cache(self, own))
				continue;
			vector_push(&self->caches, (struct cache_reading){ own, kept });
			counter->cells.items[kept++] = counter->cells.items[i];
		}
	}
	counter->cells.count = MAX(kept, 1);
	// Unless -C left them out, caches that no CPU is known to use still belong in the total.
	SCOPED(vector_release) u32_vector online = { 0 };
	error_destroy(cpus_online(&online));
	vector_for_each(id, ids)
		if (!has_cache(self, *id) && (!kept || table->cpus.count == online.count))
			vector_push(&self->caches, (struct cache_reading){ *id, 0 });
	// On AMD's CPUs the first read gives nothing, but assigns the group a counter.
	sample(self);
	return self;
}

void resctrl_counter_destroy(struct resctrl_counter *counter)
{
	if (counter)
		free(counter->caches.items);
	free(counter);
}

void resctrl_counter_enable(struct resctrl_counter *counter, bool enable)
{
	sample(counter);
	counter->enabled = enable;
}

void resctrl_counter_read(struct resctrl_counter *counter)
{
	sample(counter);
	vector_for_each(cache, &counter->caches) {
		struct count *now = &counter->counter->cells.items[cache->cell].now;
		*now = (struct count){ now->value + cache->pending, counter->enabled_ns,
				       counter->running_ns };
		cache->pending = 0;
	}
}
