#include "analysis/table/cell.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"
#include "binary/demangle.h"
#include "profile/own_function.h"

struct cell_place cell_place_of_frame(const struct profile *profile, uint32_t frame)
{
	const struct profile_frame *found = &profile->frames.items[frame];
	const struct profile_site *inner = &profile->sites.items[found->first_site];
	const struct profile_site *outer = &inner[found->site_count - 1];
	return (struct cell_place){ .function = outer->function,
				    .line = inner->line,
				    .file = inner->file,
				    .offset = found->offset };
}

const char *cell_binary_name(const struct profile_function *function)
{
	if (function->binary)
		return function->binary->name;
	return function->name && text_equal(function->name, TRUNCATED_NAME) ? TRUNCATED_NAME :
									      UNKNOWN_NAME;
}

static void put_level(struct buffer *out, const struct profile_function *function)
{
	static const char levels[PERF_RECORD_MISC_CPUMODE_MASK + 1] = {
		[PERF_RECORD_MISC_KERNEL] = 'k',
		[PERF_RECORD_MISC_HYPERVISOR] = 'H',
		[PERF_RECORD_MISC_GUEST_KERNEL] = 'g',
		[PERF_RECORD_MISC_GUEST_USER] = 'u',
	};
	char level = levels[function->cpumode & PERF_RECORD_MISC_CPUMODE_MASK];
	buffer_put(out, (char[]){ '[', level ? level : '.', ']', ' ' }, 4);
}

static void put_function(struct buffer *out, const struct profile_function *function, bool verbose)
{
	bool was_demangled = function->symbol && !function->inlined &&
			     !text_equal(function->name, function->symbol->name);
	if (!verbose || !was_demangled || !demangle_with_parameters(function->symbol->name, out))
		buffer_put_text(out, function->name);
}

static void put_line(struct buffer *out, const struct profile_function *function,
		     const struct cell_place *place)
{
	if (place->file)
		buffer_printf(out, "%s:%" PRIu32, text_basename(place->file), place->line);
	else if (function->symbol)
		buffer_printf(out, "%s+%" PRIu64, function->name,
			      place->offset - function->symbol->start);
	else if (function->binary)
		buffer_printf(out, "%s[%" PRIx64 "]", function->binary->name, place->offset);
	else
		buffer_put_text(out, "??:0");
}

int64_t cell_put_place(struct buffer *out, const struct table *table, enum sort_key key,
		       const struct cell_place *place)
{
	const struct profile_function *function = &table->profile->functions.items[place->function];
	switch (key) {
	case KEY_DSO:
		buffer_put_text(out, table->settings.verbose && function->binary ?
					     function->binary->path :
					     cell_binary_name(function));
		return 0;
	case KEY_SYMBOL:
		put_level(out, function);
		put_function(out, function, table->settings.verbose);
		buffer_put_text(out, function->inlined ? INLINED_MARK : "");
		return place->function;
	case KEY_SYMBOL_SIZE:
		if (!function->symbol) {
			buffer_put_text(out, "unknown");
			return 0;
		}
		buffer_printf(out, "%" PRIu64, function->symbol->size);
		return -(int64_t)(function->symbol->size & INT64_MAX);
	case KEY_SRCLINE:
		put_line(out, function, place);
		return 0;
	default:
		buffer_put_text(out, place->file ? text_basename(place->file) : "");
		return 0;
	}
}

static int64_t put_branch_end(struct buffer *out, const struct table *table, enum sort_key key,
			      uint32_t frame)
{
	struct cell_place place = cell_place_of_frame(table->profile, frame);
	return cell_put_place(out, table, key, &place);
}

static int64_t put_branch_address(struct buffer *out, const struct profile *profile, uint32_t frame)
{
	struct cell_place place = cell_place_of_frame(profile, frame);
	const struct profile_function *function = &profile->functions.items[place.function];
	buffer_put_text(out, function->name);
	if (function->symbol && place.offset != function->symbol->start)
		buffer_printf(out, "+%#" PRIx64, place.offset - function->symbol->start);
	return frame;
}

static int64_t put_branch(struct buffer *out, const struct table *table, enum sort_key key,
			  const struct profile_entry *entry)
{
	uint32_t to = entry->leaf, from = entry->branch_source ? entry->branch_source : to;
	switch (key) {
	case KEY_DSO_FROM:
	case KEY_DSO_TO:
		return put_branch_end(out, table, KEY_DSO, key == KEY_DSO_FROM ? from : to);
	case KEY_SYMBOL_FROM:
	case KEY_SYMBOL_TO:
		return put_branch_end(out, table, KEY_SYMBOL, key == KEY_SYMBOL_FROM ? from : to);
	case KEY_SRCLINE_FROM:
	case KEY_SRCLINE_TO:
		return put_branch_end(out, table, KEY_SRCLINE, key == KEY_SRCLINE_FROM ? from : to);
	case KEY_ADDR_FROM:
	case KEY_ADDR_TO:
		return put_branch_address(out, table->profile, key == KEY_ADDR_FROM ? from : to);
	case KEY_MISPREDICT:
		buffer_put_text(out, entry->predicted ? "N" : entry->mispredicted ? "Y" : "N/A");
		return 0;
	case KEY_ABORT:
		buffer_put_text(out, entry->aborted ? "A" : ".");
		return 0;
	case KEY_IN_TX:
		buffer_put_text(out, entry->in_transaction ? "T" : ".");
		return 0;
	default:
		if (entry->branch_cycles)
			buffer_printf(out, "%u", entry->branch_cycles);
		else
			buffer_put_text(out, "-");
		return entry->branch_cycles;
	}
}

static void put_waker(struct buffer *out, const struct profile *profile,
		      const struct profile_entry *entry)
{
	buffer_put_text(out, profile_waker_name(profile, entry));
	uint32_t function =
		entry->waker_thread ? profile_own_function(profile, entry->waker_stack) : 0;
	if (function)
		buffer_printf(out, " in %s", profile->functions.items[function].name);
}

static int64_t put_label(struct buffer *out, const struct profile *profile,
			 const struct profile_entry *entry, enum label label)
{
	const struct label_value *value = profile_label(profile, entry, label);
	if (!value || value->text)
		buffer_put_text(out, value ? value->text : label_specs[label].absent);
	else
		label_specs[label].put_number(out, value->number);
	return value ? value->number : 0;
}

static int64_t put_task(struct buffer *out, int32_t id, const char *comm)
{
	buffer_printf(out, "%7d:%s", id, comm);
	return id;
}

int64_t cell_put_circumstance(struct buffer *out, const struct table *table, enum sort_key key,
			      const struct profile_entry *entry, uint32_t parent)
{
	const struct profile *profile = table->profile;
	const struct profile_thread *thread = &profile->threads.items[entry->thread];
	const char *process_comm = profile->processes.items[thread->process].comm;
	switch (key) {
	case KEY_COMM:
		buffer_put_text(out, thread->comm);
		return 0;
	case KEY_PID:
	case KEY_TID:
		return put_task(out, thread->tid, profile->tracks.items[thread->track].comm);
	case KEY_TGID:
		return put_task(out, thread->pid, process_comm ? process_comm : thread->comm);
	case KEY_PARENT:
		buffer_put_text(out, parent ? profile->functions.items[parent].name : "[other]");
		return 0;
	case KEY_WAKER:
		put_waker(out, profile, entry);
		return 0;
	default:
		return key < KEY_LABELS ? put_branch(out, table, key, entry) :
					  put_label(out, profile, entry, key - KEY_LABELS);
	}
}
