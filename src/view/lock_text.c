#include "view/lock_text.h"

#include <inttypes.h>

#include "base/short_name.h"
#include "base/text.h"
#include "base/units.h"
#include "profile/own_function.h"
#include "view/text/put.h"
#include "view/text/terminal.h"

enum { NAME_WIDTH = 20, MAX_NAME_WIDTH = 64, TYPE_WIDTH = 10, TYPE_SIZE = 16, ADDRESS_WIDTH = 16 };
enum { MAIN_STACKS = 3, LEAST_STACK_PERCENT = 5 };

static const struct {
	const char *name, *heading;
	int width;
} measures[LOCK_MEASURE_COUNT] = {
	[LOCK_ACQUIRED] = { "acquired", "acquired", 10 },
	[LOCK_CONTENDED] = { "contended", "contended", 10 },
	[LOCK_AVERAGE_WAIT] = { "avg_wait", "avg wait", 12 },
	[LOCK_TOTAL_WAIT] = { "wait_total", "total wait", 12 },
	[LOCK_LONGEST_WAIT] = { "wait_max", "max wait", 12 },
	[LOCK_SHORTEST_WAIT] = { "wait_min", "min wait", 12 },
};

void lock_columns_add(struct lock_columns *columns, enum lock_measure measure)
{
	for (size_t i = 0; i < columns->count; i++)
		if (columns->items[i] == measure)
			return;
	columns->items[columns->count++] = measure;
}

struct error *lock_columns_parse(void *field, const char *value)
{
	SCOPED(string_vector_deinit) string_vector words = { 0 };
	text_split(value, ',', &words);
	*(struct lock_columns *)field = (struct lock_columns){ 0 };
	vector_for_each(word, &words) {
		enum lock_measure measure = 0;
		while (measure < LOCK_MEASURE_COUNT && !text_equal(*word, measures[measure].name))
			measure++;
		if (measure == LOCK_MEASURE_COUNT)
			return error_hint(
				error_create(0, "'%s' is not a field", *word),
				"use acquired, contended, avg_wait, wait_total, wait_max or wait_min");
		lock_columns_add(field, measure);
	}
	return NULL;
}

struct printer {
	const struct lock_table *table;
	const struct lock_style *style;
	struct buffer text, cell;
	int name_width;
	bool in_line; // The line has a cell already.
};

// Ends the text in `cell`. Without a separator it comes after `gap`, and is padded to `width`.
static void end_cell(struct printer *printer, const char *gap, int width)
{
	const char *separator = printer->style->separator;
	char *text = buffer_text(&printer->cell);
	for (char *at = text; separator && (at = strchr(at, *separator)); at++)
		*at = '.';
	if (separator && printer->in_line)
		buffer_printf(&printer->text, "%s ", separator);
	else if (printer->in_line)
		buffer_put_text(&printer->text, gap);
	put_name(&printer->text, text, separator ? 0 : width);
	printer->cell.size = 0;
	printer->in_line = true;
}

static void put_cell(struct printer *printer, const char *gap, int width, const char *text)
{
	buffer_put_text(&printer->cell, text);
	end_cell(printer, gap, width);
}

static void end_line(struct printer *printer)
{
	buffer_put_u8(&printer->text, '\n');
	printer->in_line = false;
}

static void put_wait(struct buffer *out, uint64_t time_ns)
{
	static const struct {
		uint64_t ns;
		const char *name;
	} units[] = { { 3600 * NS_PER_S, "h " },
		      { 60 * NS_PER_S, "m " },
		      { NS_PER_S, "s " },
		      { NS_PER_MS, "ms" },
		      { NS_PER_US, "us" } };
	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (time_ns >= units[i].ns) {
			buffer_printf(out, "%.2f %s", (double)time_ns / (double)units[i].ns,
				      units[i].name);
			return;
		}
	}
	buffer_printf(out, "%" PRIu64 " ns", time_ns);
}

