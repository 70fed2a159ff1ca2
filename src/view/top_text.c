#include "view/top_text.h"

#include <inttypes.h>
#include <poll.h>
#include <sys/ioctl.h>

#include "base/text.h"
#include "base/units.h"
#include "profile/call_tree.h"
#include "view/terminal.h"

enum { DEFAULT_ROWS = 20, HEADER_ROWS = 7, RULE_WIDTH = 79, WIDEST_CELL = 40, CALLERS_SHOWN = 6 };

#define CLEAR_SCREEN "\033[H\033[2J"

static void put_share(struct buffer *out, uint64_t part, uint64_t whole)
{
	double percent = percent_of(part, whole);
	const char *colour =
		colour_wanted(COLOUR_AUTO, STDOUT_FILENO) ? colour_of_percent(percent) : NULL;
	buffer_printf(out, "%s%9.2f%%%s", colour ?: "", percent, colour ? COLOUR_RESET : "");
}

// The heaviest path of callers, on one line.
static void put_callers(struct buffer *out, const struct table *table, const struct table_row *row)
{
	SCOPED(call_tree_release)
	struct call_tree *tree =
		call_tree_create(table, row, &(struct call_tree_settings){ .callers = true });
	struct call_node *node = call_tree_root(tree);
	int depth = 0; // The root's child is the row's own function.
	for (; node->child_count && depth <= CALLERS_SHOWN; depth++) {
		node = node->children;
		call_tree_expand(tree, node);
		if (!depth)
			continue;
		buffer_printf(out, "%*s<- ", depth == 1 ? 22 : 1, "");
		text_put_printable(out, profile_site_function(table->profile, node->site)->name);
	}
	if (depth > 1)
		buffer_put_text(out, node->child_count ? " <- ...\n" : "\n");
}

static void put_row(struct buffer *out, const struct top_text *text, const struct table *table,
		    const struct table_row *row, const size_t *widths)
{
	uint64_t whole = table->columns.items[0].total.period;
	if (table->settings.children)
		put_share(out, row->sums->children.period, whole);
	put_share(out, row->sums->self.period, whole);
	if (text->settings->show_counts)
		buffer_printf(out, " %13" PRIu64, row->sums->self.count);
	if (text->settings->show_periods)
		buffer_printf(out, " %13" PRIu64, row->sums->self.period);
	for (size_t i = 0, padding = 0; i < table->settings.keys.count; i++) {
		buffer_printf(out, "  %*s", (int)padding, "");
		size_t start = out->size;
		text_put_printable(out, row->cells[i].text);
		padding = widths[i] - MIN(widths[i], out->size - start);
	}
	buffer_put_u8(out, '\n');
	if (table->settings.trees && key_list_has(&table->settings.keys, KEY_SYMBOL))
		put_callers(out, table, row);
}

static void put_table(struct buffer *out, const struct top_text *text, const struct table *table,
		      size_t most_rows)
{
	SCOPED(vector_release) VECTOR(const struct table_row *) shown = { 0 };
	size_t widths[KEY_COUNT] = { 0 };
	vector_for_each(row, &table->rows) {
		const struct weight *weight = &row->sums->children;
		if (shown.count == most_rows || weight->count < text->least_count ||
		    percent_of(weight->period, table->columns.items[0].total.period) <
			    text->settings->percent_limit)
			continue;
		vector_push(&shown, row);
		for (size_t i = 0; i < table->settings.keys.count; i++)
			widths[i] = MAX(widths[i], MIN(strlen(row->cells[i].text), WIDEST_CELL));
	}
	vector_for_each(row, &shown)
		put_row(out, text, table, *row, widths);
}

static size_t rows_for_each_event(const struct top_text *text, const struct profile *profile)
{
	struct winsize size;
	if (text->rows > 0)
		return (size_t)text->rows;
	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_row <= HEADER_ROWS)
		return DEFAULT_ROWS;
	size_t events = 0;
	vector_for_each(event, &profile->events)
		events += event->count != 0;
	size_t lines = (size.ws_row - HEADER_ROWS) / MAX(events, 1) - (events > 1);
	return MAX(profile->settings.stacks ? lines / 2 : lines, 1);
}

static void put_snapshot(struct buffer *out, const struct top_text *text, struct snapshot *snapshot)
{
	const struct profile *profile = snapshot->profile;
	buffer_printf(out, "\n   dwell top: %" PRIu64 " samples/s  kernel: %.1f%%  (",
		      snapshot->samples_per_s, snapshot->kernel_percent);
	text_put_printable(out, text->settings->title);
	buffer_printf(out, ")\n   %s\n", buffer_text(&snapshot->health));
	memset(buffer_extend(out, RULE_WIDTH), '-', RULE_WIDTH);
	buffer_put_u8(out, '\n');
	if (!profile->entries.count)
		buffer_put_text(
			out,
			"No samples lately: the target is idle, or the event does not occur.\n");
	vector_for_each(event, &profile->events) {
		if (!event->count)
			continue;
		struct table_settings settings = text->settings->table;
		settings.event = event->desc->index;
		settings.trees = profile->settings.stacks;
		settings.group = false;
		if (event_is_wait(event->desc))
			key_list_add(&settings.keys, KEY_REASON);
		SCOPED(table_release) struct table *table = table_create(profile, &settings);
		buffer_put_text(out, "   ");
		text_put_printable(out, event->desc->name);
		buffer_put_text(out, ":\n");
		put_table(out, text, table, rows_for_each_event(text, profile));
	}
}

static void print_latest(const struct top_text *text, struct live *live, bool clear)
{
	SCOPED(snapshot_deinit) struct snapshot snapshot = { 0 };
	if (!live_take(live, &snapshot))
		return;
	SCOPED(buffer_deinit) struct buffer page = { 0 };
	buffer_put_text(&page, clear ? CLEAR_SCREEN : "");
	put_snapshot(&page, text, &snapshot);
	fwrite(page.bytes, 1, page.size, stdout);
	fflush(stdout);
}

void top_text_print_latest(const struct top_text *text, struct live *live)
{
	print_latest(text, live, false);
}

// Stops watching the keyboard at its end.
static bool user_quits(struct pollfd *keyboard)
{
	char typed[64];
	ssize_t length = read(keyboard->fd, typed, sizeof typed);
	if (length <= 0)
		keyboard->fd = -1;
	return length > 0 && memchr(typed, 'q', (size_t)length);
}

void top_text_follow(const struct top_text *text, struct live *live)
{
	enum { NEWS, END, KEYBOARD };
	// Reading the terminal from the background would stop the process.
	bool in_background = isatty(STDIN_FILENO) && tcgetpgrp(STDIN_FILENO) != getpgrp();
	struct pollfd watched[] = {
		[NEWS] = { live_news_fd(live), POLLIN },
		[END] = { live_end_fd(live), POLLIN },
		[KEYBOARD] = { in_background ? -1 : STDIN_FILENO, POLLIN },
	};
	bool clear = browser_is_possible();
	while (!watched[END].revents && !ferror(stdout)) {
		poll(watched, ARRAY_SIZE(watched), -1);
		if (watched[KEYBOARD].revents && user_quits(&watched[KEYBOARD]))
			return;
		print_latest(text, live, clear);
	}
}
