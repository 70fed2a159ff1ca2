// What the browser's pages share. Pages are stacked: the table, and on it the code of functions.
#pragma once

#include "view/browser/pen.h"
#include "view/browser/screen.h"
#include "view/browser/scroller.h"
#include "view/browser/settings.h"

enum { BODY_TOP = 3 }; // The rows above are the session's, and so is the last.

struct page;

// One table for each page drives both its keys and its help.
struct binding {
	int key;
	const char *label; // The key's name in the help; NULL to leave it out.
	const char *help;
	void (*act)(struct page *page);
};

struct page_kind {
	const struct binding *bindings; // Ends in a zeroed row.
	const char *hints; // The main keys, for the last row.
	void (*summarize)(struct page *page, struct pen *pen); // Fills the second row.
	void (*draw)(struct page *page);
	// Drops all that refers to the profile, and makes it anew: it or the view has changed.
	void (*reload)(struct page *page);
	void (*destroy)(struct page *page);
};

struct page {
	const struct page_kind *kind;
	struct session *session;
	struct scroller scroller;
	bool stale; // It must be reloaded before it is drawn.
};

struct session {
	const struct browser_settings *settings;
	struct screen *screen;
	const struct profile *profile; // NULL until a live one's first snapshot.
	bool has_stacks;
	struct table_settings view; // The event, the keys and the zoom.
	struct code_style code;
	struct source_files *sources;
	VECTOR(struct page *) pages; // The browser ends when there is none.
	bool leaving; // The top page is to be closed.
	char *message; // For the last row, until the next key.

	struct live *live; // Or NULL.
	struct snapshot *snapshot; // Without `live`, only the health.
	bool frozen, zeroing;
};

void session_draw(struct session *session);
void session_say(struct session *session, const char *fmt, ...) PRINTF_LIKE(2, 3);
// Says so at once, ahead of work that may take a moment.
void session_announce(struct session *session, const char *text);
// Creates a file, has `write` fill it, and says how that went.
void session_save(struct page *page, const char *path, void (*write)(struct page *page, FILE *out));
void session_invalidate(struct session *session); // After a change to the profile or the view.
static inline int session_body_rows(void)
{
	return screen_rows() - BODY_TOP - 1;
}

// The tabs are the events that have samples, and wall time if there are both running and waiting.
void session_switch_event(struct session *session, int step); // 0 stays, if that is a tab.
bool session_shows_waits(const struct session *session);
bool session_shows_time(const struct session *session); // Periods are in nanoseconds.
const char *session_event_name(const struct session *session);

void table_page_open(struct session *session);
// If there is no code to show, it says why.
void code_page_open(struct session *session, struct binary *binary, const struct symbol *symbol);