static void put_measure(struct printer *printer, const struct lock_row *row,
			enum lock_measure measure)
{
	uint64_t value = lock_row_value(row, measure);
	bool is_bound = measure == LOCK_LONGEST_WAIT ?
				row->sums.longest_is_summed :
				measure != LOCK_TOTAL_WAIT && row->sums.summed_ns;
	if (measure == LOCK_ACQUIRED && lock_use_entry(printer->table, row->uses)->reason) {
		buffer_put_text(&printer->cell, "-"); // Taking a free lock leaves no trace.
	} else if (printer->style->separator || measure <= LOCK_CONTENDED) {
		buffer_put_text(&printer->cell, is_bound && !printer->style->separator ? ">=" : "");
		put_decimal(&printer->cell, value, 0);
	} else {
		buffer_put_text(&printer->cell, is_bound ? "<" : "");
		put_wait(&printer->cell, value);
	}
	end_cell(printer, " ", measures[measure].width);
}

static struct lock_holder row_thread(const struct lock_table *table, const struct lock_row *row)
{
	const struct profile *profile = table->waits->profile;
	if (table->settings->grouping == GROUP_BY_HOLDER)
		return lock_use_holder(table, row->uses);
	const struct profile_thread *thread =
		&profile->threads.items[lock_use_entry(table, row->uses)->thread];
	return (struct lock_holder){ thread->tid, profile->tracks.items[thread->track].comm };
}

static void put_row_name(struct buffer *out, const struct lock_table *table,
			 const struct lock_row *row)
{
	const struct lock_use *use = row->uses;
	if (table->settings->grouping == GROUP_BY_WAITER)
		buffer_put_text(out, row_thread(table, row).comm);
	else if (use->name)
		buffer_put_text(out, use->name);
	else if (use->site->address && table->settings->grouping == GROUP_BY_LOCK)
		buffer_printf(out, "%#" PRIx64, use->site->address);
	else
		buffer_put_text(out, "[unnamed]");
}

// The cells that follow the figures: their headings if there is no row.
static void put_identity(struct printer *printer, const struct lock_row *row)
{
	const struct lock_table *table = printer->table;
	enum lock_grouping grouping = table->settings->grouping;
	const struct lock_use *use = row ? row->uses : NULL;
	char type[TYPE_SIZE];
	text_copy(type, sizeof type, use ? lock_type_name(use->type) : "type");
	// A lock's own row has its readers and its writers.
	if (use && grouping != GROUP_BY_CALLER && !lock_type_is_own(use->type))
		type[strcspn(type, ":")] = '\0';
	if (grouping == GROUP_BY_CGROUP) {
		const struct label_value *cgroup =
			use ? profile_label(table->waits->profile, lock_use_entry(table, use),
					    LABEL_CGROUP) :
			      NULL;
		put_cell(printer, "   ", 0, !use ? "cgroup" : cgroup ? cgroup->text : UNKNOWN_NAME);
	} else if (grouping == GROUP_BY_WAITER || grouping == GROUP_BY_HOLDER) {
		struct lock_holder thread =
			row ? row_thread(table, row) :
			      (struct lock_holder){ .comm = grouping == GROUP_BY_HOLDER ? "owner" :
											  "comm" };
		if (row)
			put_signed(&printer->cell, thread.tid, 0);
		put_cell(printer, "   ", TYPE_WIDTH, row ? "" : "pid");
		if (!printer->style->names_first)
			put_cell(printer, "   ", 0, thread.comm ?: "Unknown");
	} else if (grouping == GROUP_BY_CALLER || printer->style->names_first) {
		put_cell(printer, "   ", TYPE_WIDTH, type);
		buffer_put_text(&printer->cell, row ? row->caller : "caller");
		if (use && use->name && lock_type_is_own(use->type) && grouping == GROUP_BY_CALLER)
			buffer_printf(&printer->cell, " (%s)", use->name);
		end_cell(printer, "   ", 0);
	} else {
		if (use)
			buffer_printf(&printer->cell, "%0*" PRIx64, ADDRESS_WIDTH,
				      use->site->address);
		put_cell(printer, "   ", ADDRESS_WIDTH, use ? "" : "address");
		put_cell(printer, "   ", 0, !use ? "symbol" : use->name ?: "");
		if (printer->style->separator)
			put_cell(printer, "", 0, type);
		else if (use)
			buffer_printf(&printer->text, " (%s)", type);
	}
}

