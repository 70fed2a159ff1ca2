#include "view/report/top_text.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <sys/ioctl.h>

#include "base/output_file.h"
#include "view/browser/browser.h"
#include "view/text/put.h"
#include "view/text/terminal.h"

enum { DEFAULT_ROWS = 20, HEADER_LINES = 5, RULE_WIDTH = 79 };

#define CLIP_LINES "\033[?7l"
#define WRAP_LINES "\033[?7h"

// How many lines each event may take, so that all fit on the terminal; 0 for any number.
static size_t lines_for_each_event(const struct top_text *text, const struct profile *profile)
{
	struct winsize size;
	if (text->style.max_rows || ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 ||
	    size.ws_row <= HEADER_LINES)
		return 0;
	size_t events = 0;
	vector_for_each(event, &profile->events)
		events += event->count != 0;
	return MAX((size.ws_row - HEADER_LINES) / MAX(events, 1), 1);
}

static void put_rows(struct buffer *out, const struct table *table, const struct row_style *style,
		     size_t most_lines)
{
	SCOPED(memory_release) char *rows = NULL;
	size_t size;
	FILE *stream = open_memstream(&rows, &size);
	if (!stream)
		return;
	rows_print(stream, table, style);
	fclose(stream);
	size_t kept = 0;
	for (size_t line = 1; kept < size && line != most_lines; kept++)
		line += rows[kept] == '\n';
	buffer_put(out, rows, kept);
}

static void put_event(struct buffer *out, const struct top_text *text,
		      const struct profile *profile, const struct event_desc *event)
{
	struct table_settings settings = text->table;
	struct row_style style = text->style;
	settings.event = event->index;
	if (event_is_wait(event))
		key_list_add(&settings.keys, KEY_REASON);
	field_list_add_keys(&style.fields, &settings.keys);
	SCOPED(table_release) struct table *table = table_create(profile, &settings);

	size_t lines = lines_for_each_event(text, profile);
	size_t most_rows = MIN(text->style.max_rows ?: lines ?: DEFAULT_ROWS, table->rows.count);
	for (style.max_rows = 0; style.max_rows < most_rows; style.max_rows++)
		if (table->rows.items[style.max_rows].sums->children.count < text->least_count)
			break;
	put_printable_line(out, "# %s", event->name);
	if (style.max_rows)
		put_rows(out, table, &style, lines);
}

static void put_snapshot(struct buffer *out, const struct top_text *text, struct snapshot *snapshot)
{
	const struct profile *profile = snapshot->profile;
	buffer_put_u8(out, '\n');
	put_printable_line(out, "   dwell %s: %" PRIu64 " samples/s, %.1f%% in the kernel",
			   text->title, snapshot->samples_per_s, snapshot->kernel_percent);
	put_printable_line(out, "   %s", buffer_text(&snapshot->health));
	put_repeated(out, '-', RULE_WIDTH);
	buffer_put_u8(out, '\n');
	if (!profile->entries.count)
		buffer_put_text(out, NO_LIVE_SAMPLES "\n");
	vector_for_each(event, &profile->events)
		if (event->count)
			put_event(out, text, profile, event->desc);
}

void top_text_print(const struct top_text *text, struct snapshot *snapshot)
{
	SCOPED(buffer_deinit) struct buffer page = { 0 };
	put_snapshot(&page, text, snapshot);
	fwrite(page.bytes, 1, page.size, stdout);
}

// The signals that end top only end its pipeline, so a reader that has stopped reading must not
// hold this thread beyond that. Returns 0 or an errno value.
static int write_page(const struct buffer *page, const struct live *live)
{
	struct pollfd watched[] = { { STDOUT_FILENO, POLLOUT }, { live_end_fd(live), POLLIN } };
	for (size_t done = 0; done < page->size;) {
		if (poll(watched, ARRAY_SIZE(watched), -1) < 0)
			continue;
		if (!watched[0].revents)
			break;
		ssize_t written =
			write(STDOUT_FILENO, page->bytes + done, MIN(page->size - done, PIPE_BUF));
		if (written < 0 && errno != EINTR && errno != EAGAIN)
			return errno;
		done += (size_t)MAX(written, 0);
	}
	return 0;
}

static int refresh(const struct top_text *text, struct live *live, bool on_screen)
{
	SCOPED(snapshot_deinit) struct snapshot snapshot = { 0 };
	if (!live_take(live, &snapshot))
		return 0;
	SCOPED(buffer_deinit) struct buffer page = { 0 };
	buffer_put_text(&page, on_screen ? CLEAR_SCREEN CLIP_LINES : "");
	put_snapshot(&page, text, &snapshot);
	buffer_put_text(&page, on_screen ? WRAP_LINES : "");
	return write_page(&page, live);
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

// A terminal is left to whatever reads the output, such as a pager, and to the foreground job.
static bool may_read_keys(void)
{
	return !isatty(STDIN_FILENO) ||
	       (isatty(STDOUT_FILENO) && tcgetpgrp(STDIN_FILENO) == getpgrp());
}

struct error *top_text_follow(const struct top_text *text, struct live *live)
{
	enum { NEWS, END, KEYBOARD };
	struct pollfd watched[] = {
		[NEWS] = { live_news_fd(live), POLLIN },
		[END] = { live_end_fd(live), POLLIN },
		[KEYBOARD] = { may_read_keys() ? STDIN_FILENO : -1, POLLIN },
	};
	bool on_screen = browser_is_possible();
	int errnum = 0;
	while (!watched[END].revents && !errnum) {
		poll(watched, ARRAY_SIZE(watched), -1);
		if (watched[KEYBOARD].revents && user_quits(&watched[KEYBOARD]))
			break;
		errnum = refresh(text, live, on_screen);
	}
	return errnum && errnum != EPIPE ? output_write_error(errnum, "-") : NULL;
}
