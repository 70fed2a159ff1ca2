#include "view/browser/table_page.h"

#include "base/text.h"
#include "base/units.h"
#include "view/browser/dialog.h"
#include "view/browser/row_details.h"

enum { MANY_ENTRIES = 200000 }; // A table of these takes long enough to say so.

static const struct outline_line *selected_line(struct page *page)
{
	const struct outline *outline = &table_page_of(page)->outline;
	size_t cursor = page->scroller.cursor;
	return cursor < outline->lines.count ? &outline->lines.items[cursor] : NULL;
}

static const struct profile_function *selected_function(struct page *page)
{
	const struct outline_line *line = selected_line(page);
	return line ? outline_function(&table_page_of(page)->outline, line) : NULL;
}

static struct binary *selected_binary(struct page *page)
{
	const struct outline_line *line = selected_line(page);
	const struct profile_function *function = selected_function(page);
	if (!function && line && key_list_has(&page->session->view.keys, KEY_DSO))
		function = profile_site_function(page->session->profile, line->row->site);
	return function ? function->binary : NULL;
}

// At the very top, the cursor stays with whichever row is the heaviest.
static uint64_t name_to_follow(struct page *page)
{
	struct table_page *self = table_page_of(page);
	const struct outline_line *line = selected_line(page);
	bool follows = line && (page->scroller.cursor || line->open || self->zoomed_out);
	self->zoomed_out = false;
	return follows ? line->name : 0;
}

// Puts the cursor on the line of that name, at the same height on the screen; else at the top.
static void select_named(struct page *page, uint64_t name)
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

static void reload(struct page *page)
{
	struct table_page *self = table_page_of(page);
	struct session *session = page->session;
	uint64_t name = name_to_follow(page);
	struct table_settings settings = session->view;
	settings.trees = true;
	self->outline.unfolds = session->has_stacks;
	settings.all_events &= !settings.wall && !settings.event;
	settings.waits_end_in_user = !self->show_kernel_waits;
	settings.dso = self->zoom_texts[ZOOM_DSO];
	settings.search = NULL; // The outline searches, which is quicker than a new table.
	if (session_shows_waits(session))
		add_reason(&settings.keys);
	if (session->profile->entries.count > MANY_ENTRIES && !session->live)
		session_announce(session, "Adding up");
	outline_set_table(&self->outline, table_create(session->profile, &settings));
	table_page_measure(self);
	select_named(page, name);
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
	select_named(page, name);
}

static bool zoomed_out_of(struct page *page, enum zoom zoom)
{
	bool zoomed = table_page_of(page)->zoom_texts[zoom];
	if (zoomed)
		set_zoom(page, zoom, NULL);
	return zoomed;
}

static void zoom_out(struct page *page)
{
	struct table_page *self = table_page_of(page);
	if (self->zooms.count)
		set_zoom(page, *vector_last(&self->zooms), NULL);
	else
		session_say(page->session, "Nothing is zoomed into; q quits");
}