static void put_heading(struct printer *printer)
{
	const struct lock_style *style = printer->style;
	buffer_put_text(&printer->text, style->separator ? "# output: " : "");
	if (style->names_first)
		put_cell(printer, "", printer->name_width, "Name");
	for (size_t i = 0; i < style->columns.count; i++)
		put_cell(printer, " ", measures[style->columns.items[i]].width,
			 measures[style->columns.items[i]].heading);
	put_identity(printer, NULL);
	end_line(printer);
	buffer_put_text(&printer->text, style->separator ? "" : "\n");
}

// The sites that tell the most: a language's if there are any. Otherwise those from the first that
// was not inlined from a runtime, such as std::mutex::lock, to the last that does not start a
// thread. A tracepoint's user frames are guessed from frame pointers, so `only_kernel` drops them.
static void choose_sites(const struct profile *profile, uint32_t stack, bool only_kernel,
			 u32_vector *chosen)
{
	SCOPED(vector_release) u32_vector sites = { 0 };
	profile_stack_sites(profile, stack, &sites);
	size_t first = 0, end = 0;
	for (size_t i = 0; i < sites.count; i++) {
		const struct profile_function *function =
			profile_site_function(profile, sites.items[i]);
		if (text_starts_with(function->name, "__libc_start"))
			break;
		if (!only_kernel && function_kind(function) == FRAME_LANGUAGE)
			vector_push(chosen, sites.items[i]);
		bool counts = only_kernel ? function_in_kernel(function) :
					    function_origin(function, NULL) > ORIGIN_RUNTIME;
		first += first == i && function->inlined && !counts;
		end = counts ? i + 1 : end;
	}
	if (chosen->count)
		return;
	for (size_t i = first; i < (end ?: sites.count); i++)
		vector_push(chosen, sites.items[i]);
}

static void put_stack(struct buffer *out, const struct profile *profile, uint32_t stack,
		      uint64_t max_frames, bool only_kernel)
{
	SCOPED(vector_release) u32_vector sites = { 0 };
	choose_sites(profile, stack, only_kernel, &sites);
	size_t count = MIN(sites.count, max_frames ?: SIZE_MAX);
	for (size_t i = 0; i < count; i++) {
		SCOPED(memory_release)
		char *name = short_name(profile_site_function(profile, sites.items[i])->name);
		buffer_printf(out, "%s%s", i ? " <- " : "", name);
	}
	buffer_put_text(out, count < sites.count ? " <- ..." : "");
}

struct stack_share {
	const char *text;
	uint64_t time_ns;
};

static int compare_shares(const void *left, const void *right)
{
	const struct stack_share *a = left, *b = right;
	return COMPARE(b->time_ns, a->time_ns) ?: strcmp(a->text, b->text);
}

// Appends nothing if the holder is not known.
static void put_holder(struct printer *printer, const struct lock_use *use)
{
	struct lock_holder holder = lock_use_holder(printer->table, use);
	if (holder.stack)
		put_stack(&printer->cell, printer->table->waits->profile, holder.stack,
			  printer->style->max_frames, !lock_type_is_own(use->type));
	else if (holder.tid >= 0)
		buffer_printf(&printer->cell, "thread %d (%s)", holder.tid,
			      holder.comm ?: UNKNOWN_NAME);
}

