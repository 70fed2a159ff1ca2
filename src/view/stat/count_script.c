#include "view/stat/count_script.h"

#include <inttypes.h>

#include "view/text/put.h"

static struct error *print_round(struct count_sink *sink, const struct count_table *table,
				 const struct count_round *round)
{
	struct count_script *script = CONTAINER_OF(sink, struct count_script, rounds);
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	if (!script->has_heading)
		buffer_printf(&text, "%3s %8s %15s %15s %15s %15s %s\n", "CPU", "THREAD", "VAL",
			      "ENA", "RUN", "TIME", "EVENT");
	script->has_heading = true;
	vector_for_each(counter, &table->counters)
		vector_for_each(cell, &counter->cells)
			put_printable_line(&text,
					   "%3d %8d %15" PRIu64 " %15" PRIu64 " %15" PRIu64
					   " %15" PRIu64 " %s",
					   cell->cpu, table->threads.items[cell->thread].tid,
					   cell->now.value - cell->before.value,
					   cell->now.enabled_ns - cell->before.enabled_ns,
					   cell->now.running_ns - cell->before.running_ns,
					   round->time_ns, counter->name);
	fputs(buffer_text(&text), script->out);
	return NULL;
}

static struct error *take_record(struct sink *sink, const struct sideband_event *sideband)
{
	return stat_reader_take(CONTAINER_OF(sink, struct count_script, sink)->reader,
				sideband->record);
}

void count_script_init(struct count_script *script, FILE *out, const struct recording *recording)
{
	*script = (struct count_script){ { .ignores_names = true, .sideband = take_record },
					 { print_round },
					 out };
	script->reader = stat_reader_create(recording, &script->config, &script->rounds);
}

void count_script_deinit(struct count_script *script)
{
	stat_reader_destroy(script->reader);
}
