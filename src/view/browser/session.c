#include "view/browser/session.h"

#include "base/output_file.h"

#define WALL_NAME "wall time"

void session_say(struct session *session, const char *fmt, ...)
{
	va_list args;
	va_start(args, fmt);
	free(session->message);
	session->message = string_vprintf(fmt, args);
	va_end(args);
}

void session_announce(struct session *session, const char *text)
{
	struct pen pen = pen_at(screen_rows() - 1);
	pen_printf(&pen, INK_BAR, " %s", text);
	pen_fill(&pen, INK_BAR);
	screen_show();
}

void session_save(struct page *page, const char *path, void (*write)(struct page *page, FILE *out))
{
	FILE *file = NULL;
	SCOPED(error_release) struct error *err = output_stream_create(path, NULL, &file);
	if (!err) {
		write(page, file);
		err = output_stream_close(file, path);
	}
	SCOPED(memory_release) char *problem = err ? error_text(err) : NULL;
	session_say(page->session, err ? "%s" : "Wrote %s", err ? problem : path);
}

void session_invalidate(struct session *session)
{
	vector_for_each(page, &session->pages)
		(*page)->stale = true;
}

// A tab is an event's index, or one more than the last for wall time.
static uint32_t current_tab(const struct session *session)
{
	return session->view.wall ? (uint32_t)session->profile->events.count : session->view.event;
}

static bool has_tab(const struct session *session, uint32_t tab)
{
	const struct profile *profile = session->profile;
	if (tab >= profile->events.count) {
		const struct profile_event *running = profile_running_event(profile);
		return running && running->ns_per_period > 0 && profile_waiting_event(profile);
	}
	const struct profile_event *event = &profile->events.items[tab];
	bool is_dummy = event->desc->attr.type == PERF_TYPE_SOFTWARE &&
			event->desc->attr.config == PERF_COUNT_SW_DUMMY;
	return event->count || (session->live && !is_dummy);
}

static const char *tab_name(const struct session *session, uint32_t tab)
{
	const struct profile *profile = session->profile;
	return tab < profile->events.count ? profile->events.items[tab].desc->name : WALL_NAME;
}

void session_switch_event(struct session *session, int step)
{
	uint32_t tabs = (uint32_t)session->profile->events.count + 1;
	uint32_t tab = current_tab(session);
	for (uint32_t tried = 0; tried < tabs; tried++) {
		tab = (tab + tabs + (uint32_t)step) % tabs;
		step = step ?: 1;
		if (!has_tab(session, tab))
			continue;
		session->view.wall = tab == tabs - 1;
		session->view.event = session->view.wall ? 0 : tab;
		break;
	}
	session_invalidate(session);
}

static const struct event_desc *shown_event(const struct session *session)
{
	return session->profile->events.items[session->view.event].desc;
}

bool session_shows_waits(const struct session *session)
{
	return session->view.wall || event_is_wait(shown_event(session));
}

bool session_shows_time(const struct session *session)
{
	return session_shows_waits(session) || event_is_clock(shown_event(session));
}

const char *session_event_name(const struct session *session)
{
	return tab_name(session, current_tab(session));
}

// Where they do not all fit, only the current one is shown, with its position.
static void draw_tabs(const struct session *session, struct pen *pen)
{
	uint32_t current = current_tab(session), count = 0, position = 0;
	int width = 0;
	for (uint32_t tab = 0; tab <= session->profile->events.count; tab++) {
		if (!has_tab(session, tab))
			continue;
		width += pen_measure(tab_name(session, tab)) + 2;
		count++;
		position = tab == current ? count : position;
	}
	if (count < 2)
		return;
	if (pen->column + width > pen->end) {
		pen_printf(pen, INK_BOLD, " %u/%u %s ", position, count,
			   tab_name(session, current));
		return;
	}
	pen_repeat(pen, INK_BAR, " ", pen->end - pen->column - width);
	for (uint32_t tab = 0; tab <= session->profile->events.count; tab++)
		if (has_tab(session, tab))
			pen_printf(pen, tab == current ? INK_BOLD : INK_BAR, " %s ",
				   tab_name(session, tab));
}

static void draw_title(const struct session *session)
{
	struct pen pen = pen_at(0);
	const char *title = session->settings->title;
	pen_put(&pen, INK_BAR, " dwell  ");
	pen_put_field(&pen, INK_BAR, title, MIN(pen_measure(title), pen.end / 2));
	pen_put(&pen, INK_BAR,
		session->frozen	 ? "  [frozen] " :
		session->zeroing ? "  [zeroing] " :
				   " ");
	if (session->profile)
		draw_tabs(session, &pen);
	pen_fill(&pen, INK_BAR);
}

static void draw_health(struct session *session)
{
	struct pen pen = pen_at(2);
	size_t warnings = session->snapshot->warnings.count;
	pen_put(&pen, INK_PLAIN, " ");
	if (warnings)
		pen_printf(&pen, INK_WARNING, "%zu warning%s (i)  ", warnings,
			   warnings > 1 ? "s" : "");
	pen_put_field(&pen, INK_FAINT, buffer_text(&session->snapshot->health),
		      pen.end - pen.column);
}

void session_draw(struct session *session)
{
	struct page *page = *vector_last(&session->pages);
	if (page->stale && session->profile) {
		page->stale = false;
		page->kind->reload(page);
	}
	screen_clear();
	draw_title(session);
	struct pen pen = pen_at(1);
	pen_put(&pen, INK_PLAIN, " ");
	if (session->profile) {
		page->kind->summarize(page, &pen);
		draw_health(session);
		page->kind->draw(page);
	} else {
		pen_put(&pen, INK_FAINT, "Collecting samples");
	}
	pen = pen_at(screen_rows() - 1);
	pen_printf(&pen, INK_BAR, " %s", session->message ?: page->kind->hints);
	pen_fill(&pen, INK_BAR);
}
