#include "view/browser/table_page.h"

#include "view/browser/dialog.h"
#include "view/browser/row_details.h"

enum { MANY_ENTRIES = 200000 }; // A table of these takes long enough to say so.

const struct outline_line *table_page_line(struct page *page)
{
	const struct outline *outline = &table_page_of(page)->outline;
	size_t cursor = page->scroller.cursor;
	return cursor < outline->lines.count ? &outline->lines.items[cursor] : NULL;
}

const struct profile_function *table_page_function(struct page *page)
{
	const struct outline_line *line = table_page_line(page);
	return line ? outline_function(&table_page_of(page)->outline, line) : NULL;
}

const struct profile_binary *table_page_binary(struct page *page)
{
	const struct outline_line *line = table_page_line(page);
	const struct profile_function *function = table_page_function(page);
	if (!function && line && key_list_has(&page->session->view.keys, KEY_DSO))
		function = profile_site_function(page->session->profile, line->row->site);
	return function ? function->binary : NULL;
}

// At the very top, the cursor stays with whichever row is the heaviest.
static uint64_t name_to_follow(struct page *page)
{
	struct table_page *self = table_page_of(page);
	const struct outline_line *line = table_page_line(page);
	bool follows = line && (page->scroller.cursor || line->open || self->zoomed_out);
	self->zoomed_out = false;
	return follows ? line->name : 0;
}

void table_page_select(struct page *page, uint64_t name)
{
	const struct outline *outline = &table_page_of(page)->outline;
	size_t height = page->scroller.cursor - page->scroller.top;
	page->scroller.cursor = 0;
	vector_for_each(line, &outline->lines)
		if (line->name == name)
			page->scroller.cursor = (size_t)(line - outline->lines.items);
	page->scroller.top = page->scroller.cursor - MIN(height, page->scroller.cursor);
}

// Waits come with their reason, unless the user has chosen how to tell them apart.
static void add_reason(struct key_list *keys)
{
	if (key_list_has(keys, KEY_REASON) || key_list_has(keys, KEY_WAKER))
		return;
	memmove(keys->items + 1, keys->items, keys->count++ * sizeof *keys->items);
	keys->items[0] = KEY_REASON;
}

void table_page_reload(struct page *page)
{
	struct table_page *self = table_page_of(page);
	struct session *session = page->session;
	uint64_t name = name_to_follow(page);
	struct table_settings settings = session->view;
	settings.trees = true;
	self->outline.unfolds = session->has_stacks;
	settings.all_events &= !settings.wall && !settings.event;
	settings.dso = self->zoom_texts[ZOOM_DSO];
	settings.search = NULL; // The outline searches, which is quicker than a new table.
	if (session_shows_waits(session))
		add_reason(&settings.keys);
	if (session->profile->entries.count > MANY_ENTRIES && !session->live)
		session_announce(session, "Adding up");
	outline_set_table(&self->outline, table_create(session->profile, &settings));
	table_page_measure(self);
	table_page_select(page, name);
}

// `text` names what is zoomed into; NULL zooms out.
static void set_zoom(struct page *page, enum zoom zoom, const char *text)
{
	struct table_page *self = table_page_of(page);
	size_t kept = 0;
	vector_for_each(made, &self->zooms)
		if (*made != zoom)
			self->zooms.items[kept++] = *made;
	self->zooms.count = kept;
	free(self->zoom_texts[zoom]);
	self->zoom_texts[zoom] = text ? string_copy(text) : NULL;
	if (text)
		vector_push(&self->zooms, zoom);
	self->zoomed_out = !text;
	if (zoom == ZOOM_THREAD)
		page->session->view.one_thread = text;
	self->outline.search = self->zoom_texts[ZOOM_SEARCH];
	if (zoom != ZOOM_SEARCH || !self->outline.table) {
		page->stale = true;
		return;
	}
	uint64_t name = name_to_follow(page);
	outline_lay_out(&self->outline);
	table_page_select(page, name);
}

static bool zoomed_out_of(struct page *page, enum zoom zoom)
{
	bool zoomed = table_page_of(page)->zoom_texts[zoom];
	if (zoomed)
		set_zoom(page, zoom, NULL);
	return zoomed;
}

void table_page_zoom_out(struct page *page)
{
	struct table_page *self = table_page_of(page);
	if (self->zooms.count)
		set_zoom(page, *vector_last(&self->zooms), NULL);
	else
		session_say(page->session, "Nothing is zoomed into; q quits");
}

void table_page_zoom_thread(struct page *page)
{
	const struct outline_line *line = table_page_line(page);
	if (zoomed_out_of(page, ZOOM_THREAD) || !line)
		return;
	SCOPED(vector_release) u32_vector tids = { 0 };
	SCOPED(string_vector_deinit) string_vector names = { 0 };
	SCOPED(string_vector_deinit) string_vector labels = { 0 };
	row_list_threads(table_page_of(page)->outline.table, line->row, &tids, &names, &labels);
	int choice = tids.count == 1 ? 0 : dialog_choose(page->session, "Zoom into", &labels, 0);
	if (choice < 0)
		return;
	page->session->view.tid = (int32_t)tids.items[choice];
	set_zoom(page, ZOOM_THREAD, names.items[choice]);
}

void table_page_zoom_binary(struct page *page)
{
	const struct profile_binary *binary = table_page_binary(page);
	if (zoomed_out_of(page, ZOOM_DSO))
		return;
	if (binary)
		set_zoom(page, ZOOM_DSO, binary->name);
	else
		session_say(page->session, "This line is not in one binary");
}

void table_page_zoom_kernel(struct page *page)
{
	if (zoomed_out_of(page, ZOOM_DSO))
		return;
	page->session->view.waits_end_in_user &= !session_shows_waits(page->session);
	vector_for_each(function, &page->session->profile->functions) {
		if (function->binary && function->binary->kind == BINARY_KERNEL) {
			set_zoom(page, ZOOM_DSO, function->binary->name);
			return;
		}
	}
	session_say(page->session, "There are no samples in the kernel");
}

void table_page_set_search(struct page *page, const char *text)
{
	set_zoom(page, ZOOM_SEARCH, text && *text ? text : NULL);
}
