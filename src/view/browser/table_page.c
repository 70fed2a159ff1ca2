#include "view/browser/table_page.h"

#include "base/units.h"
#include "view/browser/dialog.h"
#include "view/browser/row_details.h"
#include "view/report/rows.h"

static void search(struct page *page)
{
	SCOPED(memory_release) char *text = dialog_ask(page, "Search for:", table_page_set_search);
	table_page_set_search(page, text);
}

static void annotate(struct page *page)
{
	const struct profile_function *function = table_page_function(page);
	if (!function)
		session_say(page->session, "Choose a line with a function first");
	else if (!function->symbol)
		session_say(page->session, "Nothing tells where this function starts and ends");
	else
		code_page_open(page->session, function->binary->code, function->symbol);
}

static void show_wakers(struct page *page)
{
	const struct outline_line *line = table_page_line(page);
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
	const struct outline_line *line = table_page_line(page);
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
	const struct outline_line *line = table_page_line(page);
	while (line && line->kind != LINE_ROW)
		line--;
	uint64_t name = line ? line->name : 0;
	outline_set_all(&table_page_of(page)->outline, open);
	table_page_select(page, name);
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
	page->session->view.waits_end_in_user ^= true;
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

static void toggle_templates(struct page *page)
{
	table_page_of(page)->show_templates ^= true;
}

static void next_event(struct page *page)
{
	session_switch_event(page->session, 1);
}

static void previous_event(struct page *page)
{
	session_switch_event(page->session, -1);
}

static void write_table(struct page *page, FILE *out)
{
	const struct outline *outline = &table_page_of(page)->outline;
	struct row_style style = { .graph = GRAPH_DEFAULTS,
				   .percent_limit = outline->percent_limit };
	if (outline->table->settings.children)
		field_list_add_measure(&style.fields, MEASURE_CHILDREN);
	field_list_add_measure(&style.fields, MEASURE_OVERHEAD);
	field_list_add_keys(&style.fields, &outline->table->settings.keys);
	style.graph.style = outline->all_open && outline->unfolds ? GRAPH_TREE : GRAPH_NONE;
	rows_print(out, outline->table, &style);
}

static void save(struct page *page)
{
	struct short_text path;
	unsigned number = 0;
	do
		snprintf(path.text, sizeof path.text, "perf.hist.%u", number++);
	while (access(path.text, F_OK) == 0);
	session_save(page, path.text, write_table);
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
	const struct profile_function *function = table_page_function(page);
	const struct profile_binary *binary = table_page_binary(page);
	struct menu menu = { 0 };
	if (function && function->symbol)
		offer(&menu, annotate, string_printf("Annotate %s", function->name));
	if (session_shows_waits(page->session))
		offer(&menu, show_wakers, string_copy("Show what ended these waits"));
	offer(&menu, table_page_zoom_thread,
	      string_printf("Zoom %s thread", zoomed[ZOOM_THREAD] ? "out of the" : "into its"));
	if (zoomed[ZOOM_DSO])
		offer(&menu, table_page_zoom_binary,
		      string_printf("Zoom out of %s", zoomed[ZOOM_DSO]));
	else if (binary)
		offer(&menu, table_page_zoom_binary, string_printf("Zoom into %s", binary->name));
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
	const struct outline_line *line = table_page_line(page);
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
	{ 't', "t d k", "Zoom into the thread, the binary, the kernel", table_page_zoom_thread },
	{ 'd', .act = table_page_zoom_binary },
	{ 'k', .act = table_page_zoom_kernel },
	{ PRESS_ESCAPE, "Esc", "Zoom out", table_page_zoom_out },
	{ 'F', "F", "Percentages of all samples, or of the zoom", toggle_relative },
	{ 'o', "o", "Order the rows by another column", choose_order },
	{ 'g', "g", "Group by function, thread, binary or waker", choose_keys },
	{ 'c', "c n", "Show or hide Children; samples and periods", toggle_children },
	{ 'n', .act = toggle_sums },
	{ 'H', "H V", "Show or hide headings; binaries in call trees", toggle_headings },
	{ 'V', .act = toggle_dsos },
	{ 'T', "T", "Show or fold template arguments", toggle_templates },
	{ 'L', "L", "Hide rows under a percentage", ask_limit },
	{ 'P', "P", "Save the whole table as perf.hist.N", save },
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
	.reload = table_page_reload,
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
		table_page_set_search(&self->page, settings->table.search);
	vector_push(&session->pages, &self->page);
}