static void put_stacks(struct printer *printer, const struct lock_row *row, bool of_holders)
{
	const struct lock_style *style = printer->style;
	SCOPED(string_table_deinit) struct string_table texts = { 0 };
	SCOPED(vector_release) VECTOR(struct stack_share) shares = { 0 };
	for (const struct lock_use *use = row->uses; use < row->uses + row->use_count; use++) {
		if (of_holders)
			put_holder(printer, use);
		else
			put_stack(&printer->cell, printer->table->waits->profile, use->stack,
				  style->max_frames, !lock_type_is_own(use->type));
		if (!printer->cell.size)
			continue;
		uint32_t id = string_table_id(&texts, buffer_text(&printer->cell));
		printer->cell.size = 0;
		while (id >= shares.count)
			vector_push(&shares, (struct stack_share){ texts.strings.items[id] });
		shares.items[id].time_ns += use->site->sums.total_ns;
	}
	vector_sort(&shares, compare_shares);
	const char *role = !of_holders				    ? "waiter" :
			   row->uses->type == LOCK_TYPE_FUTEX_OTHER ? "waker" :
								      "holder";
	for (size_t i = 0; i < shares.count; i++) {
		double percent = percent_of(shares.items[i].time_ns, row->sums.total_ns);
		if (!style->all_stacks && i && (i == MAIN_STACKS || percent < LEAST_STACK_PERCENT))
			break;
		put_printable_line(&printer->text, "%14s %5.1f%%  %s", role, percent,
				   shares.items[i].text);
	}
}

static void put_row(struct printer *printer, const struct lock_row *row)
{
	const struct lock_style *style = printer->style;
	if (style->names_first) {
		put_row_name(&printer->cell, printer->table, row);
		end_cell(printer, "", printer->name_width);
	}
	for (size_t i = 0; i < style->columns.count; i++)
		put_measure(printer, row, style->columns.items[i]);
	put_identity(printer, row);
	end_line(printer);
	bool main_stacks = style->names_first && !style->only_rows &&
			   lock_type_is_own(row->uses->type) &&
			   printer->table->settings->grouping != GROUP_BY_WAITER;
	if (!style->separator && (style->all_stacks || main_stacks)) {
		put_stacks(printer, row, false);
		put_stacks(printer, row, true);
	}
}

void lock_table_print(FILE *out, const struct lock_table *table, const struct lock_style *style)
{
	struct printer printer = { table, style, .name_width = NAME_WIDTH };
	size_t count = MIN(table->rows.count, style->max_rows ?: SIZE_MAX);
	for (size_t i = 0; i < count; i++) {
		put_row_name(&printer.cell, table, &table->rows.items[i]);
		printer.name_width = MAX(printer.name_width,
					 (int)MIN(printer.cell.size, (size_t)MAX_NAME_WIDTH));
		printer.cell.size = 0;
	}
	if (!style->only_rows)
		put_heading(&printer);
	for (size_t i = 0; i < count && flush_text(&printer.text, out, false); i++)
		put_row(&printer, &table->rows.items[i]);
	flush_text(&printer.text, out, true);
	buffer_deinit(&printer.text);
	buffer_deinit(&printer.cell);
}

void lock_table_warn(const struct lock_table *table, struct notes *notes)
{
	const struct lock_table_settings *settings = table->settings;
	const struct lock_waits *waits = table->waits;
	uint64_t total_ns = 0, summed_ns = 0;
	vector_for_each(row, &table->rows) {
		total_ns += row->sums.total_ns;
		summed_ns += row->sums.summed_ns;
	}
	if (!table->rows.count)
		notes_add(notes, "%s",
			  settings->types || settings->locks.count || settings->functions.count ?
				  "no wait for a lock passes the filters" :
				  "no wait for a lock was recorded");
	if (table->left_out_ns)
		notes_add(
			notes,
			"%s of waits on conditions, semaphores and joins are left out, the longest in %s; -Y futex shows them",
			format_time(table->left_out_ns).text, table->left_out_caller);
	if (summed_ns)
		notes_add(
			notes,
			"%.0f%% of the time is in short waits that were added up while recording, so it is an estimate, and >= and < mark bounds; a lower --off-cpu-threshold counts more one by one",
			MAX(percent_of(summed_ns, total_ns), 1));
	const struct health *health = &waits->profile->recording->health;
	if (health_lost_samples(health))
		notes_add(notes,
			  "%s samples were lost, so waits are missing; record with --lossless",
			  format_count(health_lost_samples(health)).text);
	if (waits->has_waits && health->capture.gaps & GAP_WAKERS)
		notes_add(
			notes,
			"the recording was made without BPF, so it lacks short waits for the program's locks, and most holders; record as root");
}
