#include "view/sched/cpu_map.h"

#include "base/text.h"
#include "view/sched/sched_text.h"
#include "view/text/put.h"
#include "view/text/terminal.h"

// A thread's symbol is a capital and one of these. When they run out, they are used again.
static const char second_letters[] = "0123456789abcdefghijklmnopqrstuvwxyz";
enum { CAPITALS = 26, SYMBOL_COUNT = CAPITALS * (sizeof second_letters - 1) };
enum { IDLE_SYMBOL = SYMBOL_COUNT };

struct map_column {
	uint32_t cpu;
	const struct sched_thread *thread; // NULL until the CPU has switched.
};

struct map_thread {
	bool has_symbol;
	uint32_t symbol;
	uint32_t renames; // When its symbol was last explained.
};

static bool holds(const u32_vector *numbers, uint32_t number)
{
	vector_for_each(each, numbers)
		if (*each == number)
			return true;
	return false;
}

static bool is_wanted(const struct cpu_map_settings *settings, const struct sched_thread *thread)
{
	vector_for_each(name, &settings->names)
		if (settings->fuzzy ? strstr(thread->comm, *name) != NULL :
				      text_equal(thread->comm, *name))
			return true;
	return !settings->names.count;
}

static struct map_column *find_column(struct cpu_map *map, uint32_t cpu)
{
	if (map->settings->compact) {
		vector_for_each(column, &map->columns)
			if (column->cpu == cpu)
				return column;
		vector_push(&map->columns, (struct map_column){ cpu });
		return vector_last(&map->columns);
	}
	for (uint32_t next = map->columns.count; next <= cpu; next++)
		vector_push(&map->columns, (struct map_column){ next });
	return &map->columns.items[cpu];
}

static struct map_thread *give_symbol(struct cpu_map *map, const struct sched_thread *thread)
{
	struct map_thread *mapped = sched_slot(&map->threads, thread->index);
	if (!mapped->has_symbol && (!thread->tid || is_wanted(map->settings, thread)))
		*mapped = (struct map_thread){ true, thread->tid ?
							     map->symbols_given++ % SYMBOL_COUNT :
							     IDLE_SYMBOL };
	return mapped;
}

static void put_symbol(struct cpu_map *map, const struct sched_thread *thread)
{
	const struct map_thread *mapped = thread ? &map->threads.items[thread->index] : NULL;
	if (!mapped || !mapped->has_symbol || mapped->symbol == IDLE_SYMBOL)
		buffer_put_text(&map->text, !mapped ? "  " : mapped->has_symbol ? ". " : "- ");
	else
		buffer_put(&map->text,
			   (char[]){ 'A' + mapped->symbol % CAPITALS,
				     second_letters[mapped->symbol / CAPITALS] },
			   2);
}

static void put_columns(struct cpu_map *map, uint32_t switched_cpu)
{
	const struct cpu_map_settings *settings = map->settings;
	vector_for_each(column, &map->columns) {
		const char *colour = NULL;
		if (settings->colours && column->thread &&
		    holds(&settings->marked_tids, column->thread->tid))
			colour = COLOUR_BLUE;
		else if (settings->colours && holds(&settings->marked_cpus, column->cpu))
			colour = COLOUR_RED;
		buffer_put_text(&map->text, colour ?: "");
		buffer_put_u8(&map->text, column->cpu == switched_cpu ? '*' : ' ');
		put_symbol(map, column->thread);
		buffer_put_text(&map->text, colour ? COLOUR_RESET " " : " ");
	}
}

// Says what a symbol stands for, unless the reader has been told.
static void put_legend(struct cpu_map *map, const struct sched_thread *thread,
		       struct map_thread *mapped)
{
	if (!mapped->has_symbol)
		return;
	const struct sched_thread **owner = sched_slot(&map->owners, mapped->symbol);
	if (*owner == thread && mapped->renames == thread->renames &&
	    !(map->settings->verbose && thread->tid))
		return;
	*owner = thread;
	mapped->renames = thread->renames;
	put_symbol(map, thread);
	buffer_put_text(&map->text, " => ");
	put_name(&map->text, thread->comm, 0);
	buffer_printf(&map->text, ":%d", thread->tid);
}

static void handle(struct sched_trace *trace, const struct sched_event *event)
{
	struct cpu_map *map = CONTAINER_OF(trace, struct cpu_map, trace);
	const struct cpu_map_settings *settings = map->settings;
	if (event->kind != ON_SWITCH)
		return;
	struct map_column *column = find_column(map, event->cpu);
	bool is_new_cpu = !column->thread;
	column->thread = event->other;
	struct map_thread *mapped = give_symbol(map, event->other);
	if ((settings->cpus.count && !holds(&settings->cpus, event->cpu)) ||
	    (!is_wanted(settings, event->other) && !is_wanted(settings, event->thread)))
		return;
	buffer_put_text(&map->text, "  ");
	put_columns(map, event->cpu);
	put_seconds(&map->text, event->time_ns, 14);
	buffer_put_text(&map->text, " secs ");
	put_legend(map, event->other, mapped);
	if (settings->compact && is_new_cpu)
		buffer_printf(&map->text, " (CPU %u)", event->cpu);
	buffer_put_u8(&map->text, '\n');
	trace->sink.done = !flush_text(&map->text, map->out, false);
}

struct error *cpu_map_init(struct cpu_map *map, FILE *out, const struct recording *recording,
			   const struct cpu_map_settings *settings)
{
	*map = (struct cpu_map){ .settings = settings, .out = out };
	return sched_trace_init(&map->trace, recording, handle);
}

void cpu_map_finish(struct cpu_map *map)
{
	flush_text(&map->text, map->out, true);
}

void cpu_map_deinit(struct cpu_map *map)
{
	sched_trace_deinit(&map->trace);
	buffer_deinit(&map->text);
	vector_deinit(&map->columns);
	vector_deinit(&map->threads);
	vector_deinit(&map->owners);
}
