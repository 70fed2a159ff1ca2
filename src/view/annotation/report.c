#include "view/annotation/report.h"

#include "base/units.h"

struct printing {
	FILE *out;
	const struct annotation_report *report;
	const struct profile *profile;
	struct source_files *files;
	struct notes *notes;
	bool printed;
	struct error *first_failure;
	struct id_map failed_binaries;
};

// Returns how many columns the event heads.
static uint32_t name_columns(const struct printing *printing, const struct profile_event *event,
			     struct buffer *name)
{
	const struct event_desc *desc = event->desc;
	if (!printing->report->group || desc->group_size < 2) {
		buffer_put_text(name, desc->name);
		return !printing->report->group || desc->leader == desc->index;
	}
	uint32_t count =
		MIN(desc->group_size, (uint32_t)printing->profile->events.count - desc->index);
	buffer_printf(name, "%s {", desc->group_name ?: "anon group");
	for (uint32_t i = 0; i < count; i++)
		buffer_printf(name, "%s %s", i ? "," : "", event[i].desc->name);
	buffer_put_text(name, " }");
	return count;
}

// The rest of a binary's functions mostly fail for the same reason, so it is given once.
static void remember_failure(struct printing *printing, const struct sampled_function *function,
			     struct error *err)
{
	const char *name = binary_symbol_name(function->binary, function->symbol);
	error_wrap(err, "cannot annotate %s", name);
	if (id_map_put(&printing->failed_binaries, binary_id(function->binary))->number++)
		error_destroy(err);
	else if (printing->first_failure)
		notes_add_error(printing->notes, err);
	else
		printing->first_failure = err;
}

static void print_function(struct printing *printing, const struct sampled_function *function,
			   const struct profile_event *event, struct annotation_text text)
{
	SCOPED(listing_release) struct listing *listing = NULL;
	struct error *err = sampled_function_list(function, printing->profile,
						  text.style->intel_syntax, &listing);
	if (err) {
		remember_failure(printing, function, err);
		return;
	}
	SCOPED(memory_release)
	struct annotation *columns = memory_alloc(text.column_count, sizeof *columns);
	for (size_t i = 0; i < text.column_count; i++) {
		struct table_settings samples = { .event = event[i].desc->index };
		annotation_init(&columns[i], listing, printing->profile, &samples,
				&function->entries);
		columns[i].total = (struct weight){ event[i].total_count, event[i].total_period };
	}
	text.listing = listing;
	text.columns = columns;
	const char *stale_file = annotation_print(printing->out, &text);
	if (stale_file)
		notes_add(printing->notes, "%s is newer than %s, so its lines may have moved",
			  stale_file, binary_name(function->binary));
	for (size_t i = 0; i < text.column_count; i++)
		annotation_deinit(&columns[i]);
	printing->printed = true;
}

static void print_event(struct printing *printing, const struct profile_event *event,
			sampled_function_vector *functions)
{
	SCOPED(buffer_deinit) struct buffer name = { 0 };
	struct annotation_text text = printing->report->text;
	text.column_count = name_columns(printing, event, &name);
	text.event_name = buffer_text(&name);
	text.files = printing->files;
	if (!text.column_count)
		return;
	sampled_functions_sort(functions, printing->profile, event->desc->index);
	vector_for_each(function, functions) {
		if (!function->period || ferror(printing->out) ||
		    percent_of(function->period, event->total_period) <
			    printing->report->percent_limit)
			break;
		print_function(printing, function, event, text);
	}
}

struct error *annotation_report_print(FILE *out, const struct annotation_report *report,
				      const struct profile *profile,
				      sampled_function_vector *functions, struct notes *notes)
{
	SCOPED(source_files_release)
	struct source_files *files = source_files_create(&report->text.style->sources);
	struct printing printing = {
		.out = out, .report = report, .profile = profile, .files = files, .notes = notes
	};
	vector_for_each(event, &profile->events)
		print_event(&printing, event, functions);
	id_map_deinit(&printing.failed_binaries);
	if (!printing.printed)
		return printing.first_failure ?:
			       error_create(0, "no function reaches the --percent-limit");
	notes_add_error(notes, printing.first_failure);
	return NULL;
}