static void zoom_thread(struct page *page)
{
	const struct outline_line *line = selected_line(page);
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

static void zoom_binary(struct page *page)
{
	const struct binary *binary = selected_binary(page);
	if (zoomed_out_of(page, ZOOM_DSO))
		return;
	if (binary)
		set_zoom(page, ZOOM_DSO, binary_name(binary));
	else
		session_say(page->session, "This line is not in one binary");
}

static void zoom_kernel(struct page *page)
{
	if (zoomed_out_of(page, ZOOM_DSO))
		return;
	table_page_of(page)->show_kernel_waits |= session_shows_waits(page->session);
	vector_for_each(function, &page->session->profile->functions) {
		if (function->binary && binary_desc(function->binary)->kind == BINARY_KERNEL) {
			set_zoom(page, ZOOM_DSO, binary_name(function->binary));
			return;
		}
	}
	session_say(page->session, "There are no samples in the kernel");
}

static void set_search(struct page *page, const char *text)
{
	set_zoom(page, ZOOM_SEARCH, text && *text ? text : NULL);
}

static void search(struct page *page)
{
	SCOPED(memory_release) char *text = dialog_ask(page, "Search for:", set_search);
	set_search(page, text);
}

static void annotate(struct page *page)
{
	const struct profile_function *function = selected_function(page);
	if (!function)
		session_say(page->session, "Choose a line with a function first");
	else if (!function->symbol)
		session_say(page->session, "Nothing tells where this function starts and ends");
	else
		code_page_open(page->session, function->binary, function->symbol);
}

static void show_wakers(struct page *page)
{
	const struct outline_line *line = selected_line(page);
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	if (line)
		row_put_wakers(&text, table_page_of(page)->outline.table, line->row);
	if (text.size)
		dialog_show(page->session, "What ended these waits", buffer_text(&text));
	else if (profile_waiting_event(page->session->profile))
		session_say(page->session, "This row has no waits; Tab switches events");
	else
		session_say(page->session, "There are no waits; --off-cpu records them");
}

// A line that cannot fold stands for the nearest above it that can.
static void fold(struct page *page, bool deep)
{
	const struct outline_line *line = selected_line(page);
	if (!page->session->has_stacks)
		session_say(page->session, "There are no stacks; -g records them");
	while (line && !line->foldable && line->kind != LINE_ROW) {
		line--;
		page->scroller.cursor--;
	}
	if (line && line->foldable)
		outline_toggle(&table_page_of(page)->outline, line, deep);
}

static void fold_one_level(struct page *page)
{
	fold(page, false);
}

static void fold_all_levels(struct page *page)
{
	fold(page, true);
}

static void fold_everything(struct page *page, bool open)
{
	const struct outline_line *line = selected_line(page);
	while (line && line->kind != LINE_ROW)
		line--;
	uint64_t name = line ? line->name : 0;
	outline_set_all(&table_page_of(page)->outline, open);
	select_named(page, name);
}

static void expand_everything(struct page *page)
{
	session_announce(page->session, "Expanding");
	fold_everything(page, true);
}

static void collapse_everything(struct page *page)
{
	fold_everything(page, false);
}

static void toggle_children(struct page *page)
{
	struct table_settings *view = &page->session->view;
	if (!page->session->has_stacks)
		session_say(page->session, "There are no stacks; -g records them");
	view->children = !view->children && page->session->has_stacks;
	page->stale = true;
}

static void choose_order(struct page *page)
{
	static const char *const orders[] = {
		[ORDER_BY_CHILDREN] = "Children: a row's samples and those of all it calls",
		[ORDER_BY_SELF] = "Self: a row's own samples, by their weight",
		[ORDER_BY_COUNT] = "Samples: a row's own, by their number",
		[ORDER_BY_KEYS] = "Name",
	};
	struct table_settings *view = &page->session->view;
	SCOPED(string_vector_deinit) string_vector items = { 0 };
	for (size_t i = 0; i < ARRAY_SIZE(orders); i++)
		vector_push(&items, string_copy(orders[i]));
	int choice = dialog_choose(page->session, "Sort by", &items, view->order);
	if (choice < 0)
		return;
	view->order = (enum table_order)choice;
	page->scroller = (struct scroller){ 0 };
	if (choice == ORDER_BY_CHILDREN && !view->children)
		toggle_children(page);
	else
		outline_sort(&table_page_of(page)->outline, view->order);
	table_page_measure(table_page_of(page));
}

static void choose_keys(struct page *page)
{
	static const struct {
		const char *label, *keys;
		bool of_waits;
	} choices[] = {
		{ "As at the start", NULL },
		{ "Function", "dso,sym" },
		{ "Command and function", "comm,dso,sym" },
		{ "Thread and function", "pid,dso,sym" },
		{ "Binary", "dso" },
		{ "Command", "comm" },
		{ "Thread", "pid" },
		{ "Thread and waker", "pid,reason,waker", true },
	};
	struct session *session = page->session;
	SCOPED(string_vector_deinit) string_vector items = { 0 };
	for (size_t i = 0; i < ARRAY_SIZE(choices); i++)
		if (!choices[i].of_waits || session_shows_waits(session))
			vector_push(&items, string_copy(choices[i].label));
	int choice = dialog_choose(session, "One row for each", &items, 0);
	if (choice < 0)
		return;
	session->view.keys = choice ? (struct key_list){ 0 } : session->settings->table.keys;
	if (choice)
		error_destroy(key_list_parse(&session->view.keys, choices[choice].keys));
	page->stale = true;
}

static void ask_limit(struct page *page)
{
	struct outline *outline = &table_page_of(page)->outline;
	SCOPED(memory_release)
	char *text = dialog_ask(page, "Hide rows under this percentage:", NULL);
	double limit = 0;
	SCOPED(error_release) struct error *err = text && *text ? parse_double(text, &limit) : NULL;
	if (err || limit < 0 || limit > 100) {
		session_say(page->session, "The limit is a number from 0 to 100");
	} else if (text) {
		outline->percent_limit = limit;
		outline_lay_out(outline);
	}
}

static void toggle_relative(struct page *page)
{
	page->session->view.relative = !page->session->view.relative;
	session_say(page->session, "Percentages are of %s",
		    page->session->view.relative ? "what is zoomed into" : "all samples");
	page->stale = true;
}

static void toggle_kernel_waits(struct page *page)
{
	table_page_of(page)->show_kernel_waits ^= true;
	page->stale = true;
}

static void toggle_sums(struct page *page)
{
	struct table_page *self = table_page_of(page);
	self->show_counts = self->show_periods = !self->show_counts;
}

static void toggle_headings(struct page *page)
{
	table_page_of(page)->hide_headings ^= true;
}

static void toggle_dsos(struct page *page)
{
	table_page_of(page)->show_dsos ^= true;
}

static void next_event(struct page *page)
{
	session_switch_event(page->session, 1);
}

static void previous_event(struct page *page)
{
	session_switch_event(page->session, -1);
}

struct menu {
	string_vector labels;
	VECTOR(typeof(annotate) *) acts;
};

static void offer(struct menu *menu, typeof(annotate) *act, char *label)
{
	vector_push(&menu->labels, label);
	vector_push(&menu->acts, act);
}

static void show_menu(struct page *page)
{
	char *const *zoomed = table_page_of(page)->zoom_texts;
	const struct profile_function *function = selected_function(page);
	const struct binary *binary = selected_binary(page);
	struct menu menu = { 0 };
	if (function && function->symbol)
		offer(&menu, annotate, string_printf("Annotate %s", function->name));
	if (session_shows_waits(page->session))
		offer(&menu, show_wakers, string_copy("Show what ended these waits"));
	offer(&menu, zoom_thread,
	      string_printf("Zoom %s thread", zoomed[ZOOM_THREAD] ? "out of the" : "into its"));
	if (zoomed[ZOOM_DSO])
		offer(&menu, zoom_binary, string_printf("Zoom out of %s", zoomed[ZOOM_DSO]));
	else if (binary)
		offer(&menu, zoom_binary, string_printf("Zoom into %s", binary_name(binary)));
	offer(&menu, choose_order, string_copy("Sort"));
	offer(&menu, choose_keys, string_copy("Group"));
	int choice = dialog_choose(page->session, "Actions", &menu.labels, 0);
	if (choice >= 0)
		menu.acts.items[choice](page);
	string_vector_deinit(&menu.labels);
	vector_deinit(&menu.acts);
}

static void enter(struct page *page)
{
	const struct outline_line *line = selected_line(page);
	if (line && line->foldable)
		fold_one_level(page);
	else
		show_menu(page);
}

static const struct binding bindings[] = {
	{ PRESS_ENTER, "Enter +", "Unfold callees and callers, one level", enter },
	{ '+', .act = fold_one_level },
	{ 'e', "e E C", "Unfold all levels; unfold all rows; fold all rows", fold_all_levels },
	{ 'E', .act = expand_everything },
	{ 'C', .act = collapse_everything },
	{ 'a', "a", "Annotate: the function's source and instructions", annotate },
	{ 'w', "w", "Wakers: what ended the row's waits, with stacks", show_wakers },
	{ 'K', "K", "Show or hide the kernel's part of waits", toggle_kernel_waits },
	{ '\t', "Tab", "Next event; Shift-Tab for the one before", next_event },
	{ PRESS_BACK_TAB, .act = previous_event },
	{ '/', "/", "Search for functions", search },
	{ 't', "t d k", "Zoom into the thread, the binary, the kernel", zoom_thread },
	{ 'd', .act = zoom_binary },
	{ 'k', .act = zoom_kernel },
	{ PRESS_ESCAPE, "Esc", "Zoom out", zoom_out },
	{ 'F', "F", "Percentages of all samples, or of the zoom", toggle_relative },
	{ 'o', "o", "Order the rows by another column", choose_order },
	{ 'g', "g", "Group by function, thread, binary or waker", choose_keys },
	{ 'c', "c n", "Show or hide Children; samples and periods", toggle_children },
	{ 'n', .act = toggle_sums },
	{ 'H', "H V", "Show or hide headings; binaries in call trees", toggle_headings },
	{ 'V', .act = toggle_dsos },
	{ 'L', "L", "Hide rows under a percentage", ask_limit },
	{ 'm', "m", "Menu for this line", show_menu },
	{ 0 },
};

static void destroy(struct page *page)
{
	struct table_page *self = table_page_of(page);
	outline_deinit(&self->outline);
	for (int zoom = 0; zoom < ZOOM_KINDS; zoom++)
		free(self->zoom_texts[zoom]);
	vector_deinit(&self->zooms);
	free(self);
}

static const struct page_kind kind = {
	.bindings = bindings,
	.hints = "Enter unfold  a annotate  / search  o order  t thread  d binary  ? help  q quit",
	.summarize = table_page_summarize,
	.draw = table_page_draw,
	.reload = reload,
	.destroy = destroy,
};

void table_page_open(struct session *session)
{
	const struct browser_settings *settings = session->settings;
	struct table_page *self = NEW(struct table_page);
	self->page = (struct page){ &kind, session };
	self->outline.percent_limit = settings->percent_limit;
	self->show_counts = settings->show_counts;
	self->show_periods = settings->show_periods;
	if (settings->table.search)
		set_search(&self->page, settings->table.search);
	vector_push(&session->pages, &self->page);
}
